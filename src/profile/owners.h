/* The cgroups and pods that samples belong to. */
#pragma once

#include "base/keymap.h"
#include "cgroup/pods.h"
#include "cgroup/tree.h"
#include "host/host.h"

struct sample_owner {
	char *cgroup;           /* NULL if it was gone before it could be named */
	struct pod_names names; /* NULL outside a pod */
};

/* Set the first two, and zero the rest. */
struct sample_owners {
	const struct host *host;
	const char *container_logs;

	struct cgroup_tree tree;
	struct container_logs logs;
	struct keymap numbers;
	struct sample_owner *items;
	size_t count;
};

/* The cgroup's place in `items`. */
size_t sample_owners_find(struct sample_owners *owners, uint64_t id);

/* Names the containers whose links came after their first samples. */
void sample_owners_complete(struct sample_owners *owners);

/* Leaves it ready for new samples. */
void sample_owners_clear(struct sample_owners *owners);

/* The path of a running pod's cgroup, for the caller to free. `pod` is NAMESPACE/NAME. */
int sample_owners_find_pod(struct sample_owners *owners, const char *pod, char **path, struct error *error);
