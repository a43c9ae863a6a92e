#include <strings.h>

#include "base/flags.h"
#include "heat/render.h"
#include "pmuctl/command.h"
#include "pmuctl/heat_output.h"

/* They tell where the kernel was loaded, which it hides from other users. */
static bool has_kernel_addresses(const struct heat_trace *trace)
{
	for (size_t i = 0; i < trace->n_blocks; i++)
		if (trace->blocks[i].address >> 63)
			return true;
	for (size_t i = 0; i < trace->modules.count; i++)
		if (text_after(trace->modules.items[i], "[kernel"))
			return true;
	return false;
}

static int write_view(const struct heat_layout *layout, struct heat_style style, const char *path,
		      struct error *error)
{
	CLEANUP(outfile_release) struct outfile file = { .is_private = has_kernel_addresses(layout->trace) };
	const char *extension = strrchr(path, '.');
	int r = outfile_open(&file, path, error);

	if (r < 0)
		return r;
	if (extension && strcasecmp(extension, ".png") == 0)
		r = heat_write_picture(layout, style, file.stream, error);
	else
		heat_write_page(layout, style, file.stream);
	return r < 0 ? r : outfile_commit(&file, error);
}

static bool names_other_format(const char *path)
{
	static const char *const others[] = { ".svg",  ".pdf", ".jpg",  ".jpeg", ".gif",
					      ".webp", ".bmp", ".json", ".csv",  ".txt" };
	const char *extension = strrchr(path, '.');

	for (size_t i = 0; extension && i < ARRAY_SIZE(others); i++)
		if (strcasecmp(extension, others[i]) == 0)
			return true;
	return false;
}

static int view(const char *path, const char *output, struct heat_style style, bool json, struct error *error)
{
	CLEANUP(lines_release) struct lines lines = { 0 };
	CLEANUP(heat_trace_release) struct heat_trace trace = { 0 };
	CLEANUP(heat_layout_release) struct heat_layout layout = { 0 };
	int r = lines_open(&lines, path, error);

	if (r == 0)
		r = heat_trace_read(&lines, &trace, error);
	if (r < 0)
		return r;
	heat_layout_init(&layout, &trace);
	if (output)
		r = write_view(&layout, style, output, error);
	if (r == 0 && json)
		heat_write_summary(&layout, stdout);
	return r;
}

static int run_heat_view(int argc, char **argv)
{
	const char *output = NULL;
	int rows = HEAT_ROWS_BY_HEAT, scale = HEAT_SCALE_LOG;
	bool json = false;
	const struct flag flags[] = {
		{ "output", 'o', FLAG_TEXT, &output, "FILE",
		  "The page to write; a name that ends with .png gives a picture." },
		{ "rows", 0, FLAG_CHOICE, &rows, "heat|size",
		  "A block's height follows its weight (default) or its bytes." },
		{ "scale", 0, FLAG_CHOICE, &scale, "log|linear", "The colour scale (default log)." },
		{ "json", 0, FLAG_SWITCH, &json, NULL,
		  "Print the ranked blocks as JSON; -o is then optional." },
	};
	const struct usage usage = {
		"pmuctl heat view", "[FLAGS] TRACE -o FILE",
		"Draws a heat trace (- for standard input) as time against address: one HTML page that\n"
		"needs no network, or a PNG picture.",
		flags, ARRAY_SIZE(flags)
	};
	struct operands operands;
	struct error error;
	int status = flags_parse(&usage, argc, argv, &operands);

	if (status != FLAGS_CONTINUE)
		return status;
	if (operands.count != 1 || operands.command)
		return usage_error(&usage, "give one TRACE");
	if (!output && !json)
		return usage_error(&usage, "say where to write: -o heat.html or -o heat.png");
	if (json && text_equal(output, "-"))
		return usage_error(&usage, "--json and the page cannot share standard output");
	if (output && names_other_format(output))
		return usage_error(&usage, "-o %s: only .html and .png can be written", output);
	return heat_conclude(
		view(operands.items[0], output, (struct heat_style){ rows, scale }, json, &error), NULL,
		&error);
}

COMMAND("heat view", "Draw a heat trace as an HTML page or a PNG picture.", run_heat_view)
