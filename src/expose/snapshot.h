/*
 * A snapshot is all that the HTTP thread sees of the daemon: one document, as the event loop wrote it. It
 * never changes, so any number of clients share it.
 */
#pragma once

#include <stdatomic.h>

#include "expose/expose.h"

enum document { DOCUMENT_METRICS, DOCUMENT_PAGE, DOCUMENT_CONFIG, N_DOCUMENTS };

struct snapshot_request {
	enum document document;
	enum expose_format format;
	unsigned excluded; /* collectors */
};

struct snapshot {
	struct snapshot_request request;
	struct buf text;
	int64_t made_ns, making_ns;
	atomic_uint n_references;

	/* The HTTP thread's alone. */
	struct buf gzipped;
	size_t n_clients;
};

typedef void snapshot_writer(void *context, const struct snapshot_request *request, struct buf *out);

/* The newest snapshot of each document, and the way to ask for a newer one. */
struct snapshots;

/* Gives NULL, with errno set, if there is no descriptor left. */
struct snapshots *snapshots_new(snapshot_writer *write, void *context);
void snapshots_free(struct snapshots *snapshots);

/* For the event loop: when this descriptor is readable, call snapshots_serve(). */
int snapshots_fd(const struct snapshots *snapshots);
void snapshots_serve(struct snapshots *snapshots);

/* For the event loop, before a long job: writes anew the metrics that were asked for last. */
void snapshots_renew(struct snapshots *snapshots);

/* For the event loop, at its end. */
void snapshots_close(struct snapshots *snapshots);

/*
 * For the HTTP thread. Asks the loop for a snapshot; while that is busy, gives the last one. Returns a
 * reference, or NULL once the loop has ended.
 */
struct snapshot *snapshots_get(struct snapshots *snapshots, const struct snapshot_request *request);

/* Accepts NULL. */
void snapshot_unref(struct snapshot *snapshot);
