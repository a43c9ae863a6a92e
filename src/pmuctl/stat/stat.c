#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/mem.h"
#include "host/child.h"
#include "host/sharing.h"
#include "pmuctl/command.h"
#include "pmuctl/stat/result.h"
#include "pmuctl/table_options.h"

#define NO_PID UINT64_MAX
#define READING_INTERVAL_NS (50 * NS_PER_MS)

/* With thousands of threads a reading is slow, and must not become the load. */
enum { REST_PER_READING = 50 };

struct stat_options {
	struct host host;
	struct table_options tables;
	char *const *command;
	uint64_t pid;
	int64_t duration_ns;
	const char *output, *runtime_directory;
	bool json;
};

static void options_release(struct stat_options *options)
{
	table_options_release(&options->tables);
}

struct reading_schedule {
	struct task *task;
	int64_t due_ns;
};

static bool read_if_due(void *context)
{
	struct reading_schedule *schedule = context;
	int64_t now_ns = perf_now_ns();

	if (now_ns >= schedule->due_ns) {
		task_update(schedule->task);
		schedule->due_ns = now_ns + REST_PER_READING * (perf_now_ns() - now_ns);
	}
	return true;
}

/* They may include those of a shell that became this process by exec. */
static double waited_cpu_seconds(void)
{
	struct rusage usage = { 0 };

	getrusage(RUSAGE_CHILDREN, &usage);
	return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
	       (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e-6;
}

static int count(const struct stat_options *options, struct task *task, struct child *child,
		 struct stat_run *run, struct error *error)
{
	CLEANUP(target_release) struct target target = { 0 };
	bool attaches = options->pid != NO_PID;
	double waited_before = waited_cpu_seconds();
	int r = child_start(child, options->command, error);

	if (r == 0 && attaches)
		r = target_process(&target, &options->host, (pid_t)options->pid, error);
	else
		target_command(&target, &options->host, child);
	r = r ?: task_attach(task, &target, error);

	int64_t start_ns = perf_now_ns();

	r = r ?: child_run(child, error);
	if (r < 0)
		return r;
	target_follow(&target,
		      &(struct target_wait){ .child = child,
					     .interval_ns = READING_INTERVAL_NS,
					     .duration_ns = options->duration_ns,
					     .poll = read_if_due,
					     .context = &(struct reading_schedule){ .task = task } });
	*run = (struct stat_run){ .command = attaches ? NULL : options->command,
				  .pid = (pid_t)options->pid,
				  .exit_status = child->exit_status,
				  .signal = child->signal,
				  .seconds = ns_to_seconds(perf_now_ns() - start_ns),
				  .waited_cpu_seconds = attaches ? 0 : waited_cpu_seconds() - waited_before };
	return task_finish(task, error);
}

static int print(const struct stat_options *options, const struct task *task, const struct stat_run *run,
		 struct outfile *file, struct error *error)
{
	json_auto_t *result = stat_result(task, run);
	CLEANUP(buf_release) struct buf text = { 0 };

	/* As with time and perf stat, the command keeps standard output to itself. */
	FILE *stream = file->stream ?: options->command && !options->json ? stderr : stdout;

	if (options->json) {
		json_dumpf(result, stream, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(10));
		fputc('\n', stream);
	} else {
		stat_add_text(result, &text);
		fputs(text.data, stream);
	}
	return file->stream ? outfile_commit(file, error) : 0;
}

/* Where the daemon has every counter, it is paused for the run. That takes root. */
static int plan_counting(const struct stat_options *options, struct task *task, struct local *local,
			 int *lock_fd, struct error *error)
{
	int r = task_plan(task, local, options->tables.topology, error);

	if (r < 0 || !task_is_crowded(task) || access(options->runtime_directory, F_OK) < 0 ||
	    (*lock_fd = sharing_lock(options->runtime_directory, NULL)) < 0)
		return r;
	task_release(task);
	return task_plan(task, local, options->tables.topology, error);
}

static int count_and_print(struct stat_options *options)
{
	CLEANUP(outfile_release) struct outfile file = { 0 };
	CLEANUP(closep) int lock_fd = -1;
	CLEANUP(local_release) struct local local = { 0 };
	CLEANUP(task_release) struct task task = { 0 };
	CLEANUP(child_release) struct child child = { 0 };
	struct table_options *tables = &options->tables;
	struct stat_run run;
	struct error error;

	if (table_options_load_config(tables) != EXIT_SUCCESS)
		return EXIT_FAILURE;
	if (topology_load(&options->host, &tables->topology, &error) < 0 ||
	    local_discover(&local, &options->host, tables->topology, tables->config, &tables->choice,
			   &error) < 0 ||
	    plan_counting(options, &task, &local, &lock_fd, &error) < 0 ||
	    (options->output && outfile_open(&file, options->output, &error) < 0) ||
	    count(options, &task, &child, &run, &error) < 0 ||
	    print(options, &task, &run, &file, &error) < 0) {
		log_error("%s", error.message);
		return child.exit_status ?: EXIT_FAILURE;
	}
	return child.exit_status;
}

static const char *check(const struct stat_options *options, const struct operands *operands)
{
	if (operands->count || (!options->command && options->pid == NO_PID))
		return "give the command after --, as in 'pmuctl stat -- ls -l', or a process with --pid";
	if (options->pid != NO_PID && (options->pid == 0 || options->pid > INT32_MAX))
		return "--pid takes the number of a process";
	return NULL;
}

static int run_stat(int argc, char **argv)
{
	CLEANUP(options_release)
	struct stat_options options = { .host = HOST_INIT,
					.pid = NO_PID,
					.runtime_directory = SHARING_DEFAULT_DIRECTORY };
	const struct flag flags[] = {
		{ "pid", 'p', FLAG_NUMBER, &options.pid, "PID",
		  "Count this running process and its children." },
		{ "duration", 'd', FLAG_SECONDS, &options.duration_ns, "TIME",
		  "Stop after this long, and end CMD." },
		METRIC_FLAGS(&options.tables),
		PMU_CONFIG_FLAG(&options.tables),
		{ "output", 'o', FLAG_TEXT, &options.output, "FILE",
		  "Where to write the result (default: standard error for the text about CMD, else standard "
		  "output)." },
		{ "json", 0, FLAG_SWITCH, &options.json, NULL, "Print JSON." },
		HOST_FLAGS(&options.host),
		SHARING_FLAG(&options.runtime_directory),
	};
	const struct usage usage = {
		"pmuctl stat", "[FLAGS] [-- CMD [ARG...]]",
		"Gives the daemon's metrics for CMD with its threads and children, and names the "
		"bottleneck.\n"
		"With --pid it counts that process instead, until it or CMD ends, or Ctrl-C. It needs no "
		"daemon,\n"
		"and no root where kernel.perf_event_paranoid is 2 or less. The exit status is that of CMD.",
		flags, ARRAY_SIZE(flags)
	};
	struct operands operands;
	int status = flags_parse(&usage, argc, argv, &operands);

	if (status != FLAGS_CONTINUE)
		return status;
	options.command = operands.command && operands.command[0] ? operands.command : NULL;

	const char *fault = check(&options, &operands);

	return fault ? usage_error(&usage, "%s", fault) : count_and_print(&options);
}

COMMAND("stat", "Give the metrics of one command or process.", run_stat)
