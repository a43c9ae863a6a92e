/* A file read at any offset through a buffer of fixed size. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

/* Start it with `fd` -1, under CLEANUP(input_close). */
struct input {
	const char *name;
	int fd;
	uint64_t size;
	int failure; /* the first -errno of a read */

	/* What perf compressed, once unpacked. It is read at offsets from INPUT_UNPACKED_START. */
	FILE *unpacked;
	uint64_t unpacked_size;
	struct ZSTD_DCtx_s *zstd;
};

#define INPUT_UNPACKED_START (UINT64_C(1) << 62)

/* "-" is standard input, and a folder is that of `perf record --kcore`. What cannot seek is first copied to a
 * temporary file. */
int input_open(struct input *input, const char *path, struct error *error);
void input_close(struct input *input);

/* Takes the next piece of the zstd stream of `perf record -z`. Damage gives -EBADMSG. */
int input_unpack(struct input *input, const uint8_t *bytes, size_t size, struct error *error);

/* Set `input` and `capacity`, and zero the rest. */
struct file_window {
	struct input *input;
	size_t capacity;
	uint8_t *bytes;
	uint64_t start;
	size_t length;
};

/* The bytes last until the next call. NULL if they are not all in the file, or are more than the capacity. */
const uint8_t *window_get(struct file_window *window, uint64_t offset, size_t size);

/* As window_get(), but never reads ahead. */
const uint8_t *window_load(struct file_window *window, uint64_t offset, size_t size);

/* Frees the buffer; the window can be used again. */
void window_discard(struct file_window *window);
