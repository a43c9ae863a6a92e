#include "scrape/client.h"

#include <curl/curl.h>

#include "base/mem.h"
#include "base/text.h"

#define DEFAULT_PORT "10074"
#define NOT_THE_EXPORTER "Give the URL of pmu-exporter's metrics, such as HOST:" DEFAULT_PORT "/metrics."

enum { TIMEOUT_SECONDS = 10, MAX_WAITED_FDS = 2 };

struct scrape_client {
	CURLM *multi;
	CURL *easy;
	CURLU *url;
	char *address;
	bool is_tls, has_login, is_prometheus;
	int socket_errno;
	struct buf body;
	char detail[CURL_ERROR_SIZE];
};

/* curl would blame the server for a socket that it cannot have. */
static curl_socket_t open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *address)
{
	int fd = socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);

	(void)purpose;
	((struct scrape_client *)context)->socket_errno = fd < 0 && errno != EAFNOSUPPORT ? errno : 0;
	return fd;
}

static void curl_freep(char **text)
{
	curl_free(*text);
}

DEFINE_CLEANUP(CURLU *, curl_url_cleanup)

/* NULL if the URL lacks it. */
static char *url_part(CURLU *url, CURLUPart which)
{
	char *part = NULL;

	curl_url_get(url, which, &part, 0);
	return part;
}

/* A bare host gets our port, and TLS if a flag is about that; a URL with a scheme means what it means
 * everywhere. */
static int complete_url(CURLU *url, const struct client_options *options, struct error *error)
{
	const char *given = options->url ?: "localhost";
	bool wants_tls = options->ca_file || options->cert_file || options->key_file || options->insecure;
	bool has_scheme = strstr(given, "://");
	CLEANUP(freep)
	char *whole = xasprintf("%s%s%s",
				has_scheme  ? ""
				: wants_tls ? "https://"
					    : "http://",
				*given == ':' ? "localhost" : "", given);
	bool is_valid = curl_url_set(url, CURLUPART_URL, whole, 0) == CURLUE_OK;
	CLEANUP(curl_freep) char *scheme = url_part(url, CURLUPART_SCHEME);
	CLEANUP(curl_freep) char *port = url_part(url, CURLUPART_PORT);
	CLEANUP(curl_freep) char *path = url_part(url, CURLUPART_PATH);

	/* The text is not repeated: it may hold a password. */
	if (!*given || !is_valid || !(text_equal(scheme, "http") || text_equal(scheme, "https")))
		return error_set(error, -EINVAL,
				 "the address must be HOST, HOST:PORT, [IPV6]:PORT, or an http or https URL");
	if (wants_tls && text_equal(scheme, "http"))
		return error_set(error, -EINVAL,
				 "the flags are for TLS, and the URL is plain http. Start it with https://");
	if (!has_scheme && !port)
		curl_url_set(url, CURLUPART_PORT, options->is_prometheus ? "9090" : DEFAULT_PORT, 0);
	if (!options->is_prometheus && text_equal(path, "/") && !strchr(given, '?'))
		curl_url_set(url, CURLUPART_PATH, "/metrics", 0);
	return 0;
}

static size_t collect(char *bytes, size_t size, size_t count, void *context)
{
	struct buf *body = context;

	if (size * count > EXPOSITION_MAX_BYTES - body->length)
		return 0;
	buf_add(body, bytes, size * count);
	return size * count;
}

static void configure(struct scrape_client *client, const struct client_options *options, const char *url)
{
	CURL *easy = client->easy;

	curl_easy_setopt(easy, CURLOPT_URL, url);
	curl_easy_setopt(easy, CURLOPT_USERAGENT, "pmuctl/" PMU_VERSION);
	curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, "gzip");
	curl_easy_setopt(easy, CURLOPT_TIMEOUT, (long)TIMEOUT_SECONDS);
	curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
	curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, client);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, collect);
	curl_easy_setopt(easy, CURLOPT_WRITEDATA, &client->body);
	curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, client->detail);
	curl_easy_setopt(easy, CURLOPT_USERNAME, options->user);
	curl_easy_setopt(easy, CURLOPT_PASSWORD, options->password);
	curl_easy_setopt(easy, CURLOPT_SSLCERT, options->cert_file);
	curl_easy_setopt(easy, CURLOPT_SSLKEY, options->key_file);
	curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, options->insecure ? 0L : 1L);
	curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, options->insecure ? 0L : 2L);
	if (options->ca_file) {
		curl_easy_setopt(easy, CURLOPT_CAINFO, options->ca_file);
		curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
	}
}

