/*
 * What two scrapes of one exporter say about its host. Metrics are the newer scrape's gauges; rates cover the
 * time between the two, by the daemon's own clock. An unknown number is NAN.
 */
#pragma once

#include "analysis/readings.h"
#include "scrape/exposition.h"

struct named_value {
	const char *name;
	double value;
};

struct named_values {
	struct named_value *items;
	size_t count;
};

/* Events a second. */
struct activity_rates {
	double cycles, instructions;
};

struct cpu_summary {
	unsigned number;
	struct activity_rates rates;
};

struct core_summary {
	const char *pmu, *core;
	unsigned n_counted_cpus;
	struct activity_rates rates;
	struct readings readings;
	struct named_values own_metrics; /* those of a config that are not in the vocabulary */
	struct cpu_summary *cpus;        /* in order; none with --per-cpu=none */
	size_t n_cpus;
};

struct cgroup_summary {
	const char *path;
	const char *namespace, *pod, *container, *workload; /* or NULL */
	struct activity_rates rates;
	double backend_stall_ratio;
	double misses_per_second, mpki; /* in the last cache that the core counts */
};

/* Its strings belong to the newer scrape. Start it zeroed. */
struct summary {
	const char *platform; /* or NULL */
	bool has_hardware, is_paused, reload_failed;
	double seconds;

	struct core_summary *cores;
	size_t n_cores;
	struct cgroup_summary *cgroups; /* the busiest first */
	size_t n_cgroups;
	struct named_values software;   /* events a second */
	struct named_values hit_ratios; /* of system PMUs, by metric */

	/* Bytes a second. A mesh knows only the total. */
	double memory_read, memory_written, memory_total;
};

/* `older` may be NULL. It gives no rates if the daemon has restarted since. */
void summary_make(struct summary *summary, const struct exposition *older, const struct exposition *newer);
void summary_release(struct summary *summary);

double activity_ipc(const struct activity_rates *rates);

/* False before the first counts, and while the daemon is paused. */
bool core_has_values(const struct core_summary *core);
