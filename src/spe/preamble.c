#include "spe/preamble.h"

#include <limits.h>
#include <sys/mman.h>

#include "base/mem.h"
#include "base/parse.h"
#include "host/process.h"

struct task_ids {
	int32_t pid, tid;
};

struct map {
	struct task_ids task;
	uint64_t start, size, file_offset;
};

struct map2 {
	struct map map;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
};

/* Time 0 puts it before all that the kernel tells, and perf takes id 0 for the first event's. */
static void add_named(struct spe_writer *writer, uint32_t type, uint16_t misc, const void *body, size_t size,
		      const char *name)
{
	uint64_t words[(sizeof(struct map2) + PATH_MAX) / 8 + 8];
	size_t name_length = strnlen(name, PATH_MAX - 1), name_at = sizeof(struct perf_event_header) + size;
	size_t trailer_at = name_at + (name_length + 8) / 8 * 8;
	struct perf_event_header header = {
		type, misc, (uint16_t)(trailer_at + 8 * (size_t)__builtin_popcount(SPE_SAMPLE_ID))
	};
	char *record = memset(words, 0, header.size);

	memcpy(record, &header, sizeof(header));
	memcpy(record + sizeof(header), body, size);
	memcpy(record + name_at, name, name_length);
	memcpy(record + trailer_at, body, sizeof(struct task_ids));
	spe_writer_add(writer, (const void *)record);
}

void preamble_add_hardware(struct spe_writer *writer, const struct perf_event_mmap_page *control,
			   uint32_t pmu_type)
{
	/* perf divides by `mult`, so it needs this record even where the kernel gives no conversion. */
	struct perfdata_time_conv clock = { .header = { PERFDATA_TIME_CONV, 0, sizeof(clock) }, .mult = 1 };

	/* perf 6.1 shows no samples for the newer form of this record. */
	struct {
		struct perf_event_header header;
		uint32_t type, unused;
		uint64_t pmu_type, per_cpu;
	} info = { { PERFDATA_AUXTRACE_INFO, 0, sizeof(info) },
		   PERFDATA_AUXTRACE_ARM_SPE,
		   .pmu_type = pmu_type };

	for (uint32_t sequence = 1;
	     control->cap_user_time_zero && ((sequence & 1) || sequence != control->lock);) {
		sequence = __atomic_load_n(&control->lock, __ATOMIC_ACQUIRE);
		clock.shift = control->time_shift;
		clock.mult = control->time_mult;
		clock.zero = control->time_zero;
		clock.cycles = control->time_cycles;
		clock.mask = control->time_mask;
		clock.has_zero = true;
		clock.is_short = control->cap_user_time_short;
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	}
	spe_writer_add(writer, &clock.header);
	spe_writer_add(writer, &info.header);
}

void preamble_add_kernel(struct spe_writer *writer, const struct host *host)
{
	uint64_t text = kernel_symbol_address(host, "_text");
	struct map map = { { -1, 0 }, text, UINT64_MAX - text, text };

	if (text)
		add_named(writer, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, &map, sizeof(map),
			  PERFDATA_KERNEL_MAP "_text");
}

static void add_names(struct spe_writer *writer, const struct host *host, pid_t pid)
{
	CLEANUP(freep) pid_t *threads = NULL;
	size_t count = 0;
	char name[64];

	process_list_threads(host, pid, &threads, &count, NULL);
	for (size_t i = 0; i < count; i++)
		if (host_read_text(name, sizeof(name), host->procfs, "%d/task/%d/comm", pid, threads[i]) ==
		    0) {
			name[15] = '\0'; /* all that perf has room for */
			add_named(writer, PERF_RECORD_COMM, 0, &(struct task_ids){ pid, threads[i] },
				  sizeof(struct task_ids), name);
		}
}

static void add_code(void *writer, const struct process_mapping *mapping)
{
	struct map2 map = { .map = { { mapping->pid, mapping->pid },
				     mapping->start,
				     mapping->end - mapping->start,
				     mapping->file_offset },
			    .major = mapping->major,
			    .minor = mapping->minor,
			    .inode = mapping->inode,
			    .protection = PROT_READ | PROT_EXEC,
			    .flags = MAP_PRIVATE };

	if (mapping->is_code)
		add_named(writer, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, &map, sizeof(map),
			  *mapping->path ? mapping->path : "//anon");
}

void preamble_add_processes(struct spe_writer *writer, const struct host *host)
{
	CLEANUP(strings_release) struct strings names = { 0 };
	uint64_t pid;

	host_list(&names, host->procfs, ".");
	for (size_t i = 0; i < names.count; i++)
		if (parse_u64(names.items[i], &pid) && pid <= INT_MAX) {
			add_names(writer, host, (pid_t)pid);
			process_each_mapping(host, (pid_t)pid, add_code, writer);
		}
}
