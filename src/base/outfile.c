#include <fcntl.h>
#include <libgen.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"

enum {
	IN_PLACE,
	UNNAMED, /* O_TMPFILE: nothing is left, however the process ends */
	NAMED,
};

static struct {
	bool are_protected;
	struct stat *files;
	size_t count;
} inputs;

void file_protect_inputs(void)
{
	inputs.are_protected = true;
}

static bool is_input(const struct stat *status)
{
	for (size_t i = 0; i < inputs.count; i++)
		if (inputs.files[i].st_dev == status->st_dev && inputs.files[i].st_ino == status->st_ino)
			return true;
	return false;
}

void file_note_input(int fd)
{
	struct stat status;

	/* The files of procfs claim to be empty, and there is no end to them. */
	if (inputs.are_protected && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size &&
	    !is_input(&status))
		*ARRAY_APPEND(inputs.files, inputs.count) = status;
}

static int spare_inputs(const struct outfile *file, struct error *error)
{
	struct stat old;

	if (file->kind == IN_PLACE || file->updates_input || stat(file->path, &old) < 0 || !is_input(&old))
		return 0;
	return error_set(error, -EEXIST,
			 "%s: is also an input, which the output would overwrite. Choose another name.",
			 file->path);
}

static int unwritable(const char *path, struct error *error)
{
	int code = negative_errno();

	return error_set(error, code,
			 "%s: cannot be written: %s. Check the folder, its permissions and its free space.",
			 path, strerror(-code));
}

static int open_temporary(struct outfile *file)
{
	CLEANUP(freep) char *folder = xstrdup(file->path);
	mode_t mode = file->is_private ? 0600 : 0666;
	int fd = -1;

	file->temporary_path = xasprintf("%s.%ld.tmp", file->path, (long)getpid());
	if (access("/proc/self/fd", F_OK) == 0)
		fd = open(dirname(folder), O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
	file->kind = UNNAMED;
	if (fd >= 0)
		return fd;
	fd = open(file->temporary_path, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
	if (fd >= 0)
		file->kind = NAMED;
	return fd;
}

int outfile_open(struct outfile *file, const char *path, struct error *error)
{
	struct stat old;
	bool exists = stat(path, &old) == 0;
	int fd;

	if (strcmp(path, "-") == 0) {
		file->path = xstrdup("standard output");
		fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	} else if (exists && !S_ISREG(old.st_mode)) {
		file->path = xstrdup(path);
		fd = open(path, O_WRONLY | O_CLOEXEC);
	} else {
		file->path = exists ? realpath(path, NULL) : xstrdup(path);
		fd = file->path ? open_temporary(file) : -1;
		if (fd >= 0 && exists && !file->is_private)
			fchmod(fd, old.st_mode & 0777);
	}
	if (fd < 0)
		return unwritable(path, error);
	file->stream = fdopen(fd, "w");
	if (!file->stream) {
		int r = unwritable(path, error);

		close(fd);
		return r;
	}
	return spare_inputs(file, error);
}

static int keep_old(const struct outfile *file, struct error *error)
{
	CLEANUP(freep) char *old = xasprintf("%s.old", file->path);

	return rename(file->path, old) == 0 || errno == ENOENT ? 0 : unwritable(old, error);
}

int outfile_commit(struct outfile *file, struct error *error)
{
	if (fflush(file->stream) != 0 || ferror(file->stream))
		return unwritable(file->path, error);
	if (file->kind == IN_PLACE)
		return 0;
	if (fsync(fileno(file->stream)) < 0)
		return unwritable(file->path, error);
	if (file->kind == UNNAMED) {
		char link[64];

		snprintf(link, sizeof(link), "/proc/self/fd/%d", fileno(file->stream));
		if (linkat(AT_FDCWD, link, AT_FDCWD, file->temporary_path, AT_SYMLINK_FOLLOW) < 0)
			return unwritable(file->path, error);
		file->kind = NAMED;
	}

	/* An input may have been opened after the output. */
	int r = spare_inputs(file, error) ?: file->keeps_old ? keep_old(file, error) : 0;

	if (r < 0)
		return r;
	if (rename(file->temporary_path, file->path) < 0)
		return unwritable(file->path, error);
	file->kind = IN_PLACE;
	return 0;
}

void outfile_release(struct outfile *file)
{
	fclosep(&file->stream);
	if (file->kind == NAMED)
		unlink(file->temporary_path);
	free(file->path);
	free(file->temporary_path);
	*file = (struct outfile){ 0 };
}

static int write_whole(const char *path, const void *bytes, size_t size, bool updates_input,
		       struct error *error)
{
	CLEANUP(outfile_release) struct outfile file = { .updates_input = updates_input };
	int r = outfile_open(&file, path, error);

	if (r < 0)
		return r;
	if (size)
		fwrite(bytes, 1, size, file.stream);
	return outfile_commit(&file, error);
}

int file_write(const char *path, const void *bytes, size_t size, struct error *error)
{
	return write_whole(path, bytes, size, false, error);
}

int file_update(const char *path, const void *bytes, size_t size, struct error *error)
{
	return write_whole(path, bytes, size, true, error);
}
