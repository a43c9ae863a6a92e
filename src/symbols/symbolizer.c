#include "symbols/symbolizer.h"

#include <search.h>
#include <sys/resource.h>

#include "base/file.h"
#include "base/mem.h"
#include "symbols/address_space.h"
#include "symbols/demangle.h"

/* PERF_RECORD_MISC_MMAP_BUILD_ID, of Linux 5.12: a build id stands in the place of the inode. */
#define MMAP_HAS_BUILD_ID (1 << 14)

#define LARGEST_KALLSYMS ((size_t)1 << 30)

/* How many anonymous mappings may lie between a file's last mapping and its .bss. */
#define BSS_DISTANCE 2

/* Modules and BPF programs come and go. */
#define SWEEPS_FOR_KALLSYMS 10

struct symbolizer {
	const struct host *host;
	void *processes, *modules;    /* tsearch() trees */
	struct address_space *latest; /* that was asked for */
	time_t live_since;            /* 0 for a recording of another time */
	bool shares_root, kernel_loaded;
	struct symtab kernel;
	unsigned n_sweeps, n_written_over;
};

struct symbolizer *symbolizer_new(const struct host *host)
{
	struct symbolizer *symbolizer = xcalloc(1, sizeof(*symbolizer));

	symbolizer->host = host;
	return symbolizer;
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	tdestroy(symbolizer->processes, address_space_free);
	tdestroy(symbolizer->modules, module_free);
	symtab_release(&symbolizer->kernel);
	free(symbolizer);
}

void symbolizer_ignore_kernel(struct symbolizer *symbolizer)
{
	symbolizer->kernel_loaded = true;
}

void symbolizer_go_live(struct symbolizer *symbolizer, bool shares_root)
{
	struct rlimit files;

	symbolizer->live_since = time(NULL);
	symbolizer->shares_root = shares_root;
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}

static int compare_processes(const void *left, const void *right)
{
	const struct address_space *a = left, *b = right;

	return (a->pid > b->pid) - (a->pid < b->pid);
}

static struct address_space *get_process(struct symbolizer *symbolizer, pid_t pid)
{
	if (symbolizer->latest && symbolizer->latest->pid == pid)
		return symbolizer->latest;

	struct address_space key = { .pid = pid, .jit = { pid, symbolizer->live_since, .fd = -1 } };
	struct address_space **slot = tsearch(&key, &symbolizer->processes, compare_processes);

	if (!slot)
		out_of_memory();
	if (*slot == &key)
		*slot = memcpy(xmalloc(sizeof(key)), &key, sizeof(key));
	return symbolizer->latest = *slot;
}

static struct module *get_module(struct symbolizer *symbolizer, const struct process_mapping *mapping)
{
	struct module key = module_key(mapping);

	if (!symbolizer->live_since)
		key.device = key.inode = 0;

	struct module **slot = tsearch(&key, &symbolizer->modules, module_compare);

	if (!slot)
		out_of_memory();
	if (*slot == &key)
		*slot = module_new(&key);
	return *slot;
}

static void add_mapping(struct symbolizer *symbolizer, const struct process_mapping *mapping)
{
	address_space_map(get_process(symbolizer, mapping->pid),
			  (struct mapping){ mapping->start, mapping->end, mapping->file_offset,
					    get_module(symbolizer, mapping) });
}

static void open_files(struct symbolizer *symbolizer, const struct process_mapping *mapping)
{
	struct module *module = get_module(symbolizer, mapping);

	/* Those who mapped the file before keep its old module. */
	if (module_was_written_over(module)) {
		tdelete(module, &symbolizer->modules, module_compare);
		module->generation = ++symbolizer->n_written_over;
		if (!tsearch(module, &symbolizer->modules, module_compare))
			out_of_memory();
		module = get_module(symbolizer, mapping);
	}
	module_open(module, symbolizer->host, mapping, symbolizer->shares_root);
	module->was_used = true;
	if (text_equal(module->path, ANONYMOUS_MODULE))
		jit_names_open(&get_process(symbolizer, mapping->pid)->jit, symbolizer->host);
}

