/* The event loop. Its thread alone touches counters, rings and cgroupfs, through the handlers that it is
 * given. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"
#include "base/error.h"

enum { LOOP_MOST_HANDLERS = 8 };

/* Start it as LOOP_INIT. Every handler gets `context`. */
struct loop {
	void *context;

	/* Private. */
	int epoll_fd;
	void (*handlers[LOOP_MOST_HANDLERS])(void *context);
	int64_t (*timers[LOOP_MOST_HANDLERS])(void *context, int64_t now_ns);
	size_t n_handlers, n_timers;
	void (*list_rings)(void *context, struct buf *fds);
	struct buf fds;
	bool has_ended;
};

#define LOOP_INIT(for_context)                                                                               \
	{                                                                                                    \
		.context = (for_context), .epoll_fd = -1                                                     \
	}

/* Handlers that are due together run in the order in which they were added. A negative `fd` is ignored. */
int loop_add_fd(struct loop *loop, int fd, uint32_t epoll_events, void (*handler)(void *context),
		struct error *error);

/* A timer runs whenever the loop wakes, and returns the latest time at which it must run again. */
void loop_add_timer(struct loop *loop, int64_t (*timer)(void *context, int64_t now_ns));

/* Before each sleep, `list` adds a struct pollfd for each perf ring that is to wake the loop. */
void loop_watch_rings(struct loop *loop, void (*list)(void *context, struct buf *fds));

/* Returns once a handler has called loop_end(). */
void loop_run(struct loop *loop);
void loop_end(struct loop *loop);
void loop_release(struct loop *loop);
