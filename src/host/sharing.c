/*
 * The lock file stays empty; two byte positions in it are locked. A program that wants the PMU write-locks
 * WANTED, touches the file to wake the daemons, and then write-locks COUNTING, which every counting daemon
 * read-locks. Its closing the file wakes them again.
 *
 * That program's locks are the classic kind, owned by a process. The kernel drops those before it reports the
 * close, whereas it drops the locks of an open file afterwards.
 */
#include "host/sharing.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/mem.h"
#include "host/host.h"

enum { WANTED, COUNTING };

enum { YIELD_POLL_MS = 5, YIELD_PATIENCE_MS = 30000 };

struct sharing {
	char *directory, *path;
	int lock_fd, inotify_fd;
};

static struct flock byte_lock(int byte, int type)
{
	return (struct flock){ .l_type = (short)type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1 };
}

static bool set_lock(int fd, int command, int byte, int type)
{
	struct flock lock = byte_lock(byte, type);

	return fcntl(fd, command, &lock) == 0;
}

/* The process that wants the PMU: 0 if it is in another namespace, -1 if there is none. */
static pid_t find_holder(int fd)
{
	struct flock lock = byte_lock(WANTED, F_RDLCK);

	return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? MAX(lock.l_pid, 0) : -1;
}

/* A new file goes to the directory's owner, who is the service's user under systemd. */
static int open_or_create(const char *path, int access, const struct stat *directory)
{
	int flags = access | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
	int fd = open(path, flags | O_CREAT | O_EXCL, 0600);

	if (fd < 0 && errno == EEXIST) {
		fd = open(path, flags);
		return fd < 0 && errno == EACCES && access == O_RDONLY ? file_open(path) : fd;
	}
	if (fd < 0)
		return -1;
	if (geteuid() == 0 && fchown(fd, directory->st_uid, directory->st_gid) < 0)
		log_debug("%s stays root's: %s", path, strerror(errno));
	return fd;
}

static int open_lock(const char *directory, const char *path, int access, struct error *error)
{
	struct stat folder, file;
	int fd = -1;

	if ((mkdir(directory, 0700) == 0 || errno == EEXIST) && stat(directory, &folder) == 0)
		fd = open_or_create(path, access, &folder);
	if (fd >= 0 && fstat(fd, &file) < 0) {
		close(fd);
		fd = -1;
	}
	if (fd < 0)
		return error_set(
			error, negative_errno(),
			"cannot open the lock %s: %s. Run as root, or give pmu-exporter and pmuctl the "
			"same --path.runtime.",
			path, strerror(errno));
	if (S_ISREG(file.st_mode) && !(file.st_mode & S_IRWXO) &&
	    (file.st_uid == 0 || file.st_uid == folder.st_uid || file.st_uid == geteuid()))
		return fd;
	close(fd);
	return error_set(error, -EPERM,
			 "the lock %s is not a private file, so anybody could pause the counting. Remove it.",
			 path);
}

/* In a pod the directory is read-only, so the lock is missing until pmuctl has made it on the node. */
static int attach(struct sharing *sharing, struct error *error)
{
	int fd = open_lock(sharing->directory, sharing->path, O_RDONLY, error);

	if (fd < 0 && (fd != -EROFS || !file_is(sharing->directory, S_IFDIR)))
		return fd;
	closep(&sharing->lock_fd);
	sharing->lock_fd = MAX(fd, -1);
	if (sharing->inotify_fd < 0)
		sharing->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (sharing->inotify_fd < 0 ||
	    inotify_add_watch(sharing->inotify_fd, sharing->directory,
			      IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_DELETE) < 0)
		return error_set(error, negative_errno(),
				 "cannot watch the lock %s: %s. Raise fs.inotify.max_user_instances and "
				 "max_user_watches.",
				 sharing->path, strerror(errno));
	return 0;
}

int sharing_open(const char *directory, struct sharing **sharing, struct error *error)
{
	struct sharing *made = xmalloc(sizeof(*made));

	*made = (struct sharing){ xstrdup(directory), xasprintf("%s/lock", directory), -1, -1 };

	int r = attach(made, error);

	if (r == 0)
		*sharing = TAKE_PTR(made);
	sharing_free(made);
	return r;
}

