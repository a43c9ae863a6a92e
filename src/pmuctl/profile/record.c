#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/flags.h"
#include "base/mem.h"
#include "host/ring.h"
#include "host/sharing.h"
#include "pmuctl/command.h"
#include "profile/folder.h"
#include "profile/stacks.h"

#define NOT_GIVEN UINT64_MAX
#define DEFAULT_OUTPUT "profile.pb.gz"
#define LARGEST_BUFFER (UINT64_C(1) << 30)

/* While the folder cannot be written, so many of its profiles wait in memory, as one. */
#define MOST_WAITING_PROFILES 60

struct profile_record_options {
	struct host host;
	const char *output, *cgroup, *pod, *container_logs, *runtime_directory;
	struct strings events, configs;
	uint64_t pid, frequency, period, buffer_bytes, kept_bytes;
	int64_t duration_ns, rotation_ns;
	int unwinding;
	bool all;
	char **command;
};

struct profile_recording {
	const struct profile_record_options *options;
	struct child child;
	struct target target;
	struct stream_request request;
	struct profile_events events;
	struct stack_totals totals;
	struct profile_facts facts;
	int64_t start_ns;
	bool lacks_counters;
	int lock_fd;
};

static void recording_release(struct profile_recording *recording)
{
	stack_totals_clear(&recording->totals);
	sample_stream_free(recording->totals.stream);
	closep(&recording->lock_fd);
	target_release(&recording->target);
	profile_events_release(&recording->events);
	strings_release(&recording->facts.notes);
	child_release(&recording->child);
}

static int find_target(struct profile_recording *recording, struct error *error)
{
	const struct profile_record_options *options = recording->options;
	CLEANUP(freep) char *cgroup = xstrdup(options->cgroup);
	int r = options->pod ? sample_owners_find_pod(&recording->totals.owners, options->pod, &cgroup, error)
			     : 0;

	if (r < 0 || cgroup)
		return r ?: target_cgroup(&recording->target, &options->host, cgroup, error);
	if (options->pid != NOT_GIVEN)
		return target_process(&recording->target, &options->host, (pid_t)options->pid, error);
	if (options->all)
		target_host(&recording->target, &options->host);
	else
		target_command(&recording->target, &options->host, &recording->child);
	return 0;
}

static int open_named(struct profile_recording *recording, const struct topology *topology,
		      const struct config *config, const char *names, struct error *error)
{
	const struct profile_record_options *options = recording->options;
	CLEANUP(strings_release) struct strings list = { 0 };
	struct profile_events *events = &recording->events;
	int r = 0;

	profile_events_release(events);
	for (size_t i = 0; i < options->events.count; i++)
		strings_split(&list, options->events.items[i], ",");
	if (!list.count)
		strings_add(&list, names);
	for (size_t i = 0; r == 0 && i < list.count; i++)
		r = profile_events_add(events, topology, config, list.items[i], error);

	/* A recording without an end must not keep the daemon paused. */
	closep(&recording->lock_fd);
	recording->lock_fd = r == 0 && profile_events_need_counters(events) && !options->rotation_ns
				     ? sharing_borrow(options->runtime_directory)
				     : -1;
	return r
		       ?: sample_stream_open(&recording->request, events->events, events->count,
					     &recording->totals.stream, error);
}

static int open_events(struct profile_recording *recording, struct error *error)
{
	const struct profile_record_options *options = recording->options;
	CLEANUP(topology_freep) struct topology *topology = NULL;
	CLEANUP(config_freep) struct config *config = NULL;
	int r = topology_load(&options->host, &topology, error)
			?: config_load(&options->configs, &config, &recording->facts.notes, error);

	if (r < 0)
		return r;
	r = open_named(recording, topology, config, options->rotation_ns ? CLOCK_EVENT : EVENT_CYCLES, error);
	recording->lacks_counters = !options->events.count && needs_clock_instead(r);
	return recording->lacks_counters ? open_named(recording, topology, config, CLOCK_EVENT, error) : r;
}

