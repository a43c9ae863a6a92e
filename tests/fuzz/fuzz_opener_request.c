/* The input is a request, and then the name of its PMU. */
#include <assert.h>

#include "base/mem.h"
#include "base/text.h"
#include "exporter/opener_request.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct opener_request request;
	struct perf_event_attr attr;

	if (size < sizeof(request))
		return 0;
	memcpy(&request, data, sizeof(request));

	CLEANUP(freep) char *pmu = xstrndup((const char *)data + sizeof(request), size - sizeof(request));

	if (opener_request_check(&request, *pmu ? pmu : NULL, OPENER_GRANT_CGROUPS | OPENER_GRANT_SPE,
				 &attr) < 0)
		return 0;

	bool named = attr.type >= PERF_TYPE_MAX, spe = named && text_after(pmu, "arm_spe");
	bool switches = attr.type == PERF_TYPE_SOFTWARE && attr.config == PERF_COUNT_SW_CGROUP_SWITCHES;
	bool slow_clock = attr.type == PERF_TYPE_SOFTWARE && attr.config == PERF_COUNT_SW_CPU_CLOCK &&
			  attr.sample_period >= 1000000;

	assert(request.cpu >= 0 && attr.type != PERF_TYPE_TRACEPOINT && attr.type != PERF_TYPE_BREAKPOINT);
	assert(!named || !(text_equal(pmu, "kprobe") || text_equal(pmu, "uprobe")));
	assert(!attr.sample_period || spe || switches || slow_clock);
	assert(!(attr.cgroup || attr.bpf_event) || slow_clock);
	assert(!spe || !(attr.config & 2));
	assert(!(attr.sample_type &
		 ~(uint64_t)(PERF_SAMPLE_READ | PERF_SAMPLE_CGROUP | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)));
	assert(!(attr.pinned || attr.exclusive || attr.mmap || attr.comm || attr.task || attr.sigtrap));
	return 0;
}
