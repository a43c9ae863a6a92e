#include "table/table.h"

#include <jansson.h>
#include <strings.h>

#include "base/mem.h"
#include "formula/formula.h"

static void event_release(struct event *event)
{
	free(event->name);
	free(event->help);
	free(event->pmu);
	free(event->terms);
	free(event->identifier);
}

static void metric_release(struct metric *metric)
{
	free(metric->name);
	free(metric->formula);
	free(metric->weight);
	free(metric->help);
	free(metric->unit);
	strings_release(&metric->sets);
}

static struct strings strings_copy(const struct strings *strings)
{
	struct strings copy = { 0 };

	for (size_t i = 0; i < strings->count; i++)
		strings_add(&copy, strings->items[i]);
	return copy;
}

struct table *table_new(void)
{
	return xcalloc(1, sizeof(struct table));
}

void table_free(struct table *table)
{
	if (!table)
		return;
	for (size_t i = 0; i < table->n_constants; i++)
		free(table->constants[i].name);
	for (size_t i = 0; i < table->n_events; i++)
		event_release(&table->events[i]);
	for (size_t i = 0; i < table->n_metrics; i++)
		metric_release(&table->metrics[i]);
	for (size_t i = 0; i < table->n_dropped; i++) {
		free(table->dropped[i].name);
		free(table->dropped[i].reason);
	}
	free(table->dropped);
	strings_release(&table->config_sets);
	strings_release(&table->left_out_metrics);
	strings_release(&table->removed_events);
	strings_release(&table->removed_metrics);
	free(table->name);
	free(table->help);
	free(table->schema);
	free(table->extends);
	free(table->matches);
	free(table->constants);
	name_index_release(&table->constant_index);
	free(table->events);
	name_index_release(&table->event_index);
	free(table->metrics);
	name_index_release(&table->metric_index);
	free(table);
}

struct event *table_find_event(const struct table *table, const char *name)
{
	return name_index_find((struct name_index *)&table->event_index, table->events, table->n_events,
			       sizeof(*table->events), name);
}

struct metric *table_find_metric(const struct table *table, const char *name)
{
	return name_index_find((struct name_index *)&table->metric_index, table->metrics, table->n_metrics,
			       sizeof(*table->metrics), name);
}

struct constant *table_find_constant(const struct table *table, const char *name)
{
	return name_index_find((struct name_index *)&table->constant_index, table->constants,
			       table->n_constants, sizeof(*table->constants), name);
}

struct event *table_add_event(struct table *table, const char *name)
{
	return table_put_event(table, &(struct event){ .name = (char *)name });
}

struct metric *table_add_metric(struct table *table, const char *name)
{
	return table_put_metric(table, &(struct metric){ .name = (char *)name });
}

struct event *table_put_event(struct table *table, const struct event *event)
{
	struct event copy = *event, *place = table_find_event(table, event->name);

	copy.name = text_lower(xstrdup(event->name));
	copy.help = xstrdup(event->help);
	copy.pmu = xstrdup(event->pmu);
	copy.terms = xstrdup(event->terms);
	copy.identifier = xstrdup(event->identifier);
	if (place)
		event_release(place);
	else
		place = ARRAY_APPEND(table->events, table->n_events);
	*place = copy;
	return place;
}

struct metric *table_put_metric(struct table *table, const struct metric *metric)
{
	struct metric copy = *metric, *place = table_find_metric(table, metric->name);

	copy.name = xstrdup(metric->name);
	copy.formula = xstrdup(metric->formula);
	copy.weight = xstrdup(metric->weight);
	copy.help = xstrdup(metric->help);
	copy.unit = xstrdup(metric->unit);
	copy.sets = strings_copy(&metric->sets);
	if (place)
		metric_release(place);
	else
		place = ARRAY_APPEND(table->metrics, table->n_metrics);
	*place = copy;
	return place;
}

void table_set_constant(struct table *table, const char *name, double value)
{
	struct constant *constant = table_find_constant(table, name);

	if (!constant) {
		constant = ARRAY_APPEND(table->constants, table->n_constants);
		constant->name = xstrdup(name);
	}
	constant->value = value;
}

bool table_remove_event(struct table *table, const char *name)
{
	struct event *event = table_find_event(table, name);

	if (!event)
		return false;
	event_release(event);
	name_index_release(&table->event_index);
	table->n_events--;
	memmove(event, event + 1, (size_t)(table->events + table->n_events - event) * sizeof(*event));
	return true;
}

bool table_remove_metric(struct table *table, const char *name)
{
	struct metric *metric = table_find_metric(table, name);

	if (!metric)
		return false;
	metric_release(metric);
	name_index_release(&table->metric_index);
	table->n_metrics--;
	memmove(metric, metric + 1, (size_t)(table->metrics + table->n_metrics - metric) * sizeof(*metric));
	return true;
}

void table_overlay(struct table *table, const struct table *top)
{
	for (size_t i = 0; i < top->removed_events.count; i++)
		table_remove_event(table, top->removed_events.items[i]);
	for (size_t i = 0; i < top->removed_metrics.count; i++)
		table_remove_metric(table, top->removed_metrics.items[i]);
	for (size_t i = 0; i < top->n_constants; i++)
		table_set_constant(table, top->constants[i].name, top->constants[i].value);
	for (size_t i = 0; i < top->n_events; i++)
		table_put_event(table, &top->events[i]);
	for (size_t i = 0; i < top->n_metrics; i++)
		table_put_metric(table, &top->metrics[i]);
}

