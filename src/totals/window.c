#include "totals/window.h"

bool window_advance(struct window *window, int64_t now_ns, int64_t span_ns)
{
	bool is_due = !window->count || now_ns - window->times_ns[window->newest] >= span_ns / WINDOW_STEPS;

	if (is_due) {
		window->newest = (window->newest + 1) % WINDOW_COPIES;
		window->count += window->count < WINDOW_COPIES;
		window->times_ns[window->newest] = now_ns;
	}
	window->span_ns = span_ns;
	window->start = window->newest;
	for (size_t older = 1; older < window->count && now_ns - window->times_ns[window->start] < span_ns;
	     older++)
		window->start = (window->start + WINDOW_COPIES - 1) % WINDOW_COPIES;
	return is_due;
}
