/*
 * Privilege separation. The opener is a child process that alone keeps the capability for perf_event_open().
 * It opens only the kinds of event that we use (opener_request.h) and hands the descriptors back.
 */
#pragma once

#include "exporter/opener_request.h"
#include "host/host.h"

#define OPENER_DEFAULT_USER "nobody"

struct opener;

/*
 * Call it once the sockets are bound, and before any thread exists. It forks the opener, points
 * host->open_event at it, and drops every capability of this process, which as root also becomes `user`.
 *
 * `files` (or NULL) are those that a reload reads again. If only root may read one, file_read() gets it
 * through the opener from now on.
 */
int opener_start(struct host *host, const char *user, unsigned grants, const struct strings *files,
		 struct opener **opener, struct error *error);

/* Any event on this descriptor means that the opener has died. It may be -1, which poll() ignores. */
int opener_fd(const struct opener *opener);

/* Ends the opener and frees it. Stop other threads first. Accepts NULL. */
void opener_stop(struct opener *opener);
