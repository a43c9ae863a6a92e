#include "pmu/uncore.h"

#include "base/log.h"
#include "base/mem.h"

/* What the configs say of other PMUs is in the cores' tables, or without cores in the software domain's. */
static bool holds_config(const struct domains *domains, size_t index)
{
	return index == 0 || domains->items[index]->kind == DOMAIN_CORE;
}

static bool is_of_another_pmu(const struct domains *domains, const struct event *event)
{
	for (size_t i = 0; event->pmu && i < domains->count; i++)
		if (domains->items[i]->kind != DOMAIN_UNCORE &&
		    event_names_pmu(event, domains->items[i]->pmu->name))
			return false;
	return event->pmu != NULL;
}

/* All configs in one table; NULL if they name no other PMU. */
static struct table *merge_configs(const struct domains *domains)
{
	struct table *merged = NULL;

	for (size_t i = 0; i < domains->count; i++) {
		const struct table *table = domains->items[i]->table;
		bool names_others = false;

		for (size_t e = 0; holds_config(domains, i) && e < table->n_events; e++)
			names_others |= is_of_another_pmu(domains, &table->events[e]);
		if (names_others && !merged)
			merged = table_new();
		if (names_others)
			table_overlay(merged, table);
	}
	return merged;
}

struct search {
	const struct domain_context *context;
	const struct cpulist *wanted;
	const struct uncore_tables *builtins;
	const struct table *config;
};

static int add_pmu(const struct search *search, const char *name, struct domains *domains,
		   struct error *error)
{
	const struct host *host = search->context->host;
	CLEANUP(domain_freep) struct domain *domain = xcalloc(1, sizeof(*domain));

	domain->kind = DOMAIN_UNCORE;
	if (!uncore_read_cpus(host, name, &search->context->online, search->wanted, &domain->cpus))
		return 0;

	int r = uncore_load(host, name, search->builtins, search->config, &domain->pmu, &domain->table);

	if (r < 0)
		return error_set(error, r, "the PMU %s cannot be read from sysfs: %s. Check --path.sysfs.",
				 name, strerror(-r));
	r = domain->table ? domain_select(domain, search->context, error) : 0;
	if (r == 0 && domain->table && domain->selection->n_events + domain->selection->n_omissions > 0)
		*ARRAY_APPEND(domains->items, domains->count) = TAKE_PTR(domain);
	return r;
}

int uncore_add_domains(const struct domain_context *context, const struct cpulist *wanted,
		       struct domains *domains, struct error *error)
{
	CLEANUP(table_freep) struct table *config = merge_configs(domains);
	CLEANUP(uncore_tables_release) struct uncore_tables builtins = { 0 };
	CLEANUP(strings_release) struct strings names = { 0 };
	const struct search search = { context, wanted, &builtins, config };
	int r = 0;

	if (context->options->uncore)
		builtins = uncore_tables_load();
	if (context->options->uncore || config)
		uncore_list(context->host, &names);
	for (size_t i = 0; r == 0 && i < names.count; i++)
		r = add_pmu(&search, names.items[i], domains, error);
	return r;
}

bool uncore_has_moved(const struct domain *domain, struct cpulist *cpus)
{
	const struct domain_context *context = domain->context;

	return domain->kind == DOMAIN_UNCORE &&
	       uncore_read_cpus(context->host, domain->pmu->name, &context->online, &domain->cpus, cpus) &&
	       !cpulist_equal(cpus, &domain->cpus);
}

char *uncore_fingerprint(const struct domain_context *context, const struct domains *domains)
{
	CLEANUP(table_freep) struct table *config = context->options->uncore ? NULL : merge_configs(domains);
	CLEANUP(strings_release) struct strings names = { 0 };
	struct buf text = { 0 };
	struct cpulist cpus;

	if (context->options->uncore || config)
		uncore_list(context->host, &names);
	for (size_t i = 0; i < names.count; i++)
		if (uncore_read_cpus(context->host, names.items[i], &context->online, &context->online,
				     &cpus))
			buf_printf(&text, "%s/", names.items[i]);
	return text.data;
}

static bool some_domain_has(const struct domains *domains, const struct event *event)
{
	for (size_t i = 0; i < domains->count; i++)
		if (event_names_pmu(event, domains->items[i]->pmu->name) &&
		    table_find_event(domains->items[i]->table, event->name))
			return true;
	return false;
}

/* One for each "pmu", however many events it has. */
static void note_missing_pmus(const struct domains *domains, struct strings *notes)
{
	CLEANUP(table_freep) struct table *config = merge_configs(domains);
	CLEANUP(freep) bool *in_use = config ? table_events_in_use(config) : NULL;
	CLEANUP(strings_release) struct strings noted = { 0 };

	for (size_t i = 0; config && i < config->n_events; i++) {
		const struct event *event = &config->events[i];

		if (!is_of_another_pmu(domains, event) || !(event->counted || in_use[i]) ||
		    strings_contain(&noted, event->pmu) || some_domain_has(domains, event))
			continue;
		strings_add(&noted, event->pmu);
		strings_addf(
			notes,
			"The config's event %s is not counted: this host has no PMU '%s'%s%s with an online "
			"CPU. 'pmuctl list pmus' shows those that it has.",
			event->name, event->pmu, event->identifier ? " of the identifier " : "",
			event->identifier ? event->identifier : "");
	}
}

void uncore_add_notes(const struct domain_context *context, const struct topology *topology,
		      const struct domains *domains, struct strings *notes)
{
	CLEANUP(uncore_survey_release) struct uncore_survey survey = { 0 };
	CLEANUP(buf_release) struct buf list = { 0 };
	struct cpulist disturbed = { 0 };

	for (size_t i = 0; i < domains->count; i++)
		if (domains->items[i]->kind == DOMAIN_UNCORE)
			cpulist_unite(&disturbed, &domains->items[i]->cpus);
	if (context->options->uncore && cpulist_count(&disturbed) == 0)
		uncore_survey(context->host, topology->virtualized, &survey);
	if (survey.why_none)
		strings_addf(notes, "--uncore counts nothing: %s. %s", survey.why_none, survey.fix);
	note_missing_pmus(domains, notes);

	cpulist_intersect(&disturbed, &topology->isolated);
	if (context->options->cpus)
		cpulist_subtract(&disturbed, context->options->cpus);
	cpulist_format(&disturbed, &list);
	if (list.length)
		strings_addf(notes,
			     "The kernel serves system PMUs on the isolated CPUs %s, so each slice now "
			     "interrupts them. To avoid that, do not count system PMUs.",
			     buf_text(&list));
}
