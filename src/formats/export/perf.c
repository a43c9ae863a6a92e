#include <inttypes.h>
#include <strings.h>

#include "base/mem.h"
#include "formats/export/export.h"
#include "formats/import/perf.h"
#include "formula/formula.h"

static void set_text(json_t *entry, const char *key, const char *text)
{
	if (text)
		json_object_set_new(entry, key, json_string(text));
}

/* The reverse of pmu_name_to_glob(). The caller frees it. */
static char *unit_of(const char *glob)
{
	struct buf unit = { 0 };

	for (; *glob && !text_equal(glob, "*") && !text_equal(glob, "_*"); glob++) {
		if (text_after(glob, "*_"))
			buf_add_char(&unit, (glob++, ','));
		else
			buf_add_char(&unit, *glob);
	}
	return buf_take(&unit);
}

static void set_pmu(json_t *entry, const struct event *event)
{
	CLEANUP(freep) char *unit = event->pmu ? unit_of(event->pmu) : NULL;

	set_text(entry, "Unit", unit);
	set_text(entry, "Compat", event->identifier);
}

/* The keys that encode the event, or NULL if perf's files have none for it. */
static json_t *encode(const struct event *event)
{
	CLEANUP(strings_release) struct strings terms = { 0 };
	json_auto_t *keys = json_object();

	if (event->mode != EVENT_MODE_ALL || event->generic || (!event->has_code && !event->terms))
		return NULL;
	if (event->has_code)
		json_object_set_new(keys, "EventCode", json_sprintf("0x%" PRIx64, event->code));
	strings_split(&terms, event->terms ?: "", ",");
	for (size_t i = 0; i < terms.count; i++) {
		char *value = terms.items[i];
		const char *name = strsep(&value, "=");
		const struct perf_field *field = perf_fields;

		while (field->key && !text_equal(field->field, name))
			field++;
		if (!value || (!field->key && !text_equal(name, "event")))
			return NULL;
		set_text(keys, field->key ?: "EventCode", value);
	}
	return json_incref(keys);
}

/* Up to the first bracket, note, full stop or comma. */
static void set_brief(json_t *entry, const char *description, const char *name)
{
	CLEANUP(freep) char *copy = xstrndup(description, strcspn(description, "(.,"));
	char *note = strstr(copy, "Note:");

	if (note)
		*note = '\0';

	const char *brief = text_trim(copy);

	set_text(entry, "BriefDescription", *brief && description != name ? brief : name);
}

static void add_event(const struct event *event, json_t *entries, struct strings *warnings)
{
	CLEANUP(freep) char *name = upper_case_copy(event->name);
	json_auto_t *keys = encode(event);

	if (!keys) {
		if (event->counted)
			strings_addf(
				warnings,
				"event '%s' is left out: perf's files cannot give its mode or its terms.",
				event->name);
		return;
	}

	json_t *entry = json_object();

	set_text(entry, "PublicDescription", event->help ?: name);
	json_object_update(entry, keys);
	set_text(entry, "EventName", name);
	set_brief(entry, event->help ?: name, name);
	set_pmu(entry, event);
	json_array_append_new(entries, entry);
}

static void add_escaped(struct buf *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("-,=", *text))
			buf_add_char(out, '\\');
		buf_add_char(out, *text);
	}
}

/* As r11:k, or pmu@terms@. */
static void spell_out(const struct event *event, struct buf *out)
{
	static const char *const modifiers[] = { [EVENT_MODE_ALL] = "",
						 [EVENT_MODE_USER] = "u",
						 [EVENT_MODE_KERNEL] = "k",
						 [EVENT_MODE_HOST] = "H",
						 [EVENT_MODE_GUEST] = "G" };

	if (!event->pmu && !event->terms) {
		buf_printf(out, "r%" PRIx64 ":%s", event->code, modifiers[event->mode]);
		return;
	}

	CLEANUP(freep) char *unit = unit_of(event->pmu ?: "cpu");

	add_escaped(out, unit);
	buf_add_char(out, '@');
	if (event->has_code)
		buf_printf(out, "event\\=0x%" PRIx64 "%s", event->code, event->terms ? "\\," : "");
	add_escaped(out, event->terms ?: "");
	buf_printf(out, "@%s", modifiers[event->mode]);
}

struct rewriting {
	const struct table *table;
	json_t *entry; /* takes the PMU of the events that its formula reads */
};

/* perf's files have no constants, and do not list an event that has a mode. */
static bool replace_operand(const void *context, const char *operand, struct buf *out)
{
	const struct rewriting *rewriting = context;
	const struct event *event = table_find_event(rewriting->table, operand);
	const struct constant *constant = table_find_constant(rewriting->table, operand + (*operand == '#'));
	json_auto_t *keys = event ? encode(event) : NULL;

	if (event)
		set_pmu(rewriting->entry, event);
	if (event && !keys)
		spell_out(event, out);
	else if (!event && constant)
		buf_printf(out, "%.17g", constant->value);
	else if (!event && strcasecmp(operand, CONSTANT_SLOTS) == 0)
		buf_add_text(out, "#slots");
	else
		return false;
	return true;
}

/* A unit of "x 100 = %" was a ScaleUnit of "100%". */
static json_t *scale_unit(const char *unit)
{
	const char *factor = text_after(unit, "x "), *equals = strstr(unit, " = ");

	if (factor && equals && equals > factor)
		return json_sprintf("%.*s%s", (int)(equals - factor), factor, equals + strlen(" = "));
	return json_sprintf("1%s", unit);
}

static void add_metric(const struct table *table, const struct metric *metric, json_t *entries,
		       struct strings *warnings)
{
	if (strstr(metric->formula, "<<") || strstr(metric->formula, ">>")) {
		strings_addf(warnings, "metric '%s' is left out: perf's formulas have no shifts.",
			     metric->name);
		return;
	}

	json_t *entry = json_pack("{ss}", "MetricName", metric->name);
	CLEANUP(freep)
	char *formula =
		perf_rewrite_formula(metric->formula, replace_operand, &(struct rewriting){ table, entry });
	CLEANUP(buf_release) struct buf groups = { 0 };

	/* perf keeps its group Default for what a plain `perf stat` shows. */
	for (size_t i = 0; i < metric->sets.count; i++)
		if (strcasecmp(metric->sets.items[i], SET_DEFAULT) != 0)
			buf_printf(&groups, "%s%s", groups.length ? ";" : "", metric->sets.items[i]);
	set_text(entry, "MetricExpr", formula);
	set_text(entry, "BriefDescription", metric->help ?: metric->name);
	set_text(entry, "MetricGroup", groups.data);
	if (metric->unit)
		json_object_set_new(entry, "ScaleUnit", scale_unit(metric->unit));
	json_array_append_new(entries, entry);
}

void export_perf_json(const struct table *table, struct buf *out, struct strings *warnings)
{
	json_auto_t *entries = json_array();

	for (size_t i = 0; i < table->n_events; i++)
		add_event(&table->events[i], entries, warnings);
	for (size_t i = 0; i < table->n_metrics; i++)
		add_metric(table, &table->metrics[i], entries, warnings);

	CLEANUP(freep) char *text = json_dumps(entries, JSON_INDENT(4) | JSON_ENSURE_ASCII);

	if (!text)
		out_of_memory();
	buf_printf(out, "%s\n", text);
}
