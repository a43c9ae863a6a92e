#include "profile/owners.h"

#include <sys/utsname.h>

#include "base/mem.h"
#include "cgroup/names.h"

static void read_tree(struct sample_owners *owners)
{
	CLEANUP(freep) char *root = host_cgroup_root(owners->host);

	cgroup_tree_release(&owners->tree);
	if (root)
		cgroup_tree_read(&owners->tree, root);
}

static void read_logs(struct sample_owners *owners)
{
	CLEANUP(strings_release) struct strings files = { 0 };

	host_list(&files, owners->container_logs, ".");
	container_logs_parse(&owners->logs, &files);
}

static const struct container_log *log_of(const struct sample_owners *owners, const char *path)
{
	CLEANUP(freep) char *container = xstrndup(path, pod_container_length(path));
	CLEANUP(cgroup_names_release)
	struct cgroup_names names = cgroup_names_of(container, RUNTIME_CONTAINERD);

	return names.container_id ? container_logs_find(&owners->logs, strrchr(names.container_id, '/') + 1)
				  : NULL;
}

static void name_pod(const struct sample_owners *owners, struct sample_owner *owner)
{
	const struct container_log *log =
		owner->cgroup && !owner->names.pod ? log_of(owners, owner->cgroup) : NULL;

	if (!log)
		return;

	CLEANUP(cgroup_names_release)
	struct cgroup_names names = cgroup_names_of(owner->cgroup, RUNTIME_CONTAINERD);
	struct utsname node;
	bool is_static = names.uid && !strchr(names.uid, '-') && uname(&node) == 0;

	owner->names = pod_names_of(log, is_static ? node.nodename : NULL);
}

static const char *path_of(const struct cgroup_tree *tree, cgroup_id id)
{
	for (size_t i = 0; i < tree->count; i++)
		if (tree->entries[i].id == id)
			return tree->entries[i].path;
	return NULL;
}

size_t sample_owners_find(struct sample_owners *owners, uint64_t id)
{
	size_t place = keymap_number(&owners->numbers, id, 0);

	if (place < owners->count)
		return place;
	if (id && !path_of(&owners->tree, (cgroup_id)id)) {
		read_tree(owners);
		read_logs(owners);
	}
	*ARRAY_APPEND(owners->items, owners->count) =
		(struct sample_owner){ .cgroup = xstrdup(path_of(&owners->tree, (cgroup_id)id)) };
	name_pod(owners, &owners->items[place]);
	return place;
}

void sample_owners_complete(struct sample_owners *owners)
{
	read_logs(owners);
	for (size_t i = 0; i < owners->count; i++)
		name_pod(owners, &owners->items[i]);
}

void sample_owners_clear(struct sample_owners *owners)
{
	for (size_t i = 0; i < owners->count; i++) {
		free(owners->items[i].cgroup);
		pod_names_release(&owners->items[i].names);
	}
	free(owners->items);
	keymap_release(&owners->numbers);
	cgroup_tree_release(&owners->tree);
	container_logs_release(&owners->logs);
	*owners = (struct sample_owners){ .host = owners->host, .container_logs = owners->container_logs };
}

int sample_owners_find_pod(struct sample_owners *owners, const char *pod, char **path, struct error *error)
{
	read_tree(owners);
	read_logs(owners);
	for (size_t i = 0; i < owners->tree.count; i++) {
		const char *cgroup = owners->tree.entries[i].path;
		const struct container_log *log = log_of(owners, cgroup);
		CLEANUP(freep) char *name = log ? xasprintf("%s/%s", log->namespace, log->pod) : NULL;

		/* Parents come first, so this is the container's own cgroup. */
		if (text_equal(name, pod)) {
			*path = xstrndup(cgroup, (size_t)(strrchr(cgroup, '/') - cgroup));
			return 0;
		}
	}
	return error_set(error, -ENOENT,
			 "no pod %s runs on this node. Give NAMESPACE/NAME; %s lists the pods that do.", pod,
			 owners->container_logs);
}
