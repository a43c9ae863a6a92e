/*
 * The one seam to the kernel's perf interface and its clock. Tests link a simulated kernel in place of
 * perf.c, so these descriptors go to no other system call. Every failure is a negative errno.
 */
#pragma once

#include <linux/perf_event.h>
#include <poll.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/cpulist.h"

/* perf_event_open(), close-on-exec. Modules call host_open_event(), which may go through the opener. */
int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader_fd);

/* The same for the tasks of a cgroup and its descendants. `cgroup_fd` is its folder. */
int perf_open_in_cgroup(const struct perf_event_attr *attr, int cgroup_fd, int cpu, int leader_fd);

/* Accepts a negative descriptor. */
void perf_close(int fd);

/* These act on one event. For a leader, that starts or stops its group. */
int perf_enable(int fd);
int perf_disable(int fd);

ssize_t perf_read(int fd, void *values, size_t size);
/* Enables a sampling event for so many more samples, after which the kernel disables it. */
int perf_allow_samples(int fd, int count);

int perf_set_output(int fd, int ring_fd);
int perf_set_period(int fd, uint64_t period);
int perf_get_id(int fd, uint64_t *id);

size_t perf_page_size(void);

/* A shared, writable mapping. */
int perf_map(int fd, size_t size, uint64_t offset, void **address);
void perf_unmap(void *address, size_t size);

/* poll() over perf descriptors and ordinary ones, until `deadline_ns` on the clock below. */
int perf_poll(struct pollfd *fds, size_t count, int64_t deadline_ns);

/* CLOCK_MONOTONIC, which stands still while the host is suspended. */
int64_t perf_now_ns(void);

/* The CPU that this thread is on. */
int perf_current_cpu(void);

/* The CPUs that this thread may run on. Setting them leaves out those that its cpuset forbids. */
int perf_get_affinity(struct cpulist *cpus);
int perf_set_affinity(const struct cpulist *cpus);

/* Runs at least this many instructions. */
void perf_spin(uint64_t instructions);

/* Runs a short loop that loads, stores, mispredicts branches and, on arm64, misses the caches. */
void perf_provoke(void);
