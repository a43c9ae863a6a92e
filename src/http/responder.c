#include "http/responder.h"

#include <strings.h>

#include "base/clock.h"
#include "base/mem.h"
#include "http/accept.h"
#include "http/logins.h"

static enum MHD_Result note_header(void *accepted, enum MHD_ValueKind kind, const char *name,
				   const char *value)
{
	(void)kind;
	if (value && strcasecmp(name, MHD_HTTP_HEADER_ACCEPT) == 0)
		accepted_add_types(accepted, value);
	else if (value && strcasecmp(name, MHD_HTTP_HEADER_ACCEPT_ENCODING) == 0)
		accepted_add_encodings(accepted, value);
	return MHD_YES;
}

struct answer {
	unsigned status;
	const char *content_type;
	const char *header, *header_value; /* one more, or NULL */
};

static enum MHD_Result queue(struct responder *responder, struct client *client, struct answer answer,
			     const char *body, size_t length, enum MHD_ResponseMemoryMode mode)
{
	const struct web_config *config = responder->policy->config;
	struct MHD_Response *response = MHD_create_response_from_buffer(length, (void *)body, mode);

	clients_set_stage(responder->clients, client, CLIENT_ANSWERING);
	if (!response)
		return MHD_NO;

	bool good = MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, answer.content_type) &&
		    (!answer.header || MHD_add_response_header(response, answer.header, answer.header_value));

	for (size_t i = 0; good && i < config->n_headers; i++)
		good = MHD_add_response_header(response, config->headers[i].name, config->headers[i].value);
	good = good && MHD_queue_response(client->connection, answer.status, response);
	MHD_destroy_response(response);
	return good ? MHD_YES : MHD_NO;
}

static enum MHD_Result queue_line(struct responder *responder, struct client *client, unsigned status,
				  const char *text, const char *header, const char *value)
{
	CLEANUP(freep) char *line = xasprintf("%s\n", text);

	return queue(responder, client, (struct answer){ status, "text/plain; charset=utf-8", header, value },
		     line, strlen(line), MHD_RESPMEM_MUST_COPY);
}

/* collect[] and exclude[], as node_exporter takes them. */
struct filter {
	unsigned collected, excluded;
	bool has_unknown_name;
};

static enum MHD_Result note_argument(void *context, enum MHD_ValueKind kind, const char *name,
				     const char *value)
{
	struct filter *filter = context;
	unsigned *bits = text_equal(name, "collect[]")   ? &filter->collected
			 : text_equal(name, "exclude[]") ? &filter->excluded
							 : NULL;

	(void)kind;
	if (bits) {
		*bits |= collector_named(value);
		filter->has_unknown_name |= !collector_named(value);
	}
	return MHD_YES;
}

static enum MHD_Result serve_document(struct responder *responder, struct client *client,
				      enum document document)
{
	struct snapshot_request request = { .document = document };
	struct accepted accepted = { 0 };
	struct filter filter = { 0 };

	MHD_get_connection_values(client->connection, MHD_HEADER_KIND, note_header, &accepted);
	if (document == DOCUMENT_METRICS) {
		MHD_get_connection_values(client->connection, MHD_GET_ARGUMENT_KIND, note_argument, &filter);
		if (filter.has_unknown_name)
			return queue_line(responder, client, MHD_HTTP_BAD_REQUEST,
					  "Unknown collector. The names are " COLLECTOR_NAMES ".", NULL,
					  NULL);
		if (!clients_admit_scrape(responder->clients, client, responder->max_requests))
			return queue_line(responder, client, MHD_HTTP_SERVICE_UNAVAILABLE,
					  "Too many scrapes at once. Try again, or raise --web.max-requests.",
					  MHD_HTTP_HEADER_RETRY_AFTER, "1");
		request.format = accepted_format(&accepted);
		request.excluded = filter.excluded | (filter.collected ? COLLECT_ALL & ~filter.collected : 0);
	}

	struct snapshot *snapshot = snapshots_get(responder->content.snapshots, &request);
	struct answer answer = { .status = MHD_HTTP_OK, .content_type = routes_content_type(&request) };

