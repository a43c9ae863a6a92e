/* Charges the counts of the host's own groups to cgroups, with no event for each cgroup. */
#pragma once

#include "cgroup/cpu.h"
#include "cgroup/registry.h"
#include "expose/expose.h"
#include "totals/totals.h"

/* The monitor's part in one kind of core. */
struct cgroup_pmu {
	struct cgroup_monitor *monitor;
	size_t number; /* of its layout in the registry */
	char *pmu, *core;

	/* While a domain counts. */
	const struct totals *host;
	struct meter_sink sink;
	struct cgroup_cpu *cpus; /* by number */
	size_t n_cpus, n_open;
	int64_t slice_ns, settled_ns;
	int64_t read_ns; /* what one sample costs */
};

struct cgroup_monitor {
	const struct host *host;
	bool is_dormant; /* see cgroup_tree_is_dormant() */
	char *root;      /* NULL while the host cannot do it */
	char *why_not;   /* then, with the fix */
	struct cgroup_stats stats;
	struct registry registry;
	struct cgroup_pmu pmus[MOST_CORE_TYPES];

	int64_t ticked_ns, next_walk_ns, next_try_ns;
	size_t most_nodes; /* since memory was last returned */
	bool is_resting, lacks_container_logs;
	bool has_logged_cpu_fault, has_logged_walk_fault, has_logged_limit;
};

/* While the host cannot do it, it logs why and serves only that. `host` and `options` must outlive it. */
struct cgroup_monitor *cgroup_monitor_new(const struct host *host, const struct cgroup_options *options);

/* Stop every cgroup_pmu first. */
void cgroup_monitor_free(struct cgroup_monitor *monitor);

/* Tries again what the host lacked. Returns whether CPUs can be joined now. */
bool cgroup_monitor_can_count(struct cgroup_monitor *monitor);

/* Empties the rings, and looks for cgroups that they named. Returns when to call again at the latest. */
int64_t cgroup_monitor_tick(struct cgroup_monitor *monitor, int64_t now_ns);

/* After a tick: adds a struct pollfd for each ring that is to wake the caller when it fills. */
void cgroup_monitor_watch(const struct cgroup_monitor *monitor, struct buf *fds);

/* Brings the totals up to the last readings, and the list of cgroups up to now. */
void cgroup_monitor_refresh(struct cgroup_monitor *monitor, int64_t now_ns);

/* Goes on from the totals of an earlier domain of the same name. NULL if there are too many kinds of core. */
struct cgroup_pmu *cgroup_pmu_start(struct cgroup_monitor *monitor, const struct totals *host,
				    int64_t read_ns);
void cgroup_pmu_stop(struct cgroup_pmu *pmu);

/* Adds a member to each of the CPU's groups, which must be off. Returns 0, or -errno after it has logged why.
 */
int cgroup_pmu_join(struct cgroup_pmu *pmu, const struct cpu_counters *counters);
void cgroup_pmu_leave(struct cgroup_pmu *pmu, int cpu);
void cgroup_pmu_take(struct cgroup_pmu *pmu, const struct reading *reading);

/* Call it after the host's totals have advanced. */
void cgroup_pmu_advance(struct cgroup_pmu *pmu);
