/* Other processes, as procfs shows them. */
#pragma once

#include "host/host.h"

struct process {
	pid_t pid, parent;
	char name[32];
	bool is_zombie;
};

/* Start it zeroed, under CLEANUP(processes_release). */
struct processes {
	struct process *items;
	size_t count;
};

void processes_release(struct processes *processes);

/* Adds all that this user can see. */
void processes_list(const struct host *host, struct processes *processes);

/* Adds the process, then its descendants. Adds nothing if there is no such process. */
void processes_list_family(const struct host *host, pid_t pid, struct processes *family);

/* Whether it is gone, or only waits for its parent. */
bool process_has_ended(const struct host *host, pid_t pid);

/* False also if its descriptors are hidden from this user. */
bool process_has_perf_events(const struct host *host, pid_t pid);

/* Adds its threads to an array that ARRAY_APPEND() grows. -ESRCH if there is no such process. */
int process_list_threads(const struct host *host, pid_t pid, pid_t **threads, size_t *count,
			 struct error *error);

struct process_mapping {
	pid_t pid;
	uint64_t start, end, file_offset, inode;
	uint32_t major, minor;
	bool is_code;
	const char *path; /* empty for anonymous memory */
};

/* Returns 0 or -errno. */
int process_each_mapping(const struct host *host, pid_t pid,
			 void (*take)(void *context, const struct process_mapping *mapping), void *context);
