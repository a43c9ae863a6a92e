/* The daemon's start, its poll loop and its end. */
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/file.h"
#include "base/flags.h"
#include "base/log.h"
#include "base/mem.h"
#include "exporter/daemon.h"
#include "exporter/footprint.h"
#include "exporter/opener.h"
#include "exporter/service.h"
#include "host/reload.h"
#include "host/sharing.h"

#define STATUS_INTERVAL_NS (10 * NS_PER_SECOND)

enum { WOKEN_BY_SIGNAL = 1, WOKEN_BY_SHARING = 2, WOKEN_BY_OPENER = 4, WOKEN_BY_RELOAD = 8, N_WAKERS = 4 };

struct loop {
	struct daemon *daemon;
	struct service service;
	struct buf status;
	int64_t next_status_ns;
	int signal_fd, epoll_fd;
	bool is_supervised, is_ready;
};

static void loop_release(struct loop *loop)
{
	service_release(&loop->service);
	buf_release(&loop->status);
	closep(&loop->signal_fd);
	closep(&loop->epoll_fd);
}

/* Before any thread exists, so that all inherit the mask. */
static int catch_signals(struct loop *loop, struct error *error)
{
	sigset_t signals;

	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&signals);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	loop->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (loop->signal_fd < 0)
		return error_set(error, negative_errno(),
				 "signalfd failed: %s. Check the limit on open files.", strerror(errno));
	return 0;
}

