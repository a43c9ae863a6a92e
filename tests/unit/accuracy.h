/* How far the series are from the truth on Neoverse V2, with default flags, over five minutes and many seeds.
 */
#pragma once

#include "rig.h"

/* docs/counting.md describes them. */
enum work_kind { WORK_BURSTY, WORK_PHASED, WORK_PERIODIC, WORK_REPLAYED, N_WORK_KINDS };

extern const char *const work_names[N_WORK_KINDS];

struct trial {
	int cpus;
	unsigned counters;
	enum work_kind work;
	size_t n_seeds;
};

/* Of one series over the seeds. */
struct spread {
	double bias, p95;
};

/* Each is the worst among the series of its kind. Errors are relative, but for those of shares. */
struct accuracy {
	struct spread ipc, mpki, l2_mpki, topdown, total;
	double slice_seconds;
	double interrupts_per_second; /* to the CPU that gets most */

	/* Of the 95% intervals of all metrics that are not exact. */
	double coverage;
	double width; /* as a multiple of what would cover 95% */
};

struct accuracy accuracy_measure(const struct trial *trial);

/* The errors of MPKIs, were the same groups rotated by the kernel every 4 ms and scaled by time, as in perf
 * stat. */
struct spread accuracy_of_perf(const struct trial *trial);
