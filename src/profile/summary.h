/* Profiles added up by function, by line and by path of calls, beside a baseline. */
#pragma once

#include "base/keymap.h"
#include "profile/pprof_file.h"

enum profile_side { SIDE_PROFILE, SIDE_BASELINE, PROFILE_SIDES };

/* How the baseline is made comparable. */
enum baseline_scale { SCALE_AUTO, SCALE_LENGTH, SCALE_TOTAL, SCALE_NONE };

#define NO_PARENT UINT32_MAX

struct profile_function {
	char *name, *module; /* the module may be empty */
	double self[PROFILE_SIDES], total[PROFILE_SIDES];
	double self_by_type[PPROF_MOST_TYPES]; /* in the profile */
	uint64_t last_sample;                  /* recursion counts once in the total */
};

struct profile_line {
	uint32_t function;
	char *file;
	int64_t number;
	double self;
};

/* A parent comes before its children. */
struct call_node {
	uint32_t parent, function;
	double self[PROFILE_SIDES], total[PROFILE_SIDES];
};

/* Each text may be NULL. */
struct profile_choice {
	const char *event;
	const char *cgroup;         /* with its descendants */
	const char *pod, *workload; /* NAMESPACE/NAME */
	int scale;                  /* an enum baseline_scale */
	bool inlines;               /* an inlined function counts as one of its own */
	bool calls;                 /* build `nodes` */
};

struct profile_extent {
	double total, seconds;  /* the total is of the chosen samples */
	double start, end;      /* Unix time, or 0 */
	uint64_t n_lost, n_cut; /* of all samples */
	bool lacks_length, lacks_inlines;
	bool is_whole_command;
};

/* Set `choice`, and zero the rest. */
struct profile_summary {
	struct profile_choice choice;

	struct strings types, units; /* those of the first file */
	size_t type;                 /* the one that is ranked by */
	double total_by_type[PPROF_MOST_TYPES];
	struct profile_extent sides[PROFILE_SIDES];
	struct strings metrics, notes; /* a metric is NAME=FORMULA */

	struct profile_function *functions;
	struct profile_line *lines;
	struct call_node *nodes;
	size_t n_functions, n_lines, n_nodes;
	struct keymap function_numbers, line_numbers, node_numbers;
	struct keymap modules, names; /* those of the profile, without its baseline */
	uint32_t *function_of_name;
	size_t n_names;
	uint64_t n_samples;
};

/* Add the profile before its baseline. A file that fails adds nothing. */
int profile_summary_add(struct profile_summary *summary, const Pprof__Profile *profile,
			enum profile_side side, struct error *error);
void profile_summary_release(struct profile_summary *summary);

/* The place of the type with that name, or -1. */
int profile_summary_find_type(const struct profile_summary *summary, const char *name);

static inline bool profile_has_baseline(const struct profile_summary *summary)
{
	return summary->sides[SIDE_BASELINE].total > 0;
}

/* What the baseline's values are multiplied by. 0 without a baseline. */
double profile_baseline_scale(const struct profile_summary *summary);
