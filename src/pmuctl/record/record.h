/* pmuctl record has three sources: a daemon, its own counters, and a Prometheus. */
#pragma once

#include "collect/collector.h"
#include "pmuctl/table_options.h"
#include "run/recording.h"
#include "scrape/client.h"

struct record_options {
	const char *output;
	bool keeps_old;
	char *const *command;
	int64_t duration_ns, interval_ns; /* 0 is the default */

	struct host host;
	struct table_options tables;
	struct collector_options collector;
	const char *runtime_directory;

	const char *instance, *job;
	double from, to; /* Unix time */
};

/* A source that is scraped while the run goes on. */
struct live_source {
	const char *address; /* NULL for our own counters */
	const char *config;
	void *context;
	int (*scrape)(void *context, struct exposition **scrape, struct error *error);

	/* Optional. Does what is due, adds a struct pollfd for each descriptor that is to wake us, and
	 * returns when to call again. */
	int64_t (*tick)(void *context, int64_t now_ns, struct buf *fds);
};

/* Each gives the command's exit status, or -errno. */
int record_live(const struct record_options *options, const struct live_source *source, struct error *error);
int record_daemon(const struct record_options *options, struct scrape_client *client, struct error *error);
int record_itself(struct record_options *options, struct error *error);
int record_prometheus(const struct record_options *options, struct scrape_client *client,
		      struct error *error);

/* Ends the file, and says what it holds. */
int record_finish(const struct record_options *options, struct recorder *recorder, int exit_status,
		  double command_seconds, struct error *error);
