/* Scrapes one exporter over HTTP or HTTPS, without blocking the keyboard, or asks a Prometheus. */
#pragma once

#include <stdbool.h>

#include "base/text.h"
#include "scrape/exposition.h"

struct client_options {
	const char *url; /* or HOST, or HOST:PORT; NULL is this host's exporter */
	const char *user, *password, *password_file;
	const char *ca_file, *cert_file, *key_file;
	bool insecure;
	bool is_prometheus; /* then the URL is that of its root */
};

struct scrape_client;

/* Fails only for a bad URL. */
int client_new(const struct client_options *options, struct scrape_client **client, struct error *error);
void client_free(struct scrape_client *client);
DEFINE_CLEANUP(struct scrape_client *, client_free)

/* The URL, without any password. */
const char *client_address(const struct scrape_client *client);

/* Begins a scrape. None may be under way. */
void client_start(struct scrape_client *client);

/* Waits until the scrape may have moved on, one of `fds` can be read, or the time is over. */
void client_wait(struct scrape_client *client, const int *fds, size_t n_fds, int timeout_ms);

/* Gives -EAGAIN while the scrape is under way. */
int client_finish(struct scrape_client *client, struct exposition **scrape, struct error *error);

/* The three above in one call. */
int client_scrape(struct scrape_client *client, struct exposition **scrape, struct error *error);

/* Gets another route of the server, with `parameters` such as "query=up". The text lasts until the next call.
 */
int client_get(struct scrape_client *client, const char *route, const struct strings *parameters,
	       const char **text, struct error *error);
