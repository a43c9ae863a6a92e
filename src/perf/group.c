#include "perf/group.h"

int group_open_event(const struct host *host, const struct perf_event_attr *attr, int cpu, int leader_fd)
{
	struct perf_event_attr member = *attr;

	member.disabled = leader_fd < 0;
	member.read_format =
		PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	return host_open_event(host, &member, cpu, leader_fd);
}

int group_open(const struct host *host, const struct perf_event_attr *attrs, const struct plan_group *group,
	       int cpu, int *fds)
{
	for (size_t i = 0; i < group->n_events; i++) {
		int fd = group_open_event(host, &attrs[group->events[i]], cpu, i ? fds[0] : -1);

		if (fd < 0) {
			group_close(fds, i);
			return fd;
		}
		fds[i] = fd;
	}
	return 0;
}

void group_close(int *fds, size_t count)
{
	/* Leaders last: a closed leader would leave its enabled members running as groups of their own. */
	while (count--) {
		perf_close(fds[count]);
		fds[count] = -1;
	}
}

int group_read(int leader_fd, size_t n_events, struct group_reading *reading)
{
	size_t size = offsetof(struct group_reading, counts) + n_events * sizeof(reading->counts[0]);
	ssize_t got = perf_read(leader_fd, reading, size);

	if (got < 0)
		return (int)got;
	if (got == 0)
		return -EBUSY;
	return (size_t)got == size && reading->n_events == n_events ? 0 : -ENODEV;
}
