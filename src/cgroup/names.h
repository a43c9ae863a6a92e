/* What a cgroup's path says of the unit, guest, pod or container that it holds. */
#pragma once

#include <stddef.h>

/* In the order of --cgroups.runtime. */
enum container_runtime { RUNTIME_CONTAINERD, RUNTIME_CRI_O, RUNTIME_DOCKER };

/* Label values. Each but the first is NULL where the path does not tell. */
struct cgroup_names {
	char *cgroup; /* the path, in a form that no other path has once it is served */
	char *unit, *vm, *uid, *container_id;
};

/* `runtime` is that of a pod's container whose folder is a bare id. */
struct cgroup_names cgroup_names_of(const char *path, enum container_runtime runtime);
void cgroup_names_release(struct cgroup_names *names);

/* The length of the first of `path` and its ancestors that is a container of a pod, or 0. */
size_t pod_container_length(const char *path);
