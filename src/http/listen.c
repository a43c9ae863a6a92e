#include "http/listen.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/parse.h"
#include "base/text.h"

/* Left to itself, the kernel would keep 4 MiB for each client that never reads. */
enum { SEND_BUFFER_BYTES = 128 * 1024 };

static void set_option(int fd, int level, int name, int value)
{
	setsockopt(fd, level, name, &value, sizeof(value));
}

static void add(struct listeners *listeners, int fd)
{
	set_option(fd, SOL_SOCKET, SO_SNDBUF, SEND_BUFFER_BYTES);
	*ARRAY_APPEND(listeners->fds, listeners->count) = fd;
}

static int bind_address(struct listeners *listeners, const void *address, socklen_t length, bool only_ipv6)
{
	int family = ((const struct sockaddr *)address)->sa_family;
	int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return negative_errno();
	set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	if (family == AF_INET6)
		set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, only_ipv6);
	if (bind(fd, (const struct sockaddr *)address, length) < 0 || listen(fd, SOMAXCONN) < 0) {
		int code = negative_errno();

		close(fd);
		return code;
	}
	add(listeners, fd);
	return 0;
}

static int bind_everywhere(struct listeners *listeners, uint16_t port)
{
	struct sockaddr_in6 both = { .sin6_family = AF_INET6, .sin6_port = htons(port) };
	struct sockaddr_in ipv4 = { .sin_family = AF_INET, .sin_port = htons(port) };
	int r = bind_address(listeners, &both, sizeof(both), false);

	if (r == -EAFNOSUPPORT || r == -EPROTONOSUPPORT || r == -EADDRNOTAVAIL)
		r = bind_address(listeners, &ipv4, sizeof(ipv4), false);
	return r;
}

/* "0.0.0.0:P" beside "[::]:P" must work, and "[::]:P" alone means both families, as it does in Go. */
static bool port_has_ipv4(const struct listeners *listeners, uint16_t port)
{
	for (size_t i = 0; i < listeners->count; i++) {
		struct sockaddr_in bound = { 0 };
		socklen_t length = sizeof(bound);

		if (getsockname(listeners->fds[i], (struct sockaddr *)&bound, &length) == 0 &&
		    bound.sin_family == AF_INET && ntohs(bound.sin_port) == port)
			return true;
	}
	return false;
}

/* A name gets its IPv4 address if it has one, as in Prometheus's exporters. */
static int bind_found(struct listeners *listeners, const struct addrinfo *found, uint16_t port)
{
	const struct addrinfo *chosen = found;

	while (chosen && chosen->ai_family != AF_INET)
		chosen = chosen->ai_next;
	if (!chosen)
		chosen = found;
	return bind_address(listeners, chosen->ai_addr, chosen->ai_addrlen, port_has_ipv4(listeners, port));
}

static bool split_address(char *text, const char **host, uint16_t *port)
{
	char *colon = strrchr(text, ':');
	uint64_t number;

	if (!colon || !parse_u64(colon + 1, &number) || number > UINT16_MAX)
		return false;
	*colon = '\0';
	*port = (uint16_t)number;
	*host = text;
	if (text[0] != '[')
		return !strchr(text, ':');
	if (colon[-1] != ']')
		return false;
	colon[-1] = '\0';
	*host = text + 1;
	return true;
}

static const char *remedy(int code)
{
	switch (code) {
	case -EADDRINUSE:
		return "Stop the program that has the port ('ss -ltnp' names it), or choose another";
	case -EACCES:
		return "A port below 1024 needs root or socket activation; or choose another";
	default:
		return "Give an address of this host";
	}
}

int listeners_bind(struct listeners *listeners, const char *address, struct error *error)
{
	CLEANUP(freep) char *text = xstrdup(address);
	const char *host;
	uint16_t port;
	int r;

	if (!split_address(text, &host, &port))
		return error_set(error, -EINVAL,
				 "--web.listen-address: '%s' is not an address. Write :PORT, HOST:PORT or "
				 "[IPV6]:PORT, with a port up to 65535.",
				 address);
	if (*host) {
		struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV }, *found;
		char service[8];

		snprintf(service, sizeof(service), "%u", port);
		r = getaddrinfo(host, service, &hints, &found);
		if (r != 0)
			return error_set(error, -EADDRNOTAVAIL,
					 "cannot listen on %s: %s. %s with --web.listen-address.", address,
					 gai_strerror(r), remedy(0));
		r = bind_found(listeners, found, port);
		freeaddrinfo(found);
	} else {
		r = bind_everywhere(listeners, port);
	}
	if (r < 0)
		return error_set(error, r, "cannot listen on %s: %s. %s with --web.listen-address.", address,
				 strerror(-r), remedy(r));
	return 0;
}

int listeners_inherit(struct listeners *listeners, struct error *error)
{
	int count = sd_listen_fds(true);

	if (count <= 0)
		return error_set(
			error, -ENOTSOCK,
			"--web.systemd-socket: systemd passed no socket. Start pmu-exporter.socket, or "
			"leave the flag out.");
	for (int fd = SD_LISTEN_FDS_START; fd < SD_LISTEN_FDS_START + count; fd++) {
		if (sd_is_socket(fd, AF_UNSPEC, SOCK_STREAM, true) <= 0 || fcntl(fd, F_SETFL, O_NONBLOCK) < 0)
			return error_set(
				error, -ENOTSOCK,
				"--web.systemd-socket: descriptor %d is not a listening stream socket. "
				"Use ListenStream= and Accept=no in the socket unit.",
				fd);
		add(listeners, fd);
	}
	return 0;
}

void listeners_announce(const struct listeners *listeners, const char *suffix)
{
	for (size_t i = 0; i < listeners->count; i++) {
		struct sockaddr_storage bound = { 0 };
		socklen_t length = sizeof(bound);
		char host[NI_MAXHOST], port[NI_MAXSERV];

		if (getsockname(listeners->fds[i], (struct sockaddr *)&bound, &length) < 0 ||
		    bound.ss_family == AF_UNIX ||
		    getnameinfo((struct sockaddr *)&bound, length, host, sizeof(host), port, sizeof(port),
				NI_NUMERICHOST | NI_NUMERICSERV) != 0)
			log_info("listening on a socket from systemd%s", suffix);
		else if (bound.ss_family == AF_INET6)
			log_info("listening on [%s]:%s%s", host, port, suffix);
		else
			log_info("listening on %s:%s%s", host, port, suffix);
	}
}

void listeners_release(struct listeners *listeners)
{
	for (size_t i = 0; i < listeners->count; i++)
		close(listeners->fds[i]);
	free(listeners->fds);
	*listeners = (struct listeners){ 0 };
}
