/* The table of series, which is series.def. */
#pragma once

/* An _info family is a gauge: the OpenTelemetry Collector would cut the suffix off the type `info`. */
enum expose_type { EXPOSE_COUNTER, EXPOSE_GAUGE, EXPOSE_HISTOGRAM };

/* The parts of a scrape that collect[] and exclude[] choose, as bits. */
enum {
	COLLECT_CORE = 1 << 0,
	COLLECT_CPU = 1 << 1,
	COLLECT_CGROUP = 1 << 2,
	COLLECT_UNCORE = 1 << 3,
	COLLECT_SPE = 1 << 4,
	COLLECT_EXPORTER = 1 << 5,
	COLLECT_ALL = (1 << 6) - 1,
};

#define COLLECTOR_NAMES "core, cpu, cgroup, uncore, spe and exporter"

enum series_id {
#define SERIES(id, name, type, collectors, labels, help) SERIES_##id,
#include "expose/series.def"
#undef SERIES
};

struct series_family {
	const char *name; /* with its _total */
	enum expose_type type;
	unsigned collectors;
	const char *help;
};

extern const struct series_family series_families[];

/* The bit of that name, or 0. */
unsigned collector_named(const char *name);
