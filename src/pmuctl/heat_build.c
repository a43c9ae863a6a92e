#include <elf.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/flags.h"
#include "base/mem.h"
#include "base/parse.h"
#include "heat/build.h"
#include "heat/from_spe.h"
#include "pmuctl/command.h"
#include "pmuctl/heat_output.h"
#include "spe/perfdata.h"
#include "symbols/symtab.h"

enum { NOT_CHOSEN = -1 };

struct heat_build_options {
	struct heat_build build;
	struct host host;
	const char *samples_path, *output, *mask;
	int address, weight;
	bool json, is_spe;
};

/* A pipe is not looked at, since that would take its first bytes. */
static bool starts_with(const char *path, const char *magic)
{
	struct stat status;
	char start[16] = "";
	CLEANUP(fclosep)
	FILE *stream = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;

	return stream && fread(start, 1, sizeof(start) - 1, stream) > 0 && text_after(start, magic);
}

static int make_trace(const struct heat_build_options *options, struct heat_trace *trace,
		      struct strings *warnings, struct error *error)
{
	if (options->is_spe) {
		struct heat_spe_request request = { &options->host, options->samples_path,
						    MAX(options->address, 0), MAX(options->weight, 0) };

		return heat_from_spe(&request, trace, warnings, error);
	}

	CLEANUP(lines_release) struct lines samples = { 0 };
	int r = lines_open(&samples, options->samples_path, error);

	return r < 0 ? r : heat_build(&options->build, &samples, trace, warnings, error);
}

static int build(const struct heat_build_options *options)
{
	CLEANUP(heat_trace_release) struct heat_trace trace = { 0 };
	CLEANUP(strings_release) struct strings warnings = { 0 };
	CLEANUP(outfile_release) struct outfile file = { .is_private = true };
	const char *output = options->output || options->json ? options->output : "-";
	struct error error;
	int r = output ? outfile_open(&file, output, &error) : 0;

	if (r == 0)
		r = make_trace(options, &trace, &warnings, &error);
	if (r == 0)
		r = heat_output(&trace, &file, options->json, &error);
	if (r == 0)
		fprintf(stderr, "%" PRIu64 " samples, %zu %s (%.1f%%), %zu distinct blocks, %.3f s\n",
			trace.n_read, trace.n_samples, trace.n_regions ? "in jit" : "placed",
			100.0 * (double)trace.n_samples / (double)trace.n_read, trace.n_blocks,
			(double)heat_trace_span_ns(&trace) / 1e9);
	return heat_conclude(r, &warnings, &error);
}

static int run_heat_build(int argc, char **argv)
{
	struct heat_build_options options = { .build.mask = HEAT_DEFAULT_MASK,
					      .host = HOST_INIT,
					      .address = NOT_CHOSEN,
					      .weight = NOT_CHOSEN };
	const struct flag flags[] = {
		{ "output", 'o', FLAG_TEXT, &options.output, "FILE",
		  "Write the trace here, not to standard output." },
		{ "event", 'e', FLAG_TEXT, &options.build.event, "NAME",
		  "Take only the samples of this event." },
		{ "guest-prefix", 0, FLAG_TEXT, &options.build.guest_prefix, "TEXT",
		  "Map entries named TEXTPC+SPAN are guest code (default " HEAT_DEFAULT_GUEST_PREFIX ")." },
		{ "mask", 0, FLAG_TEXT, &options.mask, "HEX",
		  "Fold guest addresses with this mask (default 1FFFFFF)." },
		{ "symbol", 0, FLAG_TEXT, &options.build.cache_symbol, "NAME",
		  "The ELF symbol of the code cache (default " HEAT_DEFAULT_CACHE_SYMBOL ")." },
		{ "address", 0, FLAG_CHOICE, &options.address, "code|data",
		  "SPE: the address to map (default code)." },
		{ "weight", 0, FLAG_CHOICE, &options.weight, "count|latency",
		  "SPE: what a sample weighs (default count)." },
		{ "json", 0, FLAG_SWITCH, &options.json, NULL,
		  "Print the ranked blocks as JSON; the trace goes only to -o." },
	};
	const struct usage usage = { "pmuctl heat build", "[FLAGS] SAMPLES [MAP] [ELF]",
				     "Makes a heat trace, for 'pmuctl heat view'. SAMPLES is the text of "
				     "'perf script' in any layout\n"
				     "(- for standard input), or an SPE recording. MAP is a JIT's map, such "
				     "as /tmp/perf-PID.map. ELF is\n"
				     "the program: it rebases an emulator's map, or names native code. With "
				     "neither, the names are those\n"
				     "that perf printed.",
				     flags, ARRAY_SIZE(flags) };
	struct operands operands;
	int status = flags_parse(&usage, argc, argv, &operands);

	if (status != FLAGS_CONTINUE)
		return status;
	if (operands.count < 1 || operands.count > 3 || operands.command)
		return usage_error(&usage, "give SAMPLES, then MAP or ELF or both if there are any");
	if (options.mask && !parse_hex(options.mask, &options.build.mask))
		return usage_error(&usage, "--mask takes a hex number, not '%s'", options.mask);
	if (options.json && text_equal(options.output, "-"))
		return usage_error(&usage, "--json and the trace cannot share standard output");
	options.samples_path = operands.items[0];
	options.is_spe = options.address != NOT_CHOSEN || options.weight != NOT_CHOSEN ||
			 (operands.count == 1 && starts_with(options.samples_path, PERFDATA_MAGIC));
	if (options.is_spe && operands.count > 1)
		return usage_error(&usage,
				   "--address and --weight are for SPE recordings, which need no MAP or ELF");
	if (operands.count == 3 || (operands.count == 2 && starts_with(operands.items[1], ELFMAG)))
		options.build.elf_path = operands.items[--operands.count];
	if (operands.count == 2)
		options.build.map_path = operands.items[1];
	return build(&options);
}

COMMAND("heat build", "Make a heat trace from perf script text or an SPE recording.", run_heat_build)
