#include <inttypes.h>
#include <stdio.h>

#include "base/flags.h"
#include "base/log.h"
#include "pmuctl/command.h"
#include "spe/branches.h"
#include "spe/period.h"
#include "spe/profile.h"
#include "table/cores.h"

struct report {
	struct host host;
	bool json, prometheus, records;
	uint64_t top, period;
	uint32_t midr; /* from --cpu */

	uint32_t seen_midr;
	enum spe_encoding encoding;
	struct spe_profile profile;
	struct spe_series series;
	struct spe_branches branches;
	struct buf out;
};

static enum spe_encoding encoding_for(struct report *report, const struct spe_sample *sample)
{
	uint32_t midr = report->midr ?: sample->midr;

	if (midr != report->seen_midr)
		report->encoding = spe_encoding_of(midr);
	report->seen_midr = midr;
	return report->encoding;
}

static void add_to_profile(void *context, const struct spe_sample *sample)
{
	struct report *report = context;

	spe_profile_add(&report->profile, sample, encoding_for(report, sample));
}

static void add_to_series(void *context, const struct spe_sample *sample)
{
	struct report *report = context;

	spe_series_add(&report->series, sample->record, encoding_for(report, sample),
		       (uint32_t)report->period ?: sample->period ?: 1);
}

static void add_to_branches(void *context, const struct spe_sample *sample)
{
	struct report *report = context;

	spe_branches_add(&report->branches, sample);
}

static void print(struct buf *out)
{
	fwrite(buf_text(out), 1, out->length, stdout);
	buf_clear(out);
}

static void print_sample(void *context, const struct spe_sample *sample)
{
	struct report *report = context;
	struct location location = { 0 };

	if (spe_has(sample->record, SPE_PC))
		location = symbolizer_resolve(report->profile.hotspots.symbolizer, sample->pid,
					      spe_code_address(sample->record->values[SPE_PC]));
	spe_sample_write_json(sample, location, &report->out);
	print(&report->out);
}

static void write_series(struct report *report)
{
	const struct spe_file_summary *file = &report->profile.file;
	struct expose expose = { .out = &report->out, .format = EXPOSE_TEXT };

	report->series.pmu = "arm_spe_0";
	report->series.period = file->period;
	report->series.withheld = !file->period;
	report->series.spans = file->spans;
	report->series.skipped_bytes = file->skipped_bytes;
	spe_series_expose(&report->series, 1, &expose);
	expose_finish(&expose);
	if (!file->period)
		log_warn("the file does not give its period, so the totals are left out. Give it with "
			 "--period.");
}

static void warn_of_losses(const char *path, const struct spe_file_summary *file)
{
	if (file->skipped_bytes)
		log_warn("%s: skipped %" PRIu64 " bytes that are damaged, cut off or of unknown kinds.", path,
			 file->skipped_bytes);
	if (file->missing_bytes)
		log_warn("%s: is cut short: at least %" PRIu64 " bytes are missing.", path,
			 file->missing_bytes);
	if (file->lost_events)
		log_warn("%s: %" PRIu64
			 " records of maps and threads were lost, so some symbols may be wrong.",
			 path, file->lost_events);
}

static void report_release(struct report *report)
{
	spe_profile_release(&report->profile);
	spe_branches_release(&report->branches);
	symbolizer_free(report->profile.hotspots.symbolizer);
	buf_release(&report->out);
}