void sharing_free(struct sharing *sharing)
{
	if (!sharing)
		return;
	closep(&sharing->lock_fd);
	closep(&sharing->inotify_fd);
	free(sharing->directory);
	free(sharing->path);
	free(sharing);
}

int sharing_fd(const struct sharing *sharing)
{
	return sharing ? sharing->inotify_fd : -1;
}

const char *sharing_missing_lock(const struct sharing *sharing)
{
	return sharing && sharing->lock_fd < 0 ? sharing->path : NULL;
}

static void replace_if_deleted(struct sharing *sharing)
{
	struct stat status;
	struct error error;

	if (fstat(sharing->lock_fd, &status) == 0 && status.st_nlink == 0 && attach(sharing, &error) < 0)
		log_warn("%s was deleted, so 'pmuctl exclusive' cannot pause this daemon. Restart it.",
			 sharing->path);
}

bool sharing_claim(struct sharing *sharing)
{
	char events[sizeof(struct inotify_event) + NAME_MAX + 1];
	struct error error;

	if (!sharing)
		return true;
	while (read(sharing->inotify_fd, events, sizeof(events)) > 0)
		;
	if (sharing->lock_fd < 0 && attach(sharing, &error) < 0)
		log_warn("'pmuctl exclusive' cannot pause this daemon: %s", error.message);
	if (find_holder(sharing->lock_fd) >= 0)
		return false;
	replace_if_deleted(sharing);
	return set_lock(sharing->lock_fd, F_OFD_SETLK, COUNTING, F_RDLCK) ||
	       (errno != EAGAIN && errno != EACCES);
}

void sharing_yield(struct sharing *sharing)
{
	if (sharing)
		set_lock(sharing->lock_fd, F_OFD_SETLK, COUNTING, F_UNLCK);
}

static bool is_ancestor(pid_t ancestor)
{
	pid_t pid = getppid();
	char text[256];

	/* The parent follows the name and the state: "12 (name) S 11". */
	while (pid > 0 && pid != ancestor &&
	       host_read_text(text, sizeof(text), "/proc", "%d/stat", pid) == 0 && strrchr(text, ')'))
		pid = (pid_t)strtol(strrchr(text, ')') + strlen(") S"), NULL, 10);
	return pid > 0 && pid == ancestor;
}

static int await_daemons(int fd, const char *path, struct error *error)
{
	for (int waited_ms = 0; waited_ms < YIELD_PATIENCE_MS; waited_ms += YIELD_POLL_MS) {
		if (set_lock(fd, F_SETLK, COUNTING, F_WRLCK))
			return 0;
		poll(NULL, 0, YIELD_POLL_MS);
	}
	return error_set(
		error, -ETIMEDOUT,
		"a daemon that uses %s did not free the counters within %d s. It may be stopped: restart it.",
		path, YIELD_PATIENCE_MS / 1000);
}

static int take(int fd, const char *path, struct error *error)
{
	pid_t holder = find_holder(fd);

	/* Inside 'pmuctl exclusive' the counters are free already, and a wait would never end. */
	if (holder > 0 && is_ancestor(holder))
		return 0;
	if (holder >= 0)
		log_info("waiting for process %d, which has the PMU to itself", holder);
	if (!set_lock(fd, F_SETLKW, WANTED, F_WRLCK) || futimens(fd, NULL) < 0)
		return error_set(error, negative_errno(), "cannot lock %s: %s. Use a local --path.runtime.",
				 path, strerror(errno));
	return await_daemons(fd, path, error);
}

int sharing_lock(const char *directory, struct error *error)
{
	CLEANUP(freep) char *path = xasprintf("%s/lock", directory);
	int fd = open_lock(directory, path, O_RDWR, error);
	int r = fd < 0 ? fd : take(fd, path, error);

	if (r < 0)
		closep(&fd);
	return r < 0 ? r : fd;
}

int sharing_borrow(const char *directory)
{
	int fd = access(directory, F_OK) < 0 ? -1 : sharing_lock(directory, NULL);

	return MAX(fd, -1);
}
