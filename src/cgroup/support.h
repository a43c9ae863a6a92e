/* What counting by cgroup needs of a host. */
#pragma once

#include "host/host.h"

/*
 * Linux gives cgroups their perf_event state only once some controller has been enabled below the root, as
 * systemd does at boot. Until then no switch is sampled, and every cgroup would seem idle.
 */
bool cgroup_tree_is_dormant(const struct host *host);

#define CGROUP_DORMANT_CAUSE                                                                                 \
	"no controller is enabled in the cgroup tree, so the kernel cannot tell cgroups apart"
#define CGROUP_DORMANT_FIX "Enable any one: echo +pids >/sys/fs/cgroup/cgroup.subtree_control"

/*
 * Returns 0 if counts can be charged to cgroups here, given a PMU. Otherwise `why` gets the cause and `fix` a
 * static sentence, and the code is -EOPNOTSUPP if the host lacks something, -EAGAIN if the tree is only
 * dormant, and another if a call failed.
 */
int cgroup_check_support(const struct host *host, struct error *why, const char **fix);
