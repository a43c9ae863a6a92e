#include "host/child.h"

#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"
#include "base/parse.h"

enum { GRACE_MS = 2000 };

/* The gate carries one byte to the command, and back the errno of a failed exec. A good exec closes it. */
static _Noreturn void exec_when_told(int gate_fd, char *const *argv, const sigset_t *mask)
{
	char go;

	if (read(gate_fd, &go, 1) != 1)
		_exit(EXIT_FAILURE);
	sigprocmask(SIG_SETMASK, mask, NULL);
	execvp(argv[0], argv);

	int code = errno;

	send(gate_fd, &code, sizeof(code), MSG_NOSIGNAL);
	_exit(code == ENOENT ? EXIT_NO_SUCH_COMMAND : EXIT_CANNOT_RUN);
}

static int cannot_start(struct error *error)
{
	int code = negative_errno();

	return error_set(error, code, "cannot start a process: %s. Check the limits that 'ulimit -a' shows.",
			 strerror(-code));
}

static int fork_held(struct child *child, char *const *argv, struct error *error)
{
	int gate[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) < 0)
		return cannot_start(error);

	pid_t pid = fork();

	if (pid == 0) {
		close(gate[0]);
		exec_when_told(gate[1], argv, &child->old_mask);
	}

	int r = pid < 0 ? cannot_start(error) : 0;

	close(gate[1]);
	child->gate_fd = gate[0];
	child->pid = MAX(pid, 0);
	child->name = argv[0];
	return r;
}

int child_start(struct child *child, char *const *argv, struct error *error)
{
	static const int stops[] = { SIGINT, SIGQUIT, SIGTERM, SIGHUP };
	sigset_t signals;

	*child = (struct child){ .fd = -1, .gate_fd = -1, .started = true };
	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(stops); i++)
		sigaddset(&signals, stops[i]);

	/* Under nohup, a hang-up must stay without effect. */
	struct sigaction hangup;

	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN)
		sigdelset(&signals, SIGHUP);

	/* If SIGCHLD came to us ignored, the kernel would discard the exit status. */
	signal(SIGCHLD, SIG_DFL);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, &child->old_mask);
	child->fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (child->fd < 0)
		return cannot_start(error);
	return argv ? fork_held(child, argv, error) : 0;
}

static void reap(struct child *child, int options)
{
	int status = 0;

	if (child->finished || !child->pid || waitpid(child->pid, &status, options) == 0)
		return;
	child->finished = true;
	child->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	child->exit_status = child->signal ? 128 + child->signal : WEXITSTATUS(status);
}

int child_run(struct child *child, struct error *error)
{
	CLEANUP(closep) int gate_fd = child->gate_fd;
	int code = 0;

	child->gate_fd = -1;
	if (child->pid && send(gate_fd, "", 1, MSG_NOSIGNAL) != 1 && errno != EPIPE)
		return cannot_start(error);
	if (!child->pid || recv(gate_fd, &code, sizeof(code), MSG_WAITALL) != sizeof(code))
		return 0;
	reap(child, 0);
	if (code == ENOENT)
		return error_set(error, -code, "%s: no such command. Check the name and PATH.", child->name);
	return error_set(error, -code, "%s: cannot be run: %s. Check that it is an executable file.",
			 child->name, strerror(code));
}

bool child_finished(struct child *child)
{
	struct signalfd_siginfo info;

	while (read(child->fd, &info, sizeof(info)) == sizeof(info)) {
		child->is_interrupted |= info.ssi_signo != SIGCHLD;
		if (info.ssi_signo == SIGCHLD || child->finished)
			continue;
		if (!child->pid)
			child->finished = true;
		else if (info.ssi_code != SI_KERNEL || getpgid(child->pid) != getpgrp())
			kill(child->pid, (int)info.ssi_signo);
	}
	reap(child, WNOHANG);
	return child->finished;
}

static bool wait_for_news(const struct child *child, int timeout_ms)
{
	struct pollfd news = { .fd = child->fd, .events = POLLIN };

	return poll(&news, 1, timeout_ms) != 0;
}

int child_wait(struct child *child)
{
	while (!child_finished(child))
		wait_for_news(child, -1);
	return child->exit_status;
}

void child_release(struct child *child)
{
	if (!child->started)
		return;
	closep(&child->gate_fd);
	if (child->pid && !child_finished(child)) {
		kill(child->pid, SIGTERM);
		while (!child_finished(child) && wait_for_news(child, GRACE_MS))
			continue;
		if (!child->finished)
			kill(child->pid, SIGKILL);
		reap(child, 0);
	}

	/* Takes what is pending, which would end this process as soon as it is unblocked. */
	child_finished(child);
	closep(&child->fd);
	sigprocmask(SIG_SETMASK, &child->old_mask, NULL);
	child->started = false;
}
