/* The input is a glob, a newline, and a cgroup's path, which is also read as the name of a container's log.
 */
#include <assert.h>

#include "base/mem.h"
#include "cgroup/glob.h"
#include "cgroup/names.h"
#include "cgroup/pods.h"
#include "expose/expose.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* If every path can be read back from its label, no two paths share one. */
static void check_label(const char *path, const char *label)
{
	CLEANUP(buf_release) struct buf line = { 0 }, decoded = { 0 };
	struct expose expose = { .out = &line };

	expose_own_family(&expose, &(const struct series_family){ "a", EXPOSE_GAUGE, COLLECT_CORE, "" });
	expose_value(&expose, LABEL(NULL, "c", label), 1);
	for (const char *at = line.data; *at; at += utf8_char_length(at))
		assert(utf8_char_length(at) > 0);

	const char *at = strchr(line.data, '"') + 1;

	for (; *at != '"'; at++) {
		char byte = *at;

		assert(byte && byte != '\n');
		if (byte == '\\') {
			byte = *++at;
			assert(strchr("n\\\"", byte));
			byte = (char)(byte == 'n' ? '\n' : byte);
		} else if (byte == '%' && strspn(at + 1, "0123456789abcdefABCDEF") >= 2) {
			byte = (char)strtol((char[]){ at[1], at[2], '\0' }, NULL, 16);
			at += 2;
		}
		buf_add_char(&decoded, byte);
	}
	assert(text_equal(at, "\"} 1\n") && text_equal(decoded.data, path));
}

static void check_log(char *file)
{
	CLEANUP(container_logs_release) struct container_logs logs = { 0 };
	CLEANUP(freep) char *workload = workload_of(file, NULL);

	assert(*workload && text_after(file, workload));
	container_logs_parse(&logs, &(struct strings){ &file, 1 });
	assert(logs.count == 0 || container_logs_find(&logs, logs.items[0].id) == logs.items);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(freep) char *glob = xstrndup((const char *)data, size);
	CLEANUP(globs_release) struct globs globs = { 0 };
	char *path = strchr(glob, '\n');

	if (!path || !path[1])
		return 0;
	*path++ = '\0';
	if (globs_add(&globs, glob, NULL) == 0) {
		size_t length = globs_deepest_match(&globs, path);

		assert(length <= 1 || (length <= strlen(path) && (path[length] == '/' || !path[length])));
	}

	CLEANUP(cgroup_names_release) struct cgroup_names names = cgroup_names_of(path, RUNTIME_CRI_O);

	check_label(path, names.cgroup);
	assert(!names.uid || !strchr(names.uid, '_'));
	assert(!names.container_id || strlen(strstr(names.container_id, "://")) == 3 + 64);
	assert(pod_container_length(path) <= strlen(path));
	check_log(path);
	return 0;
}
