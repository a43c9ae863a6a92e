/* The symbols of a program or shared library, and where its parts are loaded. */
#pragma once

#include "base/error.h"
#include "symbols/symtab.h"

struct elf_segment {
	uint64_t offset, file_size, address;
	bool executable;
};

/* Start it zeroed. Addresses are those that the linker gave. */
struct elf_image {
	struct symtab symtab; /* functions and objects, indexed */
	struct elf_segment *segments;
	size_t n_segments;
	char *build_id;  /* in hex, or NULL */
	bool relocated;  /* PIE or a shared library */
	bool is_dynamic; /* its processes hold other files too */
};

/* Takes .symtab; for a stripped file, that of its file under /usr/lib/debug, or else .dynsym. */
int elf_image_load(const char *path, struct elf_image *image, struct error *error);

/* The same from a borrowed descriptor. What is not ELF gives an empty image. */
void elf_image_read(int fd, struct elf_image *image);
void elf_image_release(struct elf_image *image);

/* The descriptor of the file under /usr/lib/debug for that build, or -1. */
int elf_open_debug_file(const char *build_id);

/* The address of the byte at `offset` in the file. False if that is not loaded. */
bool elf_image_address(const struct elf_image *image, uint64_t offset, uint64_t *address);

/* The value of a defined symbol of any type. -ESRCH if the file has none of that name. */
int elf_find_symbol(const char *path, const char *name, uint64_t *value, struct error *error);
