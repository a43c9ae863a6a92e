/* cgroup v2 for the simulated kernel: a tree of folders, cgroups that take turns on CPUs, and their samples.
 */
#pragma once

#include "sim/sim.h"

struct sim_cgroup {
	const char *path; /* such as "/system.slice/a.service" */
	const char *cpus; /* a list; NULL if it never runs */
	double share;     /* of each period, on each of those CPUs */

	/* What it does then, while the rest of the period is idle. If no cgroup of a CPU has a profile, they
	 * share the CPU's own workload. */
	const struct sim_profile *busy;

	const char *log; /* the name of its link in ROOT/var/log/containers, if it has one */
};

/* Mounts the tree if need be. Makes these cgroups and their parents, and removes all others. */
void sim_set_cgroups(const struct sim_cgroup *cgroups, size_t count, double period_seconds);

#define SET_CGROUPS(period, ...)                                                                             \
	do {                                                                                                 \
		const struct sim_cgroup cgroups_[] = { __VA_ARGS__ };                                        \
		sim_set_cgroups(cgroups_, ARRAY_SIZE(cgroups_), period);                                     \
	} while (0)

/* From now on the kernel is one from before the cgroup-switches event. */
void sim_refuse_cgroup_switches(void);
