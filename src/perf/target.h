/* What pmuctl's events are opened on: a command, a running process and its descendants, a cgroup, or the
 * host. */
#pragma once

#include "host/child.h"

enum target_kind { TARGET_HOST, TARGET_COMMAND, TARGET_PROCESS, TARGET_CGROUP };

/* Start it zeroed, under CLEANUP(target_release). */
struct target {
	const struct host *host;
	enum target_kind kind;
	pid_t pid;
	int cgroup_fd;

	/* Each needs events of its own. The host and a cgroup have one, whose events are each bound to a CPU.
	 */
	pid_t *threads;
	size_t n_threads, n_own_threads; /* those of the process that was named come first */
};

/* The command is held, and is counted from its exec. */
void target_command(struct target *target, const struct host *host, const struct child *child);
void target_host(struct target *target, const struct host *host);
int target_process(struct target *target, const struct host *host, pid_t pid, struct error *error);

/* `path` is below the root of the cgroup tree, or starts with that. */
int target_cgroup(struct target *target, const struct host *host, const char *path, struct error *error);
void target_release(struct target *target);

static inline bool target_is_cpu_wide(const struct target *target)
{
	return target->kind == TARGET_HOST || target->kind == TARGET_CGROUP;
}

/* perf_open() on one of its threads. The event follows the threads and processes that start later. */
int target_open(const struct target *target, size_t thread, const struct perf_event_attr *attr, int cpu,
		int leader_fd);

/* Whether that fault of target_open() only means that the thread has ended, or is another user's descendant.
 */
bool target_can_skip(const struct target *target, size_t thread, int code);

int target_explain(const struct target *target, int code, struct error *error);

/* Lists a process's threads anew. Returns 1 if one has started since, which may have inherited only some
 * events. */
int target_relist(struct target *target, struct error *error);

/*
 * Calls `poll` when one of `fds` wakes, and at least every `interval_ns`, until the child or the process has
 * ended, `duration_ns` has passed (unless it is 0), or `poll` returns false.
 */
struct target_wait {
	struct child *child;
	const int *fds;
	size_t n_fds;
	int64_t interval_ns, duration_ns;
	bool (*poll)(void *context);
	void *context;
};

void target_follow(const struct target *target, const struct target_wait *wait);
