/* The socket between the server and the opener, and the opener's side of it. */
#pragma once

#include "exporter/privileges.h"
#include "host/host.h"

/* One message, with a descriptor or -1. Returns 0 or -errno. */
int channel_send(int channel, const void *message, size_t size, int fd);

/* Gives -EPIPE at the end, and -EPROTO for another size. `fd` gets a descriptor, -EBADF for none or -EMFILE.
 */
int channel_receive(int channel, void *message, size_t size, int *fd);

struct opener_setup {
	const struct host *host;
	const struct strings *files;
	const struct system_user *account; /* or NULL, to stay who it is */
	unsigned grants;
	int channel, life_fd; /* every other descriptor is closed */
};

/* The first message. After it, each request is answered by an int32_t: 0 with a descriptor, or -errno. */
struct opener_greeting {
	int32_t code;
	struct error error;
};

/* The opener's whole life, until the server's end of the channel closes. */
_Noreturn void opener_serve(const struct opener_setup *setup);
