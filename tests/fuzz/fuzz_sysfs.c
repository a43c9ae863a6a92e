/* The text of sysfs and procfs. The lines are a CPU list, a format, an event's file and terms; all is a
 * cpuinfo. */
#include <assert.h>

#include "base/file.h"
#include "base/mem.h"
#include "base/parse.h"
#include "host/platform.h"
#include "host/pmu.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_cpu_list(const char *text)
{
	CLEANUP(buf_release) struct buf written = { 0 };
	struct cpulist cpus, again;

	if (!cpulist_parse(text, &cpus))
		return;
	cpulist_format(&cpus, &written);
	assert(cpulist_parse(buf_text(&written), &again) && cpulist_equal(&cpus, &again));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(buf_release) struct buf text = { 0 };
	CLEANUP(strings_release) struct strings lines = { 0 };
	struct perf_event_attr attr = { 0 };
	struct error error;
	int64_t ns;

	buf_add(&text, data, size);
	cpuinfo_midr(buf_text(&text), 0);
	strings_split(&lines, buf_text(&text), "\n");
	if (lines.count < 4)
		return 0;
	check_cpu_list(lines.items[0]);
	parse_duration(lines.items[0], &ns);

	struct pmu_entry format = { "event", lines.items[1] }, alias = { "reads", lines.items[2] };
	struct pmu pmu = {
		.name = "pmu", .formats = &format, .n_formats = 1, .events = &alias, .n_events = 1
	};

	pmu_set_terms(&pmu, lines.items[3], &attr, &error);
	pmu_lists_config(&pmu, attr.config);
	return 0;
}
