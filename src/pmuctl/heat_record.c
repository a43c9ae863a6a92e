#include <inttypes.h>
#include <time.h>

#include "base/flags.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/parse.h"
#include "heat/collector.h"
#include "host/ring.h"
#include "perf/sample_stream.h"
#include "pmuctl/command.h"
#include "pmuctl/heat_output.h"

#define NO_PID UINT64_MAX
#define LARGEST_BUFFER_KIB (1 << 20)

struct heat_record_options {
	struct host host;
	const char *event, *output;
	struct strings configs;
	uint64_t pid, frequency, period, buffer_bytes;
	int64_t duration_ns;
	bool all, json;
	char **command;
};

struct heat_recording {
	const struct heat_record_options *options;
	struct target target;
	struct stream_request request;
	struct child child;
	struct sampled_event event;
	struct sample_stream *stream;
	struct heat_trace trace;
	struct outfile file;
	struct strings warnings;
};

static void session_release(struct heat_recording *session)
{
	sample_stream_free(session->stream);
	target_release(&session->target);
	sampled_event_release(&session->event);
	heat_trace_release(&session->trace);
	outfile_release(&session->file);
	strings_release(&session->warnings);
	child_release(&session->child);
}

static int open_named_event(struct heat_recording *session, const struct topology *topology,
			    const struct config *config, const char *name, struct error *error)
{
	sampled_event_release(&session->event);

	int r = sampled_event_find(topology, config, name, &session->event, error);

	return r < 0 ? r : sample_stream_open(&session->request, &session->event, 1, &session->stream, error);
}

static int open_events(struct heat_recording *session, struct error *error)
{
	const struct heat_record_options *options = session->options;
	CLEANUP(topology_freep) struct topology *topology = NULL;
	CLEANUP(config_freep) struct config *config = NULL;
	int r = topology_load(&options->host, &topology, error);

	if (r == 0)
		r = config_load(&options->configs, &config, &session->warnings, error);
	if (r < 0)
		return r;
	r = open_named_event(session, topology, config, options->event ? options->event : EVENT_CYCLES,
			     error);

	if (!options->event && needs_clock_instead(r))
		r = open_named_event(session, topology, config, CLOCK_EVENT, error);
	return r;
}

static char *describe_source(const struct heat_record_options *options)
{
	char name[64] = "";

	if (options->all)
		return xstrdup("all processes");
	if (options->pid != NO_PID) {
		host_read_text(name, sizeof(name), options->host.procfs, "%d/comm", (int)options->pid);
		return xasprintf("%s, process %d", name, (int)options->pid);
	}
	/* Arguments can hold passwords, and traces are passed around. */
	return xstrdup(basename(options->command[0]));
}

static int start(struct heat_recording *session, struct error *error)
{
	const struct heat_record_options *options = session->options;
	int r = outfile_open(&session->file, options->output, error);

	if (r == 0)
		r = child_start(&session->child, options->command, error);
	if (r == 0 && options->pid != NO_PID)
		r = target_process(&session->target, &options->host, (pid_t)options->pid, error);
	else if (options->all)
		target_host(&session->target, &options->host);
	else
		target_command(&session->target, &options->host, &session->child);
	if (r < 0)
		return r;
	session->request = (struct stream_request){
		.target = &session->target,
		.frequency = options->frequency,
		.period = options->period,
		.ring_size = ring_round_size((size_t)options->buffer_bytes),
	};
	session->trace.source = describe_source(options);
	r = open_events(session, error);
	if (r == 0 && !options->command)
		log_info("sampling %s; Ctrl-C ends the recording", session->event.name);
	return r < 0 ? r : child_run(&session->child, error);
}

static uint64_t to_unix_ms(double monotonic_seconds)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)(((double)now.tv_sec + ns_to_seconds(now.tv_nsec - perf_now_ns()) +
			   monotonic_seconds) *
			  1e3);
}

static void take_sample(void *collector, const struct tape_sample *sample)
{
	heat_collector_add(collector, (int64_t)sample->time_ns, sample->pid, sample->address, sample->period);
}

static int make_trace(struct heat_recording *session, struct error *error)
{
	struct heat_trace *trace = &session->trace;
	CLEANUP(heat_collector_release)
	struct heat_collector collector = { .trace = trace,
					    .symbolizer = sample_stream_symbolizer(session->stream) };
	int r = sample_stream_check(session->stream, error);

	trace->n_lost = sample_stream_gaps(session->stream, &session->warnings);
	if (r < 0)
		return r;
	/* Only now has a JIT written the names of all of its code. */
	sample_stream_play(session->stream, take_sample, &collector);
	heat_collector_finish(&collector);
	trace->t0_unix_ms = to_unix_ms(trace->t0_seconds);
	return 0;
}

