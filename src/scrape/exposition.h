/* Reads Prometheus's text format, and keeps the series and labels that `pmuctl top` shows. */
#pragma once

#include <stdbool.h>

#include <stddef.h>

#include "base/error.h"

enum { EXPOSITION_MAX_BYTES = 32 << 20, EXPOSITION_MAX_SERIES = 250000 };

/* A label that the series lacks is NULL. As a key, it names the series with just those labels. */
struct series {
	const char *name;
	const char *cgroup, *namespace, *pod, *container, *workload, *pmu, *core, *cpu, *event, *events,
		*metric;

	/* Of the _info families. No key has them. */
	const char *platform, *model, *midr, *virtualized, *release, *page_size, *sha256, *unit, *help;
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

/* NULL if it is absent, or if `exposition` is NULL. */
const struct series *exposition_find(const struct exposition *exposition, const struct series *key);

/* NAN if it is absent, or if `exposition` is NULL. */
double exposition_value(const struct exposition *exposition, const struct series *key);

/* The same for a series without labels. */
double exposition_single(const struct exposition *exposition, const char *name);

/* Whether it comes from pmu-exporter. */
bool exposition_is_ours(const struct exposition *exposition);

/* The first series of that name, and the one after `series`. NULL at the end. */
const struct series *exposition_first(const struct exposition *exposition, const char *name);
const struct series *exposition_next(const struct exposition *exposition, const struct series *series);

#define exposition_foreach(item, exposition, name)                                                           \
	for (const struct series *item = exposition_first((exposition), (name)); (item);                     \
	     (item) = exposition_next((exposition), (item)))
