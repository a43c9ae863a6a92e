/* The work on one CPU, and the true counts that it has made so far. */
#pragma once

#include "sim/model.h"

enum { LEVEL_USER = 1, LEVEL_KERNEL = 2, LEVEL_GUEST = 4, LEVEL_ALL = 7, N_LEVELS = 3 };

/* One of a workload's two profiles. */
struct activity {
	double rates[N_BASES];
	double shares[LEVEL_ALL + 1]; /* by set of levels */
	int64_t spent_ns;             /* not yet in the totals */
};

struct work {
	struct sim_workload workload;
	uint32_t midr;
	uint64_t random;
	int64_t now_ns, turn_ends_ns, phase_ends_ns;
	const struct sim_trace *trace; /* that is being replayed */
	size_t interval;
	bool resting, halted;
	struct activity activities[2]; /* busy, rest */
	double totals[N_BASES][N_LEVELS];
};

/* Changes the workload, from work->now_ns on. */
void work_set(struct work *work, const struct sim_workload *workload, int cpu);
void work_run_until(struct work *work, int64_t time_ns);

/* Adds a loop in user space, of one cycle for each instruction. */
void work_spin(struct work *work, uint64_t instructions);

/* Adds a loop of typical work that misses neither a TLB, nor the instruction cache, nor the last level. */
void work_provoke(struct work *work, int64_t ns);
double work_count(const struct work *work, int quantity, unsigned levels);
