#include "cgroup/names.h"

#include <ctype.h>

#include "base/mem.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"

enum { CONTAINER_ID_LENGTH = 64, UID_DIGITS = 32 };

static const struct {
	const char *in_folders, *scheme; /* the scheme is the one in a pod's status */
} runtimes[] = {
	[RUNTIME_CONTAINERD] = { "cri-containerd", "containerd" },
	[RUNTIME_CRI_O] = { "crio", "cri-o" },
	[RUNTIME_DOCKER] = { "docker", "docker" },
};

/* Deeper folders overrule those above them. */
static void replace(char **label, char *value)
{
	free(*label);
	*label = value;
}

static bool has_suffix(const char *text, const char *suffix)
{
	return strlen(text) > strlen(suffix) && text_equal(text + strlen(text) - strlen(suffix), suffix);
}

static bool starts_with_byte(const char *text)
{
	return isxdigit((unsigned char)text[0]) && isxdigit((unsigned char)text[1]);
}

/* A byte that is not UTF-8 is served as %NN, so a path that holds just that text must be told from it. */
static char *unique_label(const char *path)
{
	struct buf label = { 0 };

	for (; *path; path++) {
		buf_add_char(&label, *path);
		if (*path == '%' && starts_with_byte(path + 1))
			buf_add_text(&label, "25");
	}
	return buf_take(&label);
}

static void read_unit(struct cgroup_names *names, const char *folder)
{
	static const char *const suffixes[] = {
		".service", ".scope", ".slice", ".socket", ".mount", ".swap"
	};

	/* systemd puts a _ before a name that could clash with a file of the kernel's. */
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (has_suffix(folder, suffixes[i]))
			replace(&names->unit, xstrdup(text_after(folder, "_") ?: folder));
}

static char *unescape_unit(const char *text, size_t length)
{
	struct buf plain = { 0 };

	for (size_t i = 0; i < length; i++) {
		char byte = text[i];

		if (length - i >= 4 && text_after(text + i, "\\x") && starts_with_byte(text + i + 2)) {
			byte = (char)strtol((char[]){ text[i + 2], text[i + 3], '\0' }, NULL, 16);
			i += 3;
		}
		if (byte)
			buf_add_char(&plain, byte);
	}
	return buf_take(&plain);
}

/* libvirt's name for a machine is DRIVER-ID-NAME; old versions leave the id out. */
static const char *guest_name(const char *machine)
{
	const char *rest = text_after(machine, "qemu-") ?: text_after(machine, "lxc-");
	size_t id_length = rest ? strspn(rest, DIGITS) : 0;

	return id_length && rest[id_length] == '-' ? rest + id_length + 1 : rest;
}

static void read_vm(struct cgroup_names *names, const char *folder)
{
	CLEANUP(freep) char *machine = NULL;
	const char *escaped = text_after(folder, "machine-"), *name = NULL;

	if (escaped && has_suffix(escaped, ".scope")) {
		machine = unescape_unit(escaped, strlen(escaped) - strlen(".scope"));
		name = guest_name(machine);
	} else if (has_suffix(folder, ".libvirt-qemu") || has_suffix(folder, ".libvirt-lxc")) {
		machine = xstrndup(folder, (size_t)(strrchr(folder, '.') - folder));
		name = guest_name(machine) ?: machine;
	}
	if (name && *name)
		replace(&names->vm, xstrdup(name));
}

/* podUID, or kubepods-QOS-podUID.slice with _ for each -. A static pod's UID has no dashes. */
static void read_pod(struct cgroup_names *names, const char *folder)
{
	const char *uid = text_after(folder, "pod") ?: text_after(strstr(folder, "-pod") ?: "", "-pod");
	size_t length = uid ? strspn(uid, HEX_DIGITS "-_") : 0;

	if (length < UID_DIGITS || (uid[length] && !text_after(uid + length, ".slice")))
		return;
	replace(&names->uid, xstrndup(uid, length));
	replace(&names->container_id, NULL); /* the node's own, if it is a container */
	for (char *dash = names->uid; (dash = strchr(dash, '_'));)
		*dash = '-';
}

static void take_container_id(struct cgroup_names *names, const char *id, size_t runtime)
{
	if (strspn(id, HEX_DIGITS) == CONTAINER_ID_LENGTH &&
	    (!id[CONTAINER_ID_LENGTH] || text_equal(id + CONTAINER_ID_LENGTH, ".scope")))
		replace(&names->container_id,
			xasprintf("%s://%.*s", runtimes[runtime].scheme, CONTAINER_ID_LENGTH, id));
}

/* RUNTIME-ID, RUNTIME-ID.scope, SLICE:RUNTIME:ID, or a bare ID below a pod or Docker's own folder. */
static void read_container(struct cgroup_names *names, const char *folder, const char *parent,
			   enum container_runtime pod_runtime)
{
	const char *after_slice = text_after(strchrnul(folder, ':'), ":");

	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++) {
		const char *rest = text_after(after_slice ?: folder, runtimes[i].in_folders);

		if (rest && (*rest == '-' || *rest == ':'))
			take_container_id(names, rest + 1, i);
	}
	if (text_equal(parent, "docker"))
		take_container_id(names, folder, RUNTIME_DOCKER);
	else if (names->uid)
		take_container_id(names, folder, pod_runtime);
}

struct cgroup_names cgroup_names_of(const char *path, enum container_runtime runtime)
{
	struct cgroup_names names = { .cgroup = unique_label(path) };
	CLEANUP(freep) char *folders = xstrdup(path);
	const char *parent = NULL;
	bool is_in_kubernetes = false;

	for (char *rest = folders, *folder; (folder = strsep(&rest, "/")); parent = folder) {
		is_in_kubernetes |= strstr(folder, "kubepods") != NULL;
		read_unit(&names, folder);
		read_vm(&names, folder);
		if (is_in_kubernetes)
			read_pod(&names, folder);
		read_container(&names, folder, parent, runtime);
	}
	return names;
}

size_t pod_container_length(const char *path)
{
	const char *pods = strstr(path, "kubepods");

	if (!pods)
		return 0;

	CLEANUP(cgroup_names_release) struct cgroup_names names = { 0 };
	CLEANUP(freep) char *folders = xstrdup(pods);

	for (char *rest = folders, *folder; (folder = strsep(&rest, "/"));) {
		read_pod(&names, folder);
		read_container(&names, folder, NULL, RUNTIME_CONTAINERD);
		if (names.uid && names.container_id)
			return (size_t)(pods - path) + (size_t)(folder - folders) + strlen(folder);
	}
	return 0;
}

void cgroup_names_release(struct cgroup_names *names)
{
	free(names->cgroup);
	free(names->unit);
	free(names->vm);
	free(names->uid);
	free(names->container_id);
}
