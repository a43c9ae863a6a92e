/*
 * What the server may ask of the opener. The opener trusts none of it: it builds the attr itself, from the
 * fields below, for these kinds of CPU-wide event only:
 *
 * - a counter of any PMU that neither probes nor traces;
 * - with --cgroups, the software event cgroup-switches, which samples its group's counts, the cgroup and the
 * time;
 * - with --cgroups, a slow cpu-clock that samples its group's counts and the cgroup, and reports new cgroups
 * and the ids of BPF programs;
 * - with --spe, Arm's statistical profiling, without physical addresses.
 */
#pragma once

#include <stdbool.h>

#include "host/perf.h"

enum opener_operation { OPENER_OPEN_EVENT = 1, OPENER_OPEN_FILE };

struct opener_request {
	uint32_t operation;
	uint32_t file; /* its place in the list that the opener was started with */
	int32_t cpu;
	uint32_t type, flags, wakeup, aux_watermark;
	int32_t clock;
	uint64_t config, config1, config2, read_format, sample_type, sample_period;
};

/* What the daemon's flags allow beside counters. */
enum opener_grant { OPENER_GRANT_CGROUPS = 1, OPENER_GRANT_SPE = 2 };

/* False if `attr` sets anything that a request cannot carry. */
bool opener_request_make(const struct perf_event_attr *attr, int cpu, struct opener_request *request);

/* The type of the PMU that it names, as a generic event may in its upper half; 0 if it names none. */
uint32_t opener_request_pmu_type(const struct opener_request *request);

/* `pmu` is the sysfs name of that type, or NULL if it has none. Gives -EPERM or -ENOENT. */
int opener_request_check(const struct opener_request *request, const char *pmu, unsigned grants,
			 struct perf_event_attr *attr);