static void begin_profile(struct profile_recording *recording)
{
	recording->start_ns = perf_now_ns();
	recording->facts.start_unix_ns = (int64_t)(unix_seconds() * 1e9);
}

static int start(struct profile_recording *recording, struct error *error)
{
	const struct profile_record_options *options = recording->options;
	int r = child_start(&recording->child, options->command, error) ?: find_target(recording, error)
									  ?: open_events(recording, error);

	if (r < 0)
		return r;
	if (!options->command)
		log_info("sampling %s; Ctrl-C ends the recording",
			 recording->events.events[recording->events.main].name);
	begin_profile(recording);
	return child_run(&recording->child, error);
}

/* Takes all samples so far, and notes what a reader must know about them. */
static void end_profile(struct profile_recording *recording)
{
	struct stack_totals *totals = &recording->totals;
	struct strings *notes = &recording->facts.notes;

	recording->facts.duration_ns = perf_now_ns() - recording->start_ns;
	sample_stream_play(totals->stream, stack_totals_add, totals);
	recording->facts.n_lost += sample_stream_gaps(totals->stream, notes);
	if (recording->lacks_counters)
		strings_add(notes, "this host cannot sample a counter, so the profile is of CPU time.");
	if (totals->n_cut > totals->n_samples / 10)
		strings_addf(notes, "many stacks are cut short, so callers get too small a total. %s",
			     totals->unwinding == UNWIND_DWARF
				     ? "They are deeper than 16 KiB, or their code has no .eh_frame."
				     : FRAME_POINTER_ADVICE);
}

static int record_to_file(struct profile_recording *recording, struct error *error)
{
	const char *path = recording->options->output ?: DEFAULT_OUTPUT;
	CLEANUP(outfile_release)
	struct outfile file = { .is_private = true, .keeps_old = !recording->options->output };
	struct stack_totals *totals = &recording->totals;
	int r = outfile_open(&file, path, error) ?: start(recording, error);

	if (r < 0)
		return r;
	sample_stream_run(totals->stream, &recording->child, recording->options->duration_ns,
			  stack_totals_add, totals);
	sample_stream_stop(totals->stream);
	recording->facts.is_whole_command = recording->target.kind == TARGET_COMMAND &&
					    recording->child.finished && !recording->child.signal &&
					    !recording->child.is_interrupted;
	end_profile(recording);
	for (size_t i = 0; i < recording->facts.notes.count; i++)
		log_warn("%s", recording->facts.notes.items[i]);
	if ((r = sample_stream_check(totals->stream, error)) < 0)
		return r;
	stack_totals_write(totals, &recording->facts, file.stream);
	if ((r = outfile_commit(&file, error)) == 0)
		log_info("%" PRIu64 " samples, %" PRIu64 " lost, %.3f s. Next: pmuctl profile report %s",
			 totals->n_samples, recording->facts.n_lost,
			 ns_to_seconds(recording->facts.duration_ns), path);
	return r;
}

static int add_to_folder(struct profile_recording *recording, struct error *error)
{
	const struct profile_record_options *options = recording->options;
	struct profile_facts *facts = &recording->facts;
	CLEANUP(freep)
	char *path = profile_folder_path(options->output, facts->start_unix_ns, facts->duration_ns);
	CLEANUP(outfile_release) struct outfile file = { .is_private = true };
	int r = outfile_open(&file, path, error);

	if (r == 0) {
		stack_totals_write(&recording->totals, facts, file.stream);
		r = outfile_commit(&file, error);
	}
	profile_folder_prune(options->output, options->kept_bytes);
	strings_release(&facts->notes);
	if (r < 0 && facts->duration_ns / MOST_WAITING_PROFILES < options->rotation_ns)
		return r;
	facts->n_lost = 0;
	stack_totals_clear(&recording->totals);
	symbolizer_sweep(sample_stream_symbolizer(recording->totals.stream));
	recording->start_ns += facts->duration_ns;
	facts->start_unix_ns = (int64_t)(unix_seconds() * 1e9) - (perf_now_ns() - recording->start_ns);
	return_free_memory();
	return r;
}

