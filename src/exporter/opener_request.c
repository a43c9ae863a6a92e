#include "exporter/opener_request.h"

#include <errno.h>

#include "base/text.h"
#include "table/cores.h"

#define READ_FORMATS                                                                                         \
	(PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID)
#define SWITCH_SAMPLES (PERF_SAMPLE_READ | PERF_SAMPLE_CGROUP | PERF_SAMPLE_TIME)
#define SPE_SAMPLES (PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)
#define SPE_PHYSICAL_ADDRESSES (UINT64_C(1) << 1) /* format/pa_enable */

#define SHORTEST_CLOCK_PERIOD_NS 1000000
#define RECORD_FLAGS (3U << 9) /* cgroup and bpf_event, below */

/* The one-bit fields of an attr that a request carries. None asks for records about tasks or mappings. */
#define EACH_FLAG(X)                                                                                         \
	X(0, disabled)                                                                                       \
	X(1, exclude_user)                                                                                   \
	X(2, exclude_kernel)                                                                                 \
	X(3, exclude_hv)                                                                                     \
	X(4, exclude_host)                                                                                   \
	X(5, exclude_guest)                                                                                  \
	X(6, watermark)                                                                                      \
	X(7, sample_id_all)                                                                                  \
	X(8, use_clockid)                                                                                    \
	X(9, cgroup)                                                                                         \
	X(10, bpf_event)                                                                                     \
	X(11, enable_on_exec)

static void build_attr(const struct opener_request *request, struct perf_event_attr *attr)
{
	memset(attr, 0, sizeof(*attr));
	attr->type = request->type;
	attr->config = request->config;
	attr->config1 = request->config1;
	attr->config2 = request->config2;
	attr->read_format = request->read_format;
	attr->sample_type = request->sample_type;
	attr->sample_period = request->sample_period;
	attr->wakeup_events = request->wakeup;
	attr->aux_watermark = request->aux_watermark;
	attr->clockid = request->clock;
#define SET_FIELD(bit, field) attr->field = request->flags >> (bit)&1;
	EACH_FLAG(SET_FIELD)
}

bool opener_request_make(const struct perf_event_attr *attr, int cpu, struct opener_request *request)
{
	struct perf_event_attr rebuilt;

	*request = (struct opener_request){
		.operation = OPENER_OPEN_EVENT,
		.cpu = cpu,
		.type = attr->type,
		.wakeup = attr->wakeup_events,
		.aux_watermark = attr->aux_watermark,
		.clock = attr->clockid,
		.config = attr->config,
		.config1 = attr->config1,
		.config2 = attr->config2,
		.read_format = attr->read_format,
		.sample_type = attr->sample_type,
		.sample_period = attr->sample_period,
	};
#define SET_FLAG(bit, field) request->flags |= (uint32_t)attr->field << (bit);
	EACH_FLAG(SET_FLAG)
	build_attr(request, &rebuilt);
	rebuilt.size = attr->size;
	return memcmp((const char *)&rebuilt, (const char *)attr, sizeof(rebuilt)) == 0;
}

/* The last four write a trace into a ring without being asked for samples. */
static bool probes_or_traces(const char *pmu)
{
	static const char *const prefixes[] = {
		"tracepoint", "breakpoint", "kprobe", "uprobe", "cs_etm", "intel_pt", "intel_bts", "hisi_ptt",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_after(pmu, prefixes[i]))
			return true;
	return false;
}

static bool is_allowed(const struct opener_request *request, const char *pmu, unsigned grants)
{
	bool counts = !request->sample_period && !request->sample_type && !request->aux_watermark;

	if (text_after(pmu ?: "", "arm_spe") ? !(grants & OPENER_GRANT_SPE)
					     : !counts && !(grants & OPENER_GRANT_CGROUPS))
		return false;
	if (request->type == PERF_TYPE_SOFTWARE && request->config == PERF_COUNT_SW_CPU_CLOCK && !counts)
		return request->sample_type == (PERF_SAMPLE_READ | PERF_SAMPLE_CGROUP) &&
		       request->sample_period >= SHORTEST_CLOCK_PERIOD_NS;
	if (request->flags & RECORD_FLAGS)
		return false;
	switch (request->type) {
	case PERF_TYPE_TRACEPOINT:
	case PERF_TYPE_BREAKPOINT:
		return false;
	case PERF_TYPE_SOFTWARE:
		if (request->config == PERF_COUNT_SW_CGROUP_SWITCHES)
			return !(request->sample_type & ~(uint64_t)SWITCH_SAMPLES);
		return counts && request->config <= PERF_COUNT_SW_DUMMY;
	case PERF_TYPE_HARDWARE:
	case PERF_TYPE_HW_CACHE:
		return counts && (request->config <= UINT32_MAX || (pmu && pmu_name_is_core(pmu)));
	case PERF_TYPE_RAW:
		return counts;
	default:
		if (text_after(pmu, "arm_spe"))
			return !(request->config & SPE_PHYSICAL_ADDRESSES) &&
			       !(request->sample_type & ~(uint64_t)SPE_SAMPLES);
		return counts && !probes_or_traces(pmu);
	}
}

uint32_t opener_request_pmu_type(const struct opener_request *request)
{
	if (request->type == PERF_TYPE_HARDWARE || request->type == PERF_TYPE_HW_CACHE)
		return (uint32_t)(request->config >> 32);
	return request->type >= PERF_TYPE_MAX ? request->type : 0;
}

int opener_request_check(const struct opener_request *request, const char *pmu, unsigned grants,
			 struct perf_event_attr *attr)
{
	if (request->type >= PERF_TYPE_MAX && !pmu)
		return -ENOENT;
	if (request->operation != OPENER_OPEN_EVENT || request->cpu < 0 ||
	    request->read_format & ~(uint64_t)READ_FORMATS || !is_allowed(request, pmu, grants))
		return -EPERM;
	build_attr(request, attr);
	return 0;
}
