/* The machine that we run on: where its sysfs and procfs are, and who may open its events. */
#pragma once

#include <stdbool.h>

#include "base/cpulist.h"
#include "base/error.h"
#include "base/text.h"
#include "host/perf.h"

struct host {
	const char *sysfs, *procfs;

	/* The daemon's privileged opener; NULL to open events in this process. */
	int (*open_event)(void *opener, const struct perf_event_attr *attr, int cpu, int leader_fd);
	void *opener;
};

#define HOST_INIT                                                                                            \
	{                                                                                                    \
		.sysfs = "/sys", .procfs = "/proc"                                                           \
	}

/* Rows of a flag table (base/flags.h). */
#define HOST_FLAGS(host)                                                                                     \
	{ "path.sysfs", 0, FLAG_TEXT, &(host)->sysfs, "DIR", "Where sysfs is mounted (default /sys)." },     \
	{                                                                                                    \
		"path.procfs", 0, FLAG_TEXT, &(host)->procfs, "DIR",                                         \
			"Where procfs is mounted (default /proc)."                                           \
	}

/* Opens a CPU-wide event. Returns its descriptor or -errno. */
int host_open_event(const struct host *host, const struct perf_event_attr *attr, int cpu, int leader_fd);

/*
 * Says why perf_event_open() gave `code` and what to do: for a refusal, the perf_event_paranoid value and the
 * capability that works at it. Returns `code`.
 */
int host_explain_open_error(const struct host *host, int code, bool cpu_wide, struct error *error);

/* Raises the soft limit on open files so that `more` fit beside those open now. */
int host_reserve_descriptors(size_t more, struct error *error);

/* Paths are below a root, host->sysfs or host->procfs. The readers return 0 or -errno, and do not allocate.
 */
int host_read_text(char *text, size_t size, const char *root, const char *format, ...) PRINTF(4, 5);
int host_read_u64(uint64_t *value, const char *root, const char *format, ...) PRINTF(3, 4);
int host_read_cpus(struct cpulist *cpus, const char *root, const char *format, ...) PRINTF(3, 4);
bool host_has(const char *root, const char *format, ...) PRINTF(2, 3);

/* Adds a folder's entries, sorted with their numbers in order. */
int host_list(struct strings *names, const char *root, const char *format, ...) PRINTF(3, 4);

/* The folder of the cgroup v2 tree, for the caller to free; NULL if it is not mounted. */
char *host_cgroup_root(const struct host *host);
