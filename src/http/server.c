/*
 * One thread serves every address. It accepts connections itself, so that all addresses share one set of
 * limits, and runs libmicrohttpd's epoll loop in rounds. With no client it sleeps without a timeout.
 */
#include "http/server.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"
#include "http/handshakes.h"
#include "http/listen.h"
#include "http/logins.h"
#include "http/responder.h"

enum {
	MAX_SOCKETS = CLIENTS_MAX + CLIENTS_PER_ROUND,
	OTHER_DESCRIPTORS = 8,        /* epoll, wake-ups and the web config's files */
	CONNECTION_BYTES = 20 * 1024, /* for headers; the library rescans them often as this fills up */
	ACCEPT_RETRY_MS = 100,        /* while the host is out of descriptors or memory */
	FEW_CLIENTS = 4,              /* when a crowd has shrunk to this, its memory is given back */
};

enum { ROUNDS_AFTER_EVENT = 3 };
enum { POLL_WAKE, POLL_LIBRARY, POLL_LISTENERS };

struct http_server {
	struct listeners listeners;
	struct policy policy;
	struct clients clients;
	struct responder responder;
	struct MHD_Daemon *daemon;
	int wake_fd;
	pthread_t thread;
	unsigned rounds_due; /* to use up what the library has read and not yet acted on */
	bool running, had_crowd, cannot_accept;
	atomic_bool stopping;
};

static struct client *client_of(struct MHD_Connection *connection)
{
	return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static struct client *welcome(struct http_server *server, struct MHD_Connection *connection)
{
	int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
	struct client *client = clients_add(&server->clients, connection, fd);

	if (!server->policy.tls)
		return client;
	policy_refresh(&server->policy);
	client->tls = server->policy.tls;
	client->handshaking = true;
	if (tls_attach(client->tls,
		       MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session) <
	    0)
		shutdown(fd, SHUT_RDWR);
	return client;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **socket_context,
			  enum MHD_ConnectionNotificationCode code)
{
	struct http_server *server = context;
	struct client *client = *socket_context;

	if (code == MHD_CONNECTION_NOTIFY_STARTED) {
		*socket_context = welcome(server, connection);
	} else if (client) {
		login_free(client->login);
		tls_unref(client->tls);
		clients_remove(&server->clients, client);
		*socket_context = NULL;
	}
}

/* The first sign of a request on a connection that was kept alive. */
static void *on_request_line(void *context, const char *uri, struct MHD_Connection *connection)
{
	struct http_server *server = context;

	(void)uri;
	clients_set_stage(&server->clients, client_of(connection), CLIENT_ASKING);
	return NULL;
}

static bool has_body(struct MHD_Connection *connection)
{
	const char *length =
		MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_CONTENT_LENGTH);

	return (length && !text_equal(length, "0")) ||
	       MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_TRANSFER_ENCODING);
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
				  const char *method, const char *version, const char *upload,
				  size_t *upload_size, void **request_context)
{
	struct http_server *server = context;
	struct client *client = client_of(connection);

	(void)version, (void)upload;
	*upload_size = 0;
	if (client->stage == CLIENT_DROPPED)
		return MHD_NO;
	/* An answer in the first call closes the connection, which spares us reading a body. */
	if (!*request_context && !has_body(connection)) {
		*request_context = client;
		return MHD_YES;
	}
	return responder_answer(&server->responder, client, method, path);
}

static void on_answered(void *context, struct MHD_Connection *connection, void **request_context,
			enum MHD_RequestTerminationCode code)
{
	struct http_server *server = context;
	struct client *client = client_of(connection);

	(void)request_context;
	server->rounds_due = ROUNDS_AFTER_EVENT;
	if (client && code == MHD_REQUEST_TERMINATED_COMPLETED_OK)
		clients_set_stage(&server->clients, client, CLIENT_IDLE);
}

/* Returns false if the host is short of something, so that trying again at once would spin. */
static bool accept_clients(struct http_server *server, int listener)
{
	for (int i = 0; i < CLIENTS_PER_ROUND && server->clients.count < MAX_SOCKETS; i++) {
		struct sockaddr_storage peer;
		socklen_t length = sizeof(peer);
		int fd = accept4(listener, (struct sockaddr *)&peer, &length, SOCK_NONBLOCK | SOCK_CLOEXEC);

		if (fd < 0)
			return errno == EAGAIN || errno == ECONNABORTED;
		MHD_add_connection(server->daemon, fd, (struct sockaddr *)&peer, length);
	}
	return true;
}

static void return_memory(struct http_server *server)
{
	server->had_crowd |= server->clients.count >= CLIENTS_PER_ROUND;
	if (!server->had_crowd || server->clients.count > FEW_CLIENTS)
		return;
	server->had_crowd = false;
	return_free_memory();
}

/* The library has no timers of its own here, so any timeout means that it has work left. */
static bool library_has_work(const struct http_server *server)
{
	MHD_UNSIGNED_LONG_LONG unused;

	return MHD_get_timeout(server->daemon, &unused) == MHD_YES;
}