int client_new(const struct client_options *options, struct scrape_client **out, struct error *error)
{
	CLEANUP(client_freep) struct scrape_client *client = xcalloc(1, sizeof(*client));
	CLEANUP(curl_url_cleanupp) CURLU *url = curl_url();

	client->easy = curl_easy_init();
	client->multi = curl_multi_init();
	if (!url || !client->easy || !client->multi)
		out_of_memory();

	int r = complete_url(url, options, error);

	if (r < 0)
		return r;

	CLEANUP(curl_freep) char *whole = url_part(url, CURLUPART_URL);
	CLEANUP(curl_freep) char *user = url_part(url, CURLUPART_USER);
	CLEANUP(curl_freep) char *host = url_part(url, CURLUPART_HOST);

	configure(client, options, whole);

	/* To a proxy, these would name the proxy's own host. */
	if (text_equal(host, "localhost") || text_equal(host, "127.0.0.1") || text_equal(host, "[::1]"))
		curl_easy_setopt(client->easy, CURLOPT_PROXY, "");
	client->url = curl_url_dup(url);
	client->is_prometheus = options->is_prometheus;
	client->is_tls = text_after(whole, "https:");
	client->has_login = user || options->user;
	curl_url_set(url, CURLUPART_USER, NULL, 0);
	curl_url_set(url, CURLUPART_PASSWORD, NULL, 0);
	client->address = url_part(url, CURLUPART_URL);
	*out = TAKE_PTR(client);
	return 0;
}

void client_free(struct scrape_client *client)
{
	if (!client)
		return;
	curl_multi_remove_handle(client->multi, client->easy);
	curl_easy_cleanup(client->easy);
	curl_multi_cleanup(client->multi);
	curl_url_cleanup(client->url);
	curl_free(client->address);
	buf_release(&client->body);
	free(client);
}

const char *client_address(const struct scrape_client *client)
{
	return client->address;
}

void client_start(struct scrape_client *client)
{
	buf_clear(&client->body);
	client->detail[0] = '\0';
	curl_multi_add_handle(client->multi, client->easy);
}

void client_wait(struct scrape_client *client, const int *fds, size_t n_fds, int timeout_ms)
{
	struct curl_waitfd waited[MAX_WAITED_FDS];

	n_fds = MIN(n_fds, MAX_WAITED_FDS);
	for (size_t i = 0; i < n_fds; i++)
		waited[i] = (struct curl_waitfd){ .fd = fds[i], .events = CURL_WAIT_POLLIN };
	curl_multi_poll(client->multi, n_fds ? waited : NULL, (unsigned)n_fds, timeout_ms, NULL);
}

static const char *remedy(const struct scrape_client *client, CURLcode code)
{
	switch (code) {
	case CURLE_COULDNT_RESOLVE_HOST:
		return "Check the name.";
	case CURLE_PEER_FAILED_VERIFICATION:
		return "Name its authority with --cacert, and use a name that its certificate holds.";
	case CURLE_SSL_CACERT_BADFILE:
	case CURLE_SSL_CERTPROBLEM:
		return "Check that --cacert, --cert and --key name PEM files.";
	case CURLE_SSL_CONNECT_ERROR:
		return "Check that it serves TLS, and whether it wants a client certificate (--cert, --key).";
	case CURLE_GOT_NOTHING:
	case CURLE_SEND_ERROR:
	case CURLE_RECV_ERROR:
	case CURLE_UNSUPPORTED_PROTOCOL:
		return client->is_tls ? "It may want a client certificate (--cert, --key)."
				      : "If it serves TLS, start the URL with https://.";
	default:
		return client->is_prometheus ? "Check that Prometheus runs there."
					     : "Check that pmu-exporter runs there.";
	}
}

