#include "pmu/trial.h"

#include "base/mem.h"
#include "perf/group.h"

enum { TRIES = 4 };

struct trial_record {
	uint64_t config, config1;
	uint32_t type, midr;
	enum trial_result result;
};

void trials_release(struct trials *trials)
{
	free(trials->items);
}

static enum trial_result try_once(const struct host *host, const struct perf_event_attr *attr, int cpu)
{
	struct group_reading reading;
	int fd = group_open_event(host, attr, cpu, -1);
	int r = fd < 0 ? fd : perf_enable(fd);
	bool was_there = perf_current_cpu() == cpu;

	if (r == 0)
		perf_provoke();
	was_there &= perf_current_cpu() == cpu;
	r = r ?: perf_disable(fd) ?: group_read(fd, 1, &reading);
	perf_close(fd);
	if (r == 0 && reading.counts[0] > 0)
		return TRIAL_COUNTS;
	return r == 0 && was_there && reading.running_ns > 0 && reading.running_ns >= reading.enabled_ns
		       ? TRIAL_SILENT
		       : TRIAL_UNKNOWN;
}

enum trial_result trial_run(struct trials *trials, const struct host *host,
			    const struct perf_event_attr *event, uint32_t midr, int cpu)
{
	struct trial_record record = { event->config, event->config1, event->type, midr, TRIAL_UNKNOWN };
	struct perf_event_attr attr = *event;

	for (const struct trial_record *old = trials->items; old < trials->items + trials->count; old++)
		if (memcmp(old, &record, offsetof(struct trial_record, result)) == 0)
			return old->result;
	/* The loop runs in the host's user mode, whatever mode the table asks for. */
	attr.exclude_user = attr.exclude_host = false;
	for (int i = 0; i < TRIES && record.result == TRIAL_UNKNOWN && !trials->is_paused; i++)
		record.result = try_once(host, &attr, cpu);
	if (!trials->is_paused)
		*ARRAY_APPEND(trials->items, trials->count) = record;
	return record.result;
}

/* Instructions, operations, branches, accesses to memory, and stalls. */
bool trial_provokes(uint64_t code)
{
	static const uint8_t codes[] = { 0x04, 0x08, 0x10, 0x12, 0x13, 0x1b, 0x21, 0x22,
					 0x23, 0x24, 0x3a, 0x3b, 0x3c, 0x3d, 0x3e, 0x3f };

	return code <= UINT8_MAX && memchr(codes, (int)code, sizeof(codes));
}
