/* The HTTP server. It runs on a thread of its own, and serves snapshots. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "http/routes.h"

#define HTTP_DEFAULT_ADDRESS ":10074"

struct http_options {
	struct strings listen_addresses; /* none: the default port */
	bool systemd_socket;
	const char *telemetry_path;
	const char *web_config_path; /* or NULL */
	uint64_t max_requests;
};

struct http_server;

/* Binds the sockets and reads the web config. It starts no thread, so privileges can be dropped after it. */
int http_server_new(const struct http_options *options, struct http_server **server, struct error *error);

/* How many descriptors the server may open beside its listening sockets, whatever clients do. */
size_t http_server_descriptors(void);

/* Adds the web config and the files that it names, which are read again when they change. Not once started.
 */
void http_server_list_files(struct http_server *server, struct strings *paths);

/* Block signals first. `content` is copied. */
int http_server_start(struct http_server *server, const struct http_content *content, struct error *error);

/* Reads the web config again; on a fault the old one stays. */
int http_server_reload(struct http_server *server, struct error *error);

/* Stops the threads. Accepts NULL. */
void http_server_free(struct http_server *server);
