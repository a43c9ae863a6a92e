#include "spe/window.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"
#include "base/text.h"

static int unreadable(const struct input *input, struct error *error)
{
	int code = negative_errno();

	return error_set(error, code, "%s: cannot be read: %s. Check the path and its permissions.",
			 input->name, strerror(-code));
}

static int spool(struct input *input, struct error *error)
{
	const char *folder = getenv("TMPDIR") ?: "/var/tmp";
	CLEANUP(freep) char *path = xasprintf("%s/pmuctl-XXXXXX", folder);
	int fd = mkostemp(path, O_CLOEXEC);
	CLEANUP(fclosep) FILE *copy = fd < 0 ? NULL : fdopen(fd, "w+");
	char block[65536];
	ssize_t length = 0;

	if (fd >= 0)
		unlink(path);
	while (copy && !ferror(copy) && (length = read(input->fd, block, sizeof(block))) > 0)
		input->size += fwrite(block, 1, (size_t)length, copy);
	if (length < 0)
		return unreadable(input, error);
	if (!copy || fflush(copy) != 0 || ferror(copy) || dup3(fd, input->fd, O_CLOEXEC) < 0)
		return error_set(
			error, negative_errno(),
			"%s: cannot be copied to %s: %s. Set TMPDIR to a folder with room, or name a file.",
			input->name, folder, strerror(errno));
	return 0;
}

int input_open(struct input *input, const char *path, struct error *error)
{
	bool standard = text_equal(path, "-");
	struct stat status;

	*input = (struct input){
		.name = standard ? "standard input" : path,
		.fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : file_open(path),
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
}

const uint8_t *window_load(struct window *window, uint64_t offset, size_t size)
{
	struct input *input = window->input;

	if (size > window->capacity || offset > input->size || size > input->size - offset)
		return NULL;
	if (!window->bytes)
		window->bytes = xmalloc(window->capacity);
	window->start = offset;
	window->length = 0;
	while (window->length < size) {
		ssize_t length = pread(input->fd, window->bytes + window->length, size - window->length,
				       (off_t)(offset + window->length));

		if (length <= 0) {
			input->failure = input->failure ?: length < 0 ? negative_errno() : -ENODATA;
			return NULL;
		}
		window->length += (size_t)length;
	}
	return window->bytes;
}

const uint8_t *window_get(struct window *window, uint64_t offset, size_t size)
{
	uint64_t file_size = window->input->size;

	if (offset >= window->start && offset - window->start < window->length &&
	    size <= window->length - (offset - window->start))
		return window->bytes + (offset - window->start);
	if (offset > file_size || size > MIN(file_size - offset, window->capacity))
		return NULL;
	return window_load(window, offset, (size_t)MIN(file_size - offset, window->capacity));
}

void window_discard(struct window *window)
{
	free(TAKE_PTR(window->bytes));
	window->length = 0;
}
