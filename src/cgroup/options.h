#pragma once

#include <stdint.h>

#include "cgroup/glob.h"
#include "cgroup/names.h"

enum { CGROUPS_DEFAULT_MAX = 500, CGROUPS_HIGHEST_MAX = 100000 };

struct cgroup_options {
	struct globs globs;
	uint64_t max;
	double cpu_budget; /* the share of any one CPU that reading counters at switches may take */
	bool has_metrics;
	enum container_runtime runtime;
};

#define CGROUP_DEFAULTS                                                                                      \
	{                                                                                                    \
		.max = CGROUPS_DEFAULT_MAX, .cpu_budget = 0.01                                               \
	}
