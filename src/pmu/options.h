/* What to count, and how. */
#pragma once

#include "base/cpulist.h"
#include "base/parse.h"
#include "table/selection.h"

enum per_cpu { PER_CPU_NONE, PER_CPU_BASIC, PER_CPU_ALL };

enum { SPARE_COUNTERS_AUTO = -1, SLICE_AUTO = 0 };

/* Counters to leave to other programs on some CPUs. */
struct spare_rule {
	struct cpulist cpus;
	int counters;
};

struct counting_options {
	const struct metric_choice *choice; /* or NULL */
	const struct cpulist *cpus;         /* NULL: all but the isolated ones */
	int64_t slice_ns, window_ns;
	double cpu_budget; /* the share of any one CPU that switching groups may take */
	int spare_counters;
	struct spare_rule *spare_rules; /* exceptions to that; the last that names a CPU holds */
	size_t n_spare_rules;
	enum per_cpu per_cpu;
	bool uncore; /* count with the built-in tables of system PMUs */
	bool start_paused;
	bool user_only;           /* leave out the events that happen only in the kernel */
	size_t other_descriptors; /* if not 0, the file limit is raised to fit the plan and this many more */
	uint64_t seed;            /* for the lengths of the slices */
};

#define COUNTING_DEFAULTS                                                                                    \
	{                                                                                                    \
		.slice_ns = SLICE_AUTO, .window_ns = 15 * NS_PER_SECOND, .cpu_budget = 0.001,                \
		.spare_counters = SPARE_COUNTERS_AUTO, .per_cpu = PER_CPU_BASIC                              \
	}
