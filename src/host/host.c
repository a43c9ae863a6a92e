#include "host/host.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"
#include "base/outage.h"
#include "base/parse.h"

int host_open_event(const struct host *host, const struct perf_event_attr *attr, int cpu, int leader_fd)
{
	if (host->open_event)
		return host->open_event(host->opener, attr, cpu, leader_fd);
	return perf_open(attr, -1, cpu, leader_fd);
}

static int explain_refusal(const struct host *host, int code, bool cpu_wide, struct error *error)
{
	char text[32];
	int needed = cpu_wide ? 0 : 2;

	if (host_read_text(text, sizeof(text), host->procfs, "sys/kernel/perf_event_paranoid") < 0)
		return error_set(
			error, code,
			"perf_event_open was refused, and kernel.perf_event_paranoid cannot be read. "
			"Run as root or with CAP_SYS_ADMIN.");

	long paranoid = strtol(text, NULL, 10);
	const char *capability =
		paranoid > 2 ? "CAP_SYS_ADMIN" : "CAP_PERFMON (CAP_SYS_ADMIN before Linux 5.8)";

	if (paranoid <= needed || code == -EPERM)
		return error_set(
			error, code,
			"perf_event_open was refused (%s): kernel.perf_event_paranoid is %ld, at which %s is "
			"enough. Grant it, and check that no seccomp filter or security module blocks the "
			"call.",
			strerror(-code), paranoid, capability);
	if (paranoid > 2 && cpu_wide)
		return error_set(
			error, code,
			"perf_event_open was refused: kernel.perf_event_paranoid is %ld, at which it takes "
			"CAP_SYS_ADMIN. Grant that, or set the sysctl to 2, at which CAP_PERFMON is enough.",
			paranoid);
	return error_set(
		error, code,
		"perf_event_open was refused: kernel.perf_event_paranoid is %ld, at which it takes %s. "
		"Run as root or with that capability, or set the sysctl to %d.",
		paranoid, capability, needed);
}

int host_explain_open_error(const struct host *host, int code, bool cpu_wide, struct error *error)
{
	switch (code) {
	case -EACCES:
	case -EPERM:
		return explain_refusal(host, code, cpu_wide, error);
	case -ENOSYS:
		return error_set(
			error, code,
			"perf_event_open is not available. Use a kernel with CONFIG_PERF_EVENTS; in a "
			"container, add the capabilities SYS_ADMIN and PERFMON.");
	case -EMFILE:
	case -ENFILE:
		return error_set(
			error, code,
			"the limit on open files is reached. Raise it (ulimit -n, LimitNOFILE=), or count "
			"fewer metrics or CPUs.");
	default:
		return error_set(error, code,
				 "perf_event_open failed: %s. Run 'pmuctl doctor' to find the cause.",
				 strerror(-code));
	}
}

int host_reserve_descriptors(size_t more, struct error *error)
{
	CLEANUP(strings_release) struct strings open_now = { 0 };
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
		return error_set(error, negative_errno(), "the limit on open files cannot be read");
	host_list(&open_now, "/proc", "self/fd");

	rlim_t needed = open_now.count + more;

	if (needed <= limit.rlim_cur)
		return 0;
	limit.rlim_cur = MIN(needed, limit.rlim_max);
	if (setrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur == needed)
		return 0;
	return error_set(error, -EMFILE,
			 "%ju open files are needed, and the hard limit is %ju. Raise it (ulimit -Hn, "
			 "LimitNOFILE=), or count fewer metrics or CPUs.",
			 (uintmax_t)needed, (uintmax_t)limit.rlim_max);
}

/* A path that does not fit becomes empty, which no call finds. */
PRINTF(3, 0) static void join(char path[PATH_MAX], const char *root, const char *format, va_list arguments)
{
	int used = snprintf(path, PATH_MAX, "%s/", root);

	if (used >= PATH_MAX ||
	    vsnprintf(path + used, (size_t)(PATH_MAX - used), format, arguments) >= PATH_MAX - used)
		path[0] = '\0';
}

#define JOIN(path, root, format)                                                                             \
	do {                                                                                                 \
		va_list arguments;                                                                           \
		va_start(arguments, format);                                                                 \
		join(path, root, format, arguments);                                                         \
		va_end(arguments);                                                                           \
	} while (0)

static int read_trimmed(const char *path, char *text, size_t size)
{
	CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);

	text[MAX(length, 0)] = '\0';
	if (length < 0)
		return outage_note(path);

	const char *trimmed = text_trim(text);

	memmove(text, trimmed, strlen(trimmed) + 1);
	return 0;
}

int host_read_text(char *text, size_t size, const char *root, const char *format, ...)
{
	char path[PATH_MAX];

	JOIN(path, root, format);
	return read_trimmed(path, text, size);
}

int host_read_u64(uint64_t *value, const char *root, const char *format, ...)
{
	char path[PATH_MAX], text[64];

	JOIN(path, root, format);

	int r = read_trimmed(path, text, sizeof(text));

	return r < 0 ? r : parse_u64(text, value) ? 0 : -EINVAL;
}

int host_read_cpus(struct cpulist *cpus, const char *root, const char *format, ...)
{
	char path[PATH_MAX], text[CPULIST_MAX * 4];

	JOIN(path, root, format);

	int r = read_trimmed(path, text, sizeof(text));

	return r < 0 ? r : cpulist_parse(text, cpus) ? 0 : -EINVAL;
}

bool host_has(const char *root, const char *format, ...)
{
	char path[PATH_MAX];

	JOIN(path, root, format);
	if (access(path, F_OK) == 0)
		return true;
	outage_note(path);
	return false;
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

int host_list(struct strings *names, const char *root, const char *format, ...)
{
	char path[PATH_MAX];

	JOIN(path, root, format);

	DIR *folder = opendir(path);

	if (!folder)
		return outage_note(path);
	for (const struct dirent *entry; errno = 0, (entry = readdir(folder));)
		if (entry->d_name[0] != '.')
			strings_add(names, entry->d_name);

	int r = errno ? outage_note(path) : 0;

	closedir(folder);
	if (names->count)
		qsort(names->items, names->count, sizeof(*names->items), compare_names);
	return r;
}

char *host_cgroup_root(const struct host *host)
{
	/* The second is systemd's place for it beside the v1 controllers. */
	static const char *const folders[] = { "fs/cgroup", "fs/cgroup/unified" };

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		if (host_has(host->sysfs, "%s/cgroup.controllers", folders[i]))
			return xasprintf("%s/%s", host->sysfs, folders[i]);
	return NULL;
}
