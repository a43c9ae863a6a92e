#include "sample/cycle_check.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"

#define INTERVAL_NS (20 * NS_PER_SECOND)
#define SLOWEST_CLOCK_HZ 20e6
#define LEAST_BUSY_SHARE 0.05
#define LEAST_COVERAGE 0.98

enum { LARGEST_STAT_FILE = 4 << 20 };

static double read_busy_seconds(const struct domain *domain)
{
	CLEANUP(freep) char *path = xasprintf("%s/stat", domain->context->host->procfs);
	CLEANUP(buf_release) struct buf text = { 0 };
	double ticks = 0;

	if (file_read(path, LARGEST_STAT_FILE, &text, NULL) < 0)
		return NAN;
	for (char *at = text.data; at && (at = strstr(at, "\ncpu"));) {
		enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ };
		int cpu = (int)strtol(at + strlen("\ncpu"), &at, 10);

		for (int field = USER; field <= SOFTIRQ && cpulist_has(&domain->cpus, cpu); field++)
			ticks += strtod(at, &at) * (field != IDLE && field != IOWAIT);
	}
	return ticks / (double)sysconf(_SC_CLK_TCK);
}

void cycle_check_update(struct cycle_check *check, const struct domain *domain, size_t n_cpus, int64_t now_ns)
{
	const struct selection *selection = domain->selection;

	if (now_ns - check->since_ns < INTERVAL_NS || selection->cycles < 0 ||
	    selection->events[selection->cycles]->mode != EVENT_MODE_ALL)
		return;

	bool is_covered = check->cpu_seconds >
			  LEAST_COVERAGE * (double)n_cpus * ns_to_seconds(now_ns - check->since_ns);
	bool is_plainly_alive = check->cycles >= SLOWEST_CLOCK_HZ * check->cpu_seconds;

	/* A host that is at work is spared the reading. */
	double busy_seconds = is_plainly_alive ? NAN : read_busy_seconds(domain);
	double busy_since = busy_seconds - check->busy_seconds;

	if (is_plainly_alive)
		check->has_failed = false;
	else if (is_covered && busy_since > LEAST_BUSY_SHARE * check->cpu_seconds)
		check->has_failed = check->cycles < SLOWEST_CLOCK_HZ * busy_since;
	*check = (struct cycle_check){ check->has_failed, .since_ns = now_ns, .busy_seconds = busy_seconds };
}
