/*
 * perf's formulas may spell an event out (armv8_pmuv3_0@event\=0x201d@, cpu_cycles:k) or use one that no file
 * of their folder lists. Here each becomes an ordinary event. All else is copied for the compiler to judge.
 */

#include <ctype.h>
#include <inttypes.h>

#include "base/mem.h"
#include "formats/import/architecture.h"
#include "formats/import/perf.h"
#include "formats/import/spelling.h"
#include "formula/formula.h"
#include "table/vocabulary.h"

static bool is_name_character(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '.' || c == ':';
}

/* Reads an operand into the form of perf's command line, and returns its end. */
static const char *scan_operand(const char *text, struct buf *operand)
{
	int ats = 0;

	for (; *text; text++) {
		if (*text == '\\' && text[1]) {
			buf_add_char(operand, *++text);
		} else if (*text == '@' && ats < 2) {
			buf_add_char(operand, '/');
			ats++;
		} else if (ats == 1 || is_name_character(*text)) {
			buf_add_char(operand, *text);
		} else {
			break;
		}
	}
	return text;
}

static bool is_reserved(const char *name)
{
	return text_equal(name, "if") || text_equal(name, "else") || text_equal(name, FORMULA_DURATION) ||
	       text_equal(name, CONSTANT_SLOTS);
}

static char *name_for(const struct spelling *spelling)
{
	CLEANUP(buf_release) struct buf text = { 0 };

	if (!pmu_name_is_core(spelling->pmu))
		buf_printf(&text, "%s ", spelling->pmu);
	if (spelling->has_code)
		buf_printf(&text, "r%" PRIx64 " ", spelling->code);
	buf_printf(&text, "%s %s ", spelling->name ? spelling->name : "",
		   spelling->terms ? spelling->terms : "");
	if (spelling->mode != EVENT_MODE_ALL)
		buf_add_text(&text, event_mode_name(spelling->mode));
	return plain_name(text.data);
}

/* Returns the name of an event of the table that is encoded so, which is added if need be; or NULL. */
static const char *add_spelt_event(const struct perf_scope *scope, const struct spelling *spelling)
{
	const struct table *known = spelling->name && table_find_event(scope->table, spelling->name)
					    ? scope->table
					    : scope->spare;
	CLEANUP(spelt_event_release) struct event event = { 0 };

	if (!spelling_to_event(spelling, known, &event))
		return NULL;

	CLEANUP(freep) char *name = name_for(spelling);

	event.name = name;
	event.identifier = event.pmu ? (char *)scope->compat : NULL;
	for (size_t i = 0; i < scope->table->n_events; i++)
		if (event_same_encoding(&scope->table->events[i], &event))
			return scope->table->events[i].name;
	if (!*name || table_find_event(scope->table, name))
		return NULL;
	return table_put_event(scope->table, &event)->name;
}

/* For a plain name. Returns NULL where the formula can keep its own spelling. */
static const char *add_named_event(const struct perf_scope *scope, const char *name)
{
	const struct event *event = table_find_event(scope->spare, name);

	if (!event && !pmu_name_is_core(scope->unit) && !common_event_by_name(name)) {
		/* Like perf, look for it among the events that the PMU lists in sysfs. */
		struct event *added = table_add_event(scope->table, name);

		added->pmu = pmu_name_to_glob(scope->unit);
		added->terms = xstrdup(added->name);
		added->identifier = xstrdup(scope->compat);
		return NULL;
	}
	if (!event)
		event = common_event_by_name(name);
	if (!event)
		return NULL;

	const struct event *listed = table_find_event(scope->table, event->name);

	if (!listed)
		listed = table_put_event(scope->table, event);
	return generic_event_meaning(name) ? listed->name : NULL;
}

static const char *resolve(const struct perf_scope *scope, const char *operand)
{
	CLEANUP(spelling_release) struct spelling spelling = { 0 };

	if (is_reserved(operand) || table_find_event(scope->table, operand) ||
	    table_find_metric(scope->table, operand) || scope->table->n_events >= TABLE_MAX_ENTRIES ||
	    !spelling_parse(operand, &spelling))
		return NULL;
	if (spelling.name && !spelling.pmu && spelling.mode == EVENT_MODE_ALL)
		return add_named_event(scope, spelling.name);
	return add_spelt_event(scope, &spelling);
}

static bool replace_with_event(const void *scope, const char *operand, struct buf *out)
{
	const char *name = resolve(scope, operand);

	if (name)
		formula_add_name(out, name);
	return name;
}

char *perf_resolve_formula(const struct perf_scope *scope, const char *formula)
{
	return perf_rewrite_formula(formula, replace_with_event, scope);
}

char *perf_rewrite_formula(const char *formula, operand_replacer *replace, const void *context)
{
	CLEANUP(buf_release) struct buf operand = { 0 };
	struct buf out = { 0 };

	for (const char *start = formula, *end; *start; start = end) {
		bool is_number = *start == '.' || isdigit((unsigned char)*start);

		buf_clear(&operand);
		buf_add(&operand, "#", *start == '#');
		end = scan_operand(start + operand.length, &operand);
		if (end == start)
			end++;
		else if (!is_number && end[strspn(end, " \t\n")] != '(' &&
			 replace(context, operand.data, &out))
			continue;
		buf_add(&out, start, (size_t)(end - start));
	}
	return buf_take(&out);
}