/* `fds` holds the fixed descriptors, and has room for the clients after them. */
static void run_round(struct http_server *server, struct pollfd *fds, size_t n_fixed)
{
	int timeout_ms = clients_drop_late(&server->clients);
	size_t n_watched = handshakes_watch(&server->clients, fds + n_fixed);
	bool has_work = library_has_work(server) && (!n_watched || server->rounds_due);
	eventfd_t unused;

	for (size_t i = POLL_LISTENERS; i < n_fixed; i++)
		fds[i].events = server->cannot_accept ? 0 : POLLIN;
	if (server->cannot_accept)
		timeout_ms = ACCEPT_RETRY_MS;
	server->rounds_due -= server->rounds_due > 0;
	if (poll(fds, n_fixed + n_watched, has_work ? 0 : timeout_ms) > 0)
		server->rounds_due = ROUNDS_AFTER_EVENT;
	if (fds[POLL_WAKE].revents && eventfd_read(server->wake_fd, &unused) == 0)
		responder_resume_checked(&server->responder);
	server->cannot_accept = false;
	for (size_t i = POLL_LISTENERS; i < n_fixed; i++)
		if (fds[i].revents && !accept_clients(server, fds[i].fd))
			server->cannot_accept = true;
	MHD_run(server->daemon);
	return_memory(server);
}

static void *serve(void *argument)
{
	struct http_server *server = argument;
	size_t n_fixed = POLL_LISTENERS + server->listeners.count;
	CLEANUP(freep) struct pollfd *fds = xcalloc(n_fixed + CLIENTS_MAX, sizeof(*fds));

	fds[POLL_WAKE].fd = server->wake_fd;
	fds[POLL_LIBRARY].fd = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
	fds[POLL_WAKE].events = fds[POLL_LIBRARY].events = POLLIN;
	for (size_t i = 0; i < server->listeners.count; i++)
		fds[POLL_LISTENERS + i].fd = server->listeners.fds[i];
	while (!server->stopping)
		run_round(server, fds, n_fixed);
	/* The library refuses to stop while a connection is suspended. */
	clients_drop_all(&server->clients);
	MHD_run(server->daemon);
	return NULL;
}

/* The library wants a source of certificates, but tls_attach() replaces it in every session. */
static int no_certificate(void)
{
	return -1;
}

static struct MHD_Daemon *start_library(struct http_server *server)
{
	struct MHD_OptionItem options[] = {
		{ MHD_OPTION_CONNECTION_LIMIT, MAX_SOCKETS + 1, NULL },
		{ MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES, NULL },
		{ MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, server },
		{ MHD_OPTION_URI_LOG_CALLBACK, (intptr_t)on_request_line, server },
		{ MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_answered, server },
		{ server->policy.tls ? MHD_OPTION_HTTPS_CERT_CALLBACK : MHD_OPTION_END, 0,
		  (void *)no_certificate },
		{ MHD_OPTION_END, 0, NULL },
	};
	unsigned flags = MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME |
			 (server->policy.tls ? MHD_USE_TLS : 0);

	return MHD_start_daemon(flags, 0, NULL, NULL, on_request, server, MHD_OPTION_ARRAY, options,
				MHD_OPTION_END);
}

int http_server_start(struct http_server *server, const struct http_content *content, struct error *error)
{
	server->responder.content = *content;
	server->responder.wake_fd = server->wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	if (server->wake_fd >= 0)
		server->daemon = start_library(server);

	const char *suffix = server->policy.tls ? " with TLS" : "";
	int r = server->daemon ? -pthread_create(&server->thread, NULL, serve, server) : negative_errno();

	if (r < 0)
		return error_set(
			error, r,
			"cannot start the HTTP server: %s. Check the limits on open files, tasks and memory.",
			strerror(-r));
	server->running = true;
	listeners_announce(&server->listeners, suffix);
	return 0;
}

static int open_listeners(struct listeners *listeners, const struct http_options *options,
			  struct error *error)
{
	const struct strings *addresses = &options->listen_addresses;
	int r = 0;

	if (options->systemd_socket)
		return listeners_inherit(listeners, error);
	if (!addresses->count)
		return listeners_bind(listeners, HTTP_DEFAULT_ADDRESS, error);
	for (size_t i = 0; r == 0 && i < addresses->count; i++)
		r = listeners_bind(listeners, addresses->items[i], error);
	return r;
}

int http_server_new(const struct http_options *options, struct http_server **server, struct error *error)
{
	struct http_server *made = xcalloc(1, sizeof(*made));

	made->wake_fd = -1;
	made->responder = (struct responder){
		.telemetry_path = xstrdup(options->telemetry_path ? options->telemetry_path : "/metrics"),
		.clients = &made->clients,
		.policy = &made->policy,
		.max_requests = options->max_requests,
	};

	int r = policy_init(&made->policy, options->web_config_path, error);

	if (r == 0)
		r = routes_check_telemetry_path(made->responder.telemetry_path, error);
	if (r == 0)
		r = open_listeners(&made->listeners, options, error);
	if (r == 0)
		*server = TAKE_PTR(made);
	http_server_free(made);
	return r;
}

size_t http_server_descriptors(void)
{
	return MAX_SOCKETS + OTHER_DESCRIPTORS;
}

void http_server_list_files(struct http_server *server, struct strings *paths)
{
	for (size_t i = 0; i < server->policy.files.count; i++)
		strings_add(paths, server->policy.files.items[i]);
}

int http_server_reload(struct http_server *server, struct error *error)
{
	return policy_reload(&server->policy, error);
}

void http_server_free(struct http_server *server)
{
	if (!server)
		return;
	if (server->running) {
		server->stopping = true;
		eventfd_write(server->wake_fd, 1);
		pthread_join(server->thread, NULL);
	}
	if (server->daemon)
		MHD_stop_daemon(server->daemon);
	responder_release(&server->responder);
	policy_release(&server->policy);
	listeners_release(&server->listeners);
	closep(&server->wake_fd);
	free(server);
}
