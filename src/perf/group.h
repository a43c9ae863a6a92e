/* A counter group: CPU-wide events that the kernel schedules together, and that one read() returns. */
#pragma once

#include "host/host.h"
#include "plan/plan.h"

/* A group that ran for less than one part in so many of a time says too little about it. */
enum { MOST_SCALING = 100 };

/* As the kernel writes it. */
struct group_reading {
	uint64_t n_events, enabled_ns, running_ns;
	uint64_t counts[PLAN_MAX_GROUP_SIZE + 1]; /* with the member that samples cgroup switches */
};

/*
 * Opens one event, as a leader if `leader_fd` is -1. A leader starts disabled and a member enabled: only so
 * does the kernel check that the group fits, and one call on the leader starts them all.
 */
int group_open_event(const struct host *host, const struct perf_event_attr *attr, int cpu, int leader_fd);

/* Opens attrs[group->events[i]] into fds[i]. On a fault none stays open. */
int group_open(const struct host *host, const struct perf_event_attr *attrs, const struct plan_group *group,
	       int cpu, int *fds);

/* Sets each to -1. */
void group_close(int *fds, size_t count);

/*
 * -ENODEV if the group has fallen apart, as it does when its CPU goes offline. -EBUSY if it is pinned and
 * found no counters.
 */
int group_read(int leader_fd, size_t n_events, struct group_reading *reading);
