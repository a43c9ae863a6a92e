#include "base/lines.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

enum { LONGEST_MAGIC = 8, CHUNK = 128 << 10, LONGEST_LINE = 1 << 20, LARGEST_CONVERTED = 1 << 30 };

static int unreadable(const struct lines *lines, struct error *error)
{
	int code = negative_errno();

	return error_set(error, code, "%s: cannot be read: %s. Check the path and its permissions.",
			 lines->path, strerror(-code));
}

static int read_more(struct lines *lines, struct error *error)
{
	struct buf *text = &lines->text;

	if (lines->at) {
		text->length -= lines->at;
		memmove(text->data, text->data + lines->at, text->length + 1);
		lines->at = 0;
	}

	ssize_t got = TEMP_FAILURE_RETRY(read(lines->fd, buf_reserve(text, CHUNK), CHUNK));

	if (got < 0)
		return unreadable(lines, error);
	buf_commit(text, (size_t)got);
	if (got == 0) {
		close(lines->fd);
		lines->more = false;
	}
	return 0;
}

int lines_open(struct lines *lines, const char *path, struct error *error)
{
	bool from_stdin = text_equal(path, "-");
	int r = 0;

	*lines = (struct lines){ .path = from_stdin ? "standard input" : path };
	lines->fd = from_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
	if (lines->fd < 0)
		return unreadable(lines, error);
	file_note_input(lines->fd);
	lines->more = true;
	while (r == 0 && lines->more && lines->text.length < LONGEST_MAGIC)
		r = read_more(lines, error);
	if (r == 0 && file_is_utf16(&lines->text)) {
		while (r == 0 && lines->more && lines->text.length < LARGEST_CONVERTED)
			r = read_more(lines, error);
		if (r == 0 && lines->more)
			return error_set(error, -EFBIG,
					 "%s: past 1 GiB, text must be UTF-8. Convert it with iconv.",
					 lines->path);
		r = r ?: file_decode_text(lines->path, &lines->text, error);
	}
	if (text_after(buf_text(&lines->text), "\xef\xbb\xbf"))
		lines->at = 3;
	return r ?: file_check_text(lines->path, &lines->text, error);
}

void lines_open_memory(struct lines *lines, const char *name, const void *bytes, size_t size)
{
	*lines = (struct lines){ .path = name };
	buf_add(&lines->text, bytes, size);
}

void lines_release(struct lines *lines)
{
	if (lines->more)
		close(lines->fd);
	buf_release(&lines->text);
	*lines = (struct lines){ 0 };
}

int lines_next(struct lines *lines, char **line, struct error *error)
{
	for (;;) {
		char *start = lines->text.data + lines->at, *limit = lines->text.data + lines->text.length;
		char *end = start + strcspn(start, "\r\n");

		if (end < limit && !*end)
			return error_set(error, -EINVAL,
					 "%s:%" PRIu64 ": holds a NUL byte, so it is not text. Check that it "
					 "is the right file, and whole.",
					 lines->path, lines->number + 1);

		char *next = end + (end < limit) + (end[0] == '\r' && end[1] == '\n');

		/* A line is handed out only with the byte that follows it, for lines_peek(). */
		if (!lines->more || next < limit) {
			if (start == limit)
				return 0;
			lines->unterminated = end == limit;
			lines->at = (size_t)(next - lines->text.data);
			lines->number++;
			*end = '\0';
			*line = start;
			return 1;
		}
		if (limit - start > LONGEST_LINE)
			return error_set(error, -EFBIG,
					 "%s:%" PRIu64
					 ": the line is longer than 1 MiB. Check that it is the right file.",
					 lines->path, lines->number + 1);

		int r = read_more(lines, error);

		if (r < 0)
			return r;
	}
}
