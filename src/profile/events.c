#include "profile/events.h"

#include <ctype.h>

#include "base/mem.h"
#include "profile/pprof_file.h"
#include "table/selection.h"

char *profile_type_name(const char *event)
{
	char *name = xstrdup(text_equal(event, CLOCK_EVENT) ? TYPE_CLOCK : event);

	for (char *c = name; *c; c++)
		if (!isalnum((unsigned char)*c))
			*c = '_';
	return name;
}

void profile_events_release(struct profile_events *set)
{
	for (size_t i = 0; i < set->count; i++)
		sampled_event_release(&set->events[i]);
	strings_release(&set->metrics);
	strings_release(&set->rankings);
	*set = (struct profile_events){ 0 };
}

bool profile_events_need_counters(const struct profile_events *set)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->events[i].parts->attr.type != PERF_TYPE_SOFTWARE)
			return true;
	return false;
}

/* Returns the event's place. */
static int add_event(struct profile_events *set, const struct topology *topology, const struct config *config,
		     const char *name, struct error *error)
{
	CLEANUP(sampled_event_release) struct sampled_event event = { 0 };
	int r = sampled_event_find(topology, config, name, &event, error);

	if (r < 0)
		return r;
	for (size_t i = 0; i < set->count; i++)
		if (text_equal(set->events[i].name, event.name))
			return (int)i;
	if (set->count == PROFILE_MOST_EVENTS)
		return error_set(error, -E2BIG, "a profile has at most %d events. Record fewer at a time.",
				 PROFILE_MOST_EVENTS);
	set->events[set->count] = event;
	event = (struct sampled_event){ 0 };
	return (int)set->count++;
}

/* A metric is about its rarest event: misses before instructions, and cycles before those. */
static int interest_of(const char *event)
{
	return text_equal(event, EVENT_INSTRUCTIONS) ? 0 : text_equal(event, EVENT_CYCLES) ? 1 : 2;
}

/* Sets `text` to NAME=FORMULA and adds the names of its events; does neither if the cores have no such
 * metric. */
static int spell_metric(struct core_type *type, const struct config *config, const char *name, char **text,
			struct strings *events, struct error *error)
{
	CLEANUP(table_freep) struct table *table = NULL;
	CLEANUP(selection_freep) struct selection *selection = NULL;
	CLEANUP(metric_choice_release) struct metric_choice choice = { 0 };
	CLEANUP(strings_release) struct strings types = { 0 };
	int r = config_table_for_core(config, &type->identity, &table, error);

	if (r < 0 || table_find_event(table, name) ||
	    (!table_find_metric(table, name) && vocabulary_find(name) < 0))
		return r;
	strings_add(&choice.names, name);
	r = selection_new(&(struct selection_request){ table, type->identity, &choice,
						       .why_missing = core_type_why_missing,
						       .context = type },
			  &selection, error);
	if (r < 0)
		return r;

	const struct selected_metric *metric = selection->metrics, *end = metric + selection->n_metrics;

	while (metric < end && strcasecmp(metric->metric->name, name) != 0)
		metric++;
	if (metric == end)
		return error_set(
			error, -ENOENT, "%s cannot be sampled on %s: %s. Choose another with --event.", name,
			type->name, selection->n_omissions ? selection->omissions->reason : "it lacks it");
	for (size_t i = 0; i < selection->n_events; i++)
		*ARRAY_APPEND(types.items, types.count) = profile_type_name(selection->events[i]->name);

	CLEANUP(freep) size_t *used = NULL;
	CLEANUP(freep) char *formula = formula_print(metric->value, types.items);
	size_t n_used = 0;

	formula_add_events(metric->value, &used, &n_used);
	for (size_t i = 0; i < n_used; i++)
		strings_add(events, selection->events[used[i]]->name);
	*text = xasprintf(metric->keeps_sign ? "%s=%s" : "%s=max(%s, 0)", metric->metric->name, formula);
	return 0;
}

int profile_events_add(struct profile_events *set, const struct topology *topology,
		       const struct config *config, const char *name, struct error *error)
{
	CLEANUP(strings_release) struct strings events = { 0 };
	CLEANUP(freep) char *metric = NULL;
	bool is_first = !set->count;
	int r = 0, main = -1;

	for (size_t i = 0; r == 0 && i < topology->n_types; i++) {
		CLEANUP(freep) char *before = TAKE_PTR(metric);

		r = spell_metric(&topology->types[i], config, name, &metric, &events, error);
		if (r == 0 && i > 0 && !text_equal(before, metric))
			return error_set(
				error, -ENOENT,
				"%s has another formula on each kind of core here. Name its events instead; "
				"'pmuctl list metrics' shows them.",
				name);
	}
	if (metric)
		strings_add(&set->metrics, metric);
	else
		strings_add(&events, name);
	for (size_t i = 0; r >= 0 && i < events.count; i++) {
		r = add_event(set, topology, config, events.items[i], error);
		if (r >= 0 &&
		    (main < 0 || interest_of(set->events[r].name) > interest_of(set->events[main].name)))
			main = r;
	}
	if (is_first && main >= 0)
		set->main = (size_t)main;
	if (metric && main >= 0) {
		CLEANUP(freep) char *type = profile_type_name(set->events[main].name);

		strings_addf(&set->rankings, "%.*s=%s", (int)strcspn(metric, "="), metric, type);
	}
	if (r >= 0 && !set->count)
		return error_set(error, -ENOENT, "%s uses no event. Choose another with --event.", name);
	return MIN(r, 0);
}
