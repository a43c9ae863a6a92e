/* The server's side of the opener. */
#include "exporter/opener.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/mem.h"
#include "exporter/opener_channel.h"
#include "exporter/opener_request.h"

enum { EXIT_WAIT_MS = 2000 };

struct opener {
	pid_t pid;
	unsigned grants;
	int channel;
	int life_fd;          /* a pipe whose other end only the opener has */
	pthread_mutex_t lock; /* one request at a time */
	struct strings files;
	atomic_int *first_reads; /* for each file: opened before the drop, or -1 */
};

/* A reply that stayed unread would answer the next request, with another event's descriptor. */
static int receive_reply(struct opener *opener, int32_t *code, int *fd)
{
	int r = channel_receive(opener->channel, code, sizeof(*code), fd);

	if (r < 0 && r != -EPIPE && r != -ECONNRESET) {
		log_error("a reply of the privileged opener was lost, which ends it: %s", strerror(-r));
		shutdown(opener->channel, SHUT_RDWR);
	}
	return r;
}

static int ask(struct opener *opener, const struct opener_request *request, int leader_fd)
{
	int32_t code = 0;
	int fd = -EBADF;

	pthread_mutex_lock(&opener->lock);

	int r = channel_send(opener->channel, request, sizeof(*request), leader_fd);

	if (r == 0)
		r = receive_reply(opener, &code, &fd);
	pthread_mutex_unlock(&opener->lock);
	return r < 0 ? r : code < 0 ? code : fd;
}

static int open_event(void *opener, const struct perf_event_attr *attr, int cpu, int leader_fd)
{
	struct opener_request request;

	return opener_request_make(attr, cpu, &request) ? ask(opener, &request, leader_fd) : -EPERM;
}

static int ask_for_file(struct opener *opener, uint32_t place)
{
	return ask(opener, &(struct opener_request){ .operation = OPENER_OPEN_FILE, .file = place }, -1);
}

static int open_file(void *context, const char *path)
{
	struct opener *opener = context;

	for (uint32_t i = 0; i < opener->files.count; i++) {
		if (!text_equal(opener->files.items[i], path))
			continue;

		int fd = atomic_exchange(&opener->first_reads[i], -1);

		return fd >= 0 ? fd : ask_for_file(opener, i);
	}
	return -EACCES;
}

/* Root may name a file that the opener refuses, such as one in a user's home. It can then be read once. */
static void open_first_reads(struct opener *opener)
{
	opener->first_reads = xcalloc(opener->files.count + 1, sizeof(*opener->first_reads));
	for (size_t i = 0; i < opener->files.count; i++) {
		const char *path = opener->files.items[i];
		struct stat status;
		bool opens_at_once =
			text_after(path, "/dev/") || (stat(path, &status) == 0 && S_ISREG(status.st_mode));

		opener->first_reads[i] = opens_at_once ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	}
}

static void close_first_read(struct opener *opener, size_t place)
{
	closep(&(int){ atomic_exchange(&opener->first_reads[place], -1) });
}

static void close_needless_first_reads(struct opener *opener)
{
	for (uint32_t i = 0; i < opener->files.count; i++) {
		CLEANUP(closep) int fd = ask_for_file(opener, i);

		if (fd >= 0 || access(opener->files.items[i], R_OK) == 0)
			close_first_read(opener, i);
	}
}

static int fork_opener(struct opener *opener, const struct host *host, const struct system_user *account)
{
	int sockets[2], pipe_ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) < 0)
		return negative_errno();
	opener->channel = sockets[0];

	CLEANUP(closep) int its_channel = sockets[1];

	if (pipe2(pipe_ends, O_CLOEXEC) < 0)
		return negative_errno();
	opener->life_fd = pipe_ends[0];

	CLEANUP(closep) int its_life_fd = pipe_ends[1];

	opener->pid = fork();
	if (opener->pid == 0)
		opener_serve(&(struct opener_setup){ host, &opener->files, account, opener->grants,
						     its_channel, its_life_fd });
	return opener->pid < 0 ? negative_errno() : 0;
}

static int launch(struct opener *opener, const struct host *host, const struct system_user *account,
		  struct error *error)
{
	struct opener_greeting greeting;
	int no_fd, r = fork_opener(opener, host, account);

	if (r == 0)
		r = channel_receive(opener->channel, &greeting, sizeof(greeting), &no_fd);
	if (r < 0)
		return error_set(
			error, r,
			"cannot start the opener process: %s. Check the limits on tasks and open files, and "
			"the system-call filter.",
			strerror(-r));
	return greeting.code < 0 ? error_set(error, greeting.code, "%s", greeting.error.message) : 0;
}

int opener_start(struct host *host, const char *user, unsigned grants, const struct strings *files,
		 struct opener **opener, struct error *error)
{
	struct system_user found;
	const struct system_user *account = getuid() == 0 || geteuid() == 0 ? &found : NULL;
	int r = account ? privileges_find_account(user ? user : OPENER_DEFAULT_USER, &found, error) : 0;

	if (r < 0)
		return r;

	struct opener *made = xmalloc(sizeof(*made));

	*made = (struct opener){
		.grants = grants, .channel = -1, .life_fd = -1, .lock = PTHREAD_MUTEX_INITIALIZER
	};
	for (size_t i = 0; account && files && i < files->count; i++)
		strings_add(&made->files, files->items[i]);
	open_first_reads(made);
	/* To open root's files it keeps root's uid. */
	r = launch(made, host, made->files.count ? NULL : account, error);
	if (r == 0)
		r = privileges_drop(account, 0, error);
	if (r < 0) {
		opener_stop(made);
		return r;
	}
	close_needless_first_reads(made);
	host->open_event = open_event;
	host->opener = made;
	file_set_fallback(open_file, made);
	*opener = made;
	return 0;
}

int opener_fd(const struct opener *opener)
{
	return opener->life_fd;
}

void opener_stop(struct opener *opener)
{
	if (!opener)
		return;
	file_set_fallback(NULL, NULL);
	closep(&opener->channel);
	/* We may not be allowed to signal it, so one that was stopped is left to end when it continues. */
	if (opener->pid > 0 && poll(&(struct pollfd){ .fd = opener->life_fd }, 1, EXIT_WAIT_MS) > 0)
		waitpid(opener->pid, NULL, 0);
	closep(&opener->life_fd);
	for (size_t i = 0; i < opener->files.count; i++)
		close_first_read(opener, i);
	free(opener->first_reads);
	strings_release(&opener->files);
	free(opener);
}
