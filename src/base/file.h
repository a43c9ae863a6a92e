/* Reading whole files, and writing files that appear whole or not at all. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/buf.h"
#include "base/error.h"

/* Opens a file for reading. Returns its descriptor, or -1 with errno set. */
int file_open(const char *path);

/* Names who file_open() asks when it is denied: `open` returns a descriptor or -errno. Set it before any
 * thread. */
void file_set_fallback(int (*open)(void *context, const char *path), void *context);

/* Whether there is a file of this kind, such as S_IFDIR. */
bool file_is(const char *path, mode_t kind);

/* Replaces `out` with the file's bytes. Past `limit` bytes it gives -EFBIG, without reading the rest. */
int file_read(const char *path, size_t limit, struct buf *out, struct error *error);

/* Whether the bytes start with a byte-order mark of UTF-16. */
bool file_is_utf16(const struct buf *bytes);

/* Refuses what is not text, and says what it is instead. */
int file_check_text(const char *path, const struct buf *bytes, struct error *error);

/* Turns text as editors save it (a BOM, UTF-16 with its BOM, CRLF) into UTF-8 with LF. */
int file_decode_text(const char *path, struct buf *text, struct error *error);

/* file_read(), then file_decode_text(). */
int file_read_text(const char *path, size_t limit, struct buf *out, struct error *error);

/* For CLEANUP() on a descriptor that starts as -1, and on a stream. */
void closep(const int *fd);
void fclosep(FILE **stream);

/* From now on outfile refuses to replace a file that this process has read. For a program of one thread. */
void file_protect_inputs(void);
void file_note_input(int fd);

/* Start it zeroed but for its options, under CLEANUP(outfile_release). */
struct outfile {
	bool is_private;    /* mode 0600 */
	bool keeps_old;     /* what it replaces becomes PATH.old */
	bool updates_input; /* it holds all that was read from the file which it replaces */

	FILE *stream;
	char *path;
	char *temporary_path;
	int kind;
};

/* "-" is standard output. A device or a pipe is written in place; a symbolic link's target is replaced. */
int outfile_open(struct outfile *file, const char *path, struct error *error);

/* Reports any write that failed, or else puts the file in place, with the mode of the one that it replaces.
 */
int outfile_commit(struct outfile *file, struct error *error);

/* Discards what was not committed. */
void outfile_release(struct outfile *file);

/* The three above in one call. */
int file_write(const char *path, const void *bytes, size_t size, struct error *error);

/* file_write() for a file that was read in order to be changed. */
int file_update(const char *path, const void *bytes, size_t size, struct error *error);
