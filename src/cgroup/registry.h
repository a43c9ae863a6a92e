/*
 * The registry knows which account each cgroup's counts go to: that of the deepest cgroup that matches, of
 * itself and its ancestors.
 *
 * Samples name a cgroup by its id alone. Paths come from walks of the tree, and from the kernel's record of a
 * new cgroup, which also covers one that is gone before the next walk. Counts of an id that is not yet known
 * wait in an account of their own. A container's counts also wait, unserved, for its names, since a series
 * cannot change its labels.
 */
#pragma once

#include "base/keymap.h"
#include "cgroup/accounts.h"
#include "cgroup/options.h"

struct registry {
	const struct cgroup_options *options;
	struct cgroup_stats *stats;

	struct accounts accounts;
	struct account *ended; /* that of no namespace */
	struct account *other; /* while a cgroup is over the limit */
	size_t n_over_limit;
	struct container_logs logs; /* the caller renews them before a walk */
	int64_t walked_ns;

	struct keymap numbers; /* from an id to its node */
	struct cgroup_node *nodes;
	size_t n_nodes;
	bool wants_walk;

	struct first_run *first_runs; /* that wait for registry_check_first_runs() */
	size_t n_first_runs;
};

void registry_init(struct registry *registry, const struct cgroup_options *options,
		   struct cgroup_stats *stats);
void registry_release(struct registry *registry);

void registry_charge(struct registry *registry, cgroup_id id, size_t layout, const struct count_delta *delta);

/*
 * A running task that is moved makes no switch, so its new cgroup is also named for what ran before the
 * move. A cgroup's first long runs are therefore cut down to the cgroup's own cpu.stat. Call it once the
 * rings are empty.
 */
void registry_check_first_runs(struct registry *registry, const char *root);

/* Takes in a new cgroup. */
void registry_learn(struct registry *registry, cgroup_id id, const char *path);

/* Ends the cgroups that are gone, and takes in the new ones. */
void registry_follow(struct registry *registry, const struct cgroup_tree *tree, int64_t now_ns);

static inline size_t registry_served(const struct registry *registry)
{
	return registry->accounts.in_state[ACCOUNT_PLACED];
}
