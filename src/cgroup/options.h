#pragma once

#include <stdint.h>

#include "cgroup/glob.h"
#include "cgroup/names.h"
#include "cgroup/pods.h"

enum { CGROUPS_DEFAULT_MAX = 500, CGROUPS_HIGHEST_MAX = 100000 };

struct cgroup_options {
	struct globs globs;
	uint64_t max;
	double cpu_budget; /* the share of any one CPU that reading counters at switches may take */
	bool has_metrics;
	enum container_runtime runtime;

	bool is_kubernetes;
	const char *container_logs;
	const char *node; /* its name in the cluster */
};

static inline bool cgroups_are_wanted(const struct cgroup_options *options)
{
	return options->globs.count || options->is_kubernetes;
}

#define CGROUP_DEFAULTS                                                                                      \
	{                                                                                                    \
		.max = CGROUPS_DEFAULT_MAX, .cpu_budget = 0.01, .container_logs = DEFAULT_CONTAINER_LOGS     \
	}