static int transfer_fault(struct scrape_client *client, CURLcode code, struct error *error)
{
	char *detail = text_trim(client->detail);
	size_t length = strlen(detail);

	if (code == CURLE_COULDNT_CONNECT && client->socket_errno)
		return error_set(error, -client->socket_errno,
				 "cannot make a socket: %s. Check the limits that 'ulimit -a' shows.",
				 strerror(client->socket_errno));
	if (code == CURLE_WRITE_ERROR)
		return error_set(error, -EFBIG,
				 "the answer is over %d MiB, the most that pmuctl reads. Serve fewer series: "
				 "lower --cgroups.max, or leave out --cgroups.detail=all or --per-cpu=all.",
				 EXPOSITION_MAX_BYTES >> 20);
	if (length && detail[length - 1] == '.')
		detail[length - 1] = '\0';

	/* For a refused connection, the detail only repeats the address. */
	return error_set(error, -EIO, "%s. %s",
			 length && code != CURLE_COULDNT_CONNECT ? detail : curl_easy_strerror(code),
			 remedy(client, code));
}

static int status_fault(const struct scrape_client *client, long status, struct error *error)
{
	const char *body = buf_text(&client->body);
	int first_line = *body == '<' ? 0 : (int)MIN(strcspn(body, "\r\n"), 120);

	if (status == 401)
		return error_set(error, -EACCES, "%s",
				 client->has_login ? "the user or the password was refused."
						   : "it wants a password. Give --user.");
	return error_set(error, -EIO, "it answered with status %ld%s%.*s", status, first_line ? ": " : ".",
			 first_line, body);
}

static int read_answer(const struct scrape_client *client, struct exposition **out, struct error *error)
{
	CLEANUP(exposition_freep) struct exposition *scrape = NULL;
	struct error fault;
	long status = 0;

	curl_easy_getinfo(client->easy, CURLINFO_RESPONSE_CODE, &status);
	if (status != 200)
		return status_fault(client, status, error);
	if (exposition_parse(buf_text(&client->body), client->body.length, &scrape, &fault) < 0)
		return error_set(error, -EINVAL, "%s. " NOT_THE_EXPORTER, fault.message);
	if (!exposition_is_ours(scrape))
		return error_set(error, -EINVAL, "these are another program's metrics. " NOT_THE_EXPORTER);
	*out = TAKE_PTR(scrape);
	return 0;
}

int client_finish(struct scrape_client *client, struct exposition **scrape, struct error *error)
{
	int count;
	CURLMcode progress = curl_multi_perform(client->multi, &count);
	const CURLMsg *message = curl_multi_info_read(client->multi, &count);

	if (!message && progress == CURLM_OK)
		return -EAGAIN;

	CURLcode code = message ? message->data.result : CURLE_FAILED_INIT;

	curl_multi_remove_handle(client->multi, client->easy);
	return code == CURLE_OK ? read_answer(client, scrape, error) : transfer_fault(client, code, error);
}

int client_scrape(struct scrape_client *client, struct exposition **scrape, struct error *error)
{
	int r;

	client_start(client);
	while ((r = client_finish(client, scrape, error)) == -EAGAIN)
		client_wait(client, NULL, 0, 1000);
	return r;
}

static void point_to(struct scrape_client *client, CURLU *url)
{
	CLEANUP(curl_freep) char *whole = url_part(url, CURLUPART_URL);

	curl_easy_setopt(client->easy, CURLOPT_URL, whole);
}

int client_get(struct scrape_client *client, const char *route, const struct strings *parameters,
	       const char **text, struct error *error)
{
	CLEANUP(curl_url_cleanupp) CURLU *url = curl_url_dup(client->url);
	CLEANUP(curl_freep) char *base = url_part(url, CURLUPART_PATH);
	/* The route stands beside /metrics, or below Prometheus's root. */
	size_t kept = strlen(base);

	while (kept > 0 && (client->is_prometheus ? base[kept - 1] == '/' : base[kept] != '/'))
		kept--;

	CLEANUP(freep) char *path = xasprintf("%.*s/%s", (int)kept, base, route);
	long status = 0;

	curl_url_set(url, CURLUPART_PATH, path, 0);
	curl_url_set(url, CURLUPART_QUERY, NULL, 0);
	for (size_t i = 0; parameters && i < parameters->count; i++)
		curl_url_set(url, CURLUPART_QUERY, parameters->items[i], CURLU_APPENDQUERY | CURLU_URLENCODE);
	point_to(client, url);
	buf_clear(&client->body);
	client->detail[0] = '\0';

	CURLcode code = curl_easy_perform(client->easy);

	point_to(client, client->url);
	curl_easy_getinfo(client->easy, CURLINFO_RESPONSE_CODE, &status);
	*text = buf_text(&client->body);
	return code != CURLE_OK ? transfer_fault(client, code, error)
	       : status != 200  ? status_fault(client, status, error)
				: 0;
}
