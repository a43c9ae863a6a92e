/* The monitor's series, and its line on the status page. */
#pragma once

#include "cgroup/monitor.h"

void cgroup_monitor_expose(const struct cgroup_monitor *monitor, struct expose *expose);
void cgroup_monitor_describe(const struct cgroup_monitor *monitor, struct buf *out);

bool cgroup_monitor_counts(const struct cgroup_monitor *monitor);
