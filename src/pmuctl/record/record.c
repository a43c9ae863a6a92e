#include "pmuctl/record/record.h"

#include "base/clock.h"
#include "base/mem.h"
#include "host/sharing.h"
#include "pmuctl/command.h"
#include "scrape/login.h"

#define DEFAULT_OUTPUT "run.pmu"
#define SHORTEST_INTERVAL_NS (100 * NS_PER_MS)
#define LONGEST_INTERVAL_NS (3600 * NS_PER_SECOND)

struct record_flags {
	struct record_options options;
	struct client_options server;
	struct strings cgroups;
	const char *prometheus, *from, *to;
};

static void record_flags_release(struct record_flags *flags)
{
	table_options_release(&flags->options.tables);
	globs_release(&flags->options.collector.cgroups.globs);
	strings_release(&flags->cgroups);
}

int record_finish(const struct record_options *options, struct recorder *recorder, int exit_status,
		  double command_seconds, struct error *error)
{
	size_t count = recorder_intervals(recorder);
	int r = recorder_finish(recorder, exit_status, command_seconds, error);

	if (r == 0 && count == 0)
		return error_set(error, -ENODATA,
				 "no interval was recorded, so %s was not written. Record for longer, while "
				 "the daemon is not paused.",
				 options->output);
	if (r == 0)
		log_info("wrote %zu interval%s to %s", count, plural_s((long long)count), options->output);
	return r;
}

static int check_range(const struct usage *usage, struct record_flags *flags)
{
	struct record_options *options = &flags->options;
	double now = unix_seconds(), duration = ns_to_seconds(options->duration_ns);

	if (flags->server.url || options->command)
		return usage_error(usage, "--prometheus reads the past, so it takes no --url and no command");
	if ((flags->from && !parse_moment(flags->from, now, &options->from)) ||
	    !parse_moment(flags->to ?: "now", now, &options->to))
		return usage_error(usage, "--from and --to take a time like " MOMENT_EXAMPLES);
	if ((flags->from != NULL) + (duration > 0) != 1 + (flags->from && duration > 0 && !flags->to))
		return usage_error(
			usage,
			"--prometheus needs --from or --duration, and takes two of those and --to at most");
	if (duration > 0 && flags->from)
		options->to = options->from + duration;
	else if (duration > 0)
		options->from = options->to - duration;
	if (options->from >= options->to)
		return usage_error(usage, "--from must be before --to, and before now");
	flags->server.url = flags->prometheus;
	flags->server.is_prometheus = true;
	return FLAGS_CONTINUE;
}

static int check_flags(const struct usage *usage, struct record_flags *flags)
{
	struct record_options *options = &flags->options;
	const struct table_options *tables = &options->tables;
	struct error error;

	if (options->interval_ns &&
	    (options->interval_ns < SHORTEST_INTERVAL_NS || options->interval_ns > LONGEST_INTERVAL_NS))
		return usage_error(usage, "--interval takes from 100ms to 1h");
	for (size_t i = 0; i < flags->cgroups.count; i++)
		if (globs_add(&options->collector.cgroups.globs, flags->cgroups.items[i], &error) < 0)
			return usage_error(usage, "--cgroups: %s", error.message);
	if ((flags->server.url || flags->prometheus) &&
	    (cgroups_are_wanted(&options->collector.cgroups) || tables->paths.count ||
	     tables->choice.sets.count || tables->choice.names.count))
		return usage_error(usage, "with --url or --prometheus, the daemon's own flags choose the "
					  "metrics and the cgroups");
	if (flags->prometheus)
		return check_range(usage, flags);
	return flags->from || flags->to || options->instance || options->job
		       ? usage_error(usage, "--from, --to, --instance and --job need --prometheus")
		       : FLAGS_CONTINUE;
}

static int run_record(int argc, char **argv)
{
	CLEANUP(record_flags_release)
	struct record_flags given = { .options = { .host = HOST_INIT,
						   .collector = COLLECTOR_DEFAULTS,
						   .runtime_directory = SHARING_DEFAULT_DIRECTORY } };
	CLEANUP(client_freep) struct scrape_client *client = NULL;
	struct record_options *options = &given.options;
	const struct flag flags[] = {
		{ "output", 'o', FLAG_TEXT, &options->output, "FILE",
		  "Where to write (default " DEFAULT_OUTPUT "; an older one becomes " DEFAULT_OUTPUT
		  ".old)." },
		{ "duration", 'd', FLAG_SECONDS, &options->duration_ns, "TIME",
		  "Stop after this long, and end CMD." },
		{ "interval", 0, FLAG_SECONDS, &options->interval_ns, "TIME",
		  "The length of each interval (default 1s; from Prometheus, that of its scrapes)." },
		{ "url", 0, FLAG_TEXT, &given.server.url, "URL",
		  "Record from this running daemon, such as localhost. It needs no root." },
		{ "prometheus", 0, FLAG_TEXT, &given.prometheus, "URL",
		  "Take a past range from this Prometheus." },
		{ "from", 0, FLAG_TEXT, &given.from, "TIME",
		  "The start of that range, such as " MOMENT_EXAMPLES "." },
		{ "to", 0, FLAG_TEXT, &given.to, "TIME", "Its end (default now)." },
		{ "instance", 0, FLAG_TEXT, &options->instance, "NAME",
		  "The host in Prometheus, if it has several." },
		{ "job", 0, FLAG_TEXT, &options->job, "NAME", "That host's job, if it has several." },
		LOGIN_FLAGS(&given.server),
		METRIC_FLAGS(&options->tables),
		PMU_CONFIG_FLAG(&options->tables),
		{ "cgroups", 0, FLAG_LIST, &given.cgroups, "GLOB",
		  "Also count each cgroup whose path matches, as the daemon does." },
		HOST_FLAGS(&options->host),
		SHARING_FLAG(&options->runtime_directory),
	};
	const struct usage usage = { "pmuctl record", "[FLAGS] [-- CMD [ARG...]]",
				     "Saves a host's counts for 'pmuctl report' and 'pmuctl compare', until "
				     "CMD ends, --duration or Ctrl-C. Without --url or "
				     "--prometheus it counts this host itself, which needs root and pauses "
				     "the daemon. For one command alone, use 'pmuctl stat --repeat'.",
				     flags, ARRAY_SIZE(flags) };
	struct operands operands;
	struct error error;
	int status = flags_parse(&usage, argc, argv, &operands);

	if (status != FLAGS_CONTINUE)
		return status;
	if (operands.count)
		return usage_error(&usage, "give a command after --, and a daemon with --url");
	options->command = operands.command && operands.command[0] ? operands.command : NULL;
	options->keeps_old = !options->output;
	options->output = options->output ?: DEFAULT_OUTPUT;
	if ((status = check_flags(&usage, &given)) != FLAGS_CONTINUE)
		return status;
	status = given.server.url ? login_make_client(&usage, &given.server, &client)
				  : table_options_load_config(&options->tables);
	if (status != EXIT_SUCCESS)
		return status;
	status = given.prometheus ? record_prometheus(options, client, &error)
		 : client         ? record_daemon(options, client, &error)
				  : record_itself(options, &error);
	return status < 0 ? command_fail(&error) : status;
}

COMMAND("record", "Save a run of a host, for report and compare.", run_record)
