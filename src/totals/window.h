/* When a few past copies of the totals were taken, so that a gauge can cover the last so many seconds. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { WINDOW_STEPS = 8, WINDOW_COPIES = WINDOW_STEPS + 2 };

/* Start it zeroed. */
struct window {
	int64_t span_ns;
	int64_t times_ns[WINDOW_COPIES];
	size_t newest, count;
	size_t start; /* the newest copy that is at least `span_ns` old, or else the oldest */
};

/* Returns true if the caller is to fill the copy `newest` now. */
bool window_advance(struct window *window, int64_t now_ns, int64_t span_ns);
