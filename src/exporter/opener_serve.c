/* The opener's process. */
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"
#include "exporter/opener_channel.h"
#include "exporter/opener_request.h"
#include "host/pmu.h"

enum { MOST_LINKS = 8 };

/* The PMUs in sysfs: types[i] belongs to names.items[i]. */
struct pmu_index {
	struct strings names;
	uint64_t *types;
};

static const char *find_in_index(const struct pmu_index *index, uint32_t type)
{
	for (size_t i = 0; i < index->names.count; i++)
		if (index->types[i] == type)
			return index->names.items[i];
	return NULL;
}

/* Reads sysfs again only when a driver has come or gone. */
static const char *find_pmu(struct pmu_index *index, const struct host *host, uint32_t type)
{
	const char *name = find_in_index(index, type);
	uint64_t now;

	if (name && host_read_u64(&now, host->sysfs, PMU_FOLDER "/%s/type", name) == 0 && now == type)
		return name;
	strings_release(&index->names);
	host_list(&index->names, host->sysfs, PMU_FOLDER);
	index->types = xreallocarray(index->types, index->names.count + 1, sizeof(*index->types));
	for (size_t i = 0; i < index->names.count; i++)
		if (host_read_u64(&index->types[i], host->sysfs, PMU_FOLDER "/%s/type",
				  index->names.items[i]) < 0)
			index->types[i] = UINT64_MAX;
	return find_in_index(index, type);
}

static int open_event(struct pmu_index *index, const struct opener_setup *setup,
		      const struct opener_request *request, int leader_fd)
{
	uint32_t type = opener_request_pmu_type(request);
	const char *pmu = type ? find_pmu(index, setup->host, type) : NULL;
	struct perf_event_attr attr;
	int r = opener_request_check(request, pmu, setup->grants, &attr);

	if (r < 0 || leader_fd == -EMFILE)
		return r < 0 ? r : leader_fd;
	return perf_open(&attr, -1, request->cpu, MAX(leader_fd, -1));
}

static bool path_belongs_to_root(const char *path, int links_left);

static bool target_belongs_to_root(const char *link, int links_left)
{
	char target[PATH_MAX];
	ssize_t length = readlink(link, target, sizeof(target));

	if (length <= 0 || length == sizeof(target) || links_left == 0)
		return false;

	const char *slash = target[0] == '/' ? NULL : strrchr(link, '/');
	CLEANUP(freep)
	char *path = xasprintf("%.*s%.*s", slash ? (int)(slash + 1 - link) : 0, link, (int)length, target);

	return path_belongs_to_root(path, links_left - 1);
}

static bool only_root_can_change(const char *path, int links_left)
{
	struct stat status;

	if (lstat(path, &status) < 0 || status.st_uid != 0)
		return false;
	if (S_ISLNK(status.st_mode))
		return target_belongs_to_root(path, links_left);
	return !S_ISDIR(status.st_mode) || status.st_mode & S_ISVTX ||
	       !(status.st_mode & (S_IWGRP | S_IWOTH));
}

/* Every folder and link on the way: otherwise somebody could lead the path to any of root's files. */
static bool path_belongs_to_root(const char *path, int links_left)
{
	CLEANUP(freep) char *prefix = xstrdup(path);

	for (char *slash; only_root_can_change(prefix, links_left); *slash = '\0') {
		slash = strrchr(prefix, '/');
		if (!slash || slash == prefix)
			return only_root_can_change(slash ? "/" : ".", links_left);
	}
	return false;
}

static int open_file(const struct strings *files, uint32_t place)
{
	if (place >= files->count)
		return -EACCES;
	if (!path_belongs_to_root(files->items[place], MOST_LINKS))
		return access(files->items[place], F_OK) < 0 ? negative_errno() : -EACCES;

	int fd = open(files->items[place], O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct stat status;

	if (fd < 0)
		return negative_errno();
	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
		return fd;
	close(fd);
	return -EACCES;
}

/* The opener logs nothing, and even standard input may be a network socket. */
static void close_other_descriptors(const struct opener_setup *setup)
{
	enum { WITHOUT_PROCFS = 65536 };
	CLEANUP(strings_release) struct strings names = { 0 };
	size_t count = host_list(&names, "/proc", "self/fd") < 0 ? WITHOUT_PROCFS : names.count;

	for (size_t i = 0; i < count; i++) {
		int fd = (int)(names.count ? strtol(names.items[i], NULL, 10) : (long)i);

		if (fd != setup->channel && fd != setup->life_fd)
			close(fd);
	}
}

/* A terminal sends these to both processes. The server acts on them, and the opener follows it. */
static void set_signals(void)
{
	sigset_t none;

	signal(SIGHUP, SIG_IGN);
	signal(SIGINT, SIG_IGN);
	signal(SIGTERM, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static int answer_request(const struct opener_setup *setup, struct pmu_index *index)
{
	struct opener_request request;
	CLEANUP(closep) int leader_fd = -1;
	int r = channel_receive(setup->channel, &request, sizeof(request), &leader_fd);

	if (r < 0)
		return r;

	CLEANUP(closep)
	int fd = request.operation == OPENER_OPEN_FILE ? open_file(setup->files, request.file)
						       : open_event(index, setup, &request, leader_fd);
	int32_t code = MIN(fd, 0);

	return channel_send(setup->channel, &code, sizeof(code), fd);
}

static bool can_open_cpu_wide_event(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = sizeof(attr),
					.config = PERF_COUNT_SW_DUMMY,
					.disabled = true };
	int fd = perf_open(&attr, -1, sched_getcpu(), -1);

	if (fd >= 0)
		perf_close(fd);
	return fd >= 0;
}

/* Kernels before 5.8, and Debian's and Ubuntu's at their default paranoia, ask for CAP_SYS_ADMIN. */
static uint64_t needed_capabilities(void)
{
	const uint64_t perfmon = CAPABILITY_BIT(CAP_PERFMON);

	return privileges_suffice(perfmon, can_open_cpu_wide_event) ? perfmon
								    : perfmon | CAPABILITY_BIT(CAP_SYS_ADMIN);
}

void opener_serve(const struct opener_setup *setup)
{
	struct opener_greeting greeting = { 0 };
	struct pmu_index index = { 0 };

	set_signals();
	close_other_descriptors(setup);
	prctl(PR_SET_NAME, "pmu-opener", 0, 0, 0);
	greeting.code = privileges_drop(setup->account, needed_capabilities(), &greeting.error);
	prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
	if (channel_send(setup->channel, &greeting, sizeof(greeting), -1) == 0 && greeting.code == 0)
		while (answer_request(setup, &index) == 0)
			;
	_exit(EXIT_SUCCESS);
}
