/* What one process has mapped, at one moment of a recording. */
#pragma once

#include "symbols/jit_names.h"
#include "symbols/module.h"

struct mapping {
	uint64_t start, end, file_offset;
	struct module *module;
};

struct address_space {
	pid_t pid;
	char name[32];
	struct mapping *mappings; /* sorted and disjoint */
	size_t n_mappings;
	struct jit_names jit;
	bool has_ended;
};

void address_space_free(void *process);

/* Replaces whatever the process had at those addresses. */
void address_space_map(struct address_space *process, struct mapping mapping);
void address_space_fork(struct address_space *process, const struct address_space *parent);

/* How many mappings start at or before `address`. */
size_t address_space_count_up_to(const struct address_space *process, uint64_t address);

/* NULL if nothing is mapped there. */
const struct mapping *address_space_find(const struct address_space *process, uint64_t address);
