/* A plan's groups on one CPU, of which exactly one is on. */
#pragma once

#include "pmu/domain.h"
#include "sample/reading.h"

struct cpu_counters {
	int cpu;
	const struct plan *plan;
	unsigned budget; /* the counters that ran at the last probe */
	bool is_open, is_running;
	bool has_switch_sampler; /* each group has one more member, which comes last in a read */
	int *fds;
	size_t turn;     /* the place in the plan's turns */
	int64_t read_ns; /* the readings cover the time up to here; 0 if the next starts afresh */
	int64_t busy_ns; /* when it last had real work */
	bool is_starved;
	bool has_silent_counter; /* in a guest, an event that used to count has not: the host may have its
				    counter */
	int64_t next_probe_ns;
	int64_t retry_ns, retry_delay_ns; /* after a failure to open */

	/* Private. */
	uint64_t *counts; /* for each descriptor, as last read */
	struct group_times *times;
	int64_t turn_start_ns;
	uint64_t turn_start_enabled_ns;
	double covered_ns; /* of this turn, by its readings */
	bool turn_has_gap; /* the group was off at its start */
	unsigned missed_turns;
	double turn_cycles, dwell_cycles; /* of this turn; of all since the group came on */
	int64_t dwell_start_ns;
	bool has_read_group;            /* since it came on */
	double cycles_sum, squares_sum; /* of recent turns */
};

static inline size_t cpu_counters_group(const struct cpu_counters *counters)
{
	return counters->plan->turns[counters->turn];
}

/* Opens every group of its plan, and starts none. */
int cpu_counters_open(struct cpu_counters *counters, const struct domain *domain);
void cpu_counters_close(struct cpu_counters *counters);

/* After a fault in these three, close them. -ENODEV means that the CPU went offline. */
int cpu_counters_start(struct cpu_counters *counters, const struct domain *domain);
int cpu_counters_stop(struct cpu_counters *counters);

/* Fills in what `reading` says of this CPU. Set its `ends_turn` first; it will point to `raw`. */
int cpu_counters_read(struct cpu_counters *counters, const struct domain *domain, struct group_reading *raw,
		      struct reading *reading);

/*
 * Moves on to the next group after a turn has ended. With `by_work`, a group that has seen far less work than
 * the CPU's turns usually have stays for another, so that bursts are shared evenly among the groups.
 */
void cpu_counters_advance(struct cpu_counters *counters, bool by_work);