static int record_to_folder(struct profile_recording *recording, struct error *error)
{
	const struct profile_record_options *options = recording->options;

	if ((mkdir(options->output, 0700) < 0 && errno != EEXIST) || !file_is(options->output, S_IFDIR) ||
	    access(options->output, W_OK) < 0)
		return error_set(error, -ENOTDIR,
				 "%s: is not a folder that can be written. Choose another with -o.",
				 options->output);

	int r = start(recording, error);
	int64_t left_ns = options->duration_ns ?: INT64_MAX;

	if (r < 0)
		return r;
	while (left_ns > 0) {
		int64_t turn_ns = MIN(options->rotation_ns, left_ns), from_ns = perf_now_ns();

		sample_stream_run(recording->totals.stream, &recording->child, turn_ns, stack_totals_add,
				  &recording->totals);
		left_ns = perf_now_ns() - from_ns < turn_ns ? 0 : left_ns - turn_ns;
		end_profile(recording);
		r = add_to_folder(recording, error);
		if (r < 0 && left_ns > 0)
			log_warn("%s", error->message);
	}
	return r;
}

static int record(const struct usage *usage, const struct profile_record_options *options)
{
	bool by_dwarf = options->unwinding == UNWIND_DWARF;
	uint64_t usual_frequency = options->rotation_ns ? 19 : by_dwarf ? 99 : 999;
	CLEANUP(recording_release)
	struct profile_recording recording = {
		.options = options,
		.request = { .target = &recording.target,
			     .frequency =
				     options->frequency == NOT_GIVEN ? usual_frequency : options->frequency,
			     .period = options->period,
			     .ring_size = ring_round_size((size_t)options->buffer_bytes),
			     .sample_type = PERF_SAMPLE_CGROUP,
			     .without_idle = true,
			     .interval_ns = options->rotation_ns ? 200 * NS_PER_MS : 0 },
		.totals = { .events = &recording.events,
			    .unwinding = (enum unwinding)options->unwinding,
			    .owners = { .host = &options->host, .container_logs = options->container_logs } },
		.facts.without_lines = options->rotation_ns > 0,
		.lock_fd = -1,
	};
	struct error error;

	if (!unwind_prepare(recording.totals.unwinding, &recording.request))
		return usage_error(usage, "--unwind dwarf works on arm64 and x86-64 only");

	int r = (options->rotation_ns ? record_to_folder : record_to_file)(&recording, &error);
	int status = r < 0 ? command_fail(&error) : EXIT_SUCCESS;

	return recording.child.exit_status ?: status;
}

/* Returns NULL, or what is wrong. */
static const char *check(const struct profile_record_options *options, const struct operands *operands)
{
	int n_targets = options->all + (options->pid != NOT_GIVEN) + !!options->cgroup + !!options->pod;

	if (operands->count)
		return "put -- before the command";
	if (!n_targets && !options->command)
		return "say what to record: -- CMD, --pid PID, --cgroup PATH, --pod NS/NAME or --all";
	if (n_targets > 1)
		return "give one of --pid, --cgroup, --pod and --all";
	if (options->pid != NOT_GIVEN && (options->pid == 0 || options->pid > INT32_MAX))
		return "--pid takes the number of a process";
	if (options->frequency == 0 || options->period > (UINT64_C(1) << 40))
		return "--frequency must be at least 1, and --period at most 2^40";
	if (options->buffer_bytes > LARGEST_BUFFER)
		return "--buffer is at most 1G; a bare number is KiB";
	if (options->rotation_ns && (options->rotation_ns < NS_PER_SECOND || !options->output))
		return "--rotate takes at least 1s, and a folder with -o";
	return NULL;
}

