#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "base/log.h"
#include "base/mem.h"
#include "host/child.h"
#include "host/sharing.h"
#include "pmuctl/command.h"
#include "pmuctl/stat/repeats.h"
#include "pmuctl/stat/result.h"
#include "pmuctl/table_options.h"

#define NO_PID UINT64_MAX
#define READING_INTERVAL_NS (50 * NS_PER_MS)

/* With thousands of threads a reading is slow, and must not become the load. */
enum { REST_PER_READING = 50, MOST_REPEATS = 10000 };

struct stat_options {
	struct host host;
	struct table_options tables;
	char *const *command;
	const char *cgroup;
	uint64_t pid, repeats;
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
	bool attaches = options->pid != NO_PID || options->cgroup;
	double waited_before = waited_cpu_seconds();
	int r = child_start(child, options->command, error);

	if (r == 0 && options->cgroup)
		r = target_cgroup(&target, &options->host, options->cgroup, error);
	else if (r == 0 && attaches)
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
				  .cgroup = options->cgroup,
				  .topology = options->tables.topology,
				  .pid = (pid_t)options->pid,
				  .exit_status = child->exit_status,
				  .signal = child->signal,
				  .is_stopped = !child->finished,
				  .seconds = ns_to_seconds(perf_now_ns() - start_ns),
				  .waited_cpu_seconds = attaches ? 0 : waited_cpu_seconds() - waited_before };
	return task_finish(task, error);
}

/* Gives the exit status of the last run. They stop at one that a signal ends, or that ends unlike the first.
 */
static int count_runs(const struct stat_options *options, struct task *task, json_t **result,
		      int *exit_status, struct error *error)
{
	CLEANUP(repeats_release) struct repeats repeats = { 0 };
	int first_status = 0;

	for (uint64_t i = 0; i < options->repeats; i++) {
		CLEANUP(child_release) struct child child = { 0 };
		struct stat_run run;

		if (options->repeats > 1)
			repeats_prepare(&repeats, task);

		int r = count(options, task, &child, &run, error);

		*exit_status = child.exit_status;
		if (r < 0)
			return r;
		if (i > 0 && child.is_interrupted) {
			log_warn("the run that was interrupted is left out");
			break;
		}
		repeats_add(&repeats, task, stat_result(task, &run));
		first_status = i ? first_status : child.exit_status;
		if (child.signal || child.is_interrupted || child.exit_status != first_status)
			break;
	}
	*result = options->repeats > 1 ? repeats_result(&repeats, task)
				       : json_incref(json_array_get(repeats.results, 0));
	return 0;
}

static int print(const struct stat_options *options, const json_t *result, struct outfile *file,
		 struct error *error)
{
	CLEANUP(buf_release) struct buf text = { 0 };

	/* As with time and perf stat, the command keeps standard output to itself. */
	FILE *stream = file->stream ?: options->command && !options->json ? stderr : stdout;

	if (options->json) {
		json_print(result, stream);
	} else {
		stat_add_text(result, &text);
		fputs(text.data, stream);
	}
	return file->stream ? outfile_commit(file, error) : 0;
}

/* The daemon is paused where it has every counter, and for repeats or a cgroup. That takes root. */
static int plan_counting(const struct stat_options *options, struct task *task, struct local *local,
			 int *lock_fd, struct error *error)
{
	int r = task_plan(task, local, options->tables.topology, error);

	if (r < 0 || !(task_is_crowded(task) || options->cgroup || options->repeats > 1) ||
	    (*lock_fd = sharing_borrow(options->runtime_directory)) < 0)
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
	json_auto_t *result = NULL;
	struct table_options *tables = &options->tables;
	int exit_status = 0;
	struct error error;

	if (table_options_load_config(tables) != EXIT_SUCCESS)
		return EXIT_FAILURE;
	if (topology_load(&options->host, &tables->topology, &error) < 0 ||
	    local_discover(&local, &options->host, tables->topology, tables->config, &tables->choice,
			   &error) < 0 ||
	    plan_counting(options, &task, &local, &lock_fd, &error) < 0 ||
	    (options->output && outfile_open(&file, options->output, &error) < 0) ||
	    count_runs(options, &task, &result, &exit_status, &error) < 0 ||
	    print(options, result, &file, &error) < 0) {
		log_error("%s", error.message);
		return exit_status ?: EXIT_FAILURE;
	}
	return exit_status;
}

static const char *check(const struct stat_options *options, const struct operands *operands)
{
	if (operands->count || (!options->command && options->pid == NO_PID && !options->cgroup))
		return "give the command after --, as in 'pmuctl stat -- ls -l', or name --pid or --cgroup";
	if (options->cgroup && options->pid != NO_PID)
		return "give --pid or --cgroup, not both";
	if (options->repeats < 1 || options->repeats > MOST_REPEATS)
		return "--repeat takes from 1 to 10000";
	if (options->repeats > 1 && (options->cgroup || options->pid != NO_PID))
		return "--repeat runs a command again, so it takes no --pid and no --cgroup";
	if (options->pid != NO_PID && (options->pid == 0 || options->pid > INT32_MAX))
		return "--pid takes the number of a process";
	return NULL;
}

static int run_stat(int argc, char **argv)
{
	CLEANUP(options_release)
	struct stat_options options = {
		.host = HOST_INIT, .pid = NO_PID, .repeats = 1, .runtime_directory = SHARING_DEFAULT_DIRECTORY
	};
	const struct flag flags[] = {
		{ "pid", 'p', FLAG_NUMBER, &options.pid, "PID",
		  "Count this running process and its children." },
		{ "cgroup", 0, FLAG_TEXT, &options.cgroup, "PATH",
		  "Count this cgroup and its descendants, such as /system.slice/nginx.service. It needs "
		  "root." },
		{ "repeat", 'r', FLAG_NUMBER, &options.repeats, "N",
		  "Run CMD so many times, and give the means with their 95% intervals." },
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
		"With --pid or --cgroup it counts that instead, until it or CMD ends, or Ctrl-C. It needs no "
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
