#include "spe/window.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "base/file.h"
#include "base/mem.h"
#include "base/text.h"

static int unreadable(const struct input *input, struct error *error)
{
	int code = negative_errno();

	return error_set(error, code, "%s: cannot be read: %s. Check the path and its permissions.",
			 input->name, strerror(-code));
}

static const char *temporary_folder(void)
{
	return getenv("TMPDIR") ?: "/var/tmp";
}

static FILE *open_temporary(void)
{
	CLEANUP(freep) char *path = xasprintf("%s/pmuctl-XXXXXX", temporary_folder());
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0)
		return NULL;
	unlink(path);
	return fdopen(fd, "w+");
}

static int no_room(const struct input *input, struct error *error)
{
	return error_set(error, negative_errno(),
			 "%s: cannot be copied to %s: %s. Set TMPDIR to a folder with room, or name a file.",
			 input->name, temporary_folder(), strerror(errno));
}

static int spool(struct input *input, struct error *error)
{
	CLEANUP(fclosep) FILE *copy = open_temporary();
	char block[65536];
	ssize_t length = 0;

	while (copy && !ferror(copy) && (length = read(input->fd, block, sizeof(block))) > 0)
		input->size += fwrite(block, 1, (size_t)length, copy);
	if (length < 0)
		return unreadable(input, error);
	if (!copy || fflush(copy) != 0 || ferror(copy) || dup3(fileno(copy), input->fd, O_CLOEXEC) < 0)
		return no_room(input, error);
	return 0;
}

int input_unpack(struct input *input, const uint8_t *bytes, size_t size, struct error *error)
{
	enum { LARGEST_RATIO = 1000 };
	char block[65536];
	ZSTD_inBuffer in = { bytes, size, 0 };
	ZSTD_outBuffer out = { block, sizeof(block), 0 };

	if (!input->zstd && !(input->zstd = ZSTD_createDCtx()))
		out_of_memory();
	if (!input->unpacked && !(input->unpacked = open_temporary()))
		return no_room(input, error);
	do {
		out.pos = 0;
		if (ZSTD_isError(ZSTD_decompressStream(input->zstd, &out, &in)))
			return -EBADMSG;
		input->unpacked_size += fwrite(block, 1, out.pos, input->unpacked);
		if (input->unpacked_size / LARGEST_RATIO > input->size)
			return error_set(error, -EFBIG,
					 "%s: unpacks to over %d times its size. Record without -z.",
					 input->name, LARGEST_RATIO);
	} while (in.pos < in.size || out.pos == out.size);
	return fflush(input->unpacked) != 0 || ferror(input->unpacked) ? no_room(input, error) : 0;
}

int input_open(struct input *input, const char *path, struct error *error)
{
	bool standard = strcmp(path, "-") == 0;
	CLEANUP(freep) char *file = xasprintf("%s%s", path, file_is(path, S_IFDIR) ? "/data" : "");
	struct stat status;

	*input = (struct input){
		.name = standard ? "standard input" : path,
		.fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
			       : file_open(file_is(file, S_IFREG) ? file : path),
	};
	if (input->fd < 0 || fstat(input->fd, &status) < 0)
		return unreadable(input, error);
	if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))
		return spool(input, error);
	if (!S_ISREG(status.st_mode))
		return error_set(error, -EINVAL,
				 "%s: is not a file or a pipe. Name a perf.data or raw SPE bytes.",
				 input->name);
	input->size = (uint64_t)status.st_size;
	return 0;
}

void input_close(struct input *input)
{
	closep(&input->fd);
	input->fd = -1;
	if (input->unpacked)
		fclose(TAKE_PTR(input->unpacked));
	ZSTD_freeDCtx(TAKE_PTR(input->zstd));
}

/* The end of the part of the input that `offset` is in. */
static uint64_t end_for(const struct input *input, uint64_t offset)
{
	return offset >= INPUT_UNPACKED_START && input->unpacked ? INPUT_UNPACKED_START + input->unpacked_size
								 : input->size;
}

const uint8_t *window_load(struct file_window *window, uint64_t offset, size_t size)
{
	struct input *input = window->input;
	uint64_t end = end_for(input, offset);
	int fd = end >= INPUT_UNPACKED_START ? fileno(input->unpacked) : input->fd;

	if (size > window->capacity || offset > end || size > end - offset)
		return NULL;
	if (!window->bytes)
		window->bytes = xmalloc(window->capacity);
	window->start = offset;
	window->length = 0;
	while (window->length < size) {
		ssize_t length = pread(fd, window->bytes + window->length, size - window->length,
				       (off_t)(offset % INPUT_UNPACKED_START + window->length));

		if (length <= 0) {
			input->failure = input->failure ?: length < 0 ? negative_errno() : -ENODATA;
			return NULL;
		}
		window->length += (size_t)length;
	}
	return window->bytes;
}

const uint8_t *window_get(struct file_window *window, uint64_t offset, size_t size)
{
	uint64_t file_size = end_for(window->input, offset);

	if (offset >= window->start && offset - window->start < window->length &&
	    size <= window->length - (offset - window->start))
		return window->bytes + (offset - window->start);
	if (offset > file_size || size > MIN(file_size - offset, window->capacity))
		return NULL;
	return window_load(window, offset, (size_t)MIN(file_size - offset, window->capacity));
}

void window_discard(struct file_window *window)
{
	free(TAKE_PTR(window->bytes));
	window->length = 0;
}
