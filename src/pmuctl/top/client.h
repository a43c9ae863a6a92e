/* Scrapes one exporter over HTTP or HTTPS, without blocking the keyboard. */
#pragma once

#include <stdbool.h>

#include "pmuctl/top/exposition.h"

struct client_options {
	const char *url; /* or HOST, or HOST:PORT; NULL is this host's exporter */
	const char *user, *password;
	const char *ca_file, *cert_file, *key_file;
	bool insecure;
};

struct top_client;

/* Fails only for a bad URL. */
int client_new(const struct client_options *options, struct top_client **client, struct error *error);
void client_free(struct top_client *client);
DEFINE_CLEANUP(struct top_client *, client_free)

/* The URL, without any password. */
const char *client_address(const struct top_client *client);

/* Begins a scrape. None may be under way. */
void client_start(struct top_client *client);

/* Waits until the scrape may have moved on, one of `fds` can be read, or the time is over. */
void client_wait(struct top_client *client, const int *fds, size_t n_fds, int timeout_ms);

/* Gives -EAGAIN while the scrape is under way. */
int client_finish(struct top_client *client, struct exposition **scrape, struct error *error);

/* The three above in one call. */
int client_scrape(struct top_client *client, struct exposition **scrape, struct error *error);