void symbolizer_add_mapping(struct symbolizer *symbolizer, pid_t pid, uint64_t start, uint64_t size,
			    uint64_t file_offset, const char *path)
{
	add_mapping(symbolizer,
		    &(struct process_mapping){ pid, start, start + size, file_offset, .path = path });
}

static bool parse_mmap(const struct perf_event_header *header, struct process_mapping *mapping)
{
	struct {
		int32_t pid, tid;
		uint64_t start, size, file_offset;
		uint32_t major, minor; /* from here on only in an MMAP2 */
		uint64_t inode, generation, protection;
	} map = { 0 };
	const char *body = (const char *)(header + 1);
	size_t size = header->size - MIN(sizeof(*header), header->size);
	size_t path_at = header->type == PERF_RECORD_MMAP ? offsetof(__typeof__(map), major) : sizeof(map);

	if ((header->type != PERF_RECORD_MMAP && header->type != PERF_RECORD_MMAP2) || size <= path_at ||
	    !memchr(body + path_at, 0, size - path_at))
		return false;
	memcpy(&map, body, header->misc & MMAP_HAS_BUILD_ID ? offsetof(__typeof__(map), major) : path_at);
	*mapping = (struct process_mapping){
		map.pid,   map.start, map.start + map.size,  map.file_offset, map.inode,
		map.major, map.minor, .path = body + path_at
	};
	return true;
}

void symbolizer_open_files(struct symbolizer *symbolizer, const struct perf_event_header *header)
{
	struct process_mapping mapping;

	if (parse_mmap(header, &mapping))
		open_files(symbolizer, &mapping);
}

void symbolizer_add_record(struct symbolizer *symbolizer, const struct perf_event_header *header)
{
	const char *body = (const char *)(header + 1);
	struct process_mapping mapping;
	int32_t pids[2]; /* of a FORK: the child and its parent; of a COMM: the process and its thread */

	if (header->size < sizeof(*header) + sizeof(pids))
		return;
	memcpy(pids, body, sizeof(pids));
	if (parse_mmap(header, &mapping)) {
		add_mapping(symbolizer, &mapping);
	} else if (header->type == PERF_RECORD_COMM && pids[0] == pids[1]) {
		struct address_space *process = get_process(symbolizer, pids[0]);

		snprintf(process->name, sizeof(process->name), "%.*s",
			 (int)(header->size - sizeof(*header) - sizeof(pids)), body + sizeof(pids));
		if (header->misc & PERF_RECORD_MISC_COMM_EXEC)
			process->n_mappings = 0;
	} else if (header->type == PERF_RECORD_FORK && pids[0] != pids[1] &&
		   !(header->misc & PERF_RECORD_MISC_FORK_EXEC)) {
		const struct address_space *parent = get_process(symbolizer, pids[1]);

		address_space_fork(get_process(symbolizer, pids[0]), parent);
	}
}

static void take_mapping(void *symbolizer, const struct process_mapping *mapping)
{
	if (!mapping->is_code)
		return;
	open_files(symbolizer, mapping);
	add_mapping(symbolizer, mapping);
}

int symbolizer_add_process(struct symbolizer *symbolizer, pid_t pid)
{
	struct address_space *process = get_process(symbolizer, pid);

	host_read_text(process->name, sizeof(process->name), symbolizer->host->procfs, "%d/comm", (int)pid);
	return process_each_mapping(symbolizer->host, pid, take_mapping, symbolizer);
}

const char *symbolizer_process_name(struct symbolizer *symbolizer, pid_t pid)
{
	return get_process(symbolizer, pid)->name;
}

static bool locate(const struct symtab *symtab, uint64_t address, uint64_t bias, const char *module,
		   struct location *location)
{
	struct symbol *symbol = symtab_find(symtab, address - bias);

