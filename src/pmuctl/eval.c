#include <stdio.h>

#include "analysis/evaluate.h"
#include "base/log.h"
#include "base/mem.h"
#include "pmuctl/command.h"
#include "pmuctl/table_options.h"

static int load_counts(const char *path, struct counts **counts)
{
	CLEANUP(strings_release) struct strings warnings = { 0 };
	CLEANUP(lines_release) struct lines lines = { 0 };
	struct error error;

	if (lines_open(&lines, path, &error) < 0 || counts_read(&lines, counts, &warnings, &error) < 0) {
		log_error("%s", error.message);
		return EXIT_FAILURE;
	}
	for (size_t i = 0; i < warnings.count; i++)
		log_warn("%s", warnings.items[i]);
	return EXIT_SUCCESS;
}

static struct evaluation *evaluate_all(struct table_options *options, struct counts *counts)
{
	struct table *table = options->table;
	struct evaluation *results = xcalloc(table->n_metrics + 1, sizeof(*results));
	CLEANUP(scope_release) struct scope scope = scope_for_counts(table, &options->core, counts);

	for (size_t i = 0; i < table->n_metrics; i++)
		evaluate_metric(&scope, counts, &table->metrics[i], &results[i]);
	return results;
}

static const struct count *first_counted(const struct counts *counts)
{
	for (size_t i = 0; i < counts->n_items; i++)
		if (counts->items[i].counted)
			return &counts->items[i];
	return NULL;
}

/* The table and the counts must have something in common. */
static int check_results(const struct table *table, const struct counts *counts,
			 const struct evaluation *results)
{
	for (size_t i = 0; i < table->n_metrics; i++)
		if (results[i].found_a_count)
			return EXIT_SUCCESS;
	if (table->n_metrics == 0)
		log_error("the tables have no metric that can be used. If one overlays another, give both.");
	else if (counts->n_items == 0)
		return EXIT_SUCCESS;
	else if (!first_counted(counts))
		log_error("perf counted nothing: each event is <not supported> or <not counted>. "
			  "Run 'pmuctl doctor' on the host that recorded them.");
	else
		log_error("no metric has any of its counts: for %s %s, and the counts are of events such as "
			  "%s. "
			  "'pmuctl list events' shows what to record.",
			  table->metrics[0].name, results[0].reason.message, first_counted(counts)->text);
	return EXIT_FAILURE;
}

/* A few counts leave most built-in metrics absent, so those are only told of together. */
static void explain(const struct table *table, const struct evaluation *results)
{
	CLEANUP(buf_release) struct buf builtins = { 0 };

	for (size_t i = 0; i < table->n_metrics; i++) {
		const struct metric *metric = &table->metrics[i];

		if (results[i].has_value)
			for (size_t k = 0; k < results[i].caveats.count; k++)
				log_warn("%s %s.", metric->name, results[i].caveats.items[k]);
		else if (metric->from_config || results[i].is_mismatched)
			log_warn("%s is left out: %s.", metric->name, results[i].reason.message);
		else if (metric_in_set(metric, SET_DEFAULT))
			buf_printf(&builtins, "%s%s", builtins.length ? ", " : "", metric->name);
	}
	if (builtins.length)
		log_warn("built-in metrics that these counts do not give: %s.", builtins.data);
}

static void write_json(const struct table *table, const struct evaluation *results, struct buf *out)
{
	const char *separator = "\n  ";

	buf_add_char(out, '{');
	for (size_t i = 0; i < table->n_metrics; i++) {
		char digits[32];

		if (!results[i].has_value)
			continue;
		snprintf(digits, sizeof(digits), "%.15g", results[i].value);
		if (strtod(digits, NULL) != results[i].value)
			snprintf(digits, sizeof(digits), "%.17g", results[i].value);
		buf_add_text(out, separator);
		text_add_json(out, table->metrics[i].name);
		buf_printf(out, ": %s", digits);
		separator = ",\n  ";
	}
	buf_add_text(out, "\n}\n");
}

static void write_text(const struct table *table, const struct evaluation *results, struct buf *out)
{
	size_t width = 0;

	for (size_t i = 0; i < table->n_metrics; i++)
		if (results[i].has_value)
			width = MAX(width, strlen(table->metrics[i].name));
	for (size_t i = 0; i < table->n_metrics; i++) {
		const struct metric *metric = &table->metrics[i];

		if (!results[i].has_value)
			continue;
		text_add_printable(out, metric->name);
		buf_printf(out, "%*s  %12.6g%s", (int)(width - strlen(metric->name)), "", results[i].value,
			   metric->unit ? "  " : "");
		text_add_printable(out, metric->unit ?: "");
		buf_add_char(out, '\n');
	}
}

static int run_eval(int argc, char **argv)
{
	CLEANUP(table_options_release) struct table_options options = { 0 };
	CLEANUP(counts_freep) struct counts *counts = NULL;
	CLEANUP(buf_release) struct buf out = { 0 };
	bool json = false;
	const struct flag flags[] = {
		CPU_FLAG(&options),
		{ "json", 0, FLAG_SWITCH, &json, NULL, "Print an object of metric -> value." },
	};
	const struct usage usage = {
		"pmuctl eval", "[FLAGS] [TABLE...] COUNTS",
		"Computes metrics from saved counts: the output of 'perf stat' or "
		"'pmuctl stat --json', or a JSON\n"
		"object of event -> count. '-' is standard input. A TABLE may be in any supported format, "
		"and a\nlater one overrides an earlier one; with none, the core's built-in "
		"table is used. A metric that\n"
		"lacks a count is left out, and named on standard error.",
		flags, ARRAY_SIZE(flags)
	};
	struct operands operands;
	int status = flags_parse(&usage, argc, argv, &operands);

	if (status != FLAGS_CONTINUE)
		return status;
	if (operands.count == 0)
		return usage_error(&usage, "COUNTS is missing");
	table_options_add_paths(&options, operands.items, operands.count - 1);
	options.as_written = true;
	status = load_counts(operands.items[operands.count - 1], &counts);
	if (status != EXIT_SUCCESS)
		return status;
	options.cpu = options.cpu ?: counts->cpu;
	status = table_options_load(&options);
	if (status != EXIT_SUCCESS)
		return status;

	CLEANUP(freep) struct evaluation *results = evaluate_all(&options, counts);

	status = check_results(options.table, counts, results);
	if (status == EXIT_SUCCESS) {
		explain(options.table, results);
		(json ? write_json : write_text)(options.table, results, &out);
		fputs(buf_text(&out), stdout);
	}
	for (size_t i = 0; i < options.table->n_metrics; i++)
		strings_release(&results[i].caveats);
	return status;
}

COMMAND("eval", "Compute metrics from saved counts.", run_eval)
