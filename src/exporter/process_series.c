#include "exporter/process_series.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"

static double read_clock(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void process_facts_init(struct process_facts *facts)
{
	facts->start_time_seconds = read_clock(CLOCK_REALTIME);
	facts->statm_fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
}

void process_facts_release(struct process_facts *facts)
{
	closep(&facts->statm_fd);
}

static void expose_memory(const struct process_facts *facts, struct expose *expose)
{
	double page_size = (double)sysconf(_SC_PAGESIZE);
	char text[128] = "", *rest;

	if (pread(facts->statm_fd, text, sizeof(text) - 1, 0) <= 0)
		return;

	double virtual_pages = (double)strtoull(text, &rest, 10),
	       resident_pages = (double)strtoull(rest, NULL, 10);

	expose_single(expose, SERIES_PROCESS_VIRTUAL, virtual_pages * page_size);
	expose_single(expose, SERIES_PROCESS_RESIDENT, resident_pages * page_size);
}

static void expose_descriptors(struct expose *expose)
{
	struct rlimit limit;
	struct stat folder;

	/* From Linux 6.2 on this is the count. Listing thousands of descriptors would cost more than the
	 * scrape. */
	if (stat("/proc/self/fd", &folder) == 0 && folder.st_size > 0)
		expose_single(expose, SERIES_PROCESS_OPEN_FDS, (double)folder.st_size);
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		expose_single(expose, SERIES_PROCESS_MAX_FDS, (double)limit.rlim_cur);
}

void process_expose(const struct process_facts *facts, struct expose *expose)
{
	expose_single(expose, SERIES_PROCESS_CPU, read_clock(CLOCK_PROCESS_CPUTIME_ID));
	expose_single(expose, SERIES_PROCESS_START, (double)(int64_t)facts->start_time_seconds);
	expose_single(expose, SERIES_LOG_DROPS, (double)log_dropped_lines());
	expose_memory(facts, expose);
	expose_descriptors(expose);
}