	if (!symbol)
		return false;
	demangle(&symbol->name);
	*location = (struct location){ symbol->name, module, symbol->start + bias, symbol->size, bias, NULL };
	return true;
}

/* A mapping starts on a page, so it may begin with the end of the segment before its own. */
static const struct elf_segment *segment_of(const struct mapping *mapping)
{
	const struct elf_image *image = module_image(mapping->module);
	const struct elf_segment *best = NULL;
	uint64_t end = mapping->file_offset + (mapping->end - mapping->start), best_overlap = 0;

	for (size_t i = 0; i < image->n_segments; i++) {
		const struct elf_segment *segment = &image->segments[i];
		uint64_t from = MAX(segment->offset, mapping->file_offset);
		uint64_t to = MIN(segment->offset + segment->file_size, end);

		if (from >= to)
			continue;

		/* Samples are mostly about code, and some linkers pack it into a page with the rest. */
		uint64_t overlap =
			segment->executable && to - from == segment->file_size ? UINT64_MAX : to - from;

		if (overlap > best_overlap) {
			best = segment;
			best_overlap = overlap;
		}
	}
	return best;
}

static bool locate_in_module(struct module *module, uint64_t address, uint64_t bias,
			     struct location *location)
{
	if (!locate(&module_image(module)->symtab, address, bias, module->path, location))
		return false;
	location->file = module;
	return true;
}

static bool locate_in_file(const struct mapping *mapping, uint64_t address, struct location *location)
{
	const struct elf_segment *segment = segment_of(mapping);

	return segment &&
	       locate_in_module(mapping->module, address,
				mapping->start - mapping->file_offset + segment->offset - segment->address,
				location);
}

static bool locate_in_jit(struct symbolizer *symbolizer, pid_t pid, uint64_t address,
			  struct location *location)
{
	return locate(jit_names_symtab(&get_process(symbolizer, pid)->jit, symbolizer->host), address, 0,
		      JIT_MODULE, location);
}

static struct location locate_in_kernel(struct symbolizer *symbolizer, uint64_t address)
{
	struct location location = { .module = KERNEL_MODULE };

	if (!symbolizer->kernel_loaded) {
		CLEANUP(freep) char *path = xasprintf("%s/kallsyms", symbolizer->host->procfs);
		CLEANUP(buf_release) struct buf text = { 0 };

		symbolizer->kernel_loaded = true;
		if (file_read(path, LARGEST_KALLSYMS, &text, NULL) >= 0)
			symtab_add_kallsyms(&symbolizer->kernel, text.data);
		symtab_index(&symbolizer->kernel);
	}
	locate(&symbolizer->kernel, address, 0, KERNEL_MODULE, &location);
	return location;
}

static bool is_kernel_address(uint64_t address)
{
	return address >> 63 || (sizeof(long) == 4 && address >= 0xbf000000);
}

struct location symbolizer_resolve(struct symbolizer *symbolizer, pid_t pid, uint64_t address)
{
	struct address_space *process = get_process(symbolizer, pid);
	const struct mapping *mapping = address_space_find(process, address);
	struct location location = { .module = mapping ? mapping->module->path : NULL };

	if (!mapping && is_kernel_address(address))
		return locate_in_kernel(symbolizer, address);
	if ((mapping && mapping->module->is_file && locate_in_file(mapping, address, &location)) ||
	    locate_in_jit(symbolizer, pid, address, &location))
		return location;

	/* A file's variables lie past its code, in memory that is anonymous or that no record told of. */
	size_t below = address_space_count_up_to(process, address);

	for (size_t i = below; i > 0 && below - i <= BSS_DISTANCE; i--)
		if (process->mappings[i - 1].module->is_file) {
			locate_in_file(&process->mappings[i - 1], address, &location);
			break;
		}
	return location;
}

struct code symbolizer_find_code(struct symbolizer *symbolizer, pid_t pid, uint64_t address)
{
	const struct mapping *mapping = address_space_find(get_process(symbolizer, pid), address);

