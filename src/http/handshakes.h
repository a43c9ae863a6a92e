/*
 * While a TLS handshake waits for its client, libmicrohttpd's epoll loop (0.9.75 at least) always says that
 * it has work. For that time the server asks the sockets themselves whether there is any.
 */
#pragma once

#include <poll.h>

#include "http/clients.h"

/* If a handshake is unfinished, fills `fds` with what each client waits for, and returns their number. */
size_t handshakes_watch(struct clients *clients, struct pollfd fds[CLIENTS_MAX]);
