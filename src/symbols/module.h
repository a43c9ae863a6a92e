/* A mapped file, or a kind of anonymous memory. What is in a file is read when it is first needed. */
#pragma once

#include <time.h>

#include "host/process.h"
#include "symbols/elf_image.h"
#include "symbols/frame_rules.h"
#include "symbols/source_lines.h"

#define ANONYMOUS_MODULE "[anon]"

struct module {
	char *path;
	uint64_t device, inode; /* of the file that was mapped; 0 in a recording of another time */
	unsigned generation;    /* 0, until the file is written over and another module takes its place */
	bool is_file;           /* the vDSO counts as one */

	int fd;
	struct timespec modified; /* when it was opened */
	bool is_loaded;
	struct elf_image image;
	struct frame_rules *frame_rules;
	struct source_lines *source_lines;
	bool was_used, is_mapped; /* for the symbolizer's sweep */
};

/* The module of a mapping, without a copy of its path: a key to search for. */
struct module module_key(const struct process_mapping *mapping);
int module_compare(const void *a, const void *b);
struct module *module_new(const struct module *key);
void module_free(void *module);

/*
 * Holds the file open, so that it can be read after it is deleted or its container has gone. With
 * `shares_root`, the process sees the same files as we do.
 */
void module_open(struct module *module, const struct host *host, const struct process_mapping *mapping,
		 bool shares_root);

bool module_was_written_over(const struct module *module);
bool module_was_deleted(const struct module *module);

/* Empty if the file cannot be read. */
const struct elf_image *module_image(struct module *module);

/* Frees what was read, and keeps the file open. */
void module_unload(struct module *module);

/* `offset` is in the file. */
struct frame_rule module_frame_rule(struct module *module, uint64_t offset);

/* As source_lines_find(), with an address that the linker gave. */
size_t module_source_frames(struct module *module, uint64_t address, struct source_frame *frames);
