#include "pmu/discover.h"

#include "base/log.h"
#include "base/mem.h"
#include "pmu/uncore.h"
#include "table/builtin.h"

struct cpulist wanted_cpus(const struct counting_options *options, const struct topology *topology)
{
	struct cpulist cpus = topology->present;

	if (options->cpus)
		cpulist_intersect(&cpus, options->cpus);
	else
		cpulist_subtract(&cpus, &topology->isolated);
	return cpus;
}

static struct domain *add_domain(struct domains *domains, enum domain_kind kind, const struct cpulist *cpus)
{
	struct domain *domain = xcalloc(1, sizeof(*domain));

	domain->kind = kind;
	domain->cpus = *cpus;
	*ARRAY_APPEND(domains->items, domains->count) = domain;
	return domain;
}

static int add_core_domain(const struct domain_context *context, const struct core_type *type,
			   const struct config *config, const struct cpulist *wanted, struct domains *domains,
			   struct error *error)
{
	struct cpulist cpus = type->cpus;

	cpulist_intersect(&cpus, wanted);
	if (cpulist_count(&cpus) == 0)
		return 0;

	struct domain *domain = add_domain(domains, DOMAIN_CORE, &cpus);
	int r = pmu_load(context->host, type->pmu->name, &domain->pmu);

	if (r < 0)
		return error_set(error, r, "the PMU %s cannot be read from sysfs: %s. Check --path.sysfs.",
				 type->pmu->name, strerror(-r));
	domain->core = xstrdup(type->name);
	domain->identity = type->identity;
	domain->identity.pmu = domain->pmu->name;
	r = config_table_for_core(config, &domain->identity, &domain->table, error);
	return r < 0 ? r : domain_select(domain, context, error);
}

static bool has_events_of(const struct table *table, const char *pmu)
{
	for (size_t i = 0; i < table->n_events; i++)
		if (event_names_pmu(&table->events[i], pmu))
			return true;
	return false;
}

/* Only a core's selection knows the sets, and a mistyped one is a fault on a host without a PMU too. */
static int check_sets(const struct domain_context *context, const struct domain *domain,
		      const struct table *table, struct error *error)
{
	struct selection_request request = { .table = table,
					     .core = domain->identity,
					     .choice = context->options->choice };
	CLEANUP(selection_freep) struct selection *selection = NULL;

	return selection_new(&request, &selection, error);
}

/* The kernel's own events, and those of the user's files that name the software PMU. */
static int add_software_domain(const struct domain_context *context, const struct config *config,
			       const struct cpulist *cpus, struct domains *domains, struct error *error)
{
	struct domain *domain = add_domain(domains, DOMAIN_SOFTWARE, cpus);
	const struct domain *core = domains->count > 1 ? domains->items[0] : NULL;
	CLEANUP(table_freep) struct table *coreless = NULL;

	/* Its type is fixed and it has no fields, so sysfs has nothing to add. */
	domain->pmu = xcalloc(1, sizeof(*domain->pmu));
	domain->pmu->name = xstrdup(SOFTWARE_PMU);
	domain->pmu->type = PERF_TYPE_SOFTWARE;

	int r = table_builtin(SOFTWARE_PMU, &domain->table, error);

	if (r == 0 && !core) {
		domain->identity.midr = topology_read_midr(context->host, cpulist_next(cpus, 0));
		domain->identity.generic = domain->identity.midr == 0;
		r = config_table_for_core(config, &domain->identity, &coreless, error);
	}
	if (r == 0 && !core)
		r = check_sets(context, domain, coreless, error);
	if (r < 0)
		return r;

	size_t n_own_events = domain->table->n_events;

	/* Without a core's table this one stands for the whole config, in /config too. */
	if (!core || has_events_of(core->table, SOFTWARE_PMU))
		table_overlay(domain->table, core ? core->table : coreless);
	for (size_t i = 0; i < MIN(n_own_events, domain->table->n_events); i++)
		domain->table->events[i].counted |= event_is_software(&domain->table->events[i]);
	return domain_select(domain, context, error);
}

static void log_unused_files(const struct topology *topology, const struct config *config)
{
	CLEANUP(strings_release) struct strings unused = { 0 };

	for (size_t i = 0; i < topology->n_types; i++) {
		CLEANUP(strings_release) struct strings unmatched = { 0 };
		struct strings by_all = { 0 };

		config_unmatched_paths(config, &topology->types[i].identity, &unmatched);
		for (size_t k = 0; k < unmatched.count; k++)
			if (i == 0 || strings_contain(&unused, unmatched.items[k]))
				strings_add(&by_all, unmatched.items[k]);
		strings_release(&unused);
		unused = by_all;
	}
	for (size_t i = 0; i < unused.count; i++)
		log_warn("%s is not used: it is for other cores than this host's %s.", unused.items[i],
			 topology->types[0].name);
}

int discover_domains(const struct domain_context *context, const struct topology *topology,
		     const struct config *config, struct domains *out, struct error *error)
{
	CLEANUP(domains_release) struct domains domains = { 0 };
	struct cpulist wanted = wanted_cpus(context->options, topology);
	int r = 0;

	cpulist_intersect(&wanted, &topology->online);
	if (cpulist_count(&wanted) == 0)
		return error_set(error, -ENODEV,
				 "no CPU is left to count on: each is offline, isolated or not in --cpus. "
				 "Name online CPUs with --cpus.");
	for (size_t i = 0; r == 0 && i < topology->n_types; i++)
		r = add_core_domain(context, &topology->types[i], config, &wanted, &domains, error);
	if (r == 0)
		r = add_software_domain(context, config, &wanted, &domains, error);
	if (r == 0)
		r = uncore_add_domains(context, &wanted, &domains, error);
	if (r < 0)
		return r;
	log_unused_files(topology, config);
	*out = domains;
	domains = (struct domains){ 0 };
	return 0;
}
