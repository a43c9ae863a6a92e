#include "expose/series.h"

#include "base/text.h"

enum {
	CORE = COLLECT_CORE,
	CPU = COLLECT_CPU,
	CGROUP = COLLECT_CGROUP,
	UNCORE = COLLECT_UNCORE,
	SPE = COLLECT_SPE,
	EXPORTER = COLLECT_EXPORTER
};

const struct series_family series_families[] = {
#define SERIES(id, name, type, collectors, labels, help) { name, EXPOSE_##type, collectors, help },
#include "expose/series.def"
#undef SERIES
};

unsigned collector_named(const char *name)
{
	static const char *const names[] = { "core", "cpu", "cgroup", "uncore", "spe", "exporter" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (text_equal(name, names[i]))
			return 1U << i;
	return 0;
}
