#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "base/flags.h"
#include "base/log.h"
#include "host/sharing.h"
#include "pmuctl/command.h"
#include "spe/period.h"
#include "spe/recorder.h"

#define LARGEST_RING (UINT64_C(1) << 30)

static void summarize(const struct spe_recording *recording, const struct spe_recorded *recorded)
{
	log_info("%s holds %.1f MB of SPE records, one for every %" PRIu32
		 " operations. Read it with 'pmuctl spe "
		 "report' or 'perf report'.",
		 recording->path, (double)recorded->aux_bytes / 1e6, recorded->period);
	if (recorded->spans.truncated)
		log_warn("samples were lost after %" PRIu64 " of %" PRIu64
			 " spans. Raise --period or --aux-size.",
			 recorded->spans.truncated, recorded->spans.all);
	if (recorded->spans.collided)
		log_warn("samples collided in %" PRIu64 " of %" PRIu64
			 " spans, and were dropped. Raise --period.",
			 recorded->spans.collided, recorded->spans.all);
	if (recorded->lost_events)
		log_warn("%" PRIu64
			 " records of maps and threads were lost, so some symbols may be missing or wrong.",
			 recorded->lost_events);
}

static int record(const struct host *host, const char *runtime, const struct spe_recording *recording,
		  char **command)
{
	CLEANUP(spe_devices_release) struct spe_devices devices = { 0 };
	CLEANUP(child_release) struct child child = { 0 };
	CLEANUP(closep) int lock = -1;
	struct spe_recorded recorded = { 0 };
	struct error error;
	int r = spe_devices_find(host, &devices, &error);

	/* Without the lock SPE may still be free; if it is not, opening says so. */
	if (r == 0 && (lock = sharing_lock(runtime, &error)) < 0)
		log_debug("%s", error.message);
	r = r ?: child_start(&child, command, &error);
	r = r ?: spe_record(host, &devices, recording, &child, &recorded, &error);
	if (r < 0)
		log_error("%s", error.message);
	if (!recorded.period)
		return child.finished && child.exit_status ? child.exit_status : EXIT_FAILURE;
	summarize(recording, &recorded);
	if (!child.pid)
		return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;

	/* After a fault the command runs on to its end, and the daemon need not wait for that. */
	closep(&lock);
	lock = -1;

	int status = child_wait(&child);

	return r < 0 && status == EXIT_SUCCESS ? EXIT_FAILURE : status;
}

static int spe_record_command(int argc, char **argv)
{
	struct host host = HOST_INIT;
	struct spe_recording recording = { .path = "perf.data", .filter.jitter = true };
	const char *runtime = SHARING_DEFAULT_DIRECTORY;
	struct cpulist cpus = { 0 };
	uint64_t aux_size = 0;
	const struct flag flags[] = {
		{ "all-cpus", 'a', FLAG_SWITCH, &recording.cpu_wide, NULL,
		  "Record all that runs, not just CMD. This is the default without CMD." },
		{ "output", 'o', FLAG_TEXT, &recording.path, "FILE",
		  "Where to write (default perf.data). A file that is there becomes FILE.old." },
		{ "cpus", 'C', FLAG_CPUS, &cpus, "LIST", "Record only on these CPUs, such as 0-3,8." },
		{ "period", 'c', FLAG_NUMBER, &recording.period, "N",
		  "Sample one operation in N, rounded down to a multiple of 256 (default: the core's "
		  "minimum)." },
		{ "aux-size", 0, FLAG_BYTES, &aux_size, "SIZE",
		  "Each CPU's ring: a power of two, of at least two pages (default 4M if privileged, else "
		  "128K)." },
		SPE_FILTER_FLAGS("", &recording.filter),
		{ "user", 0, FLAG_SWITCH, &recording.user_only, NULL, "Sample user code only." },
		{ "kernel", 0, FLAG_SWITCH, &recording.kernel_only, NULL, "Sample the kernel only." },
		{ "physical", 0, FLAG_SWITCH, &recording.physical_addresses, NULL,
		  "Record physical addresses too; it needs CAP_PERFMON." },
		HOST_FLAGS(&host),
		SHARING_FLAG(&runtime),
	};
	const struct usage usage = { "pmuctl spe record", "[FLAGS] [-- CMD [ARG...]]",
				     "Records Arm SPE samples to a perf.data, until CMD ends or, without "
				     "one, until Ctrl-C. A running "
				     "pmu-exporter pauses meanwhile. The exit status is CMD's.",
				     flags, ARRAY_SIZE(flags) };
	struct operands operands;
	struct error error;
	int status = flags_parse(&usage, argc, argv, &operands);

	if (status != FLAGS_CONTINUE)
		return status;
	if (operands.count)
		return usage_error(&usage, "put '--' before the command, '%s'", operands.items[0]);
	if (operands.command && !operands.command[0])
		return usage_error(&usage, "no command follows '--'");
	if (recording.user_only && recording.kernel_only)
		return usage_error(&usage, "--user and --kernel exclude each other; give neither for both");
	if (recording.period > UINT32_MAX)
		return usage_error(&usage, "--period is at most %" PRIu32, SPE_LONGEST_PERIOD);
	if (aux_size && (aux_size < 2 * perf_page_size() || aux_size > LARGEST_RING ||
			 aux_size != ring_round_size((size_t)aux_size)))
		return usage_error(&usage, "--aux-size must be a power of two from %zuK to 1G",
				   2 * perf_page_size() / 1024);
	if (spe_filter_check(&recording.filter, &error) < 0)
		return usage_error(&usage, "%s", error.message);
	recording.aux_size = (size_t)aux_size;
	recording.cpus = cpulist_count(&cpus) ? &cpus : NULL;
	return record(&host, runtime, &recording, operands.command);
}

COMMAND("spe record", "Record Arm SPE samples to a perf.data.", spe_record_command)
