#include <math.h>
#include <stdio.h>

#include "analysis/bottleneck.h"
#include "base/json.h"
#include "base/mem.h"
#include "pmuctl/stat/result.h"

enum { NAME_WIDTH = 34, VALUE_WIDTH = 17, LINE_WIDTH = 100 };

static double number_at(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

static void add_subject(const json_t *result, struct buf *out)
{
	int signal = (int)number_at(result, "signal"), status = (int)number_at(result, "exit_status");
	const json_t *word;
	size_t i;

	if (json_object_get(result, "pid"))
		buf_printf(out, "Process %.0f and its children", number_at(result, "pid"));
	if (json_text_at(result, "cgroup"))
		buf_printf(out, "The cgroup %s", json_text_at(result, "cgroup"));
	json_array_foreach(json_object_get(result, "command"), i, word)
		buf_printf(out, "%s%s", i ? " " : "", json_string_value(word));
	buf_printf(out, "\n  %.4f s elapsed, %.4f s of CPU time", number_at(result, "elapsed_seconds"),
		   number_at(result, "cpu_seconds"));
	if (json_object_get(result, "repeats"))
		buf_printf(out, ", in the mean of %.0f runs", number_at(result, "repeats"));
	if (signal)
		buf_printf(out, ", ended by signal %d (%s)", signal, strsignal(signal));
	else if (status)
		buf_printf(out, ", exit status %d", status);
	buf_add_text(out, json_is_true(json_object_get(result, "user_only"))
				  ? "; counts are of user time only\n"
				  : "\n");
}

static void add_count(json_int_t count, struct buf *out)
{
	if (count >= 1000)
		add_count(count / 1000, out);
	buf_printf(out, count >= 1000 ? ",%03d" : "%d", (int)(count % 1000));
}

static bool is_split(const json_t *section, const char *name)
{
	const json_t *item;
	size_t i;

	json_array_foreach(json_object_get(section, "split"), i, item)
		if (text_equal(json_string_value(item), name))
			return true;
	return false;
}

static void add_real(double value, struct buf *out)
{
	buf_printf(out, fabs(value) < 0.001 && value != 0 ? "%.2g" : "%.3f", value);
}

static void add_values(const json_t *section, const char *key, struct buf *out)
{
	const char *name;
	json_t *value;

	json_object_foreach(json_object_get(section, key), name, value) {
		const json_t *coverage = json_object_get(json_object_get(section, "estimated"), name);
		double margin = number_at(json_object_get(section, "margins"), name);
		CLEANUP(buf_release) struct buf number = { 0 };

		if (json_is_integer(value))
			add_count(json_integer_value(value), &number);
		else
			add_real(json_real_value(value), &number);
		buf_add_text(out, "  ");
		text_add_printable(out, name);
		buf_printf(out, "%*s %*s", MAX(NAME_WIDTH - (int)strlen(name), 0), "", VALUE_WIDTH,
			   number.data);
		if (margin > 0 && json_is_integer(value))
			buf_printf(out, " +/- %.2f%%", 100 * margin / MAX(json_number_value(value), 1));
		else if (margin > 0)
			buf_printf(out, " +/- %.3f", margin);
		if (coverage)
			buf_printf(out, "   estimated from %.0f%% of the time%s",
				   100 * json_real_value(coverage),
				   is_split(section, name) ? ", events apart" : "");
		buf_add_char(out, '\n');
	}
}

/* Names alone: a reason for each would bury the values. */
static void add_absent(const json_t *section, struct buf *out)
{
	size_t line_start = out->length, count = 0;
	const char *name;
	json_t *reason;

	json_object_foreach(json_object_get(section, "absent"), name, reason) {
		buf_add_text(out, count++ ? "," : "  Absent (--json says why):");
		if (out->length - line_start + strlen(name) > LINE_WIDTH) {
			line_start = out->length;
			buf_add_text(out, "\n   ");
		}
		buf_add_char(out, ' ');
		text_add_printable(out, name);
	}
	buf_add_text(out, count ? "\n" : "");
}

static void add_section(const json_t *section, struct buf *out)
{
	if (json_text_at(section, "core"))
		buf_printf(out, "\n%s (%s), %.4f s\n", json_text_at(section, "core"),
			   json_text_at(section, "pmu"), number_at(section, "cpu_seconds"));
	else
		buf_add_text(out, "\nThe kernel's events\n");
	add_values(section, "metrics", out);
	add_values(section, "events", out);
	add_absent(section, out);
}

static void add_bottleneck(const json_t *json, struct buf *out)
{
	struct bottleneck found = { .title = json_text_at(json, "title"),
				    .advice = json_text_at(json, "advice") };

	snprintf(found.evidence, sizeof(found.evidence), "%s", json_text_at(json, "evidence"));
	buf_add_char(out, '\n');
	bottleneck_add_line(&found, out);
	buf_add_char(out, '\n');
}

void stat_add_text(const json_t *result, struct buf *out)
{
	const json_t *item;
	size_t i;

	add_subject(result, out);
	json_array_foreach(json_object_get(result, "cores"), i, item)
		add_section(item, out);
	add_section(json_object_get(result, "software"), out);
	json_array_foreach(json_object_get(result, "notes"), i, item)
		buf_printf(out, "%s%s\n", i ? "" : "\n", json_string_value(item));
	if (json_is_object(json_object_get(result, "bottleneck")))
		add_bottleneck(json_object_get(result, "bottleneck"), out);
}