static int run(struct report *report, const char *path)
{
	struct spe_profile *profile = &report->profile;
	struct spe_reading reading = {
		.on_sample = report->records            ? print_sample
			     : report->prometheus       ? add_to_series
			     : report->branches.program ? add_to_branches
							: add_to_profile,
		.context = report,
		.symbolizer = report->prometheus ? NULL : symbolizer_new(&report->host),
		.host = &report->host,
		.show_progress = !report->records,
	};
	struct error error;

	profile->hotspots.symbolizer = report->branches.symbolizer = reading.symbolizer;
	if (spe_read_file(path, &reading, &profile->file, &error) < 0) {
		log_error("%s", error.message);
		return EXIT_FAILURE;
	}
	profile->file.period = (uint32_t)report->period ?: profile->file.period;
	hotspots_sort(&profile->hotspots);
	if (report->branches.program && !report->branches.count) {
		log_error(
			"%s: has no branches of %s. Record with branches, and keep the program where it ran.",
			path, report->branches.program);
		return EXIT_FAILURE;
	}
	if (report->branches.program)
		spe_branches_write(&report->branches, &report->out);
	else if (report->prometheus)
		write_series(report);
	else if (!report->records)
		(report->json ? spe_profile_write_json : spe_profile_write_text)(
			profile, (size_t)MIN(report->top, profile->hotspots.count), &report->out);
	if (!report->json && profile->sources.numbered && !report->seen_midr)
		log_info("the file does not name its core, so data sources are numbers. Name it with --cpu.");
	print(&report->out);
	warn_of_losses(path, &profile->file);
	return EXIT_SUCCESS;
}

static int spe_report_command(int argc, char **argv)
{
	CLEANUP(report_release) struct report report = { .host = HOST_INIT, .top = 20 };
	const char *cpu = NULL, *program = NULL;
	const struct flag flags[] = {
		{ "json", 0, FLAG_SWITCH, &report.json, NULL, "Print the report as JSON." },
		{ "prometheus", 0, FLAG_SWITCH, &report.prometheus, NULL,
		  "Print the series that pmu-exporter --spe would serve for these records." },
		{ "records", 0, FLAG_SWITCH, &report.records, NULL, "Print each record as a line of JSON." },
		{ "bolt", 0, FLAG_TEXT, &program, "PROGRAM",
		  "Print that program's branches, for 'perf2bolt --pa'." },
		{ "top", 'n', FLAG_NUMBER, &report.top, "N", "How many instructions to list (default 20)." },
		{ "cpu", 0, FLAG_TEXT, &cpu, "NAME|MIDR",
		  "The core that made the records, which names the data sources (default: the file's)." },
		{ "period", 0, FLAG_NUMBER, &report.period, "N",
		  "The period that the records were taken at, rounded down to a multiple of 256 (default: "
		  "the file's)." },
		HOST_FLAGS(&report.host),
	};
	const struct usage usage = { "pmuctl spe report", "[FLAGS] [FILE]",
				     "Shows latency percentiles, data sources and the instructions that wait "
				     "longest in an Arm SPE "
				     "recording. FILE is a perf.data (the default), from 'pmuctl spe record' "
				     "or from perf, or raw AUX "
				     "bytes; - is standard input.",
				     flags, ARRAY_SIZE(flags) };
	struct core_identity core = { 0 };
	struct operands operands;
	struct error error;
	int status = flags_parse(&usage, argc, argv, &operands);

	if (status != FLAGS_CONTINUE)
		return status;
	for (char **word = operands.command; word && *word; word++)
		operands.items[operands.count++] = *word;
	if (operands.count > 1)
		return usage_error(&usage, "give one file, not %zu", operands.count);
	if (report.prometheus && (report.json || report.records))
		return usage_error(&usage, "--prometheus excludes --json and --records");
	if (program && (report.prometheus || report.json || report.records))
		return usage_error(&usage, "--bolt excludes --prometheus, --json and --records");
	report.branches.program = program ? basename(program) : NULL;
	if (report.period > UINT32_MAX)
		return usage_error(&usage, "--period is at most %" PRIu32, SPE_LONGEST_PERIOD);
	if (cpu && core_parse(cpu, &core, &error) < 0)
		return usage_error(&usage, "%s", error.message);
	report.midr = core.midr;
	report.period = report.period >= SPE_PERIOD_STEP ? spe_round_period(report.period, 0) : report.period;
	return run(&report, operands.count ? operands.items[0] : "perf.data");
}

COMMAND("spe report", "Show memory latency from an Arm SPE recording.", spe_report_command)