static bool watch(const struct loop *loop, int fd, uint32_t events, uint32_t waker)
{
	struct epoll_event event = { .events = events, .data.u32 = waker };

	return fd < 0 || epoll_ctl(loop->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

/* Behind one descriptor, since every slice pays for each that it polls. */
static int watch_wakers(struct loop *loop, struct error *error)
{
	loop->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (loop->epoll_fd >= 0 && watch(loop, loop->signal_fd, EPOLLIN, WOKEN_BY_SIGNAL) &&
	    watch(loop, sharing_fd(loop->daemon->sharing), EPOLLIN, WOKEN_BY_SHARING) &&
	    watch(loop, loop->daemon->reload_fd, EPOLLIN, WOKEN_BY_RELOAD) &&
	    watch(loop, opener_fd(loop->daemon->opener), 0, WOKEN_BY_OPENER))
		return 0;
	return error_set(error, negative_errno(),
			 "epoll failed: %s. Check the limits on open files and memory.", strerror(errno));
}

/* Returns what woke it, or 0 at the deadline. */
static uint32_t sleep_until(const struct loop *loop, int64_t deadline_ns)
{
	struct epoll_event events[N_WAKERS];
	uint32_t wakers = 0;

	if (daemon_wait(loop->daemon, &(struct pollfd){ loop->epoll_fd, POLLIN, 0 }, 1, deadline_ns) <= 0)
		return 0;
	for (int n = epoll_wait(loop->epoll_fd, events, N_WAKERS, 0); n > 0; n--)
		wakers |= events[n - 1].data.u32;
	return wakers;
}

/* All that needs privileges comes before opener_start(). */
static int take_resources(struct daemon *daemon, struct error *error)
{
	CLEANUP(strings_release) struct strings files = { 0 };
	struct settings *settings = &daemon->settings;
	int r = http_server_new(&settings->http, &daemon->server, error);

	if (r < 0)
		return r;
	if (sharing_open(settings->runtime_directory, &daemon->sharing, error) < 0)
		log_warn("'pmuctl exclusive' cannot pause this daemon: %s", error->message);
	else
		daemon->reload_fd = reload_listen(settings->runtime_directory);
	for (size_t i = 0; i < settings->config_paths.count; i++)
		strings_add(&files, settings->config_paths.items[i]);
	http_server_list_files(daemon->server, &files);

	unsigned grants = (settings->spe ? OPENER_GRANT_SPE : 0) |
			  (settings->cgroups.globs.count ? OPENER_GRANT_CGROUPS : 0);

	return opener_start(&settings->host, settings->user, grants, &files, &daemon->opener, error);
}

static int start(struct loop *loop, struct error *error)
{
	struct daemon *daemon = loop->daemon;
	struct http_content content = daemon_content(daemon);
	int r = take_resources(daemon, error);

	if (r == 0)
		r = catch_signals(loop, error);
	if (r == 0)
		r = watch_wakers(loop, error);
	if (r < 0)
		return r;
	footprint_unmap_libraries();
	r = daemon_start_counting(daemon, error);
	if (r < 0)
		return r;
	/* Parsing tables takes far more memory than counting does. */
	return_free_memory();
	service_init(&loop->service);
	loop->is_supervised = service_is_supervised();

	/* Clients wait in the socket's queue for the short first rotation, so no scrape finds the series
	 * missing. */
	for (int64_t deadline_ns = 0, end_ns = perf_now_ns() + NS_PER_SECOND;
	     !sampler_is_ready(daemon->sampler) && deadline_ns < end_ns;) {
		perf_poll(NULL, 0, deadline_ns);
		deadline_ns = daemon_tick(daemon, perf_now_ns());
	}
	return http_server_start(daemon->server, &content, error);
}

static void report(struct loop *loop, int64_t now_ns)
{
	if (!loop->is_supervised || now_ns < loop->next_status_ns)
		return;
	loop->next_status_ns = now_ns + STATUS_INTERVAL_NS;
	buf_clear(&loop->status);
	daemon_describe(loop->daemon, &loop->status);
	service_set_status(&loop->service, buf_text(&loop->status));
	if (!loop->is_ready)
		service_ready();
	loop->is_ready = true;
}

/* Returns false if the daemon is to stop. */
static bool handle_signals(struct loop *loop)
{
	struct signalfd_siginfo signal;

	while (read(loop->signal_fd, &signal, sizeof(signal)) == sizeof(signal)) {
		if (signal.ssi_signo != SIGHUP)
			return false;
		service_reloading();
		loop->is_ready = false;
		daemon_reload(loop->daemon);
	}
	return true;
}

static int run(struct loop *loop)
{
	struct daemon *daemon = loop->daemon;

	for (;;) {
		int64_t now_ns = perf_now_ns();
		int64_t slice_end_ns = daemon_tick(daemon, now_ns),
			ping_ns = service_tick(&loop->service, now_ns);

		report(loop, now_ns);

		uint32_t wakers = sleep_until(loop, MIN(slice_end_ns, ping_ns));

		if (!wakers)
			continue;
		loop->next_status_ns = 0;
		/* Signals first: a stop may reach the opener too. */
		if (!handle_signals(loop))
			return EXIT_SUCCESS;
		if (wakers & WOKEN_BY_OPENER) {
			log_error("the privileged opener has died, so the daemon stops. Start it again.");
			return EXIT_FAILURE;
		}
		for (int request;
		     wakers & WOKEN_BY_RELOAD && (request = reload_accept(daemon->reload_fd)) >= 0;) {
			daemon_reload(daemon);
			reload_answer(request, daemon->reload_fault);
		}
		if (wakers & WOKEN_BY_SHARING)
			daemon_follow_sharing(daemon);
	}
}

int main(int argc, char **argv)
{
	struct daemon daemon = { .reload_fd = -1, .lock = PTHREAD_MUTEX_INITIALIZER };
	CLEANUP(loop_release) struct loop loop = { .daemon = &daemon, .signal_fd = -1, .epoll_fd = -1 };
	struct error error;
	int status = settings_parse(&daemon.settings, argc, argv);

	if (status == FLAGS_CONTINUE) {
		/* Huge pages would waste memory on a thread's stack, and have khugepaged scan us for ever. */
		prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
		use_one_heap();
		process_facts_init(&daemon.process);
		if (start(&loop, &error) == 0) {
			status = run(&loop);
		} else {
			log_error("%s", error.message);
			status = EXIT_FAILURE;
		}
		service_stopping();
		http_server_free(daemon.server);
		daemon_stop_counting(&daemon);
		sharing_free(daemon.sharing);
		opener_stop(daemon.opener);
		process_facts_release(&daemon.process);
	}
	settings_release(&daemon.settings);
	return status;
}
