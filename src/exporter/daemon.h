/* The daemon's state, and the handlers of its event loop. The HTTP thread sees only `snapshots` and
 * `is_ready`. */
#pragma once

#include "exporter/loop.h"
#include "exporter/process_series.h"
#include "exporter/service.h"
#include "exporter/settings.h"

struct daemon {
	struct settings settings;
	struct http_server *server;
	struct opener *opener;
	struct sharing *sharing;
	int reload_fd, signal_fd;

	struct loop loop;
	struct collector *collector;
	struct snapshots *snapshots;
	atomic_bool is_ready;
	int exit_status;

	struct service service;
	int64_t next_status_ns;
	bool has_reported_ready;

	struct process_facts process;
	struct strings config_warnings;
	uint64_t good_reloads, failed_reloads;
	char *reload_fault; /* of the last reload; NULL if it worked */
};

/* Loads the config and starts counting. */
int daemon_start_counting(struct daemon *daemon, struct error *error);

/* Gives the loop its handlers. */
int daemon_add_handlers(struct daemon *daemon, struct error *error);
