#include "symbols/symbolizer.h"

#include <linux/magic.h>
#include <search.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"
#include "host/process.h"
#include "symbols/demangle.h"
#include "symbols/elf_image.h"

/* PERF_RECORD_MISC_MMAP_BUILD_ID, of Linux 5.12: a build id stands in the place of the inode. */
#define MMAP_HAS_BUILD_ID (1 << 14)

#define LARGEST_LISTING ((size_t)1 << 30)

/* How many anonymous mappings may lie between a file's last mapping and its .bss. */
#define BSS_DISTANCE 2

/* A mapped file, or a kind of anonymous memory. */
struct module {
	char *path;
	char *root;     /* the process's view of "/"; empty for ours */
	uint64_t inode; /* of the file that was mapped, or 0 */
	bool is_file, loaded;
	struct elf_image image;
};

struct mapping {
	uint64_t start, end, file_offset;
	struct module *module;
};

struct address_space {
	pid_t pid, own_pid; /* `own_pid` is that in its own namespace */
	char *root;
	struct mapping *mappings; /* sorted and disjoint */
	size_t n_mappings;
	bool seen_running, jit_loaded;
	uid_t owner;    /* root if it is not known */
	time_t started; /* no later than this; 0 if it is not known */
	struct symtab jit;
};

struct symbolizer {
	const struct host *host;
	void *processes, *modules; /* tsearch() trees */
	bool checks_inodes, kernel_loaded;
	time_t live_since; /* 0 for a recording of another time */
	struct symtab kernel;
};

struct symbolizer *symbolizer_new(const struct host *host)
{
	struct symbolizer *symbolizer = xcalloc(1, sizeof(*symbolizer));

	symbolizer->host = host;
	return symbolizer;
}

static void process_free(void *item)
{
	struct address_space *process = item;

	symtab_release(&process->jit);
	free(process->mappings);
	free(process->root);
	free(process);
}

static void module_free(void *item)
{
	struct module *module = item;

	elf_image_release(&module->image);
	free(module->path);
	free(module->root);
	free(module);
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	tdestroy(symbolizer->processes, process_free);
	tdestroy(symbolizer->modules, module_free);
	symtab_release(&symbolizer->kernel);
	free(symbolizer);
}

void symbolizer_ignore_kernel(struct symbolizer *symbolizer)
{
	symbolizer->kernel_loaded = true;
}

void symbolizer_check_inodes(struct symbolizer *symbolizer)
{
	symbolizer->checks_inodes = true;
	symbolizer->live_since = time(NULL);
}

static int compare_processes(const void *left, const void *right)
{
	const struct address_space *a = left, *b = right;

	return (a->pid > b->pid) - (a->pid < b->pid);
}

static struct address_space *get_process(struct symbolizer *symbolizer, pid_t pid)
{
	struct address_space key = { .pid = pid };
	struct address_space **slot = tsearch(&key, &symbolizer->processes, compare_processes);

	if (!slot)
		out_of_memory();
	if (*slot == &key) {
		*slot = xmalloc(sizeof(key));
		**slot = (struct address_space){
			.pid = pid, .own_pid = pid, .root = xstrdup(""), .started = symbolizer->live_since
		};
	}
	return *slot;
}

static int compare_modules(const void *left, const void *right)
{
	const struct module *a = left, *b = right;
	int order = strcmp(a->path, b->path);

	if (!order)
		order = strcmp(a->root, b->root);
	return order ? order : (a->inode > b->inode) - (a->inode < b->inode);
}

static struct module *get_module(struct symbolizer *symbolizer, char *root, const char *path, uint64_t inode)
{
	bool anonymous = !*path || text_after(path, "//anon") || text_after(path, "/dev/zero");
	struct module key = { .path = (char *)(anonymous ? "[anon]" : path), .root = root, .inode = inode };
	struct module **slot = tsearch(&key, &symbolizer->modules, compare_modules);

	if (!slot)
		out_of_memory();
	if (*slot == &key) {
		*slot = xmalloc(sizeof(key));
		**slot = (struct module){ .path = xstrdup(key.path),
					  .root = xstrdup(root),
					  .inode = inode,
					  .is_file = key.path[0] == '/' };
	}
	return *slot;
}