	if (!mapping)
		return (struct code){ NULL, address, is_kernel_address(address) ? 0 : pid };

	/* Some JITs, such as .NET's, run their code from a memfd. */
	if (mapping->module->is_file && !text_after(mapping->module->path, "/memfd:"))
		return (struct code){ mapping->module, address - mapping->start + mapping->file_offset, 0 };
	return (struct code){ mapping->module, address, pid };
}

struct location symbolizer_name_code(struct symbolizer *symbolizer, struct code code)
{
	struct location location = { .module = code.module ? code.module->path : NULL };
	uint64_t address;

	if (code.pid)
		locate_in_jit(symbolizer, code.pid, code.offset, &location);
	else if (!code.module)
		return locate_in_kernel(symbolizer, code.offset);
	else if (elf_image_address(module_image(code.module), code.offset, &address))
		locate_in_module(code.module, address, 0, &location);
	return location;
}

struct tree_items {
	void **items;
	size_t count;
};

static void list_item(const void *node, VISIT visit, void *context)
{
	struct tree_items *list = context;

	if (visit == postorder || visit == leaf)
		*ARRAY_APPEND(list->items, list->count) = *(void *const *)node;
}

static void keep_if_mapped(void *process, const struct process_mapping *now)
{
	const struct mapping *known = address_space_find(process, now->start);

	if (known && now->is_code && now->inode)
		known->module->is_mapped = true;
}

static bool may_be_unmapped(const struct module *module)
{
	return !module->is_mapped && !module->was_used && module_was_deleted(module);
}

/* No record tells of munmap(), and a deleted file that we hold open keeps its room on the disk. */
static void forget_unmapped_files(const struct host *host, struct address_space *process)
{
	size_t first = 0;

	while (first < process->n_mappings && !may_be_unmapped(process->mappings[first].module))
		first++;
	if (first == process->n_mappings ||
	    process_each_mapping(host, process->pid, keep_if_mapped, process) < 0)
		return;

	size_t n_kept = first;

	for (size_t i = first; i < process->n_mappings; i++)
		if (!may_be_unmapped(process->mappings[i].module))
			process->mappings[n_kept++] = process->mappings[i];
	process->n_mappings = n_kept;
}

/* A process stays for one sweep after its end, since its last samples may still be on their way. */
static void sweep_process(struct symbolizer *symbolizer, struct address_space *process)
{
	bool had_ended = process->has_ended;

	process->has_ended = !host_has(symbolizer->host->procfs, "%d", (int)process->pid);
	if (had_ended && process->has_ended) {
		tdelete(process, &symbolizer->processes, compare_processes);
		address_space_free(process);
		return;
	}
	jit_names_unload(&process->jit);
	forget_unmapped_files(symbolizer->host, process);
	for (size_t i = 0; i < process->n_mappings; i++)
		process->mappings[i].module->is_mapped = true;
}

static void sweep_module(struct symbolizer *symbolizer, struct module *module)
{
	if (!module->is_mapped && !module->was_used) {
		tdelete(module, &symbolizer->modules, module_compare);
		module_free(module);
		return;
	}
	if (!module->was_used)
		module_unload(module);
	module->is_mapped = module->was_used = false;
}

void symbolizer_sweep(struct symbolizer *symbolizer)
{
	struct tree_items list = { 0 };

	symbolizer->latest = NULL;
	twalk_r(symbolizer->processes, list_item, &list);
	while (list.count)
		sweep_process(symbolizer, list.items[--list.count]);
	twalk_r(symbolizer->modules, list_item, &list);
	while (list.count)
		sweep_module(symbolizer, list.items[--list.count]);
	free(list.items);
	if (++symbolizer->n_sweeps % SWEEPS_FOR_KALLSYMS == 0) {
		symtab_release(&symbolizer->kernel);
		symbolizer->kernel_loaded = false;
	}
}
