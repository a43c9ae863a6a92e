#include "cgroup/registry.h"

#include "base/mem.h"
#include "host/host.h"

enum { MOST_WAITING = 1024, SHORTEST_DOUBTED_RUN_NS = 1000000, MOST_DOUBTED_RUNS = 16 };

/* A link comes within seconds. A container that works for so long without one is served by its path. */
#define LONGEST_WAIT_FOR_NAMES_NS (600 * NS_PER_SECOND)
#define MOST_WORK_OF_A_PAUSE_NS (10 * NS_PER_SECOND)

/* So long is a namespace's `ended` served after its last container has gone. */
#define HEIR_LIFE_NS (600 * NS_PER_SECOND)

struct first_run {
	struct account *account;
	size_t layout;
	struct count_delta delta;
};

struct cgroup_node {
	cgroup_id id;
	struct account *account; /* NULL if nothing matches, or it has no path and no room to wait */
	bool has_path;
	bool is_fresh;  /* it was listed by the last walk, or has been heard of since */
	bool has_ended; /* the last walk missed it, and what is still in the rings goes to its heir */
};

/* Accounts. */

static struct account *open_account(struct registry *registry, const char *path, size_t length,
				    enum account_state state)
{
	struct account *account = accounts_open(&registry->accounts, path, length, state);

	account->names = cgroup_names_of(state == ACCOUNT_ENDED ? ENDED_CGROUPS : account->path,
					 registry->options->runtime);
	account->heir = registry->ended;
	account->since_ns = registry->walked_ns;
	return account;
}

static struct account *heir_in(struct registry *registry, const char *namespace)
{
	CLEANUP(freep) char *path = xasprintf(ENDED_CGROUPS "/%s", namespace);
	struct account *heir = accounts_find(&registry->accounts, path, strlen(path));

	if (!heir) {
		heir = open_account(registry, path, strlen(path), ACCOUNT_ENDED);
		heir->pod.namespace = xstrdup(namespace);
	}
	heir->since_ns = registry->walked_ns;
	return heir;
}

static void look_for_names(struct registry *registry, struct account *account)
{
	if (account->state != ACCOUNT_UNNAMED)
		return;

	const struct container_log *log =
		container_logs_find(&registry->logs, strrchr(account->names.container_id, '/') + 1);
	bool is_static = !strchr(account->names.uid, '-');

	if (log) {
		account->pod = pod_names_of(log, is_static ? registry->options->node : NULL);
		account->heir = heir_in(registry, log->namespace);
	}
	if (log || (registry->walked_ns - account->since_ns > LONGEST_WAIT_FOR_NAMES_NS &&
		    account->ns > MOST_WORK_OF_A_PAUSE_NS))
		accounts_set_state(&registry->accounts, account, ACCOUNT_PLACELESS);
}

/* A glob that reaches into a container may end in a pod of its own, which has no container then. */
static struct account *open_container(struct registry *registry, const char *path, size_t length)
{
	struct account *account = open_account(registry, path, length, ACCOUNT_UNNAMED);

	if (!account->names.container_id)
		accounts_set_state(&registry->accounts, account, ACCOUNT_PLACELESS);
	return account;
}

/* Those that came first keep their places, so that no series comes and goes at the limit. */
static struct account *account_for(struct registry *registry, const char *path)
{
	const struct cgroup_options *options = registry->options;
	size_t in_container = options->is_kubernetes ? pod_container_length(path) : 0;
	size_t length = MAX(globs_deepest_match(&options->globs, path), in_container);

	if (!length)
		return NULL;

	struct account *account = accounts_find(&registry->accounts, path, length);

	if (!account && in_container)
		account = open_container(registry, path, length);
	if (account)
		look_for_names(registry, account);
	if (account && account->state != ACCOUNT_PLACELESS)
		return account;
	if (registry_served(registry) < options->max) {
		account = account ?: open_account(registry, path, length, ACCOUNT_PLACED);
		accounts_set_state(&registry->accounts, account, ACCOUNT_PLACED);
		return account;
	}
	if (!registry->other)
		registry->other = open_account(registry, OTHER_CGROUPS, strlen(OTHER_CGROUPS), ACCOUNT_OTHER);
	if (account && account->ns > 0)
		accounts_transfer(&registry->accounts, account, registry->other);
	registry->n_over_limit += !path[length];
	return registry->other;
}

void registry_init(struct registry *registry, const struct cgroup_options *options,
		   struct cgroup_stats *stats)
{
	*registry = (struct registry){ .options = options, .stats = stats };
	registry->ended = open_account(registry, ENDED_CGROUPS, strlen(ENDED_CGROUPS), ACCOUNT_ENDED);
}

