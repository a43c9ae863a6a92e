/* Lines of source and inlined functions, by DWARF in a file or in its debug file. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { MOST_SOURCE_FRAMES = 64 };

/* The texts live as long as the source_lines. */
struct source_frame {
	const char *inlined; /* the function's name, still mangled; NULL for the one that holds the others */
	const char *file;    /* or NULL */
	int line;
};

struct source_lines;

/* `fd` is borrowed, and `build_id` may be NULL. Never NULL. */
struct source_lines *source_lines_open(int fd, const char *build_id);
void source_lines_free(struct source_lines *lines);

/* Fills `frames`, the innermost first. Returns their number, which is 0 where DWARF has nothing. */
size_t source_lines_find(struct source_lines *lines, uint64_t address, struct source_frame *frames);
