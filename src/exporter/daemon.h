/* The daemon's state. The main thread changes it and the server's threads read it, both under `lock`. */
#pragma once

#include <pthread.h>

#include "exporter/process_series.h"
#include "exporter/producer.h"
#include "exporter/settings.h"
#include "sample/sampler.h"

struct daemon {
	struct settings settings;
	struct http_server *server;
	struct opener *opener;
	struct sharing *sharing;
	int reload_fd;

	pthread_mutex_t lock;
	struct sampler *sampler;
	struct producer *producers;
	size_t n_producers;
	struct buf watched; /* the producers' struct pollfd, as of the last tick; the main thread's alone */
	struct process_facts process;
	struct strings config_warnings;
	uint64_t good_reloads, failed_reloads;
	char *reload_fault; /* of the last reload; NULL if it worked */
};

/* Loads the config and starts counting. */
int daemon_start_counting(struct daemon *daemon, struct error *error);
void daemon_stop_counting(struct daemon *daemon);

/* Returns its next deadline. */
int64_t daemon_tick(struct daemon *daemon, int64_t now_ns);

/* perf_poll(), which also ends when a producer wants a tick. Returns how many of `fds` are ready. */
int daemon_wait(struct daemon *daemon, struct pollfd *fds, size_t count, int64_t deadline_ns);

void daemon_reload(struct daemon *daemon);

/* Pauses or resumes, as the lock for sharing the PMU asks. */
void daemon_follow_sharing(struct daemon *daemon);

/* One line on what is counted. */
void daemon_describe(struct daemon *daemon, struct buf *out);

struct http_content daemon_content(struct daemon *daemon);
