/* The event that a recording samples, encoded for each kind of core. */
#pragma once

#include "config/config.h"
#include "host/topology.h"

#define CLOCK_EVENT "cpu-clock"
#define CPU_TIME_UNIT "ns of CPU time"

struct sampled_event_part {
	struct cpulist cpus;
	struct perf_event_attr attr;
};

/* Start it zeroed. */
struct sampled_event {
	char *name;
	const char *unit; /* what its periods count */
	struct sampled_event_part *parts;
	size_t n_parts;
};

/* `name` is one of the kernel's software events, or of the cores' tables; '-' and '_' are alike. */
int sampled_event_find(const struct topology *topology, const struct config *config, const char *name,
		       struct sampled_event *event, struct error *error);
void sampled_event_release(struct sampled_event *event);

/* NULL on a CPU that does not have it. */
const struct perf_event_attr *sampled_event_on(const struct sampled_event *event, int cpu);

/* Whether that fault of finding or opening cycles means that there is no PMU, or that it has no interrupt. */
static inline bool needs_clock_instead(int code)
{
	return code == -ENODEV || code == -ENOENT || code == -EOPNOTSUPP;
}

/* A name as the tables have it. The caller frees it. */
char *sampled_event_spelling(const char *name);
