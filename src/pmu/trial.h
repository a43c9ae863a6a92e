/*
 * A trial counts one event over a known loop. sysfs proves little: KVM hides events that it counts, and an
 * event that a hypervisor filters opens, runs and stays at 0.
 */
#pragma once

#include "host/host.h"

enum trial_result { TRIAL_COUNTS, TRIAL_SILENT, TRIAL_UNKNOWN };

/* The results so far, since a reload finds the counters in use. Start it zeroed. */
struct trials {
	struct trial_record *items;
	size_t count;
	bool is_paused; /* no counter may be used */
};

void trials_release(struct trials *trials);

/* `midr` tells apart the kinds of core that share a PMU. Only on this thread's CPU can an event be silent. */
enum trial_result trial_run(struct trials *trials, const struct host *host,
			    const struct perf_event_attr *event, uint32_t midr, int cpu);

/* Whether the loop cannot run without this PMUv3 event. */
bool trial_provokes(uint64_t code);
