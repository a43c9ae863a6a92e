#include "exporter/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/flags.h"
#include "base/log.h"
#include "exporter/opener.h"
#include "host/sharing.h"
#include "plan/plan.h"

#define SHORTEST_SLICE_NS (10 * NS_PER_MS)
#define LONGEST_SLICE_NS (3600 * NS_PER_SECOND)
#define LONGEST_WINDOW_NS (86400 * NS_PER_SECOND)

enum { DEFAULT_MAX_REQUESTS = 40 };

/* The flags whose values need more work before they are settings. */
struct raw_flags {
	struct strings sets, cgroups;
	const char *spare_counters, *spe_budget;
	int per_cpu, cgroup_detail, cgroup_runtime, log_level, log_format;
	bool version;
};

static void raw_flags_release(struct raw_flags *raw)
{
	strings_release(&raw->sets);
	strings_release(&raw->cgroups);
}

/* systemd names the journal's socket, which children inherit even when their output goes elsewhere. */
static bool stderr_is_journal(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	struct stat status;
	char ours[64];

	if (!stream || fstat(STDERR_FILENO, &status) < 0)
		return false;
	snprintf(ours, sizeof(ours), "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
	return text_equal(stream, ours);
}

static int check_counting(const struct usage *usage, const struct raw_flags *raw, struct settings *settings)
{
	struct sampler_options *sampler = &settings->sampler;
	uint64_t spare;

	if (sampler->slice_ns < SHORTEST_SLICE_NS || sampler->slice_ns > LONGEST_SLICE_NS)
		return usage_error(usage, "--slice must be from 10ms to 1h");
	if (sampler->window_ns <= 0 || sampler->window_ns > LONGEST_WINDOW_NS)
		return usage_error(usage, "--window must be above 0 and at most 24h");
	if (cpulist_count(&settings->cpus))
		sampler->cpus = &settings->cpus;
	if (strcasecmp(raw->spare_counters, "auto") != 0) {
		if (!parse_u64(raw->spare_counters, &spare) || spare >= PLAN_MAX_GROUP_SIZE)
			return usage_error(usage,
					   "--spare-counters takes auto or a number up to %d, not '%s'",
					   PLAN_MAX_GROUP_SIZE - 1, raw->spare_counters);
		sampler->spare_counters = (int)spare;
	}
	for (size_t i = 0; i < raw->sets.count; i++)
		strings_split(&settings->sets, raw->sets.items[i], ", ");
	sampler->sets = &settings->sets;
	sampler->per_cpu = (enum per_cpu)raw->per_cpu;
	return FLAGS_CONTINUE;
}

static int check_cgroups(const struct usage *usage, const struct raw_flags *raw,
			 struct cgroup_options *options)
{
	struct error error;

	for (size_t i = 0; i < raw->cgroups.count; i++)
		if (globs_add(&options->globs, raw->cgroups.items[i], &error) < 0)
			return usage_error(usage, "--cgroups: %s", error.message);
	if (options->max < 1 || options->max > CGROUPS_HIGHEST_MAX)
		return usage_error(usage, "--cgroups.max must be from 1 to %d", CGROUPS_HIGHEST_MAX);
	options->has_metrics = raw->cgroup_detail;
	options->runtime = (enum container_runtime)raw->cgroup_runtime;
	return FLAGS_CONTINUE;
}

static int check_spe(const struct usage *usage, const struct raw_flags *raw, struct spe_options *options)
{
	struct error error;

	if (raw->spe_budget && spe_parse_budget(raw->spe_budget, &options->cpu_budget, &error) < 0)
		return usage_error(usage, "--spe.cpu-budget: %s", error.message);
	if (options->period > UINT32_MAX)
		return usage_error(usage, "--spe.period must be below 4294967296");
	if (spe_filter_check(&options->filter, &error) < 0)
		return usage_error(usage, "%s", error.message);
	return FLAGS_CONTINUE;
}

int settings_parse(struct settings *settings, int argc, char **argv)
{
	CLEANUP(raw_flags_release)
	struct raw_flags raw = { .spare_counters = "auto",
				 .per_cpu = PER_CPU_BASIC,
				 .log_level = LOG_LEVEL_INFO };
	struct operands operands;

	*settings = (struct settings){
		.host = HOST_INIT,
		.http = { .telemetry_path = "/metrics", .max_requests = DEFAULT_MAX_REQUESTS },
		.sampler = SAMPLER_DEFAULTS,
		.cgroups = { .max = CGROUPS_DEFAULT_MAX },
		.spe_options = SPE_OPTIONS_INIT,
		.user = OPENER_DEFAULT_USER,
		.runtime_directory = SHARING_DEFAULT_DIRECTORY,
	};

	const struct flag flags[] = {
		{ "pmu-config", 0, FLAG_LIST, &settings->config_paths, "FILE",
		  "Events and metrics to count, in any format that pmuctl reads. Repeat it to lay files over "
		  "each other." },
		{ "metric-sets", 0, FLAG_LIST, &raw.sets, "SETS",
		  "A list of default, topdown, cache, tlb, branch, mix and a config's own sets, or all "
		  "(default: default)." },
		{ "per-cpu", 0, FLAG_CHOICE, &raw.per_cpu, "none|basic|all",
		  "Series for each CPU: none, cycles and instructions, or every event and metric (default "
		  "basic)." },
		{ "cpus", 0, FLAG_CPUS, &settings->cpus, "LIST",
		  "The CPUs to count on, such as 0-3,8, or all (default: all but isolcpus and nohz_full)." },
		{ "slice", 0, FLAG_DURATION, &settings->sampler.slice_ns, "DURATION",
		  "The mean length of a group's turn (default 1s)." },
		{ "window", 0, FLAG_SECONDS, &settings->sampler.window_ns, "DURATION",
		  "The time that gauges cover; at least three rotations are (default 15s)." },
		{ "spare-counters", 0, FLAG_TEXT, &raw.spare_counters, "N",
		  "Counters left to other programs (default auto: 1 where there are 6 or more)." },
		{ "uncore", 0, FLAG_SWITCH, &settings->sampler.uncore, NULL,
		  "Serve memory bandwidth and hit ratios from the PMUs of meshes, shared caches and memory "
		  "controllers." },
		{ "cgroups", 0, FLAG_LIST, &raw.cgroups, "GLOB",
		  "Serve counts for each cgroup whose path matches, such as '/system.slice/*'; ** spans "
		  "folders. May be repeated, or be a list with commas." },
		{ "cgroups.detail", 0, FLAG_CHOICE, &raw.cgroup_detail, "basic|all",
		  "Series for each cgroup: four events, or every metric too (default basic)." },
		{ "cgroups.max", 0, FLAG_NUMBER, &settings->cgroups.max, "N",
		  "The most cgroups to serve; the rest are counted together as 'other' (default 500)." },
		{ "cgroups.runtime", 0, FLAG_CHOICE, &raw.cgroup_runtime, "containerd|cri-o|docker",
		  "The runtime of pods' containers whose paths do not name one (default containerd)." },
		{ "spe", 0, FLAG_SWITCH, &settings->spe, NULL,
		  "Serve memory latency and data sources from Arm's Statistical Profiling Extension." },
		{ "spe.cpu-budget", 0, FLAG_TEXT, &raw.spe_budget, "SHARE",
		  "The most of one core that SPE may cost, such as 0.5% or 0.005 (default 1%)." },
		{ "spe.period", 0, FLAG_NUMBER, &settings->spe_options.period, "N",
		  "Sample at most one operation in N; the budget may make it longer (default 2097152)." },
		SPE_FILTER_FLAGS("spe.", &settings->spe_options.filter),
		{ "web.listen-address", 0, FLAG_LIST, &settings->http.listen_addresses, "ADDRESS",
		  "Where to listen; may be repeated (default :10074)." },
		{ "web.telemetry-path", 0, FLAG_TEXT, &settings->http.telemetry_path, "PATH",
		  "The route of the metrics (default /metrics)." },
		{ "web.systemd-socket", 0, FLAG_SWITCH, &settings->http.systemd_socket, NULL,
		  "Listen on the sockets that systemd passes, in place of any address." },
		{ "web.config.file", 0, FLAG_TEXT, &settings->http.web_config_path, "FILE",
		  "TLS and passwords, in the format of Prometheus's exporter-toolkit." },
		{ "web.max-requests", 0, FLAG_NUMBER, &settings->http.max_requests, "N",
		  "The most scrapes at one time; 0 is no limit (default 40)." },
		{ "user", 0, FLAG_TEXT, &settings->user, "NAME",
		  "The user to become when started as root (default " OPENER_DEFAULT_USER ")." },
		{ "log.level", 0, FLAG_CHOICE, &raw.log_level, "debug|info|warn|error",
		  "The least severe messages to log (default info)." },
		{ "log.format", 0, FLAG_CHOICE, &raw.log_format, "logfmt|json",
		  "The form of log lines (default logfmt)." },
		HOST_FLAGS(&settings->host),
		SHARING_FLAG(&settings->runtime_directory),
		{ "version", 0, FLAG_SWITCH, &raw.version, NULL, "Show the version." },
	};
	const struct usage usage = { "pmu-exporter", "[FLAGS]",
				     "Counts the events of ARM CPUs, derives IPC, top-down and miss rates, "
				     "and serves them to Prometheus.\n"
				     "SIGHUP reloads the files of --pmu-config and --web.config.file.",
				     flags, ARRAY_SIZE(flags) };
	int status = flags_parse(&usage, argc, argv, &operands);

	if (status != FLAGS_CONTINUE)
		return status;
	if (raw.version) {
		printf("pmu-exporter %s\n", PMU_VERSION);
		return EXIT_SUCCESS;
	}
	if (operands.count || operands.command)
		return usage_error(&usage, "unexpected argument '%s'; a config is given with --pmu-config",
				   operands.count ? operands.items[0] : "--");
	if (settings->http.web_config_path && !*settings->http.web_config_path)
		settings->http.web_config_path = NULL;
	status = check_counting(&usage, &raw, settings);
	if (status == FLAGS_CONTINUE)
		status = check_cgroups(&usage, &raw, &settings->cgroups);
	if (status == FLAGS_CONTINUE)
		status = check_spe(&usage, &raw, &settings->spe_options);
	log_configure((enum log_level)raw.log_level, raw.log_format ? LOG_FORMAT_JSON : LOG_FORMAT_LOGFMT,
		      stderr_is_journal());
	if (status == FLAGS_CONTINUE)
		log_never_wait();
	return status;
}

void settings_release(struct settings *settings)
{
	strings_release(&settings->http.listen_addresses);
	strings_release(&settings->config_paths);
	strings_release(&settings->sets);
	globs_release(&settings->cgroups.globs);
}
