/* The event that a recording samples, encoded for each kind of core. */
#pragma once

#include "config/config.h"
#include "host/topology.h"

#define HEAT_CLOCK_EVENT "cpu-clock"

struct heat_event_part {
	struct cpulist cpus;
	struct perf_event_attr attr;
};

/* Start it zeroed. */
struct heat_event {
	char *name;
	const char *unit; /* what its periods count */
	struct heat_event_part *parts;
	size_t n_parts;
};

/* `name` is one of the kernel's software events, or of the cores' tables; '-' and '_' are alike. */
int heat_event_find(const struct topology *topology, const struct config *config, const char *name,
		    struct heat_event *event, struct error *error);
void heat_event_release(struct heat_event *event);