static void options_release(struct profile_record_options *options)
{
	strings_release(&options->events);
	strings_release(&options->configs);
}

static int run_profile_record(int argc, char **argv)
{
	CLEANUP(options_release)
	struct profile_record_options options = { .host = HOST_INIT,
						  .container_logs = DEFAULT_CONTAINER_LOGS,
						  .runtime_directory = SHARING_DEFAULT_DIRECTORY,
						  .pid = NOT_GIVEN,
						  .frequency = NOT_GIVEN,
						  .buffer_bytes = 512 << 10,
						  .kept_bytes = 256 << 20 };
	const struct flag flags[] = {
		{ "output", 'o', FLAG_TEXT, &options.output, "FILE",
		  "The pprof file to write (default " DEFAULT_OUTPUT "), or the folder for --rotate." },
		{ "event", 'e', FLAG_LIST, &options.events, "NAME",
		  "An event or a metric, such as l2_mpki (default cycles, or cpu-clock without a PMU). "
		  "Repeatable." },
		{ "pid", 'p', FLAG_NUMBER, &options.pid, "PID", "Sample this process and its descendants." },
		{ "cgroup", 0, FLAG_TEXT, &options.cgroup, "PATH",
		  "Sample this cgroup and its descendants." },
		{ "pod", 0, FLAG_TEXT, &options.pod, "NS/NAME", "Sample this pod of this node." },
		{ "all", 'a', FLAG_SWITCH, &options.all, NULL, "Sample every process and the kernel." },
		{ "duration", 'd', FLAG_SECONDS, &options.duration_ns, "TIME",
		  "Stop after this long, and end CMD." },
		{ "frequency", 'F', FLAG_NUMBER, &options.frequency, "HZ",
		  "Samples a second of each event on a busy CPU (default 999; 99 with dwarf, 19 with "
		  "--rotate)." },
		{ "period", 'c', FLAG_NUMBER, &options.period, "N", "Sample every Nth event instead." },
		{ "unwind", 0, FLAG_CHOICE, &options.unwinding, "fp|dwarf",
		  "Find callers by frame pointers (the default), or by .eh_frame and a copy of the stack." },
		{ "rotate", 0, FLAG_SECONDS, &options.rotation_ns, "TIME",
		  "Write a profile into the folder this often. The default event is then cpu-clock." },
		{ "keep", 0, FLAG_BYTES, &options.kept_bytes, "SIZE",
		  "With --rotate, remove the oldest profiles above this size (default 256M)." },
		{ "buffer", 0, FLAG_KIB, &options.buffer_bytes, "KIB",
		  "The size of each CPU's buffer (default 512)." },
		{ "pmu-config", 0, FLAG_LIST, &options.configs, "FILE",
		  "A table with more events. Repeatable." },
		{ "path.container-logs", 0, FLAG_TEXT, &options.container_logs, "DIR",
		  "Where the names of pods are read (default " DEFAULT_CONTAINER_LOGS ")." },
		SHARING_FLAG(&options.runtime_directory),
		HOST_FLAGS(&options.host),
	};
	const struct usage usage = {
		"pmuctl profile record", "[FLAGS] [-- CMD [ARG...]]",
		"Samples the call stacks of CMD with its threads and children, and writes a pprof "
		"file for\n'pmuctl profile report'. With --pid, --cgroup, --pod or --all it samples "
		"those instead, until\nCMD ends or Ctrl-C. The exit status is that of CMD.",
		flags, ARRAY_SIZE(flags)
	};
	struct operands operands;
	int status = flags_parse(&usage, argc, argv, &operands);

	if (status != FLAGS_CONTINUE)
		return status;
	options.command = operands.command && operands.command[0] ? operands.command : NULL;

	const char *fault = check(&options, &operands);

	return fault ? usage_error(&usage, "%s", fault) : record(&usage, &options);
}

COMMAND("profile record", "Sample call stacks on cycles, misses or any event, into a pprof file.",
	run_profile_record)
