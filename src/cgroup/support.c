#include "cgroup/support.h"

#include "base/mem.h"
#include "base/outage.h"
#include "cgroup/events.h"
#include "host/topology.h"

/* Beside v1 controllers the list is empty too, but mounting those has had the same effect. */
bool cgroup_tree_is_dormant(const struct host *host)
{
	char controllers[8];

	return host_read_text(controllers, sizeof(controllers), host->sysfs,
			      "fs/cgroup/cgroup.subtree_control") == 0 &&
	       !controllers[0];
}

static int check_tree(const struct host *host, struct error *why, const char **fix)
{
	CLEANUP(freep) char *root = host_cgroup_root(host);

	if (!root) {
		*fix = "Boot with systemd.unified_cgroup_hierarchy=1. In a container, mount the host's /sys "
		       "and name it with --path.sysfs.";
		return error_set(why, -EOPNOTSUPP, "cgroup v2 is not mounted at %s/fs/cgroup", host->sysfs);
	}
	/* Every cgroup has this file but the true root. */
	if (host_has(root, "cgroup.type")) {
		*fix = "Mount the host's /sys in the container, and name it with --path.sysfs.";
		return error_set(why, -EOPNOTSUPP, "%s shows only this container's own cgroups", root);
	}
	return 0;
}

/* Samples name a task's cgroup in the tree that has this controller. */
static int check_controller(const struct host *host, struct error *why, const char **fix)
{
	enum { HIERARCHY, N_CGROUPS, ENABLED, N_COLUMNS };
	CLEANUP(strings_release) struct strings columns = { 0 };
	char text[2048];

	host_read_text(text, sizeof(text), host->procfs, "cgroups");

	const char *row = text_after(strstr(text, "\nperf_event\t") ?: "", "\nperf_event\t");

	strings_split(&columns, row ?: "", "\t\n");
	if (columns.count < N_COLUMNS)
		return 0;
	if (text_equal(columns.items[ENABLED], "0")) {
		*fix = "Take perf_event out of cgroup_disable= on the kernel's command line.";
		return error_set(why, -EOPNOTSUPP, "the perf_event cgroup controller is disabled");
	}
	if (!text_equal(columns.items[HIERARCHY], "0")) {
		*fix = "Boot with cgroup_no_v1=perf_event or systemd.unified_cgroup_hierarchy=1.";
		return error_set(why, -EOPNOTSUPP,
				 "the perf_event cgroup controller is mounted as cgroup v1");
	}
	return 0;
}

static int check_event(const struct host *host, struct error *why, const char **fix)
{
	struct perf_event_attr attr = switch_sampler_attr();
	struct cpulist online = { 0 };

	attr.disabled = 1;
	topology_read_online(host, &online);

	int fd = host_open_event(host, &attr, cpulist_count(&online) ? cpulist_next(&online, 0) : 0, -1);

	perf_close(fd);
	if (fd >= 0)
		return 0;
	if (fd == -ENOENT || fd == -EINVAL || fd == -EOPNOTSUPP) {
		*fix = "Use Linux 5.13 or later, built with CONFIG_CGROUP_PERF.";
		return error_set(why, -EOPNOTSUPP, "this kernel cannot sample cgroup switches");
	}
	*fix = "Allow the daemon to open CPU-wide events. Its host metrics need that too.";
	return error_set(why, fd, "the cgroup-switches event cannot be opened (%s)", strerror(-fd));
}

int cgroup_check_support(const struct host *host, struct error *why, const char **fix)
{
	WATCH_FOR_OUTAGE(outage);

	/* First, since no other fix helps a kernel that is too old. */
	int r = check_event(host, why, fix);

	if (r == 0)
		r = check_tree(host, why, fix);
	if (r == 0)
		r = check_controller(host, why, fix);
	if (outage.code)
		*fix = "Try again.";
	r = outage_or(&outage, r, why);
	if (r < 0 || !cgroup_tree_is_dormant(host))
		return r;
	*fix = CGROUP_DORMANT_FIX;
	return error_set(why, -EAGAIN, CGROUP_DORMANT_CAUSE);
}
