#include "exporter/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/flags.h"
#include "base/log.h"
#include "base/mem.h"
#include "exporter/opener.h"
#include "host/sharing.h"
#include "plan/plan.h"

#define SHORTEST_SLICE_NS (10 * NS_PER_MS)
#define LONGEST_SLICE_NS (3600 * NS_PER_SECOND)
#define LONGEST_WINDOW_NS (86400 * NS_PER_SECOND)

enum { DEFAULT_MAX_REQUESTS = 40 };

/* The flags whose values need more work before they are settings. */
struct raw_flags {
	struct strings cgroups;
	const char *slice, *spare_counters;
	int per_cpu, cgroup_detail, cgroup_runtime, log_level, log_format;
	bool version;
};

static void raw_flags_release(struct raw_flags *raw)
{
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

static bool parse_spare_count(const char *text, int *count)
{
	uint64_t number = 0;
	bool is_auto = strcasecmp(text, "auto") == 0;

	if (!is_auto && (!parse_u64(text, &number) || number >= PLAN_MAX_GROUP_SIZE))
		return false;
	*count = is_auto ? SPARE_COUNTERS_AUTO : (int)number;
	return true;
}

/* Such as "1,8-15:3". Only a first item without CPUs is the number for all CPUs. */
static bool parse_spare_counters(const char *text, struct counting_options *options)
{
	CLEANUP(strings_release) struct strings items = { 0 };

	strings_split(&items, text, ", ");
	for (size_t i = 0; i < items.count; i++) {
		char *colon = strchr(items.items[i], ':');

		if (!colon && (i > 0 || !parse_spare_count(items.items[i], &options->spare_counters)))
			return false;
		if (!colon)
			continue;
		*colon = '\0';

		struct spare_rule *rule = ARRAY_APPEND(options->spare_rules, options->n_spare_rules);

		if (!cpulist_parse(items.items[i], &rule->cpus) ||
		    !parse_spare_count(colon + 1, &rule->counters))
			return false;
	}
	return items.count > 0;
}

static int check_counting(const struct usage *usage, const struct raw_flags *raw, struct settings *settings)
{
	struct counting_options *options = &settings->collector.counting;

	if (strcasecmp(raw->slice, "auto") != 0 &&
	    (!parse_duration(raw->slice, &options->slice_ns) || options->slice_ns < SHORTEST_SLICE_NS ||
	     options->slice_ns > LONGEST_SLICE_NS))
		return usage_error(usage, "--slice must be auto, or a duration from 10ms to 1h, not '%s'",
				   raw->slice);
	if (options->window_ns <= 0 || options->window_ns > LONGEST_WINDOW_NS)
		return usage_error(usage, "--window must be above 0 and at most 24h");
	if (cpulist_count(&settings->cpus))
		options->cpus = &settings->cpus;
	if (!parse_spare_counters(raw->spare_counters, options))
		return usage_error(usage,
				   "--spare-counters takes auto or a number up to %d, and after it any "
				   "CPUS:NUMBER, as in 1,8-15:3; not '%s'",
				   PLAN_MAX_GROUP_SIZE - 1, raw->spare_counters);
	options->choice = &settings->choice;
	options->per_cpu = (enum per_cpu)raw->per_cpu;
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

static int check_spe(const struct usage *usage, const struct spe_options *options)
{
	struct error error;

	if (options->period > UINT32_MAX)
		return usage_error(usage, "--spe.period must be below 4294967296");
	if (spe_filter_check(&options->filter, &error) < 0)
		return usage_error(usage, "%s", error.message);
	return FLAGS_CONTINUE;
}

int settings_parse(struct settings *settings, int argc, char **argv)
{
	CLEANUP(raw_flags_release)
	struct raw_flags raw = { .slice = "auto",
				 .spare_counters = "auto",
				 .per_cpu = PER_CPU_BASIC,
				 .log_level = LOG_LEVEL_INFO };
	struct operands operands;

	*settings = (struct settings){
		.host = HOST_INIT,
		.http = { .telemetry_path = "/metrics", .max_requests = DEFAULT_MAX_REQUESTS },
		.collector = COLLECTOR_DEFAULTS,
		.user = OPENER_DEFAULT_USER,
		.runtime_directory = SHARING_DEFAULT_DIRECTORY,
	};
	uname(&settings->system);
	settings->collector.cgroups.node = settings->system.nodename;

	const struct flag flags[] = {
		{ "pmu-config", 0, FLAG_LIST, &settings->config_paths, "FILE",
		  "Events and metrics to count, in any format that pmuctl reads. May be repeated; a later "
		  "file overrides an earlier one." },
		{ "metric-sets", 0, FLAG_LIST, &settings->choice.sets, "SETS",
		  "A list of default, topdown, cache, tlb, branch, mix and a config's own sets, or all "
		  "(default: default)." },
		{ "metrics", 0, FLAG_LIST, &settings->choice.names, "NAMES",
		  "A list of metrics by name, alone or beside --metric-sets. Fewer metrics are more exact." },
		{ "per-cpu", 0, FLAG_CHOICE, &raw.per_cpu, "none|basic|all",
		  "Series for each CPU: none, cycles and instructions, or every event and metric (default "
		  "basic)." },
		{ "cpus", 0, FLAG_CPUS, &settings->cpus, "LIST",
		  "The CPUs to count on, such as 0-3,8, or all (default: all but isolcpus and nohz_full)." },
		{ "slice", 0, FLAG_TEXT, &raw.slice, "auto|DURATION",
		  "How long each multiplexed group counts at a time, on average (default auto: 1s, and down "
		  "to 0.1s on the busy CPUs of "
		  "a small host)." },
		{ "cpu-budget", 0, FLAG_SHARE, &settings->collector.counting.cpu_budget, "SHARE",
		  "The largest share of a CPU to spend on multiplexing (default 0.1%)." },
		{ "window", 0, FLAG_SECONDS, &settings->collector.counting.window_ns, "DURATION",
		  "The time that gauges cover, or three rotations if that is longer (default 15s)." },
		{ "spare-counters", 0, FLAG_TEXT, &raw.spare_counters, "N[,CPUS:N]...",
		  "Counters left to other programs, such as 1, or 1,8-15:3 for three on those CPUs (default "
		  "auto: 1 where there are 6 or more)." },
		{ "uncore", 0, FLAG_SWITCH, &settings->collector.counting.uncore, NULL,
		  "Serve memory bandwidth and hit ratios from the PMUs of meshes, shared caches and memory "
		  "controllers." },
		{ "cgroups", 0, FLAG_LIST, &raw.cgroups, "GLOB",
		  "Serve counts for each cgroup whose path matches, such as '/system.slice/*'; ** spans "
		  "folders. May be repeated, or be a list with commas." },
		{ "cgroups.detail", 0, FLAG_CHOICE, &raw.cgroup_detail, "basic|all",
		  "Series for each cgroup: four events, or every metric too (default basic)." },
		{ "cgroups.max", 0, FLAG_NUMBER, &settings->collector.cgroups.max, "N",
		  "The most cgroups to serve; the rest are counted together as 'other' (default 500)." },
		{ "cgroups.cpu-budget", 0, FLAG_SHARE, &settings->collector.cgroups.cpu_budget, "SHARE",
		  "The largest share of a CPU to spend on cgroup switches; above it, they are sampled "
		  "(default 1%)." },
		{ "cgroups.runtime", 0, FLAG_CHOICE, &raw.cgroup_runtime, "containerd|cri-o|docker",
		  "The runtime of pods' containers whose paths do not name one (default containerd)." },
		{ "kubernetes", 0, FLAG_SWITCH, &settings->collector.cgroups.is_kubernetes, NULL,
		  "Serve counts for every container of every pod, with its namespace, pod and workload." },
		{ "kubernetes.node", 0, FLAG_TEXT, &settings->collector.cgroups.node, "NAME",
		  "The node's name, which static pods' names end with (default: the host's name)." },
		{ "path.container-logs", 0, FLAG_TEXT, &settings->collector.cgroups.container_logs, "DIR",
		  "Where the kubelet links containers' logs; only the links' names are read (default "
		  "/var/log/containers)." },
		{ "spe", 0, FLAG_SWITCH, &settings->collector.has_spe, NULL,
		  "Serve memory latency and data sources from Arm's Statistical Profiling Extension." },
		{ "spe.cpu-budget", 0, FLAG_SHARE, &settings->collector.spe.cpu_budget, "SHARE",
		  "The largest share of one core to spend on SPE, such as 0.5% or 0.005 (default 1%)." },
		{ "spe.period", 0, FLAG_NUMBER, &settings->collector.spe.period, "N",
		  "Sample at most one operation in N; the budget may make it longer (default 2097152)." },
		SPE_FILTER_FLAGS("spe.", &settings->collector.spe.filter),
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
		status = check_cgroups(&usage, &raw, &settings->collector.cgroups);
	if (status == FLAGS_CONTINUE)
		status = check_spe(&usage, &settings->collector.spe);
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
	metric_choice_release(&settings->choice);
	free(settings->collector.counting.spare_rules);
	globs_release(&settings->collector.cgroups.globs);
}
