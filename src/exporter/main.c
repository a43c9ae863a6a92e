/* The daemon's start and its end. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

#include "base/file.h"
#include "base/flags.h"
#include "base/log.h"
#include "base/mem.h"
#include "exporter/daemon.h"
#include "exporter/documents.h"
#include "exporter/footprint.h"
#include "exporter/opener.h"
#include "host/reload.h"
#include "host/sharing.h"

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
	if (sharing_missing_lock(daemon->sharing))
		strings_add(&files, sharing_missing_lock(daemon->sharing));

	unsigned grants = (settings->collector.has_spe ? OPENER_GRANT_SPE : 0) |
			  (cgroups_are_wanted(&settings->collector.cgroups) ? OPENER_GRANT_CGROUPS : 0);

	return opener_start(&settings->host, settings->user, grants, &files, &daemon->opener, error);
}

/* Before any thread exists, so that all inherit the mask of signals. */
static int open_wakers(struct daemon *daemon, struct error *error)
{
	sigset_t signals;

	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&signals);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	daemon->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (daemon->signal_fd >= 0)
		daemon->snapshots = snapshots_new(documents_write, daemon);
	if (!daemon->snapshots)
		return error_set(error, negative_errno(),
				 "the event loop cannot start: %s. Check the limit on open files.",
				 strerror(errno));
	return 0;
}

static int start(struct daemon *daemon, struct error *error)
{
	int r = take_resources(daemon, error) ?: open_wakers(daemon, error);

	if (r < 0)
		return r;
	footprint_unmap_libraries();
	r = daemon_start_counting(daemon, error) ?: daemon_add_handlers(daemon, error);
	if (r < 0)
		return r;
	/* Parsing tables takes far more memory than counting does. */
	return_free_memory();
	service_init(&daemon->service);
	/* Clients wait in the socket's queue meanwhile, so no scrape finds the series missing. */
	collector_run_first_rotation(daemon->collector);
	daemon->is_ready = sampler_is_ready(daemon->collector->sampler);
	return http_server_start(daemon->server,
				 &(struct http_content){ daemon->snapshots, &daemon->is_ready }, error);
}

static void stop(struct daemon *daemon)
{
	service_stopping();
	if (daemon->snapshots)
		snapshots_close(daemon->snapshots);
	http_server_free(daemon->server);
	snapshots_free(daemon->snapshots);
	collector_free(daemon->collector);
	sharing_free(daemon->sharing);
	opener_stop(daemon->opener);
	loop_release(&daemon->loop);
	service_release(&daemon->service);
	process_facts_release(&daemon->process);
	strings_release(&daemon->config_warnings);
	free(daemon->reload_fault);
	closep(&daemon->signal_fd);
	closep(&daemon->reload_fd);
}

int main(int argc, char **argv)
{
	struct daemon daemon = { .reload_fd = -1, .signal_fd = -1, .loop = LOOP_INIT(&daemon) };
	struct error error;
	int status = settings_parse(&daemon.settings, argc, argv);

	if (status == FLAGS_CONTINUE) {
		/* Huge pages would waste memory on a thread's stack, and have khugepaged scan us for ever. */
		prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
		use_one_heap();
		process_facts_init(&daemon.process);
		if (start(&daemon, &error) == 0) {
			loop_run(&daemon.loop);
		} else {
			log_error("%s", error.message);
			daemon.exit_status = EXIT_FAILURE;
		}
		stop(&daemon);
		status = daemon.exit_status;
	}
	settings_release(&daemon.settings);
	return status;
}
