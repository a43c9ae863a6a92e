#include "pmuctl/editor/changes.h"

#include <strings.h>

#include "base/mem.h"
#include "base/parse.h"
#include "table/builtin.h"
#include "table/cores.h"

static void replace_text(char **text, const char *value)
{
	free(*text);
	*text = value && *value ? xstrdup(value) : NULL;
}

static int check_name(const char *name, struct error *error)
{
	return name_fault(name) ? error_set(error, -EINVAL, "%s", name_fault(name)) : 0;
}

static int not_found(const struct draft *draft, const char *name, struct error *error)
{
	CLEANUP(strings_release) struct strings names = { 0 };

	for (size_t i = 0; i < draft->resolved->n_metrics; i++)
		strings_add(&names, draft->resolved->metrics[i].name);
	for (size_t i = 0; i < draft->resolved->n_events; i++)
		strings_add(&names, draft->resolved->events[i].name);
	return error_set(error, -ENOENT, "the config has no '%.255s'; the nearest is '%s'", name,
			 names_nearest(&names, name));
}

/* A config that does not extend the built-in table gets its own copy of each event that it uses from there.
 */
static void copy_used_events(const struct draft *draft, struct table *table, const struct metric *metric)
{
	CLEANUP(table_freep) struct table *builtin = builtin_for_core(&draft->core);
	CLEANUP(strings_release) struct strings names = { 0 };

	metric_names(metric, &names);
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];
		const struct event *event = table_find_event(builtin, name);

		if (event && !table_find_event(draft->resolved, name) &&
		    !table_find_constant(draft->resolved, name) && !table_find_metric(draft->resolved, name))
			table_put_event(table, event);
	}
}

/* The config's own metric; a built-in one is copied into it first. */
static struct metric *own_metric(const struct draft *draft, struct table *table, const char *name)
{
	const struct metric *below = table_find_metric(draft->resolved, name);
	struct metric *metric = table_find_metric(table, name);

	if (!metric && below)
		metric = table_put_metric(table, below);
	if (metric)
		metric->from_config = true;
	return metric;
}

static struct event *own_event(const struct draft *draft, struct table *table, const char *name)
{
	CLEANUP(table_freep) struct table *catalog = draft_catalog(draft);
	const struct event *below = table_find_event(catalog, name);
	struct event *event = table_find_event(table, name);

	return event || !below ? event : table_put_event(table, below);
}

int change_formula(const struct draft *draft, struct table *table, char *const *arguments,
		   struct error *error)
{
	struct metric *metric = own_metric(draft, table, arguments[0]);

	if (!metric)
		return not_found(draft, arguments[0], error);
	free(metric->formula);
	metric->formula = xstrdup(arguments[1]);
	copy_used_events(draft, table, metric);
	return 0;
}

int change_add_metric(const struct draft *draft, struct table *table, char *const *arguments,
		      struct error *error)
{
	if (check_name(arguments[0], error) < 0)
		return -EINVAL;
	if (table_find_metric(table, arguments[0]))
		return error_set(error, -EEXIST,
				 "the metric '%s' exists already; 'change' gives it a new formula",
				 arguments[0]);
	table_add_metric(table, arguments[0]);
	return change_formula(draft, table, arguments, error);
}

static int set_code(struct event *event, const char *text, struct error *error)
{
	if (!parse_u64(text, &event->code))
		return error_set(error, -EINVAL, "'%.64s' is not an event code; write one such as 0x11 or 17",
				 text);
	event->has_code = true;
	return 0;
}

int change_add_event(const struct draft *draft, struct table *table, char *const *arguments,
		     struct error *error)
{
	const char *name = arguments[0], *code = arguments[1];

	if (check_name(name, error) < 0)
		return -EINVAL;

	struct event *event = table_find_event(table, name);

	if (!event)
		event = *code ? table_add_event(table, name) : own_event(draft, table, name);
	if (!event)
		return not_found(draft, name, error);
	event->counted = true;
	return *code ? set_code(event, code, error) : 0;
}

int change_constant(const struct draft *draft, struct table *table, char *const *arguments,
		    struct error *error)
{
	double value;

