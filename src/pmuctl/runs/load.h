/* Any saved run, known by its content: a recording, counts, an APerf run, or a folder of those as repeats. */
#pragma once

#include "pmuctl/table_options.h"
#include "run/run.h"

/* Start it zeroed, under CLEANUP(load_options_release). */
struct load_options {
	int64_t from_ns, to_ns;
	const char *cgroup;
	struct table_options tables; /* for the counts of perf stat */
};

/* Rows of a flag table. */
#define LOAD_FLAGS(options)                                                                                       \
	{                                                                                                         \
		"from",                                                                                           \
		0,                                                                                                \
		FLAG_SECONDS,                                                                                     \
		&(options)->from_ns,                                                                              \
		"TIME",                                                                                           \
		"Leave out what was recorded before this time from the start, such as 30s of warm-up."            \
	},                                                                                                        \
		{ "to",         0,                                                                                \
		  FLAG_SECONDS, &(options)->to_ns,                                                                \
		  "TIME",       "Leave out what was recorded after this time." },                                 \
		{ "cgroup",  0,                                                                                   \
		  FLAG_TEXT, &(options)->cgroup,                                                                  \
		  "NAME",    "Use one cgroup of a recording: a path, or NAMESPACE/WORKLOAD, or NAMESPACE/POD." }, \
		CPU_FLAG(&(options)->tables), PMU_CONFIG_FLAG(&(options)->tables)

void load_options_release(struct load_options *options);

/* Logs any fault, and then gives NULL. */
struct run *load_run(const char *path, const struct load_options *options);
