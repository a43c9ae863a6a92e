#include "exporter/loop.h"

#include <assert.h>
#include <sys/epoll.h>

#include "base/file.h"
#include "host/perf.h"

/* They wait behind one descriptor, since every slice pays for each that it polls. */
int loop_add_fd(struct loop *loop, int fd, uint32_t epoll_events, void (*handler)(void *context),
		struct error *error)
{
	struct epoll_event event = { .events = epoll_events, .data.u32 = (uint32_t)loop->n_handlers };

	assert(loop->n_handlers < LOOP_MOST_HANDLERS);
	if (loop->epoll_fd < 0)
		loop->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (loop->epoll_fd < 0 || (fd >= 0 && epoll_ctl(loop->epoll_fd, EPOLL_CTL_ADD, fd, &event) < 0))
		return error_set(error, negative_errno(),
				 "epoll failed: %s. Check the limits on open files and memory.",
				 strerror(errno));
	loop->handlers[loop->n_handlers++] = handler;
	return 0;
}

void loop_add_timer(struct loop *loop, int64_t (*timer)(void *context, int64_t now_ns))
{
	assert(loop->n_timers < LOOP_MOST_HANDLERS);
	loop->timers[loop->n_timers++] = timer;
}

void loop_watch_rings(struct loop *loop, void (*list)(void *context, struct buf *fds))
{
	loop->list_rings = list;
}

static int64_t run_timers(const struct loop *loop)
{
	int64_t now_ns = perf_now_ns(), deadline_ns = INT64_MAX;

	for (size_t i = 0; i < loop->n_timers; i++) {
		int64_t next_ns = loop->timers[i](loop->context, now_ns);

		deadline_ns = MIN(deadline_ns, next_ns);
	}
	return deadline_ns;
}

static void run_handlers(const struct loop *loop)
{
	struct epoll_event events[LOOP_MOST_HANDLERS];
	bool is_due[LOOP_MOST_HANDLERS] = { 0 };

	for (int n = epoll_wait(loop->epoll_fd, events, LOOP_MOST_HANDLERS, 0); n > 0; n--)
		is_due[events[n - 1].data.u32] = true;
	for (size_t i = 0; i < loop->n_handlers && !loop->has_ended; i++)
		if (is_due[i])
			loop->handlers[i](loop->context);
}

void loop_run(struct loop *loop)
{
	while (!loop->has_ended) {
		int64_t deadline_ns = run_timers(loop);

		loop->fds.length = 0;
		buf_add(&loop->fds, &(struct pollfd){ .fd = loop->epoll_fd, .events = POLLIN },
			sizeof(struct pollfd));
		if (loop->list_rings)
			loop->list_rings(loop->context, &loop->fds);

		struct pollfd *fds = (void *)loop->fds.data;

		if (perf_poll(fds, loop->fds.length / sizeof(*fds), deadline_ns) > 0 && fds[0].revents)
			run_handlers(loop);
	}
}

void loop_end(struct loop *loop)
{
	loop->has_ended = true;
}

void loop_release(struct loop *loop)
{
	closep(&loop->epoll_fd);
	buf_release(&loop->fds);
}
