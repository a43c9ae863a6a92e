/*
 * The open connections and their limits. libmicrohttpd makes a new client wait when it is full, and times
 * only silence; here the connection that has done nothing for longest makes room, and each stage has a
 * deadline.
 */
#pragma once

#include <stdbool.h>

#include "expose/snapshot.h"

enum {
	CLIENTS_MAX = 256,
	/* Dropped connections keep their descriptors until libmicrohttpd's next round. */
	CLIENTS_PER_ROUND = 16,
};

enum client_stage {
	CLIENT_ASKING,    /* the handshake, the request and the password check */
	CLIENT_ANSWERING, /* until the kernel has the whole response */
	CLIENT_IDLE,      /* kept alive between requests */
	CLIENT_DROPPED,
};

struct client {
	struct client *older, *newer;
	struct MHD_Connection *connection;
	int fd;
	enum client_stage stage;
	int64_t deadline_ns;
	bool handshaking, scraping, suspended, failed_login;
	struct snapshot *snapshot; /* that it is receiving */
	struct login *login;       /* a password that is being checked */
	struct tls *tls;
};

/* Start it zeroed. Only the server's thread uses it. */
struct clients {
	struct client *oldest, *newest; /* by their last change of stage */
	size_t count, n_dropped, n_scraping;
	size_t held_bytes; /* of the snapshots that clients which are not dropped receive */
};

struct client *clients_add(struct clients *clients, struct MHD_Connection *connection, int fd);
void clients_remove(struct clients *clients, struct client *client);
void clients_set_stage(struct clients *clients, struct client *client, enum client_stage stage);

/* Keeps the reference until the client has its answer. Past a limit in bytes, it drops those that came first.
 */
void clients_hold(struct clients *clients, struct client *client, struct snapshot *snapshot);

/* Counts a scrape against `limit` (0 is none). One whose client has stopped reading gives up its place. */
bool clients_admit_scrape(struct clients *clients, struct client *client, uint64_t limit);

/* Drops those that are late. Returns the milliseconds to the next deadline, or -1. */
int clients_drop_late(struct clients *clients);
void clients_drop_all(struct clients *clients);

void client_suspend(struct client *client);
void client_resume(struct client *client);
