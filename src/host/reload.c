#include "host/reload.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define SOCKET_NAME "reload"
#define WORKED "OK"

/* By way of the folder's descriptor, as a socket's path has room for only 107 bytes. */
static int open_socket(const char *directory, bool listens)
{
	CLEANUP(closep) int folder = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	CLEANUP(closep)
	int fd = folder < 0
			 ? -1
			 : socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | (listens ? SOCK_NONBLOCK : 0), 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (fd < 0)
		return negative_errno();
	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/" SOCKET_NAME, folder);
	if (listens)
		unlinkat(folder, SOCKET_NAME, 0);
	if (listens ? fchmod(fd, 0600) < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
			      listen(fd, 8) < 0
		    : connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
		return negative_errno();

	int opened = fd;

	fd = -1;
	return opened;
}

int reload_listen(const char *directory)
{
	return open_socket(directory, true);
}

int reload_accept(int listener)
{
	int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

	return fd < 0 ? negative_errno() : fd;
}

void reload_answer(int request, const char *fault)
{
	send(request, fault ?: WORKED, strlen(fault ?: WORKED), MSG_NOSIGNAL);
	close(request);
}

int reload_request(const char *directory, struct error *error)
{
	CLEANUP(closep) int fd = open_socket(directory, false);
	char answer[sizeof(error->message)] = "";

	if (fd < 0)
		return error_set(error, fd,
				 "no daemon answers in %s: %s. Check that it is running, run this as root, "
				 "and give the daemon's --path.runtime.",
				 directory, strerror(-fd));
	if (recv(fd, answer, sizeof(answer) - 1, 0) <= 0)
		return error_set(error, -EPIPE, "the daemon ended before it had reloaded. See its log.");
	return text_equal(answer, WORKED) ? 0 : error_set(error, -EINVAL, "the old config stays: %s", answer);
}