	if (!snapshot)
		return queue_line(responder, client, MHD_HTTP_SERVICE_UNAVAILABLE, "The daemon is stopping.",
				  NULL, NULL);
	clients_hold(responder->clients, client, snapshot);
	if (!accepted_gzip(&accepted))
		return queue(responder, client, answer, snapshot->text.data, snapshot->text.length,
			     MHD_RESPMEM_PERSISTENT);
	if (!snapshot->gzipped.length)
		gzip_add(&responder->gzip, &snapshot->text, &snapshot->gzipped);
	answer.header = MHD_HTTP_HEADER_CONTENT_ENCODING;
	answer.header_value = "gzip";
	return queue(responder, client, answer, snapshot->gzipped.data, snapshot->gzipped.length,
		     MHD_RESPMEM_PERSISTENT);
}

static enum MHD_Result serve(struct responder *responder, struct client *client, const char *method,
			     const char *path)
{
	enum route route = routes_find(responder->telemetry_path, path);

	if (!text_equal(method, MHD_HTTP_METHOD_GET) && !text_equal(method, MHD_HTTP_METHOD_HEAD))
		return queue_line(responder, client, MHD_HTTP_METHOD_NOT_ALLOWED,
				  "Only GET and HEAD are served.", MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	if (route <= ROUTE_CONFIG)
		return serve_document(responder, client, (enum document)route);
	if (route == ROUTE_HEALTHY)
		return queue_line(responder, client, MHD_HTTP_OK, "Healthy.", NULL, NULL);
	if (route == ROUTE_READY)
		return *responder->content.is_ready
			       ? queue_line(responder, client, MHD_HTTP_OK, "Ready.", NULL, NULL)
			       : queue_line(responder, client, MHD_HTTP_SERVICE_UNAVAILABLE, "Not ready.",
					    NULL, NULL);

	CLEANUP(freep) char *text = xasprintf("Not found. The metrics are at %s", responder->telemetry_path);

	return queue_line(responder, client, MHD_HTTP_NOT_FOUND, text, NULL, NULL);
}

/* Gives NULL if the request has no name and password. */
static struct login *start_login(struct responder *responder, const struct client *client)
{
	char *password = NULL, *user = MHD_basic_auth_get_username_password(client->connection, &password);
	struct login *login = NULL;

	if (!responder->logins)
		responder->logins = logins_new(responder->wake_fd);
	if (user && password) {
		const union MHD_ConnectionInfo *peer =
			MHD_get_connection_info(client->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS);
		struct login_request request = { user, password, peer->client_addr, client->failed_login };

		login = login_start(responder->logins, responder->policy->config, &request);
		explicit_bzero(password, strlen(password));
	}
	MHD_free(user);
	MHD_free(password);
	return login;
}

static enum login_verdict check_login(struct responder *responder, struct client *client)
{
	if (!client->login && !responder->policy->config->n_users)
		return LOGIN_RIGHT;
	if (!client->login)
		client->login = start_login(responder, client);
	if (!client->login)
		return LOGIN_WRONG;

	enum login_verdict verdict = login_verdict(client->login);

	client->failed_login |= verdict == LOGIN_WRONG;
	if (verdict != LOGIN_WAITING)
		login_free(TAKE_PTR(client->login));
	return verdict;
}

static enum login_verdict admit(struct responder *responder, struct client *client)
{
	if (!client->login) {
		policy_refresh(responder->policy);
		if (!policy_admit(responder->policy, monotonic_ns()))
			return LOGIN_CROWDED_OUT;
	}
	return check_login(responder, client);
}

enum MHD_Result responder_answer(struct responder *responder, struct client *client, const char *method,
				 const char *path)
{
	enum login_verdict verdict = admit(responder, client);

	if (verdict == LOGIN_WAITING) {
		client_suspend(client);
		return MHD_YES;
	}
	if (verdict == LOGIN_RIGHT)
		return serve(responder, client, method, path);
	if (verdict == LOGIN_WRONG)
		return queue_line(responder, client, MHD_HTTP_UNAUTHORIZED, "Unauthorized.",
				  MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Basic realm=\"pmu-exporter\"");
	return queue_line(responder, client, MHD_HTTP_TOO_MANY_REQUESTS,
			  "Too many requests. Try again later.", MHD_HTTP_HEADER_RETRY_AFTER, "1");
}

void responder_resume_checked(struct responder *responder)
{
	for (struct client *client = responder->clients->oldest; client; client = client->newer)
		if (client->login && login_verdict(client->login) != LOGIN_WAITING)
			client_resume(client);
}

void responder_release(struct responder *responder)
{
	logins_free(responder->logins);
	gzip_release(&responder->gzip);
	free(responder->telemetry_path);
}
