#include "table/uncore.h"

#include <fnmatch.h>
#include <regex.h>
#include <strings.h>

#include "base/mem.h"
#include "table/builtin.h"

static const char *const memory_metric_names[N_MEMORY_TRAFFIC] = {
	[MEMORY_READ] = "memory_read_bytes_per_second",
	[MEMORY_WRITTEN] = "memory_written_bytes_per_second",
	[MEMORY_TRANSFERRED] = "memory_transferred_bytes_per_second",
};

int memory_traffic_of(const struct metric *metric)
{
	for (int i = 0; i < N_MEMORY_TRAFFIC; i++)
		if (strcasecmp(metric->name, memory_metric_names[i]) == 0)
			return i;
	return -1;
}

struct uncore_tables uncore_tables_load(void)
{
	CLEANUP(strings_release) struct strings names = { 0 };
	struct uncore_tables tables = { 0 };

	table_builtin_names(true, &names);
	for (size_t i = 0; i < names.count; i++)
		table_builtin(names.items[i], ARRAY_APPEND(tables.items, tables.count), NULL);
	return tables;
}

void uncore_tables_release(struct uncore_tables *tables)
{
	for (size_t i = 0; i < tables->count; i++)
		table_free(tables->items[i]);
	free(tables->items);
	*tables = (struct uncore_tables){ 0 };
}

const struct table *uncore_tables_find(const struct uncore_tables *tables, const char *pmu,
				       const char *identifier)
{
	/* All events of a built-in table are of the same PMUs. */
	for (size_t i = 0; i < tables->count; i++)
		if (event_is_of_pmu(&tables->items[i]->events[0], pmu, identifier))
			return tables->items[i];
	return NULL;
}

bool uncore_table_gives_bandwidth(const struct table *table)
{
	for (size_t i = 0; i < table->n_metrics; i++)
		if (memory_traffic_of(&table->metrics[i]) >= 0)
			return true;
	return false;
}

static bool identifier_matches(const char *pattern, const char *identifier)
{
	CLEANUP(freep) char *whole = xasprintf("^(%s)$", pattern);
	regex_t compiled;

	if (!identifier || regcomp(&compiled, whole, REG_EXTENDED | REG_NOSUB) != 0)
		return false;

	bool matches = regexec(&compiled, identifier, 0, NULL, 0) == 0;

	regfree(&compiled);
	return matches;
}

bool event_names_pmu(const struct event *event, const char *pmu)
{
	return event->pmu && fnmatch(event->pmu, pmu, 0) == 0;
}

bool event_is_of_pmu(const struct event *event, const char *pmu, const char *identifier)
{
	return event_names_pmu(event, pmu) && (!event->identifier || text_equal(identifier, ANY_IDENTIFIER) ||
					       identifier_matches(event->identifier, identifier));
}

/* NULL if no event is this PMU's. */
static struct table *part_for_pmu(const struct table *config, const char *pmu, const char *identifier)
{
	CLEANUP(table_freep) struct table *part = table_new();
	CLEANUP(strings_release) struct strings others = { 0 };

	for (size_t i = 0; i < config->n_events; i++)
		if (event_is_of_pmu(&config->events[i], pmu, identifier))
			table_put_event(part, &config->events[i]);
		else
			strings_add(&others, config->events[i].name);
	if (part->n_events == 0)
		return NULL;
	for (size_t i = 0; i < config->n_constants; i++)
		table_set_constant(part, config->constants[i].name, config->constants[i].value);
	for (size_t i = 0; i < config->n_metrics; i++)
		table_put_metric(part, &config->metrics[i]);
	table_remove_users(part, &others);
	return TAKE_PTR(part);
}

/* A config that extends the built-in table holds it already, less what it removes. */
static bool holds_builtin(const struct table *part, const struct table *builtin)
{
	for (size_t i = 0; part && i < part->n_metrics; i++)
		if (!part->metrics[i].from_config && table_find_metric(builtin, part->metrics[i].name))
			return true;
	return false;
}

struct table *uncore_table_new(const struct table *builtin, const struct table *config, const char *pmu,
			       const char *identifier)
{
	CLEANUP(table_freep) struct table *part = config ? part_for_pmu(config, pmu, identifier) : NULL;

	if (!part && !builtin)
		return NULL;

	struct table *table = table_new();

	table->name = xstrdup(builtin ? builtin->name : "custom");
	if (builtin && !holds_builtin(part, builtin))
		table_overlay(table, builtin);
	if (part)
		table_overlay(table, part);
	return table;
}
