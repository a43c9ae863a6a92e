#include "cgroup/accounts.h"

#include "base/mem.h"

/* Where the account is, or belongs. */
static size_t find_place(const struct accounts *accounts, const char *path, size_t length)
{
	size_t low = 0, high = accounts->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (strncmp(accounts->items[middle]->path, path, length) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct account *accounts_find(const struct accounts *accounts, const char *path, size_t length)
{
	size_t place = find_place(accounts, path, length);
	struct account *account = place < accounts->count ? accounts->items[place] : NULL;

	return account && strncmp(account->path, path, length) == 0 && !account->path[length] ? account
											      : NULL;
}

static void start_totals(const struct accounts *accounts, struct account *account)
{
	for (size_t s = 0; s < accounts->n_layouts; s++) {
		cgroup_totals_release(&account->totals[s]);
		cgroup_totals_fit(&account->totals[s], &accounts->layouts[s]);
	}
}

struct account *accounts_open(struct accounts *accounts, const char *path, size_t length,
			      enum account_state state)
{
	struct account *account = xmalloc(sizeof(*account));
	size_t place = find_place(accounts, path, length), n_after = accounts->count - place;

	*account = (struct account){ .path = xstrndup(path, length), .state = state, .is_kept = true };
	start_totals(accounts, account);
	(void)ARRAY_APPEND(accounts->items, accounts->count);
	memmove(accounts->items + place + 1, accounts->items + place, n_after * sizeof(struct account *));
	accounts->items[place] = account;
	accounts->in_state[state]++;
	return account;
}

void accounts_set_state(struct accounts *accounts, struct account *account, enum account_state state)
{
	accounts->in_state[account->state]--;
	accounts->in_state[state]++;
	account->state = state;
}

void accounts_transfer(const struct accounts *accounts, struct account *from, struct account *to)
{
	for (size_t s = 0; s < accounts->n_layouts; s++)
		cgroup_totals_add_unscraped(&to->totals[s], &accounts->layouts[s], &from->totals[s]);
	to->ns += from->ns;
	from->ns = 0;
	start_totals(accounts, from);
}

static void free_account(struct account *account)
{
	for (size_t s = 0; s < MOST_CORE_TYPES; s++)
		cgroup_totals_release(&account->totals[s]);
	cgroup_names_release(&account->names);
	pod_names_release(&account->pod);
	free(account->path);
	free(account);
}

void accounts_close_unkept(struct accounts *accounts)
{
	size_t n_kept = 0;

	for (size_t i = 0; i < accounts->count; i++) {
		struct account *account = accounts->items[i];

		if (account->is_kept) {
			accounts->items[n_kept++] = account;
		} else {
			accounts->in_state[account->state]--;
			free_account(account);
		}
	}
	accounts->count = n_kept;
}

void accounts_release(struct accounts *accounts)
{
	for (size_t i = 0; i < accounts->count; i++)
		free_account(accounts->items[i]);
	for (size_t s = 0; s < accounts->n_layouts; s++)
		cgroup_layout_release(&accounts->layouts[s]);
	free(accounts->items);
}
