/*
 * The names of pods' containers. The kubelet links each container's log as POD_NAMESPACE_CONTAINER-ID.log in
 * a folder that anybody may list. A pause container has no link.
 */
#pragma once

#include "base/text.h"

#define DEFAULT_CONTAINER_LOGS "/var/log/containers"

/* Label values. */
struct pod_names {
	char *namespace, *pod, *container, *workload;
};

/* Start it zeroed. */
struct container_logs {
	struct container_log {
		char *text; /* holds the rest */
		const char *id, *pod, *namespace, *container;
	} * items; /* sorted by id */
	size_t count;
};

/* Replaces the list with those of `files` that name a container. */
void container_logs_parse(struct container_logs *logs, const struct strings *files);
void container_logs_release(struct container_logs *logs);

/* `id` is 64 hex digits. NULL if it has no link. */
const struct container_log *container_logs_find(const struct container_logs *logs, const char *id);

/* `node` is the node's name for a static pod, whose own name ends with it; otherwise NULL. */
struct pod_names pod_names_of(const struct container_log *log, const char *node);
void pod_names_release(struct pod_names *names);

/* A pod's name without the suffixes that Kubernetes generates. The caller frees it. */
char *workload_of(const char *pod, const char *node);
