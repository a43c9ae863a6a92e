/* Holds a core's cycles against the kernel's busy time. Some guests' counters work at first, and then stop.
 */
#pragma once

#include "pmu/domain.h"

#define WHY_STOPPED                                                                                          \
	"the counters run, but count next to nothing while the CPUs are busy. The hypervisor may have "      \
	"taken the PMU away; stop and start the instance."

/* Start it with `since_ns`, and NaN busy seconds. */
struct cycle_check {
	bool has_failed;
	double cycles, cpu_seconds; /* measured since `since_ns` */
	int64_t since_ns;
	double busy_seconds; /* of /proc/stat then; NaN if it was not read */
};

/* Call it after each slice. `n_cpus` are being counted. */
void cycle_check_update(struct cycle_check *check, const struct domain *domain, size_t n_cpus,
			int64_t now_ns);
