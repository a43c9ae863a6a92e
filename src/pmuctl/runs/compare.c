#include "run/compare.h"

#include "base/json.h"
#include "base/mem.h"
#include "pmuctl/command.h"
#include "pmuctl/runs/compare_text.h"
#include "pmuctl/runs/gate.h"
#include "pmuctl/runs/load.h"

/* Returns whether all have passed. */
static bool add_gates(json_t *comparison, const struct gate *gates, size_t count)
{
	json_t *results = json_array();
	bool have_passed = true;

	for (size_t i = 0; i < count; i++) {
		json_t *result = gate_judge(&gates[i], comparison);

		if (!json_is_true(json_object_get(result, "passed"))) {
			log_error("--fail-if '%s': %s", gates[i].text, json_text_at(result, "reason"));
			have_passed = false;
		}
		json_array_append_new(results, result);
	}
	json_object_set_new(comparison, "gates", results);
	return have_passed;
}

static int run_compare(int argc, char **argv)
{
	CLEANUP(load_options_release) struct load_options options = { 0 };
	CLEANUP(strings_release) struct strings conditions = { 0 };
	CLEANUP(buf_release) struct buf text = { 0 };
	double margin = DEFAULT_MARGIN;
	bool json = false, markdown = false;
	const struct flag flags[] = {
		{ "fail-if", 0, FLAG_LIST, &conditions, "CONDITION",
		  "Exit with status 1 if the 95% interval cannot rule out a condition, such as "
		  "'cpu_cycles>+5%' or 'ipc<-5%'. May be repeated." },
		{ "margin", 0, FLAG_SHARE, &margin, "SHARE",
		  "A change is 'same' if its whole interval is within this (default 1%)." },
		LOAD_FLAGS(&options),
		{ "markdown", 0, FLAG_SWITCH, &markdown, NULL, "Print a comment for a pull request." },
		{ "json", 0, FLAG_SWITCH, &json, NULL, "Print JSON." },
	};
	const struct usage usage = { "pmuctl compare", "[FLAGS] A B",
				     "Says what changed from run A to run B, and whether it is more than "
				     "noise. Each is a recording, the output "
				     "of 'pmuctl stat --json' or 'perf stat', an APerf run's folder, or a "
				     "folder of such runs, which are then repeats.",
				     flags, ARRAY_SIZE(flags) };
	struct operands operands;
	struct error error;
	int status = flags_parse(&usage, argc, argv, &operands);

	if (status != FLAGS_CONTINUE)
		return status;
	if (operands.count != 2 || operands.command)
		return usage_error(&usage, "give two runs; put several repeats of one in a folder");
	if (json && markdown)
		return usage_error(&usage, "give --json or --markdown, not both");

	CLEANUP(freep) struct gate *gates = xcalloc(conditions.count + 1, sizeof(*gates));

	for (size_t i = 0; i < conditions.count; i++)
		if (gate_parse(conditions.items[i], &gates[i], &error) < 0)
			return usage_error(&usage, "--fail-if: %s", error.message);

	CLEANUP(run_freep) struct run *a = load_run(operands.items[0], &options);
	CLEANUP(run_freep) struct run *b = a ? load_run(operands.items[1], &options) : NULL;

	if (!b)
		return EXIT_FAILURE;

	json_auto_t *comparison = runs_compare(a, b, margin);

	status = add_gates(comparison, gates, conditions.count) ? EXIT_SUCCESS : EXIT_FAILURE;
	if (json)
		json_print(comparison, stdout);
	else
		comparison_add_text(comparison, markdown, &text);
	fputs(buf_text(&text), stdout);
	return status;
}

COMMAND("compare", "Say what changed between two runs, and whether it is noise.", run_compare)