struct table *table_copy(const struct table *table)
{
	struct table *copy = table_new();

	copy->name = xstrdup(table->name);
	copy->help = xstrdup(table->help);
	copy->schema = xstrdup(table->schema);
	copy->extends = xstrdup(table->extends);
	copy->imported = table->imported;
	copy->source_midr = table->source_midr;
	for (size_t i = 0; i < table->n_matches; i++)
		*ARRAY_APPEND(copy->matches, copy->n_matches) = table->matches[i];
	copy->removed_events = strings_copy(&table->removed_events);
	copy->removed_metrics = strings_copy(&table->removed_metrics);
	copy->left_out_metrics = strings_copy(&table->left_out_metrics);
	copy->config_sets = strings_copy(&table->config_sets);
	for (size_t i = 0; i < table->n_dropped; i++) {
		const struct omission *dropped = &table->dropped[i];

		*ARRAY_APPEND(copy->dropped, copy->n_dropped) =
			(struct omission){ xstrdup(dropped->name), dropped->is_metric,
					   .reason = xstrdup(dropped->reason) };
	}
	table_overlay(copy, table);
	return copy;
}

struct core_match *table_add_match(struct table *table, uint32_t implementer, uint32_t part)
{
	struct core_match *match = ARRAY_APPEND(table->matches, table->n_matches);

	*match = (struct core_match){ .implementer = implementer, .part = part, .last_revision = 0xff };
	return match;
}

const struct core_match *table_matches(const struct table *table, uint32_t midr)
{
	for (size_t i = 0; i < table->n_matches; i++) {
		const struct core_match *match = &table->matches[i];

		if (match->implementer == midr_implementer(midr) && match->part == midr_part(midr) &&
		    match->first_revision <= midr_revision(midr) &&
		    midr_revision(midr) <= match->last_revision)
			return match;
	}
	return NULL;
}

bool names_contain(const struct strings *names, const char *name)
{
	for (size_t i = 0; i < names->count; i++)
		if (strcasecmp(names->items[i], name) == 0)
			return true;
	return false;
}

const char *names_nearest(const struct strings *names, const char *name)
{
	const char *nearest = NULL;
	size_t least = SIZE_MAX;

	for (size_t i = 0; i < names->count; i++) {
		size_t distance = text_distance(name, names->items[i]);

		if (distance < least) {
			least = distance;
			nearest = names->items[i];
		}
	}
	return nearest;
}

bool metric_in_set(const struct metric *metric, const char *set)
{
	if (strcasecmp(set, SET_ALL) == 0)
		return true;
	if (metric->sets.count == 0)
		return metric->from_config && strcasecmp(set, SET_DEFAULT) == 0;
	return names_contain(&metric->sets, set);
}

void metric_names(const struct metric *metric, struct strings *names)
{
	formula_names(metric->formula, names, NULL);
	if (metric->weight)
		formula_names(metric->weight, names, NULL);
}

bool *table_events_in_use(const struct table *table)
{
	bool *in_use = xcalloc(table->n_events, sizeof(*in_use));
	json_t *named = json_object();

	for (size_t i = 0; i < table->n_metrics; i++) {
		CLEANUP(strings_release) struct strings names = { 0 };

		metric_names(&table->metrics[i], &names);
		for (size_t j = 0; j < names.count; j++)
			json_object_set_new_nocheck(named, text_lower(names.items[j]), json_null());
	}
	for (size_t i = 0; i < table->n_events; i++)
		in_use[i] = json_object_get(named, table->events[i].name);
	json_decref(named);
	return in_use;
}

static bool metric_names_any(const struct metric *metric, const struct strings *names)
{
	CLEANUP(strings_release) struct strings used = { 0 };

	metric_names(metric, &used);
	for (size_t i = 0; i < used.count; i++)
		if (names_contain(names, used.items[i]))
			return true;
	return false;
}

void table_remove_users(struct table *table, const struct strings *names)
{
	CLEANUP(strings_release) struct strings gone = strings_copy(names);

	for (int depth = 0; gone.count > 0 && depth <= FORMULA_MAX_DEPTH; depth++) {
		struct strings users = { 0 };

		for (size_t i = 0; i < table->n_metrics; i++)
			if (metric_names_any(&table->metrics[i], &gone))
				strings_add(&users, table->metrics[i].name);
		for (size_t i = 0; i < users.count; i++)
			table_remove_metric(table, users.items[i]);
		strings_release(&gone);
		gone = users;
	}
}

bool event_same_encoding(const struct event *a, const struct event *b)
{
	return a->has_code == b->has_code && a->code == b->code && a->generic == b->generic &&
	       a->mode == b->mode && text_equal(a->pmu, b->pmu) && text_equal(a->terms, b->terms) &&
	       text_equal(a->identifier, b->identifier);
}

const char *event_mode_name(enum event_mode mode)
{
	static const char *const names[] = { "all", "user", "kernel", "host", "guest" };

	return names[mode];
}
