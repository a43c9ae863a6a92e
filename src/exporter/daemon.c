#include "exporter/daemon.h"

#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/log.h"
#include "base/mem.h"
#include "exporter/opener.h"
#include "host/reload.h"
#include "host/sharing.h"
#include "sample/describe.h"

#define STATUS_INTERVAL_NS (10 * NS_PER_SECOND)

enum { DESCRIPTORS_FOR_FILES = 64 };

static int load_config(const struct daemon *daemon, struct config **config, struct strings *warnings,
		       struct error *error)
{
	int r = config_load(&daemon->settings.config_paths, config, warnings, error);

	for (size_t i = 0; r == 0 && i < warnings->count; i++)
		log_warn("%s", warnings->items[i]);
	return r;
}

int daemon_start_counting(struct daemon *daemon, struct error *error)
{
	struct counting_options *options = &daemon->settings.collector.counting;
	struct config *config;
	int r = load_config(daemon, &config, &daemon->config_warnings, error);

	if (r < 0)
		return r;
	options->other_descriptors = http_server_descriptors() + DESCRIPTORS_FOR_FILES;
	options->seed = (uint64_t)perf_now_ns() ^ (uint64_t)getpid() << 32;
	options->start_paused = !sharing_claim(daemon->sharing);
	if (options->start_paused) {
		log_info("paused: another program has the PMU to itself");
		sharing_yield(daemon->sharing);
	}
	r = collector_new(&daemon->settings.host, &daemon->settings.collector, config, &daemon->collector,
			  error);
	if (r == 0 && daemon->collector->sampler->topology->n_types == 0)
		log_warn("no hardware events, only software events are served: %s",
			 sampler_why_no_hardware(daemon->collector->sampler));
	return r;
}

static void reload(struct daemon *daemon)
{
	CLEANUP(strings_release) struct strings warnings = { 0 };
	struct error error, web_error;
	struct config *config;

	service_reloading();
	daemon->has_reported_ready = false;
	daemon->next_status_ns = 0;
	snapshots_renew(daemon->snapshots);

	int r = load_config(daemon, &config, &warnings, &error);
	int web_result = http_server_reload(daemon->server, &web_error);

	if (r == 0)
		r = sampler_reload(daemon->collector->sampler, config, &error);
	if (r == 0) {
		struct strings old = daemon->config_warnings;

		daemon->config_warnings = warnings;
		warnings = old;
	}
	free(daemon->reload_fault);
	daemon->reload_fault = xstrdup(r < 0 ? error.message : web_result < 0 ? web_error.message : NULL);
	daemon->failed_reloads += daemon->reload_fault != NULL;
	daemon->good_reloads += daemon->reload_fault == NULL;
	if (r < 0)
		log_error("the reload failed, so the old config stays in use: %s", error.message);
	if (web_result < 0)
		log_error("the reload failed, and the old web config stays: %s", web_error.message);
	if (r == 0 && web_result == 0)
		log_info("reloaded");
	return_free_memory();
}

static void on_signal(void *context)
{
	struct daemon *daemon = context;
	struct signalfd_siginfo signal;

	while (read(daemon->signal_fd, &signal, sizeof(signal)) == sizeof(signal)) {
		if (signal.ssi_signo != SIGHUP) {
			loop_end(&daemon->loop);
			return;
		}
		reload(daemon);
	}
}

static void on_opener_death(void *context)
{
	struct daemon *daemon = context;

	log_error("the privileged opener has died, so the daemon stops. Start it again.");
	daemon->exit_status = EXIT_FAILURE;
	loop_end(&daemon->loop);
}

static void on_reload_request(void *context)
{
	struct daemon *daemon = context;

	for (int request; (request = reload_accept(daemon->reload_fd)) >= 0;) {
		reload(daemon);
		reload_answer(request, daemon->reload_fault);
	}
}

static void on_sharing(void *context)
{
	struct daemon *daemon = context;
	bool paused = !sharing_claim(daemon->sharing);

	if (paused != daemon->collector->sampler->is_paused) {
		log_info("%s", paused ? "paused: another program has the PMU to itself" : "resumed");
		if (!paused)
			snapshots_renew(daemon->snapshots);
		collector_set_paused(daemon->collector, paused);
		daemon->next_status_ns = 0;
	}
	if (paused)
		sharing_yield(daemon->sharing);
}

static void on_scrape(void *context)
{
	snapshots_serve(((struct daemon *)context)->snapshots);
}

static int64_t tick_collector(void *context, int64_t now_ns)
{
	struct daemon *daemon = context;
	int64_t deadline_ns = collector_tick(daemon->collector, now_ns);

	if (!daemon->is_ready)
		daemon->is_ready = sampler_is_ready(daemon->collector->sampler);
	return deadline_ns;
}

static int64_t tick_service(void *context, int64_t now_ns)
{
	struct daemon *daemon = context;

	if (now_ns >= daemon->next_status_ns) {
		struct buf *status = &daemon->service.status;

		daemon->next_status_ns = now_ns + STATUS_INTERVAL_NS;
		buf_clear(status);
		sampler_describe(daemon->collector->sampler, status);
		if (daemon->reload_fault)
			buf_add_text(status, "; the last reload failed");
		service_send_status(&daemon->service);
		if (!daemon->has_reported_ready)
			service_ready();
		daemon->has_reported_ready = true;
	}
	return service_tick(&daemon->service, now_ns);
}

static void list_rings(void *context, struct buf *fds)
{
	cgroup_monitor_watch(((struct daemon *)context)->collector->cgroups, fds);
}

int daemon_add_handlers(struct daemon *daemon, struct error *error)
{
	struct loop *loop = &daemon->loop;

	loop_add_timer(loop, tick_collector);
	if (service_is_supervised())
		loop_add_timer(loop, tick_service);
	if (daemon->collector->cgroups)
		loop_watch_rings(loop, list_rings);

	/* Signals first: a stop may reach the opener too. */
	int r = loop_add_fd(loop, daemon->signal_fd, EPOLLIN, on_signal, error);

	r = r ?: loop_add_fd(loop, opener_fd(daemon->opener), 0, on_opener_death, error);
	r = r ?: loop_add_fd(loop, daemon->reload_fd, EPOLLIN, on_reload_request, error);
	r = r ?: loop_add_fd(loop, sharing_fd(daemon->sharing), EPOLLIN, on_sharing, error);
	return r ?: loop_add_fd(loop, snapshots_fd(daemon->snapshots), EPOLLIN, on_scrape, error);
}
