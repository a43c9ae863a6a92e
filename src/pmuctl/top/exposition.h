/* Reads Prometheus's text format, and keeps the series and labels that `pmuctl top` shows. */
#pragma once

#include <stddef.h>

#include "base/error.h"

enum { EXPOSITION_MAX_BYTES = 32 << 20, EXPOSITION_MAX_SERIES = 250000 };

/* A label that the series lacks is NULL. As a key, it names the series with just those labels. */
struct series {
	const char *name;
	const char *cgroup, *namespace, *pod, *container, *workload, *pmu, *core, *cpu, *event, *events,
		*metric, *platform;
	double value;
};

struct exposition {
	char *text;            /* holds all the strings */
	struct series *series; /* sorted by name, then by the labels in the order above */
	size_t count;
};

/* Its strings are UTF-8, but may hold control characters. */
int exposition_parse(const char *text, size_t length, struct exposition **out, struct error *error);

void exposition_free(struct exposition *exposition);
DEFINE_CLEANUP(struct exposition *, exposition_free)

/* NAN if it is absent, or if `exposition` is NULL. */
double exposition_value(const struct exposition *exposition, const struct series *key);

/* The first series of that name, and the one after `series`. NULL at the end. */
const struct series *exposition_first(const struct exposition *exposition, const char *name);
const struct series *exposition_next(const struct exposition *exposition, const struct series *series);

#define exposition_foreach(item, exposition, name)                                                           \
	for (const struct series *item = exposition_first((exposition), (name)); (item);                     \
	     (item) = exposition_next((exposition), (item)))
