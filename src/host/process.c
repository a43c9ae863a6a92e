#include "host/process.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"
#include "base/parse.h"

void processes_release(struct processes *processes)
{
	free(processes->items);
	*processes = (struct processes){ 0 };
}

/* The file starts "12 (name) S 11", and the name may hold brackets. */
static bool read_process(const struct host *host, pid_t pid, struct process *process)
{
	char text[256];

	if (host_read_text(text, sizeof(text), host->procfs, "%d/stat", (int)pid) < 0)
		return false;

	const char *open = strchr(text, '('), *close = open ? strrchr(open, ')') : NULL;

	if (!close || strlen(close) < strlen(") S 0"))
		return false;
	*process = (struct process){ .pid = pid,
				     .parent = (pid_t)strtol(close + strlen(") S"), NULL, 10),
				     .is_zombie = close[2] == 'Z' };
	snprintf(process->name, sizeof(process->name), "%.*s", (int)(close - open - 1), open + 1);
	return true;
}

void processes_list(const struct host *host, struct processes *processes)
{
	CLEANUP(strings_release) struct strings names = { 0 };
	struct process process;
	uint64_t pid;

	host_list(&names, host->procfs, ".");
	for (size_t i = 0; i < names.count; i++)
		if (parse_u64(names.items[i], &pid) && read_process(host, (pid_t)pid, &process))
			*ARRAY_APPEND(processes->items, processes->count) = process;
}

void processes_list_family(const struct host *host, pid_t pid, struct processes *family)
{
	CLEANUP(processes_release) struct processes all = { 0 };
	struct process root;

	if (!read_process(host, pid, &root))
		return;
	*ARRAY_APPEND(family->items, family->count) = root;
	processes_list(host, &all);
	for (size_t known = 0; known < family->count; known++)
		for (size_t i = 0; i < all.count; i++)
			if (all.items[i].parent == family->items[known].pid && all.items[i].pid != pid)
				*ARRAY_APPEND(family->items, family->count) = all.items[i];
}

bool process_has_ended(const struct host *host, pid_t pid)
{
	CLEANUP(strings_release) struct strings threads = { 0 };
	struct process process;

	if (!read_process(host, pid, &process))
		return true;
	if (!process.is_zombie)
		return false;
	/* The main thread may end before the others. */
	host_list(&threads, host->procfs, "%d/task", (int)pid);
	return threads.count <= 1;
}

bool process_has_perf_events(const struct host *host, pid_t pid)
{
	CLEANUP(strings_release) struct strings fds = { 0 };

	host_list(&fds, host->procfs, "%d/fd", (int)pid);
	for (size_t i = 0; i < fds.count; i++) {
		CLEANUP(freep) char *path = xasprintf("%s/%d/fd/%s", host->procfs, (int)pid, fds.items[i]);
		char target[32] = "";

		if (readlink(path, target, sizeof(target) - 1) > 0 &&
		    text_equal(target, "anon_inode:[perf_event]"))
			return true;
	}
	return false;
}

int process_list_threads(const struct host *host, pid_t pid, pid_t **threads, size_t *count,
			 struct error *error)
{
	CLEANUP(strings_release) struct strings names = { 0 };
	int r = host_list(&names, host->procfs, "%d/task", (int)pid);

	if (r == -ENOENT || (r >= 0 && names.count == 0))
		return error_set(error, -ESRCH, "there is no process %d. Check the number with ps.",
				 (int)pid);
	if (r < 0)
		return error_set(error, r, "cannot list the threads of process %d: %s. Run as its user.",
				 (int)pid, strerror(-r));
	for (size_t i = 0; i < names.count; i++) {
		uint64_t thread;

		if (parse_u64(names.items[i], &thread))
			*ARRAY_APPEND(*threads, *count) = (pid_t)thread;
	}
	return 0;
}

/* Returns how many there are, or -errno. */
static int each_mapping_of_thread(const struct host *host, pid_t pid, pid_t thread,
				  void (*take)(void *context, const struct process_mapping *mapping),
				  void *context)
{
	CLEANUP(freep) char *path = xasprintf("%s/%d/maps", host->procfs, (int)thread), *line = NULL;
	CLEANUP(fclosep) FILE *maps = fopen(path, "re");
	int count = 0;

	if (!maps)
		return negative_errno();
	for (size_t size = 0; getline(&line, &size, maps) > 0;) {
		struct process_mapping mapping = { .pid = pid };
		char access[4];
		int path_at = 0;

		*strchrnul(line, '\n') = '\0';
		/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers. */
		if (sscanf(line,
			   "%" SCNx64 "-%" SCNx64 " %4c %" SCNx64 " %" SCNx32 ":%" SCNx32 " %" SCNu64 " %n",
			   &mapping.start, &mapping.end, access, &mapping.file_offset, &mapping.major,
			   &mapping.minor, &mapping.inode, &path_at) != 7)
			continue;
		mapping.is_code = access[2] == 'x';
		mapping.path = path_at ? line + path_at : "";
		take(context, &mapping);
		count++;
	}
	return count;
}

int process_each_mapping(const struct host *host, pid_t pid,
			 void (*take)(void *context, const struct process_mapping *mapping), void *context)
{
	CLEANUP(freep) pid_t *threads = NULL;
	size_t n_threads = 0;
	int r = each_mapping_of_thread(host, pid, pid, take, context);

	/* A main thread that has exited has no mappings, though its process runs on. */
	if (r == 0)
		process_list_threads(host, pid, &threads, &n_threads, NULL);
	for (size_t i = 0; i < n_threads; i++)
		if (each_mapping_of_thread(host, pid, threads[i], take, context) > 0)
			break;
	return MIN(r, 0);
}
