#include "perf/target.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/mem.h"
#include "host/process.h"

static void set_single(struct target *target, const struct host *host, enum target_kind kind, pid_t pid)
{
	*target = (struct target){ .host = host, .kind = kind, .pid = pid, .n_own_threads = 1 };
	*ARRAY_APPEND(target->threads, target->n_threads) = pid;
}

void target_command(struct target *target, const struct host *host, const struct child *child)
{
	set_single(target, host, TARGET_COMMAND, child->pid);
}

void target_host(struct target *target, const struct host *host)
{
	set_single(target, host, TARGET_HOST, -1);
}

int target_cgroup(struct target *target, const struct host *host, const char *path, struct error *error)
{
	CLEANUP(freep) char *root = host_cgroup_root(host);

	if (!root)
		return error_set(error, -ENOENT,
				 "cgroup v2 is not mounted at %s/fs/cgroup. Check --path.sysfs.",
				 host->sysfs);

	CLEANUP(freep) char *folder = xasprintf("%s/%s", root, text_after(path, root) ?: path);
	int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return error_set(error, negative_errno(),
				 "the cgroup %s cannot be opened below %s: %s. 'systemd-cgls' lists them.",
				 path, root, strerror(errno));
	set_single(target, host, TARGET_CGROUP, -1);
	target->cgroup_fd = fd;
	return 0;
}

int target_process(struct target *target, const struct host *host, pid_t pid, struct error *error)
{
	CLEANUP(processes_release) struct processes family = { 0 };

	*target = (struct target){ .host = host, .kind = TARGET_PROCESS, .pid = pid };

	int r = process_list_threads(host, pid, &target->threads, &target->n_threads, error);

	target->n_own_threads = target->n_threads;
	processes_list_family(host, pid, &family);
	/* We may have been started from the shell that is measured. */
	for (size_t i = 1; r == 0 && i < family.count; i++)
		if (family.items[i].pid != getpid() && !family.items[i].is_zombie)
			process_list_threads(host, family.items[i].pid, &target->threads, &target->n_threads,
					     NULL);
	return r;
}

void target_release(struct target *target)
{
	if (target->kind == TARGET_CGROUP)
		close(target->cgroup_fd);
	free(target->threads);
}

int target_open(const struct target *target, size_t thread, const struct perf_event_attr *event, int cpu,
		int leader_fd)
{
	struct perf_event_attr attr = *event;

	attr.inherit = !target_is_cpu_wide(target);
	attr.enable_on_exec |= target->kind == TARGET_COMMAND && leader_fd < 0;
	if (target->kind == TARGET_CGROUP)
		return perf_open_in_cgroup(&attr, target->cgroup_fd, cpu, leader_fd);
	return perf_open(&attr, target->threads[thread], cpu, leader_fd);
}

bool target_can_skip(const struct target *target, size_t thread, int code)
{
	return target->kind == TARGET_PROCESS &&
	       (code == -ESRCH || (code == -EACCES && thread >= target->n_own_threads));
}

int target_explain(const struct target *target, int code, struct error *error)
{
	host_explain_open_error(target->host, code, target_is_cpu_wide(target), error);
	if (target->kind == TARGET_PROCESS && (code == -EACCES || code == -EPERM))
		error_prefix(error, "process %d may not be counted; it must be yours, unless you are root",
			     (int)target->pid);
	return code;
}

int target_relist(struct target *target, struct error *error)
{
	if (target->kind != TARGET_PROCESS)
		return 0;

	CLEANUP(target_release) struct target before = *target;
	int r = target_process(target, before.host, before.pid, error);

	for (size_t a = 0; r == 0 && a < target->n_threads; a++) {
		size_t b = 0;

		while (b < before.n_threads && before.threads[b] != target->threads[a])
			b++;
		r = b == before.n_threads;
	}
	return r;
}

void target_follow(const struct target *target, const struct target_wait *wait)
{
	CLEANUP(freep) struct pollfd *polled = xcalloc(wait->n_fds + 1, sizeof(*polled));
	int64_t now_ns = perf_now_ns();
	int64_t end_ns = wait->duration_ns ? now_ns + MIN(wait->duration_ns, INT64_MAX - now_ns) : INT64_MAX;
	size_t count = wait->n_fds + 1;

	for (size_t i = 0; i < count; i++)
		polled[i] = (struct pollfd){ .fd = i ? wait->fds[i - 1] : wait->child->fd, .events = POLLIN };
	while (now_ns < end_ns && !child_finished(wait->child) &&
	       !(target->kind == TARGET_PROCESS && process_has_ended(target->host, target->pid))) {
		perf_poll(polled, count, MIN(end_ns, now_ns + wait->interval_ns));
		if (!wait->poll(wait->context))
			return;
		/* An event whose task is gone would end every wait at once. */
		for (size_t i = count - 1; i > 0; i--)
			if (polled[i].revents & (POLLHUP | POLLERR))
				polled[i] = polled[--count];
		now_ns = perf_now_ns();
	}
}
