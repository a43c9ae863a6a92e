#include <langinfo.h>
#include <locale.h>
#include <unistd.h>

#include "base/flags.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/parse.h"
#include "pmuctl/command.h"
#include "pmuctl/top/watch.h"
#include "scrape/login.h"

enum { SNAPSHOT_COLUMNS = 100 };

#define SHORTEST_INTERVAL_NS (100 * NS_PER_MS)
#define LONGEST_INTERVAL_NS (3600 * NS_PER_SECOND)

static bool is_set(const char *variable)
{
	const char *value = getenv(variable);

	return value && *value;
}

static int watch(struct scrape_client *client, struct watch_options *options, bool once, struct error *error)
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
	bool once = false;
	const struct flag flags[] = {
		{ "interval", 'd', FLAG_SECONDS, &options.interval_ns, "DURATION",
		  "The time between scrapes, which the rates cover (default: 2s)." },
		{ "once", 0, FLAG_SWITCH, &once, NULL, "Print one plain snapshot, as in a pipe." },
		{ "json", 0, FLAG_SWITCH, &options.as_json, NULL, "Print one snapshot as JSON." },
		LOGIN_FLAGS(&target),
	};
	const struct usage usage = {
		"pmuctl top", "[FLAGS] [URL]",
		"Shows a running exporter live: the bottleneck, top-down, misses, CPUs, and any cgroups and "
		"memory traffic. URL may be HOST or HOST:PORT; the default is localhost:10074. In a pipe it "
		"prints one plain snapshot. Keys: q quits, c switches the view of the CPUs, and the arrows "
		"scroll.",
		flags, ARRAY_SIZE(flags)
	};
	CLEANUP(client_freep) struct scrape_client *client = NULL;
	struct operands operands;
	struct error error;
	int status = flags_parse(&usage, argc, argv, &operands);

	if (status != FLAGS_CONTINUE)
		return status;
	if (operands.count > 1 || operands.command)
		return usage_error(&usage, "give at most one URL, and no command");
	if (options.interval_ns < SHORTEST_INTERVAL_NS || options.interval_ns > LONGEST_INTERVAL_NS)
		return usage_error(&usage, "--interval takes from 100ms to 1h");
	target.url = operands.items[0];
	status = login_make_client(&usage, &target, &client);
	if (status != EXIT_SUCCESS)
		return status;
	return watch(client, &options, once, &error) < 0 ? command_fail(&error) : EXIT_SUCCESS;
}

COMMAND("top", "Watch a running exporter, and name the bottleneck.", run_top)
