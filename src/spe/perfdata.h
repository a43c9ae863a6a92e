/* The parts of perf's file format that an SPE recording uses. A file has its host's byte order. */
#pragma once

#include "host/host.h"

#define PERFDATA_MAGIC "PERFILE2"
#define PERFDATA_KERNEL_MAP "[kernel.kallsyms]"

struct perfdata_section {
	uint64_t offset, size;
};

/* In pipe mode only the first two members are there, and records follow. */
struct perfdata_header {
	char magic[8];
	uint64_t size, attr_size;
	struct perfdata_section attrs, data, unused;
	uint64_t features[4];
};

/* Records that perf makes, as opposed to the kernel. */
enum {
	PERFDATA_ATTR = 64,
	PERFDATA_TRACING_DATA = 66,
	PERFDATA_FINISHED_ROUND = 68,
	PERFDATA_AUXTRACE_INFO = 70,
	PERFDATA_AUXTRACE = 71,
	PERFDATA_TIME_CONV = 79,
	PERFDATA_FEATURE = 80,
	PERFDATA_COMPRESSED = 81,
	PERFDATA_COMPRESSED2 = 83, /* its bytes follow their number, and are padded */
	PERFDATA_TYPE_LIMIT = 128,
};

enum {
	PERFDATA_FEATURE_OSRELEASE = 4,
	PERFDATA_FEATURE_ARCH = 6,
	PERFDATA_FEATURE_NRCPUS = 7,
	PERFDATA_FEATURE_CPUID = 9,
	PERFDATA_FEATURE_NUMA_TOPOLOGY = 14,
	PERFDATA_FEATURE_AUXTRACE = 18,
};

enum { PERFDATA_AUXTRACE_ARM_SPE = 4 };

/* The AUX bytes follow, outside header.size. */
struct perfdata_auxtrace {
	struct perf_event_header header;
	uint64_t size, offset, reference;
	uint32_t ring;
	int32_t tid, cpu;
	uint32_t unused;
};

/* Older files end after `zero`. */
struct perfdata_time_conv {
	struct perf_event_header header;
	uint64_t shift, mult, zero, cycles, mask;
	uint8_t has_zero, is_short, unused[6];
};

/* The kernel's PERF_RECORD_AUX. */
struct perfdata_aux {
	struct perf_event_header header;
	uint64_t offset, size, flags;
};

/* The address of a symbol of the running kernel; 0 if it is absent or hidden. */
uint64_t kernel_symbol_address(const struct host *host, const char *name);
