#include <langinfo.h>
#include <locale.h>
#include <unistd.h>

#include "base/file.h"
#include "base/flags.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/parse.h"
#include "pmuctl/command.h"
#include "pmuctl/top/watch.h"

enum { SNAPSHOT_COLUMNS = 100, PASSWORD_FILE_LIMIT = 4096 };

#define SHORTEST_INTERVAL_NS (100 * NS_PER_MS)
#define LONGEST_INTERVAL_NS (3600 * NS_PER_SECOND)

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

static bool is_set(const char *variable)
{
	const char *value = getenv(variable);

	return value && *value;
}

static int watch(struct top_client *client, struct watch_options *options, bool once, struct error *error)
{
	bool is_live = !once && !options->as_json && isatty(STDOUT_FILENO) && is_set("TERM") &&
		       !text_equal(getenv("TERM"), "dumb");

	options->screen = (struct screen_options){
		.width = SNAPSHOT_COLUMNS,
		.clips = is_live,
		.colour = is_live && !is_set("NO_COLOR"),
		.unicode = setlocale(LC_CTYPE, "") && text_equal(nl_langinfo(CODESET), "UTF-8"),
	};
	return is_live ? watch_live(client, options, error) : watch_once(client, options, error);
}

static int run_top(int argc, char **argv)
{
	struct client_options target = { 0 };
	struct watch_options options = { .interval_ns = 2 * NS_PER_SECOND };
	const char *password_file = NULL;
	bool once = false;
	const struct flag flags[] = {
		{ "interval", 'd', FLAG_SECONDS, &options.interval_ns, "DURATION",
		  "The time between scrapes, which the rates cover (default: 2s)." },
		{ "once", 0, FLAG_SWITCH, &once, NULL, "Print one plain snapshot, as in a pipe." },
		{ "json", 0, FLAG_SWITCH, &options.as_json, NULL, "Print one snapshot as JSON." },
		{ "user", 'u', FLAG_TEXT, &target.user, "NAME",
		  "Log in as this user, and ask for the password." },
		{ "password-file", 0, FLAG_TEXT, &password_file, "FILE",
		  "Take the password from this file's first line." },
		{ "cacert", 0, FLAG_TEXT, &target.ca_file, "FILE",
		  "Trust these authorities in place of the system's." },
		{ "cert", 0, FLAG_TEXT, &target.cert_file, "FILE", "Show this client certificate." },
		{ "key", 0, FLAG_TEXT, &target.key_file, "FILE",
		  "Its key, unless that is in the same file." },
		{ "insecure", 0, FLAG_SWITCH, &target.insecure, NULL, "Accept any server certificate." },
	};
	const struct usage usage = {
		"pmuctl top", "[FLAGS] [URL]",
		"Shows a running exporter live: the bottleneck, top-down, misses, CPUs, and any cgroups and "
		"memory traffic. URL may be HOST or HOST:PORT; the default is localhost:10074. In a pipe it "
		"prints one plain snapshot. Keys: q quits, c switches the view of the CPUs, and the arrows "
		"scroll.",
		flags, ARRAY_SIZE(flags)
	};
	CLEANUP(client_freep) struct top_client *client = NULL;
	CLEANUP(buf_release) struct buf password = { 0 };
	struct operands operands;
	struct error error;
	int status = flags_parse(&usage, argc, argv, &operands);

	if (status != FLAGS_CONTINUE)
		return status;
	if (operands.count > 1 || operands.command)
		return usage_error(&usage, "give at most one URL, and no command");
	if (options.interval_ns < SHORTEST_INTERVAL_NS || options.interval_ns > LONGEST_INTERVAL_NS)
		return usage_error(&usage, "--interval takes from 100ms to 1h");
	if (password_file && !target.user)
		return usage_error(&usage, "--password-file needs --user");
	if (target.user && strchr(target.user, ':'))
		return usage_error(&usage, "--user takes only the name; the password is asked for, or comes "
					   "from --password-file");
	if (target.key_file && !target.cert_file)
		return usage_error(&usage, "--key needs --cert");
	if (check_files(&target, &error) < 0 ||
	    (target.user && read_password(password_file, &password, &error) < 0))
		return command_fail(&error);
	target.url = operands.items[0];
	target.password = target.user ? buf_text(&password) : NULL;
	if (client_new(&target, &client, &error) < 0)
		return usage_error(&usage, "%s", error.message);
	return watch(client, &options, once, &error) < 0 ? command_fail(&error) : EXIT_SUCCESS;
}

COMMAND("top", "Watch a running exporter, and name the bottleneck.", run_top)
