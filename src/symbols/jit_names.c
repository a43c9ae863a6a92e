#include "symbols/jit_names.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"

#define LARGEST_MAP ((size_t)1 << 30)
#define LARGEST_STATUS ((size_t)1 << 20)

struct jit_writer {
	pid_t own_pid; /* in its own namespace */
	uid_t owner;
	time_t started;
};

static bool read_running(const struct host *host, pid_t pid, struct jit_writer *writer)
{
	enum { STATE_FIELD = 3, START_FIELD = 22 };
	CLEANUP(freep) char *path = xasprintf("%s/%d/status", host->procfs, (int)pid);
	CLEANUP(buf_release) struct buf text = { 0 };
	char line[1024];
	const char *field = host_read_text(line, sizeof(line), host->procfs, "%d/stat", (int)pid) < 0
				    ? NULL
				    : strrchr(line, ')');
	struct timespec uptime;
	struct stat status;

	for (int number = STATE_FIELD; field && number <= START_FIELD; number++)
		field = strchr(field + 1, ' ');
	if (!field || stat(path, &status) < 0 || clock_gettime(CLOCK_BOOTTIME, &uptime) < 0)
		return false;
	writer->owner = status.st_uid;
	writer->started = time(NULL) - uptime.tv_sec +
			  (time_t)(strtoull(field, NULL, 10) / (uint64_t)sysconf(_SC_CLK_TCK));

	char *pids =
		file_read(path, LARGEST_STATUS, &text, NULL) < 0 ? NULL : strstr(text.data, "\nNSpid:\t");

	if (pids) {
		*strchrnul(pids + 1, '\n') = '\0';
		writer->own_pid = (pid_t)strtol(strrchr(pids, '\t'), NULL, 10);
	}
	return true;
}

/* Process ids are reused and anyone may write in /tmp, so the map must be this process's by owner and age. */
static int open_own(const char *root, const struct jit_writer *writer)
{
	enum { CLOCK_SLACK_SECONDS = 2 };
	CLEANUP(freep) char *path = xasprintf("%s/tmp/perf-%d.map", root, (int)writer->own_pid);
	struct stat status;

	if (lstat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
	    status.st_mtime < writer->started - CLOCK_SLACK_SECONDS ||
	    (status.st_uid != writer->owner && status.st_uid != geteuid() && status.st_uid != 0))
		return -1;
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
}

void jit_names_open(struct jit_names *names, const struct host *host)
{
	struct jit_writer writer = { names->pid, names->owner, names->started };

	if (names->fd >= 0)
		return;
	if (names->started && read_running(host, names->pid, &writer)) {
		CLEANUP(freep) char *root = xasprintf("%s/%d/root", host->procfs, (int)names->pid);

		names->owner = writer.owner;
		names->fd = open_own(root, &writer);
	}
	if (names->fd < 0 && writer.own_pid == names->pid)
		names->fd = open_own("", &writer);
}

struct symtab *jit_names_symtab(struct jit_names *names, const struct host *host)
{
	if (names->is_loaded)
		return &names->symtab;
	jit_names_open(names, host);

	CLEANUP(freep) char *path = xasprintf("/proc/self/fd/%d", names->fd);
	CLEANUP(buf_release) struct buf text = { 0 };

	if (names->fd >= 0 && file_read(path, LARGEST_MAP, &text, NULL) >= 0)
		symtab_add_jit_map(&names->symtab, text.data);
	symtab_index(&names->symtab);
	names->is_loaded = true;
	return &names->symtab;
}

void jit_names_unload(struct jit_names *names)
{
	symtab_release(&names->symtab);
	names->is_loaded = false;
}

void jit_names_release(struct jit_names *names)
{
	jit_names_unload(names);
	closep(&names->fd);
	names->fd = -1;
	names->owner = 0;
}
