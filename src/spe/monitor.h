/*
 * The daemon's side of SPE: samples every CPU within a budget of CPU time, and keeps the totals. It never
 * sleeps: it is given the time and returns its next deadline. It is not thread-safe.
 */
#pragma once

#include "expose/expose.h"
#include "spe/filter.h"

struct spe_options {
	struct spe_filter filter;
	uint64_t period; /* the shortest; the budget may make it longer */
	double cpu_budget;
	int64_t (*cpu_clock_ns)(void); /* NULL for this thread's CPU time */
};

/* At this period a CPU that retires 10^10 operations a second does not fill its ring between two passes. */
#define SPE_OPTIONS_INIT                                                                                     \
	{                                                                                                    \
		.filter = { .jitter = true }, .period = 1 << 21, .cpu_budget = 0.01                          \
	}

struct spe_monitor;

/*
 * Cannot fail: without SPE it logs why, and goes on looking. Events are opened by the first ticks. `cpus` may
 * include CPUs that are offline now. `host`, and what `options` points to, must outlive the monitor.
 */
struct spe_monitor *spe_monitor_new(const struct host *host, const struct cpulist *cpus,
				    const struct spe_options *options);
void spe_monitor_free(struct spe_monitor *monitor);
DEFINE_CLEANUP(struct spe_monitor *, spe_monitor_free)

/* Works for about a millisecond at most. Returns when to call again; ask anew after a pause. */
int64_t spe_monitor_tick(struct spe_monitor *monitor, int64_t now_ns);

/* While it is paused its events are closed, so that another program can have SPE. */
void spe_monitor_set_paused(struct spe_monitor *monitor, bool paused);

void spe_monitor_expose(struct spe_monitor *monitor, struct expose *expose);

/* One line on what is sampled, or why nothing is. */
void spe_monitor_describe(const struct spe_monitor *monitor, struct buf *out);

bool spe_monitor_has_devices(const struct spe_monitor *monitor);
bool spe_monitor_is_sampling(const struct spe_monitor *monitor);
