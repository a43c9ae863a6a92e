#include "pmuctl/convert/guide.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"
#include "formats/import/guide.h"

enum { MAX_WORDS_SIZE = 128 << 20 };

/* The PDF is its standard input, so that no name can pass for an option. */
static int start_pdftotext(int pdf_fd, int out_fd, pid_t *pid)
{
	char *argv[] = { "pdftotext", "-q", "-raw", "-bbox", "-enc", "UTF-8", "-", "-", NULL };
	posix_spawn_file_actions_t actions;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, pdf_fd, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, out_fd, STDOUT_FILENO);

	int r = posix_spawnp(pid, argv[0], &actions, NULL, argv, environ);

	posix_spawn_file_actions_destroy(&actions);
	return -r;
}

/* Takes the descriptor. */
static bool read_to_end(int fd, struct buf *out)
{
	enum { CHUNK = 1 << 16 };
	ssize_t got;

	while (out->length <= MAX_WORDS_SIZE && (got = read(fd, buf_reserve(out, CHUNK), CHUNK)) > 0)
		buf_commit(out, (size_t)got);
	buf_commit(out, 0);
	close(fd);
	return out->length <= MAX_WORDS_SIZE;
}

int guide_load(const char *path, struct table **guide, struct error *error)
{
	CLEANUP(buf_release) struct buf words = { 0 };
	CLEANUP(closep) int pdf_fd = file_open(path);
	int ends[2], status = 0;
	pid_t pid;

	if (pdf_fd < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return error_set(error, negative_errno(),
				 "%s: cannot be read: %m. Check the path and its permissions.", path);

	int r = start_pdftotext(pdf_fd, ends[1], &pid);

	close(ends[1]);

	bool is_whole = read_to_end(ends[0], &words);

	if (r < 0)
		return error_set(error, r,
				 "--guide needs pdftotext, which cannot be run: %s. Install poppler-utils.",
				 strerror(-r));
	if (waitpid(pid, &status, 0) < 0 || status != 0 || !is_whole)
		return error_set(error, -EINVAL,
				 "%s: pdftotext cannot read it. Give the PDF of the Apple Silicon CPU "
				 "Optimization Guide.",
				 path);
	*guide = guide_parse(buf_text(&words));
	return 0;
}