	(void)draft;
	if (!parse_double(arguments[1], &value))
		return error_set(error, -EINVAL, "'%.64s' is not a number; write one such as 8 or 0.5",
				 arguments[1]);
	table_set_constant(table, arguments[0], value);
	return check_name(arguments[0], error);
}

static int set_metric_field(struct metric *metric, const char *field, const char *value, struct error *error)
{
	if (text_equal(field, "help")) {
		replace_text(&metric->help, value);
	} else if (text_equal(field, "unit")) {
		replace_text(&metric->unit, value);
	} else if (text_equal(field, "weight")) {
		replace_text(&metric->weight, value);
	} else if (text_equal(field, "sets")) {
		strings_release(&metric->sets);
		strings_split(&metric->sets, value, ", ");
	} else {
		return error_set(error, -EINVAL,
				 "a metric's fields are help, unit, weight and sets, not '%.64s'", field);
	}
	return 0;
}

static int set_mode(struct event *event, const char *value, struct error *error)
{
	for (enum event_mode mode = EVENT_MODE_ALL; mode <= EVENT_MODE_GUEST; mode++) {
		if (strcasecmp(value, event_mode_name(mode)) == 0) {
			event->mode = mode;
			return 0;
		}
	}
	return error_set(error, -EINVAL, "the modes are all, user, kernel, host and guest, not '%.64s'",
			 value);
}

static int set_event_field(struct event *event, const char *field, const char *value, struct error *error)
{
	if (text_equal(field, "code"))
		return set_code(event, value, error);
	if (text_equal(field, "mode"))
		return set_mode(event, value, error);
	if (text_equal(field, "help"))
		replace_text(&event->help, value);
	else if (text_equal(field, "pmu"))
		replace_text(&event->pmu, value);
	else if (text_equal(field, "terms"))
		replace_text(&event->terms, value);
	else if (text_equal(field, "counted") && (text_equal(value, "true") || text_equal(value, "false")))
		event->counted = text_equal(value, "true");
	else
		return error_set(error, -EINVAL,
				 "an event's fields are code, mode, help, pmu, terms and counted (true or "
				 "false), not '%.64s %.64s'",
				 field, value);
	return 0;
}

int change_field(const struct draft *draft, struct table *table, char *const *arguments, struct error *error)
{
	struct metric *metric = own_metric(draft, table, arguments[0]);

	if (metric) {
		int r = set_metric_field(metric, arguments[1], arguments[2], error);

		copy_used_events(draft, table, metric);
		return r;
	}

	struct event *event = own_event(draft, table, arguments[0]);

	return event ? set_event_field(event, arguments[1], arguments[2], error)
		     : not_found(draft, arguments[0], error);
}

int change_remove(const struct draft *draft, struct table *table, char *const *arguments, struct error *error)
{
	const char *name = arguments[0];

	if (table_remove_metric(table, name))
		return 0;
	if (table_find_metric(draft->resolved, name)) {
		strings_add(&table->removed_metrics, name);
		return 0;
	}
	if (table_remove_event(table, name))
		return 0;
	if (strcasecmp(name, EVENT_CYCLES) == 0 || strcasecmp(name, EVENT_INSTRUCTIONS) == 0)
		return error_set(error, -EINVAL, "%s is always counted, and cannot be removed", name);
	if (!table_find_event(draft->resolved, name))
		return not_found(draft, name, error);
	strings_add(&table->removed_events, name);
	return 0;
}

int change_name(const struct draft *draft, struct table *table, char *const *arguments, struct error *error)
{
	(void)draft;
	replace_text(&table->name, arguments[0]);
	return check_name(arguments[0], error);
}

int change_match(const struct draft *draft, struct table *table, char *const *arguments, struct error *error)
{
	CLEANUP(strings_release) struct strings names = { 0 };

	(void)draft;
	table->n_matches = 0;
	if (!text_equal(arguments[0], "any"))
		strings_split(&names, arguments[0], ", ");
	for (size_t i = 0; i < names.count; i++) {
		struct core_identity core;

		if (core_parse(names.items[i], &core, error) < 0)
			return -EINVAL;
		if (!core.midr)
			return error_set(error, -EINVAL, "'%s' is not one core; name a core, or 'any'",
					 names.items[i]);
		table_add_match(table, midr_implementer(core.midr), midr_part(core.midr));
	}
	return 0;
}
