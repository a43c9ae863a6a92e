/* A text file of any size, line by line, however an editor saved it. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"
#include "base/error.h"

/* Start it zeroed, under CLEANUP(lines_release). */
struct lines {
	const char *path;
	uint64_t number;   /* of the line last returned */
	bool unterminated; /* that line was the last, and had no line end */

	struct buf text;
	size_t at;
	int fd;
	bool more; /* `fd` is open, and has more to read */
};

/* "-" is standard input. */
int lines_open(struct lines *lines, const char *path, struct error *error);
void lines_open_memory(struct lines *lines, const char *name, const void *bytes, size_t size);
void lines_release(struct lines *lines);

/* Returns 1 and a line without its end, which the caller may change until the next call; 0 at the end. */
int lines_next(struct lines *lines, char **line, struct error *error);

/* The first byte of the next line, or 0 at the end. */
static inline char lines_peek(const struct lines *lines)
{
	return lines->text.data[lines->at];
}
