/* The metric names that mean the same on every core. Only these get a family of their own, pmu_<name>. */
#pragma once

#include <stddef.h>

struct vocabulary_word {
	const char *name;
	const char *help; /* one short sentence */
	const char *sets; /* between spaces: those in which every core is expected to have it */
};

extern const struct vocabulary_word vocabulary[];
extern const size_t vocabulary_size;

enum { VOCABULARY_MAX = 96 }; /* for arrays with a place for each word */

/* The position of `name`, in any letter case, or -1. */
int vocabulary_find(const char *name);

/* The sets that mean the same on every core, between spaces. */
#define VOCABULARY_SETS "default topdown cache tlb branch mix"

/* A file's metric that has one of these names and another meaning is served with this before its name. */
#define CUSTOM_PREFIX "custom."

/* The name that the file gave the metric. */
const char *metric_given_name(const char *name);

/* Arm's name for what Linux counts as one of perf's generic events, such as branch-misses; or NULL. */
const char *generic_event_meaning(const char *name);
