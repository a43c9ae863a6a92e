#include "cgroup/registry.h"

#include "base/mem.h"
#include "host/host.h"

enum { MOST_WAITING = 1024, SHORTEST_DOUBTED_RUN_NS = 1000000, MOST_DOUBTED_RUNS = 16 };

struct first_run {
	struct account *account;
	size_t layout;
	struct count_delta delta;
};

struct cgroup_node {
	cgroup_id id;
	struct account *account; /* NULL if nothing matches, or it has no path and no room to wait */
	bool has_path;
	bool is_fresh; /* it was listed by the last walk, or has been heard of since */
};

/* Accounts. */

/* Where the account of the first `length` bytes of `path` is, or belongs. */
static size_t find_place(const struct registry *registry, const char *path, size_t length)
{
	size_t low = 0, high = registry->n_accounts;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (strncmp(registry->accounts[middle]->path, path, length) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct account *find_account(const struct registry *registry, const char *path, size_t length)
{
	size_t place = find_place(registry, path, length);
	struct account *account = place < registry->n_accounts ? registry->accounts[place] : NULL;

	return account && strncmp(account->path, path, length) == 0 && !account->path[length] ? account
											      : NULL;
}

static struct account *open_account(struct registry *registry, const char *path, size_t length)
{
	struct account *account = xcalloc(1, sizeof(*account));
	size_t place = find_place(registry, path, length), n_after = registry->n_accounts - place;

	account->path = xstrndup(path, length);
	account->names = cgroup_names_of(account->path, registry->options->runtime);
	account->is_kept = true;
	for (size_t s = 0; s < registry->n_layouts; s++)
		cgroup_totals_fit(&account->totals[s], &registry->layouts[s]);
	(void)ARRAY_APPEND(registry->accounts, registry->n_accounts);
	memmove(registry->accounts + place + 1, registry->accounts + place,
		n_after * sizeof(struct account *));
	registry->accounts[place] = account;
	registry->n_waiting += length == 0;
	return account;
}

static void free_account(struct account *account)
{
	for (size_t s = 0; s < MOST_CORE_TYPES; s++)
		cgroup_totals_release(&account->totals[s]);
	cgroup_names_release(&account->names);
	free(account->path);
	free(account);
}

static void close_unkept_accounts(struct registry *registry)
{
	size_t n_kept = 0;

	for (size_t i = 0; i < registry->n_nodes; i++) {
		struct cgroup_node *node = &registry->nodes[i];

		/* If it still runs, where the walk cannot see it, its time is reported as unknown. */
		if (node->account && !node->account->is_kept) {
			node->account = NULL;
			node->has_path = false;
		}
	}
	for (size_t i = 0; i < registry->n_accounts; i++) {
		struct account *account = registry->accounts[i];

		if (account->is_kept) {
			registry->accounts[n_kept++] = account;
		} else {
			registry->n_waiting -= !account->path[0];
			free_account(account);
		}
	}
	registry->n_accounts = n_kept;
}

/* Those that came first keep their places, so that no series comes and goes at the limit. */
static struct account *account_for(struct registry *registry, const char *path)
{
	size_t length = globs_deepest_match(&registry->options->globs, path);
	struct account *account = length ? find_account(registry, path, length) : NULL;

	if (account || !length)
		return account;
	if (registry_served(registry) < registry->options->max)
		return open_account(registry, path, length);
	if (!registry->other)
		registry->other = open_account(registry, OTHER_CGROUPS, strlen(OTHER_CGROUPS));
	registry->n_over_limit += !path[length];
	return registry->other;
}

void registry_release(struct registry *registry)
{
	for (size_t i = 0; i < registry->n_accounts; i++)
		free_account(registry->accounts[i]);
	for (size_t s = 0; s < registry->n_layouts; s++)
		cgroup_layout_release(&registry->layouts[s]);
	free(registry->accounts);
	free(registry->nodes);
	free(registry->first_runs);
	keymap_release(&registry->numbers);
}

/* Nodes. */

/* The result lasts until the next call. */
static struct cgroup_node *node_of(struct registry *registry, cgroup_id id, bool *is_new)
{
	size_t number = keymap_number(&registry->numbers, id, 0);

	*is_new = number == registry->n_nodes;
	if (*is_new)
		ARRAY_APPEND(registry->nodes, registry->n_nodes)->id = id;
	return &registry->nodes[number];
}

void registry_charge(struct registry *registry, cgroup_id id, size_t layout, const struct count_delta *delta)
{
	bool is_new;
	struct cgroup_node *node = node_of(registry, id, &is_new);

	if (is_new) {
		node->account = registry->n_waiting < MOST_WAITING ? open_account(registry, "", 0) : NULL;
		registry->wants_walk = true;
	}
	node->is_fresh = true;
	if (node->account && node->has_path && node->account->n_doubted_runs < MOST_DOUBTED_RUNS &&
	    delta->ns > SHORTEST_DOUBTED_RUN_NS) {
		*ARRAY_APPEND(registry->first_runs, registry->n_first_runs) =
			(struct first_run){ node->account, layout, *delta };
		node->account->n_doubted_runs++;
		node->account->ns += delta->ns;
	} else if (node->account) {
		cgroup_totals_add(&node->account->totals[layout], &registry->layouts[layout], delta);
		node->account->ns += delta->ns;
	} else if (!node->has_path) {
		registry->stats->unattributed_ns[UNATTRIBUTED_UNKNOWN] += delta->ns;
	}
}

void registry_check_first_runs(struct registry *registry, const char *root)
{
	for (struct first_run *run = registry->first_runs;
	     run < registry->first_runs + registry->n_first_runs; run++) {
		char text[512] = "";

		host_read_text(text, sizeof(text), root, "%s/cpu.stat", run->account->path);

		const char *used_us = text_after(text, "usage_usec ");
		double excess_ns = used_us ? run->account->ns - 1e3 * strtod(used_us, NULL) : 0;

		excess_ns = MIN(MAX(excess_ns, 0), run->delta.ns);
		registry->stats->unattributed_ns[UNATTRIBUTED_UNSEEN] += excess_ns;
		run->delta.scale *= 1 - excess_ns / run->delta.ns;
		run->delta.ns -= excess_ns;
		run->account->ns -= excess_ns;
		cgroup_totals_add(&run->account->totals[run->layout], &registry->layouts[run->layout],
				  &run->delta);
	}
	registry->n_first_runs = 0;
}

/* An account that waited is left for the next walk to close. */
static void give_path(struct registry *registry, struct cgroup_node *node, const char *path)
{
	struct account *waiting = node->has_path ? NULL : node->account,
		       *account = account_for(registry, path);

	for (size_t s = 0; waiting && account && s < registry->n_layouts; s++)
		cgroup_totals_merge(&account->totals[s], &registry->layouts[s], &waiting->totals[s]);
	if (waiting && account)
		account->ns += waiting->ns;
	*node = (struct cgroup_node){
		.id = node->id, .account = account, .has_path = true, .is_fresh = true
	};
}

void registry_learn(struct registry *registry, cgroup_id id, const char *path)
{
	bool is_new;
	struct cgroup_node *node = node_of(registry, id, &is_new);

	if (!node->has_path)
		give_path(registry, node, path);
	registry->wants_walk = true;
}

/* First, so that new cgroups get their places. Accounts that wait may yet get a path from this walk. */
static void drop_gone_cgroups(struct registry *registry, const struct cgroup_tree *tree)
{
	for (size_t i = registry->n_waiting; i < registry->n_accounts; i++)
		registry->accounts[i]->is_kept = registry->accounts[i] == registry->other;
	for (size_t i = 0; i < tree->count; i++) {
		const char *path = tree->entries[i].path;
		struct account *account = find_account(registry, path, strlen(path));

		if (account)
			account->is_kept = true;
	}
	close_unkept_accounts(registry);
}

static void give_up_waiting(struct registry *registry)
{
	for (size_t i = 0; i < registry->n_nodes; i++)
		if (registry->nodes[i].account && !registry->nodes[i].has_path)
			registry->stats->unattributed_ns[UNATTRIBUTED_UNKNOWN] +=
				registry->nodes[i].account->ns;
	for (size_t i = 0; i < registry->n_waiting; i++)
		registry->accounts[i]->is_kept = false;
}

/* A fresh node that the walk did not list stays until the next: a ring or a claim may still name it. */
static void drop_stale_nodes(struct registry *registry, const struct cgroup_tree *tree)
{
	CLEANUP(freep) struct cgroup_node *old = TAKE_PTR(registry->nodes);
	size_t n_old = registry->n_nodes;
	bool is_new;

	keymap_release(&registry->numbers);
	registry->n_nodes = 0;
	for (size_t i = 0; i < tree->count; i++)
		node_of(registry, tree->entries[i].id, &is_new);
	for (size_t i = 0; i < n_old; i++) {
		if (!old[i].is_fresh)
			continue;

		struct cgroup_node *node = node_of(registry, old[i].id, &is_new);

		*node = old[i];
		node->is_fresh = !is_new;
	}
}

void registry_follow(struct registry *registry, const struct cgroup_tree *tree)
{
	bool is_new;

	drop_gone_cgroups(registry, tree);
	registry->n_over_limit = 0;
	for (size_t i = 0; i < tree->count; i++)
		give_path(registry, node_of(registry, tree->entries[i].id, &is_new), tree->entries[i].path);
	give_up_waiting(registry);
	if (registry->other && registry->n_over_limit == 0)
		TAKE_PTR(registry->other)->is_kept = false;
	close_unkept_accounts(registry);
	drop_stale_nodes(registry, tree);
	registry->wants_walk = false;
}