static int record(const struct heat_record_options *options)
{
	CLEANUP(session_release)
	struct heat_recording session = { .options = options, .file.is_private = true };
	struct heat_trace *trace = &session.trace;
	struct error error;
	int r = start(&session, &error);

	if (r == 0) {
		sample_stream_run(session.stream, &session.child, options->duration_ns, NULL, NULL);
		sample_stream_stop(session.stream);
		r = make_trace(&session, &error);
	}
	if (r == 0) {
		trace->unit = xstrdup(session.event.unit);
		r = heat_output(trace, &session.file, options->json, &error);
	}
	if (r == 0)
		log_info("%zu sample%s of %s, %" PRIu64
			 " lost, %zu block%s, %.3f s. Next: pmuctl heat view %s -o heat.html",
			 trace->n_samples, plural_s(trace->n_samples), session.event.name, trace->n_lost,
			 trace->n_blocks, plural_s(trace->n_blocks), ns_to_seconds(heat_trace_span_ns(trace)),
			 options->output);

	int status = heat_conclude(r, &session.warnings, &error);

	return session.child.exit_status ? session.child.exit_status : status;
}

/* Returns NULL, or what is wrong. */
static const char *check(const struct heat_record_options *options, const struct operands *operands)
{
	if (operands->count)
		return "put -- before the command";
	if (!options->command && !options->all && options->pid == NO_PID)
		return "say what to record: -- CMD, --pid PID or --all";
	if (options->all && options->pid != NO_PID)
		return "give --pid or --all, not both";
	if (options->pid != NO_PID && (options->pid == 0 || options->pid > INT32_MAX))
		return "--pid takes the number of a process";
	if (options->frequency == 0 || options->period >= HEAT_WEIGHT_LIMIT)
		return "--frequency must be at least 1, and --period below 10^15";
	if (options->buffer_bytes > LARGEST_BUFFER_KIB * 1024ULL)
		return "--buffer is at most 1G; a bare number is KiB";
	if (options->json && text_equal(options->output, "-"))
		return "--json and the trace cannot share standard output";
	return NULL;
}

static void options_release(struct heat_record_options *options)
{
	strings_release(&options->configs);
}

static int run_heat_record(int argc, char **argv)
{
	CLEANUP(options_release)
	struct heat_record_options options = { .host = HOST_INIT,
					       .output = "heat.trace",
					       .pid = NO_PID,
					       .frequency = 999,
					       .buffer_bytes = 512 << 10 };
	const struct flag flags[] = {
		{ "output", 'o', FLAG_TEXT, &options.output, "FILE",
		  "The trace to write (default heat.trace)." },
		{ "pid", 'p', FLAG_NUMBER, &options.pid, "PID", "Sample this running process." },
		{ "all", 'a', FLAG_SWITCH, &options.all, NULL, "Sample every process and the kernel." },
		{ "event", 'e', FLAG_TEXT, &options.event, "NAME",
		  "An event of 'pmuctl list events', or a software one such as page-faults (default cycles, "
		  "or cpu-clock without a PMU)." },
		{ "frequency", 'F', FLAG_NUMBER, &options.frequency, "HZ",
		  "Samples a second on a busy CPU (default 999)." },
		{ "period", 'c', FLAG_NUMBER, &options.period, "N", "Sample every Nth event instead." },
		{ "duration", 'd', FLAG_SECONDS, &options.duration_ns, "TIME",
		  "Stop after this long, and end CMD." },
		{ "buffer", 0, FLAG_KIB, &options.buffer_bytes, "KIB",
		  "The size of each CPU's buffer (default 512)." },
		{ "pmu-config", 0, FLAG_LIST, &options.configs, "FILE",
		  "A table with more events. Repeatable." },
		{ "json", 0, FLAG_SWITCH, &options.json, NULL, "Also print the ranked blocks as JSON." },
		HOST_FLAGS(&options.host),
	};
	const struct usage usage = { "pmuctl heat record", "[FLAGS] [-- CMD [ARG...]]",
				     "Samples CMD with its threads and children, and writes a heat trace for "
				     "'pmuctl heat view'. With --pid\n"
				     "or --all it samples those instead, until CMD ends or Ctrl-C. The exit "
				     "status is that of CMD.",
				     flags, ARRAY_SIZE(flags) };
	struct operands operands;
	int status = flags_parse(&usage, argc, argv, &operands);

	if (status != FLAGS_CONTINUE)
		return status;
	options.command = operands.command && operands.command[0] ? operands.command : NULL;

	const char *fault = check(&options, &operands);

	return fault ? usage_error(&usage, "%s", fault) : record(&options);
}

COMMAND("heat record", "Sample a command or a process into a heat trace.", run_heat_record)