void registry_release(struct registry *registry)
{
	accounts_release(&registry->accounts);
	container_logs_release(&registry->logs);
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
		node->account = registry->accounts.in_state[ACCOUNT_WAITING] < MOST_WAITING
					? open_account(registry, "", 0, ACCOUNT_WAITING)
					: NULL;
		registry->wants_walk = true;
	}
	node->is_fresh = true;
	if (node->account && node->account->path[0] == '/' &&
	    node->account->n_doubted_runs < MOST_DOUBTED_RUNS && delta->ns > SHORTEST_DOUBTED_RUN_NS) {
		*ARRAY_APPEND(registry->first_runs, registry->n_first_runs) =
			(struct first_run){ node->account, layout, *delta };
		node->account->n_doubted_runs++;
		node->account->ns += delta->ns;
	} else if (node->account) {
		cgroup_totals_add(&node->account->totals[layout], &registry->accounts.layouts[layout], delta);
		node->account->ns += delta->ns;
	} else if (!node->has_path) {
		registry->stats->unattributed_ns[UNATTRIBUTED_UNKNOWN] += delta->ns;
	}
}

void registry_check_first_runs(struct registry *registry, const char *root)
{
	for (size_t i = 0; i < registry->n_first_runs; i++) {
		struct first_run *run = &registry->first_runs[i];
		char text[512] = "";

		host_read_text(text, sizeof(text), root, "%s/cpu.stat", run->account->path);

		const char *used_us = text_after(text, "usage_usec ");
		double excess_ns = used_us ? run->account->ns - 1e3 * strtod(used_us, NULL) : 0;

		excess_ns = MIN(MAX(excess_ns, 0), run->delta.ns);
		registry->stats->unattributed_ns[UNATTRIBUTED_UNSEEN] += excess_ns;
		run->delta.scale *= 1 - excess_ns / run->delta.ns;
		run->delta.ns -= excess_ns;
		run->account->ns -= excess_ns;
		cgroup_totals_add(&run->account->totals[run->layout],
				  &registry->accounts.layouts[run->layout], &run->delta);
	}
	registry->n_first_runs = 0;
}

/* An account that waited is left for the next walk to close. */
static void give_path(struct registry *registry, struct cgroup_node *node, const char *path)
{
	struct account *waiting = node->has_path ? NULL : node->account,
		       *account = account_for(registry, path);

	if (waiting && account)
		accounts_transfer(&registry->accounts, waiting, account);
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

static void close_unkept_accounts(struct registry *registry)
{
	struct accounts *accounts = &registry->accounts;

	for (size_t i = accounts->in_state[ACCOUNT_WAITING]; i < accounts->count; i++)
		if (!accounts->items[i]->is_kept)
			accounts_transfer(accounts, accounts->items[i], accounts->items[i]->heir);
	for (size_t i = 0; i < registry->n_nodes; i++) {
		struct cgroup_node *node = &registry->nodes[i];

		if (node->account && !node->account->is_kept) {
			node->account = node->has_path ? node->account->heir : NULL;
			node->has_ended = node->has_path;
		}
	}
	accounts_close_unkept(accounts);
}

/* If one still runs, where the walk cannot see it, its time is reported as unknown from now on. */
static void forget_ended_nodes(struct registry *registry)
{
	for (size_t i = 0; i < registry->n_nodes; i++) {
		struct cgroup_node *node = &registry->nodes[i];

		if (node->has_ended)
			*node = (struct cgroup_node){ .id = node->id, .is_fresh = node->is_fresh };
	}
}

/* First, so that new cgroups get their places. Accounts that wait may yet get a path from this walk. */
static void end_gone_cgroups(struct registry *registry, const struct cgroup_tree *tree)
{
	struct accounts *accounts = &registry->accounts;

	/* Heirs sort after all cgroups, so one that is opened here moves none of those. */
	for (size_t i = accounts->in_state[ACCOUNT_WAITING]; i < accounts->count; i++) {
		struct account *account = accounts->items[i];

		look_for_names(registry, account);
		if (account->heir)
			account->heir->since_ns = registry->walked_ns;
		account->is_kept = account == registry->other || account == registry->ended ||
				   (account->state == ACCOUNT_ENDED &&
				    registry->walked_ns - account->since_ns < HEIR_LIFE_NS);
	}
	for (size_t i = 0; i < tree->count; i++) {
		const char *path = tree->entries[i].path;
		struct account *account = accounts_find(accounts, path, strlen(path));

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
	for (size_t i = 0; i < registry->accounts.in_state[ACCOUNT_WAITING]; i++)
		registry->accounts.items[i]->is_kept = false;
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

void registry_follow(struct registry *registry, const struct cgroup_tree *tree, int64_t now_ns)
{
	bool is_new;

	registry->walked_ns = now_ns;
	forget_ended_nodes(registry);
	end_gone_cgroups(registry, tree);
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
