#include "scrape/login.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"

enum { PASSWORD_FILE_LIMIT = 4096 };

static int read_password(const char *path, struct buf *password, struct error *error)
{
	if (path) {
		int r = file_read_text(path, PASSWORD_FILE_LIMIT, password, error);

		if (r == 0 && password->length)
			password->data[strcspn(password->data, "\n")] = '\0';
		return r;
	}

	const char *typed = isatty(STDIN_FILENO) ? getpass("Password: ") : NULL;

	if (!typed)
		return error_set(error, -EINVAL,
				 "there is no terminal to ask for the password. Give --password-file.");
	buf_add_text(password, typed);
	return 0;
}

/* libcurl's own messages for these do not name the file. */
static int check_files(const struct client_options *options, struct error *error)
{
	const char *const paths[] = { options->ca_file, options->cert_file, options->key_file };

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		if (paths[i] && access(paths[i], R_OK) < 0)
			return error_set(error, negative_errno(),
					 "%s cannot be read: %s. Check the path and its permissions.",
					 paths[i], strerror(errno));
	return 0;
}

int login_make_client(const struct usage *usage, const struct client_options *options,
		      struct scrape_client **client)
{
	CLEANUP(buf_release) struct buf password = { 0 };
	struct client_options whole = *options;
	struct error error;

	if (options->password_file && !options->user)
		return usage_error(usage, "--password-file needs --user");
	if (options->user && strchr(options->user, ':'))
		return usage_error(usage, "--user takes only the name; the password is asked for, or comes "
					  "from --password-file");
	if (options->key_file && !options->cert_file)
		return usage_error(usage, "--key needs --cert");
	if (check_files(options, &error) < 0 ||
	    (options->user && read_password(options->password_file, &password, &error) < 0)) {
		log_error("%s", error.message);
		return EXIT_FAILURE;
	}
	whole.password = options->user ? buf_text(&password) : NULL;
	return client_new(&whole, client, &error) < 0 ? usage_error(usage, "%s", error.message)
						      : EXIT_SUCCESS;
}
