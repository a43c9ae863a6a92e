#pragma once

#include <time.h>

#include "base/parse.h"

/* For waiting on people and peers. Counting goes by perf_now_ns(), which a simulated kernel replaces. */
static inline int64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static inline double unix_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (double)now.tv_sec + ns_to_seconds(now.tv_nsec);
}
