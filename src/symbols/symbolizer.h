/*
 * Names for the addresses of processes. It follows each address space as the records of a recording change
 * it, so feed it records and addresses in the order of their times. As a JIT keeps adding to its
 * /tmp/perf-PID.map, ask for names after the recording where that matters.
 */
#pragma once

#include "symbols/module.h"

#define KERNEL_MODULE "[kernel]"
#define JIT_MODULE "[jit]"

struct symbolizer;

/* The texts live as long as the symbolizer. One symbol's name is always the same pointer, and so is a
 * module's. */
struct location {
	const char *name; /* demangled; NULL if no symbol covers the address */
	/* A path, KERNEL_MODULE, JIT_MODULE, "[heap]" and so on; NULL if nothing is mapped. */
	const char *module;
	uint64_t start, size; /* of the symbol, in the process; 0 without a name */
	uint64_t bias;        /* by how much this process has moved the symbol from its address in the file */
	struct module *file;  /* that has the symbol, or NULL */
};

/* An instruction, in terms that later changes of its address space leave true. */
struct code {
	struct module *module; /* NULL in the kernel, and where nothing is mapped */
	uint64_t offset;       /* in the file; without one, the address */
	pid_t pid;             /* 0 in a file and in the kernel */
};

/* `host` is borrowed. */
struct symbolizer *symbolizer_new(const struct host *host);
void symbolizer_free(struct symbolizer *symbolizer);
DEFINE_CLEANUP(struct symbolizer *, symbolizer_free)

/* For a recording from another machine or boot: this kernel's symbols would be wrong. */
void symbolizer_ignore_kernel(struct symbolizer *symbolizer);

/* For a recording of this moment. With `shares_root`, its processes see the same files as we do. */
void symbolizer_go_live(struct symbolizer *symbolizer, bool shares_root);

/* Give it each live record at once, in any order: it opens the files that the record maps. */
void symbolizer_open_files(struct symbolizer *symbolizer, const struct perf_event_header *header);

/* Takes MMAP, MMAP2, COMM and FORK, and ignores any other or short record. header->size bytes must be
 * readable. */
void symbolizer_add_record(struct symbolizer *symbolizer, const struct perf_event_header *header);

/* Replaces whatever the process had at those addresses. */
void symbolizer_add_mapping(struct symbolizer *symbolizer, pid_t pid, uint64_t start, uint64_t size,
			    uint64_t file_offset, const char *path);

/* Takes the code of a running process, which may be in a container. Returns 0 or -errno. */
int symbolizer_add_process(struct symbolizer *symbolizer, pid_t pid);

struct location symbolizer_resolve(struct symbolizer *symbolizer, pid_t pid, uint64_t address);

/* The process's name, or "". It lasts until the next record. */
const char *symbolizer_process_name(struct symbolizer *symbolizer, pid_t pid);

struct code symbolizer_find_code(struct symbolizer *symbolizer, pid_t pid, uint64_t address);

/* In a file, `start` is the address that the linker gave. */
struct location symbolizer_name_code(struct symbolizer *symbolizer, struct code code);

/*
 * For a recording without an end: forgets ended processes and their files, and what was not used since the
 * last sweep. No `struct code` or `struct location` outlasts it.
 */
void symbolizer_sweep(struct symbolizer *symbolizer);
