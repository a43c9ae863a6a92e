#include "base/file.h"
#include "base/outage.h"
#include "base/text.h"

#include <fcntl.h>
#include <iconv.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

void closep(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

void fclosep(FILE **stream)
{
	if (*stream)
		fclose(*stream);
}

static int (*fallback_open)(void *context, const char *path);
static void *fallback_context;

void file_set_fallback(int (*open)(void *context, const char *path), void *context)
{
	fallback_open = open;
	fallback_context = context;
}

int file_open(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd >= 0)
		file_note_input(fd);
	if (fd >= 0 || errno != EACCES || !fallback_open)
		return fd;
	fd = fallback_open(fallback_context, path);
	if (fd < 0)
		errno = -fd;
	return MAX(fd, -1);
}

bool file_is(const char *path, mode_t kind)
{
	struct stat status;

	if (stat(path, &status) == 0)
		return (status.st_mode & S_IFMT) == kind;
	outage_note(path);
	return false;
}

static int too_large(const char *path, size_t limit, struct error *error)
{
	bool in_mib = limit >= 1 << 20;

	return error_set(error, -EFBIG,
			 "%s: larger than the limit of %zu %s. Check that it is the right file.", path,
			 in_mib ? limit >> 20 : limit, in_mib ? "MiB" : "bytes");
}

static int unreadable(const char *path, struct error *error)
{
	int code = outage_note(path);

	return error_set(error, code, "%s: cannot be read: %s. Check the path and its permissions.", path,
			 strerror(-code));
}

int file_read(const char *path, size_t limit, struct buf *out, struct error *error)
{
	enum { CHUNK = 4096 };
	CLEANUP(closep) int fd = file_open(path);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return unreadable(path, error);
	/* sysfs files claim the size of a page, whatever they hold. */
	if (S_ISREG(status.st_mode) && (uint64_t)status.st_size > MAX(limit, 65536))
		return too_large(path, limit, error);
	buf_clear(out);
	for (;;) {
		size_t room = MAX(CHUNK, out->length);
		ssize_t got = read(fd, buf_reserve(out, room), room);

		if (got < 0 && errno == EINTR)
			continue;
		if (got < 0)
			return unreadable(path, error);
		buf_commit(out, (size_t)got);
		if (out->length > limit)
			return too_large(path, limit, error);
		if (got == 0)
			return 0;
	}
}

bool file_is_utf16(const struct buf *bytes)
{
	return text_after(buf_text(bytes), "\xff\xfe") || text_after(buf_text(bytes), "\xfe\xff");
}

int file_check_text(const char *path, const struct buf *bytes, struct error *error)
{
	static const struct {
		const char *magic, *remedy;
	} kinds[] = {
		{ "PERFILE2", "is a perf.data file, not text. Give what 'perf script' or 'perf stat report' "
			      "prints of it" },
		{ "\x1f\x8b", "is compressed with gzip. Unpack it with gunzip" },
		{ "\x28\xb5\x2f\xfd", "is compressed with zstd. Unpack it with unzstd" },
		{ "\xfd"
		  "7zXZ",
		  "is compressed with xz. Unpack it with unxz" },
		{ "PK\3\4", "is a zip archive or a spreadsheet. Unpack it, or save it as text" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (text_after(buf_text(bytes), kinds[i].magic))
			return error_set(error, -EINVAL, "%s: %s.", path, kinds[i].remedy);
	if (strlen(buf_text(bytes)) < bytes->length)
		return error_set(error, -EINVAL,
				 "%s: holds NUL bytes, so it is not UTF-8 text. Check that it is the right "
				 "file, and save it as UTF-8.",
				 path);
	return 0;
}

static int decode_utf16(const char *path, struct buf *text, struct error *error)
{
	CLEANUP(buf_release) struct buf decoded = { 0 };
	size_t left = text->length, room = left / 2 * 3;
	char *from = text->data, *to = buf_reserve(&decoded, room);
	iconv_t converter = iconv_open("UTF-8", "UTF-16");

	if ((intptr_t)converter != -1) {
		iconv(converter, &from, &left, &to, &room);
		iconv_close(converter);
	}
	if (left)
		return error_set(error, -EILSEQ,
				 "%s: cannot be read as UTF-16 at byte %zu. Save it as UTF-8.", path,
				 text->length - left);
	buf_clear(text);
	buf_add(text, decoded.data, (size_t)(to - decoded.data));
	return 0;
}

int file_decode_text(const char *path, struct buf *text, struct error *error)
{
	int r = file_is_utf16(text) ? decode_utf16(path, text, error) : 0;

	r = r ?: file_check_text(path, text, error);
	if (r < 0 || !text->length)
		return r;

	size_t kept = 0;

	for (size_t i = strncmp(text->data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0; i < text->length; i++) {
		if (text->data[i] != '\r')
			text->data[kept++] = text->data[i];
		else if (text->data[i + 1] != '\n')
			text->data[kept++] = '\n';
	}
	text->length = kept;
	text->data[kept] = '\0';
	return 0;
}

int file_read_text(const char *path, size_t limit, struct buf *out, struct error *error)
{
	return file_read(path, limit, out, error) ?: file_decode_text(path, out, error);
}
