#include "http/handshakes.h"

#include <gnutls/gnutls.h>
#include <microhttpd.h>

static bool is_finished(const struct client *client)
{
	char *description = gnutls_session_get_desc(
		MHD_get_connection_info(client->connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session);
	bool finished = description;

	gnutls_free(description);
	return finished;
}

size_t handshakes_watch(struct clients *clients, struct pollfd fds[CLIENTS_MAX])
{
	bool any_unfinished = false;
	size_t count = 0;

	for (struct client *client = clients->oldest; client && count < CLIENTS_MAX; client = client->newer) {
		client->handshaking = client->handshaking && !is_finished(client);
		any_unfinished |= client->handshaking;
		if (!client->suspended)
			fds[count++] =
				(struct pollfd){ client->fd,
						 client->stage == CLIENT_ANSWERING ? POLLOUT : POLLIN, 0 };
	}
	return any_unfinished ? count : 0;
}
