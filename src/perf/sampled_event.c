#include "perf/sampled_event.h"

#include "base/mem.h"

static const struct {
	const char *name;
	uint64_t config;
	const char *unit;
} software_events[] = {
	{ "cpu_clock", PERF_COUNT_SW_CPU_CLOCK, CPU_TIME_UNIT },
	{ "task_clock", PERF_COUNT_SW_TASK_CLOCK, CPU_TIME_UNIT },
	{ "page_faults", PERF_COUNT_SW_PAGE_FAULTS, "page faults" },
	{ "minor_faults", PERF_COUNT_SW_PAGE_FAULTS_MIN, "minor faults" },
	{ "major_faults", PERF_COUNT_SW_PAGE_FAULTS_MAJ, "major faults" },
	{ "context_switches", PERF_COUNT_SW_CONTEXT_SWITCHES, "context switches" },
	{ "cpu_migrations", PERF_COUNT_SW_CPU_MIGRATIONS, "migrations" },
	{ "alignment_faults", PERF_COUNT_SW_ALIGNMENT_FAULTS, "alignment faults" },
	{ "emulation_faults", PERF_COUNT_SW_EMULATION_FAULTS, "emulation faults" },
};

void sampled_event_release(struct sampled_event *event)
{
	free(event->name);
	free(event->parts);
	*event = (struct sampled_event){ 0 };
}

const struct perf_event_attr *sampled_event_on(const struct sampled_event *event, int cpu)
{
	for (size_t i = 0; i < event->n_parts; i++)
		if (cpulist_has(&event->parts[i].cpus, cpu))
			return &event->parts[i].attr;
	return NULL;
}

char *sampled_event_spelling(const char *name)
{
	char *spelling = text_lower(xstrdup(name));

	for (char *dash = spelling; (dash = strchr(dash, '-'));)
		*dash = '_';

	const char *alias = text_equal(spelling, "cycles")         ? EVENT_CYCLES
			    : text_equal(spelling, "instructions") ? EVENT_INSTRUCTIONS
								   : NULL;

	if (!alias)
		return spelling;
	free(spelling);
	return xstrdup(alias);
}

static int unknown_event(const struct table *table, const char *core, const char *name, struct error *error)
{
	const char *nearest = CLOCK_EVENT;

	for (size_t i = 0; i < table->n_events; i++)
		if (text_distance(name, table->events[i].name) < text_distance(name, nearest))
			nearest = table->events[i].name;
	return error_set(error, -ENOENT,
			 "%s has no event '%s'; the nearest is '%s'. See 'pmuctl list events'.", core, name,
			 nearest);
}

static int add_core_type(struct core_type *type, const struct config *config, const char *name,
			 struct sampled_event *event, struct error *error)
{
	CLEANUP(table_freep) struct table *table = NULL;
	int r = config_table_for_core(config, &type->identity, &table, error);

	if (r < 0)
		return r;

	const struct event *found = table_find_event(table, name);

	if (!found)
		found = table_find_event(table, event->name);
	if (!found)
		return unknown_event(table, type->name, name, error);

	const char *why_not =
		found->pmu ? "it is not an event of the cores" : core_type_why_missing(type, found);

	if (why_not)
		return error_set(error, -ENOENT,
				 "%s cannot be sampled on %s: %s. Choose another with --event.", name,
				 type->name, why_not);

	struct sampled_event_part *part = ARRAY_APPEND(event->parts, event->n_parts);

	part->cpus = type->cpus;
	return pmu_encode_event(type->pmu, found, &part->attr, error);
}

int sampled_event_find(const struct topology *topology, const struct config *config, const char *name,
		       struct sampled_event *event, struct error *error)
{
	int r = 0;

	event->unit = event->name = sampled_event_spelling(name);
	for (size_t i = 0; i < ARRAY_SIZE(software_events); i++)
		if (text_equal(event->name, software_events[i].name)) {
			*ARRAY_APPEND(event->parts, event->n_parts) =
				(struct sampled_event_part){ topology->online,
							     { .type = PERF_TYPE_SOFTWARE,
							       .config = software_events[i].config } };
			event->unit = software_events[i].unit;
			*strchr(event->name, '_') = '-'; /* as perf spells it */
			return 0;
		}
	if (!topology->n_types)
		return error_set(error, -ENODEV,
				 "'%s' is not a software event, and this host has no PMU. Use "
				 "--event " CLOCK_EVENT "; 'pmuctl doctor' says why there is none.",
				 name);
	for (size_t i = 0; r == 0 && i < topology->n_types; i++)
		r = add_core_type(&topology->types[i], config, name, event, error);
	return r;
}