/* How many mappings start at or before `address`. */
static size_t count_up_to(const struct address_space *process, uint64_t address)
{
	size_t low = 0, high = process->n_mappings;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (process->mappings[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Makes `address` a border between mappings, and returns how many lie below it. */
static size_t split_at(struct address_space *process, uint64_t address)
{
	size_t i = count_up_to(process, address);

	if (i == 0 || process->mappings[i - 1].end <= address)
		return i;
	if (process->mappings[i - 1].start == address)
		return i - 1;
	(void)ARRAY_APPEND(process->mappings, process->n_mappings);

	struct mapping *lower = &process->mappings[i - 1], *upper = lower + 1;

	memmove(upper, lower, (process->n_mappings - i) * sizeof(*lower));
	lower->end = upper->start = address;
	upper->file_offset += address - lower->start;
	return i;
}

static void add_mapping(struct symbolizer *symbolizer, pid_t pid, uint64_t start, uint64_t size,
			uint64_t file_offset, const char *path, uint64_t inode)
{
	struct address_space *process = get_process(symbolizer, pid);
	uint64_t end = start + size;

	if (end <= start)
		return;

	size_t first = split_at(process, start), after = split_at(process, end);
	size_t n_after = process->n_mappings - after;

	(void)ARRAY_APPEND(process->mappings, process->n_mappings);
	memmove(&process->mappings[first + 1], &process->mappings[after], n_after * sizeof(struct mapping));
	process->mappings[first] = (struct mapping){ start, end, file_offset,
						     get_module(symbolizer, process->root, path,
								symbolizer->checks_inodes ? inode : 0) };
	process->n_mappings = first + 1 + n_after;
}

void symbolizer_add_mapping(struct symbolizer *symbolizer, pid_t pid, uint64_t start, uint64_t size,
			    uint64_t file_offset, const char *path)
{
	add_mapping(symbolizer, pid, start, size, file_offset, path, 0);
}

static void fork_process(struct symbolizer *symbolizer, pid_t pid, pid_t parent_pid)
{
	const struct address_space *parent = get_process(symbolizer, parent_pid);
	struct address_space *process = get_process(symbolizer, pid);

	free(process->root);
	process->root = xstrdup(parent->root);
	process->owner = parent->owner;
	process->n_mappings = 0;
	for (size_t i = 0; i < parent->n_mappings; i++)
		*ARRAY_APPEND(process->mappings, process->n_mappings) = parent->mappings[i];
}

static void add_mmap_record(struct symbolizer *symbolizer, const struct perf_event_header *header)
{
	struct {
		int32_t pid, tid;
		uint64_t start, size, file_offset;
		uint64_t device, inode, generation, protection; /* only in an MMAP2 */
	} map = { 0 };
	const char *body = (const char *)(header + 1);
	size_t size = header->size - sizeof(*header);
	size_t path_at = header->type == PERF_RECORD_MMAP ? offsetof(__typeof__(map), device) : sizeof(map);

	if (size <= path_at || !memchr(body + path_at, 0, size - path_at))
		return;
	memcpy(&map, body, path_at);
	add_mapping(symbolizer, map.pid, map.start, map.size, map.file_offset, body + path_at,
		    header->misc & MMAP_HAS_BUILD_ID ? 0 : map.inode);
}

void symbolizer_add_record(struct symbolizer *symbolizer, const struct perf_event_header *header)
{
	const char *body = (const char *)(header + 1);
	int32_t pids[2]; /* of a FORK: the child, then the parent */

	if (header->size < sizeof(*header) + sizeof(pids))
		return;
	memcpy(pids, body, sizeof(pids));
	if (header->type == PERF_RECORD_MMAP || header->type == PERF_RECORD_MMAP2)
		add_mmap_record(symbolizer, header);
	else if (header->type == PERF_RECORD_COMM && (header->misc & PERF_RECORD_MISC_COMM_EXEC))
		get_process(symbolizer, pids[0])->n_mappings = 0;
	else if (header->type == PERF_RECORD_FORK && pids[0] != pids[1] &&
		 !(header->misc & PERF_RECORD_MISC_FORK_EXEC))
		fork_process(symbolizer, pids[0], pids[1]);
}

/* Anyone may put a pipe in /tmp, and reading it would never end. */
static int read_listing(struct buf *text, const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return negative_errno();
	return S_ISREG(status.st_mode) ? file_read(path, LARGEST_LISTING, text, NULL) : -EINVAL;
}

static void read_owner_and_start(const struct host *host, struct address_space *process)
{
	enum { STATE_FIELD = 3, START_FIELD = 22 };
	CLEANUP(freep) char *path = xasprintf("%s/%d/stat", host->procfs, (int)process->pid);
	CLEANUP(buf_release) struct buf text = { 0 };
	const char *field = read_listing(&text, path) < 0 ? NULL : strrchr(buf_text(&text), ')');
	struct timespec uptime;
	struct stat status;

	for (int number = STATE_FIELD; field && number <= START_FIELD; number++)
		field = strchr(field + 1, ' ');
	if (!field || stat(path, &status) < 0 || clock_gettime(CLOCK_BOOTTIME, &uptime) < 0)
		return;
	process->owner = status.st_uid;
	process->started = time(NULL) - uptime.tv_sec +
			   (time_t)(strtoull(field, NULL, 10) / (uint64_t)sysconf(_SC_CLK_TCK));
}

static void find_container(const struct host *host, struct address_space *process)
{
	CLEANUP(freep) char *root = xasprintf("%s/%d/root", host->procfs, (int)process->pid);
	CLEANUP(freep) char *status_path = xasprintf("%s/%d/status", host->procfs, (int)process->pid);
	CLEANUP(buf_release) struct buf status = { 0 };
	struct stat ours, theirs;

	process->seen_running = true;
	read_owner_and_start(host, process);
	if (stat("/", &ours) == 0 && stat(root, &theirs) == 0 &&
	    (ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino)) {
		free(process->root);
		process->root = TAKE_PTR(root);
	}

	char *line = read_listing(&status, status_path) < 0 ? NULL : strstr(buf_text(&status), "\nNSpid:\t");

	if (line) {
		*strchrnul(line + 1, '\n') = '\0';
		process->own_pid = (pid_t)strtol(strrchr(line, '\t'), NULL, 10);
	}
}

static void take_mapping(void *symbolizer, const struct process_mapping *mapping)
{
	add_mapping(symbolizer, mapping->pid, mapping->start, mapping->end - mapping->start,
		    mapping->file_offset, mapping->path, mapping->inode);
}

int symbolizer_add_process(struct symbolizer *symbolizer, pid_t pid)
{
	find_container(symbolizer->host, get_process(symbolizer, pid));
	return process_each_mapping(symbolizer->host, pid, take_mapping, symbolizer);
}

static bool locate(const struct symtab *symtab, uint64_t address, uint64_t bias, const char *module,
		   struct location *location)
{
	struct symbol *symbol = symtab_find(symtab, address - bias);

	if (!symbol)
		return false;
	demangle(&symbol->name);
	*location = (struct location){ symbol->name, module, symbol->start + bias, symbol->size, bias };
	return true;
}

/* A mapping starts on a page, so it may begin with the end of the segment before its own. */
static const struct elf_segment *segment_of(const struct mapping *mapping)
{
	const struct elf_image *image = &mapping->module->image;
	const struct elf_segment *best = NULL;
	uint64_t end = mapping->file_offset + (mapping->end - mapping->start), best_overlap = 0;

	for (size_t i = 0; i < image->n_segments; i++) {
		const struct elf_segment *segment = &image->segments[i];
		uint64_t from = MAX(segment->offset, mapping->file_offset);
		uint64_t to = MIN(segment->offset + segment->file_size, end);

		if (from >= to)
			continue;

		/* Code is what samples are mostly about, and some linkers pack it into a page with the rest.
		 */
		uint64_t overlap =
			segment->executable && to - from == segment->file_size ? UINT64_MAX : to - from;

		if (overlap > best_overlap) {
			best = segment;
			best_overlap = overlap;
		}
	}
	return best;
}

/* An overlay shows other inodes than those that are mapped, and a 32-bit kernel cuts them short. */
static bool is_another_file(const char *path, uint64_t inode)
{
	struct statfs system;
	struct stat status;

	return inode && stat(path, &status) == 0 && (uint32_t)status.st_ino != (uint32_t)inode &&
	       statfs(path, &system) == 0 && system.f_type != OVERLAYFS_SUPER_MAGIC;
}

static bool locate_in_file(const struct mapping *mapping, uint64_t address, struct location *location)
{
	struct module *module = mapping->module;

	if (!module->loaded) {
		CLEANUP(freep) char *path = xasprintf("%s%s", module->root, module->path);

		module->loaded = true;
		if (!is_another_file(path, module->inode))
			elf_image_load(path, &module->image, NULL);
	}

	const struct elf_segment *segment = segment_of(mapping);

	return segment && locate(&module->image.symtab, address,
				 mapping->start - mapping->file_offset + segment->offset - segment->address,
				 module->path, location);
}

/* Process ids are reused and anyone may write in /tmp, so the map must be this process's by owner and age. */
static bool read_jit_map(struct buf *text, const char *path, const struct address_space *process)
{
	enum { CLOCK_SLACK_SECONDS = 2 };
	struct stat status;

	return stat(path, &status) == 0 && status.st_mtime >= process->started - CLOCK_SLACK_SECONDS &&
	       (status.st_uid == process->owner || status.st_uid == geteuid() || status.st_uid == 0) &&
	       read_listing(text, path) >= 0;
}

/* A service may have a /tmp of its own, which only its view of the root shows, and only while it runs. */
static void load_jit_map(const struct host *host, struct address_space *process)
{
	int own_pid = (int)process->own_pid;
	CLEANUP(freep)
	char *theirs = xasprintf("%s/%d/root/tmp/perf-%d.map", host->procfs, (int)process->pid, own_pid);
	CLEANUP(freep) char *lasting = xasprintf("%s/tmp/perf-%d.map", process->root, own_pid);
	CLEANUP(buf_release) struct buf text = { 0 };

	if (process->started && !process->seen_running)
		read_owner_and_start(host, process);
	if ((process->seen_running && read_jit_map(&text, theirs, process)) ||
	    read_jit_map(&text, lasting, process))
		symtab_add_jit_map(&process->jit, text.data);
	symtab_index(&process->jit);
	process->jit_loaded = true;
}

static bool locate_in_jit(const struct host *host, struct address_space *process, uint64_t address,
			  struct location *location)
{
	if (!process->jit_loaded)
		load_jit_map(host, process);
	return locate(&process->jit, address, 0, JIT_MODULE, location);
}

static bool locate_in_kernel(struct symbolizer *symbolizer, uint64_t address, struct location *location)
{
	if (!symbolizer->kernel_loaded) {
		CLEANUP(freep) char *path = xasprintf("%s/kallsyms", symbolizer->host->procfs);
		CLEANUP(buf_release) struct buf text = { 0 };

		symbolizer->kernel_loaded = true;
		if (read_listing(&text, path) >= 0)
			symtab_add_kallsyms(&symbolizer->kernel, text.data);
		symtab_index(&symbolizer->kernel);
	}
	return locate(&symbolizer->kernel, address, 0, KERNEL_MODULE, location);
}

static bool is_kernel_address(uint64_t address)
{
	return address >> 63 || (sizeof(long) == 4 && address >= 0xbf000000);
}

struct location symbolizer_resolve(struct symbolizer *symbolizer, pid_t pid, uint64_t address)
{
	struct address_space *process = get_process(symbolizer, pid);
	size_t below = count_up_to(process, address);
	const struct mapping *mapping = below ? &process->mappings[below - 1] : NULL;
	bool mapped = mapping && address < mapping->end;
	struct location location = { .module = mapped ? mapping->module->path : NULL };

	if (!mapped && is_kernel_address(address)) {
		location.module = KERNEL_MODULE;
		locate_in_kernel(symbolizer, address, &location);
		return location;
	}
	if (mapped && mapping->module->is_file && locate_in_file(mapping, address, &location))
		return location;
	if (locate_in_jit(symbolizer->host, process, address, &location))
		return location;

	/* A file's variables lie past its code, in memory that is anonymous or that no record told of. */
	for (size_t i = below; i > 0 && below - i <= BSS_DISTANCE; i--)
		if (process->mappings[i - 1].module->is_file) {
			locate_in_file(&process->mappings[i - 1], address, &location);
			break;
		}
	return location;
}
