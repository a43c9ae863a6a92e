/* The sampler's state in words, for the log, systemd and the status page. */
#include "base/log.h"
#include "sample/memory.h"
#include "sample/state.h"

const char *domain_why_idle(const struct domain *domain)
{
	if (domain->selection->n_events == 0)
		return "the kernel has a PMU driver, but refuses every hardware event. In a virtual machine, "
		       "turn on its virtual PMU.";
	if (domain->counts_nothing)
		return "the hypervisor's counters run but count next to nothing. Use an instance type that "
		       "offers the PMU.";
	if (domain->is_planned && domain->counters == 0)
		return "another user holds every counter. Stop it; the daemon looks again each minute.";
	return NULL;
}

const char *sampler_why_no_hardware(const struct sampler *sampler)
{
	const char *reason = NULL;

	for (size_t i = 0; i < sampler->domains.count; i++) {
		const struct domain *domain = sampler->domains.items[i];

		if (domain->kind != DOMAIN_CORE)
			continue;
		reason = domain_why_idle(domain);
		if (!reason && !sampler->paused && domain->n_open_lanes == 0)
			reason = "no CPU's counters can be opened for now. The log has the cause; the daemon "
				 "goes on trying.";
		if (!reason)
			return NULL;
	}
	return reason ?: why_no_core_pmu(sampler->topology);
}

const char *why_no_core_pmu(const struct topology *topology)
{
	if (topology->virtualized)
		return "this virtual machine has no PMU. Turn on its virtual PMU, or use an instance type "
		       "that offers one.";
	return "the kernel has no PMU for these CPUs. In a virtual machine, turn on its virtual PMU; on a "
	       "board, "
	       "check that the device tree or ACPI describes it.";
}

static void describe_domain(const struct domain *domain, struct buf *out)
{
	size_t events = 0, metrics = 0, groups = domain_groups(domain);

	for (size_t e = 0; e < domain->selection->n_events; e++) {
		size_t g = 0;

		while (g < groups && plan_group_find(&domain->plan->groups[g], e) < 0)
			g++;
		events += g < groups;
	}
	for (size_t m = 0; domain->plan && m < domain->selection->n_metrics; m++)
		metrics += domain->plan->grouping[m] != PLAN_UNCOUNTED;
	buf_printf(out, "%zu %s event%s", events, domain->core ? domain->core : domain->pmu->name,
		   plural_s(events));
	if (metrics)
		buf_printf(out, " for %zu metric%s", metrics, plural_s(metrics));
	if (domain->kind != DOMAIN_SOFTWARE)
		buf_printf(out, " in %zu group%s", groups, plural_s(groups));
	buf_printf(out, " on %zu CPU%s", domain->n_open_lanes, plural_s(domain->n_open_lanes));
}

void sampler_describe(const struct sampler *sampler, struct buf *out)
{
	size_t described = 0, uncore = 0;

	if (sampler->paused) {
		buf_add_text(out, "Paused: another program has the PMU to itself");
		return;
	}
	buf_add_text(out, "Counting ");
	for (size_t i = 0; i < sampler->domains.count; i++) {
		const struct domain *domain = sampler->domains.items[i];

		if (domain->lanes && domain->kind == DOMAIN_UNCORE) {
			uncore++;
		} else if (domain->lanes) {
			buf_add_text(out, described++ ? "; " : "");
			describe_domain(domain, out);
		}
	}
	if (!described)
		buf_add_text(out, "nothing");
	if (uncore)
		buf_printf(out, "; %zu system PMU%s", uncore, plural_s(uncore));
	if (sampler_why_no_hardware(sampler))
		buf_add_text(out, "; no hardware events");
}

void sampler_describe_memory(const struct sampler *sampler, struct buf *out)
{
	memory_describe(&sampler->domains, out);
}

void sampler_log_plan(const struct domain *domain)
{
	CLEANUP(buf_release) struct buf text = { 0 };
	const struct selection *selection = domain->selection;

	for (size_t i = 0; i < selection->n_omissions; i++) {
		const struct omission *omission = &selection->omissions[i];
		const struct metric *metric =
			omission->is_metric ? table_find_metric(domain->table, omission->name) : NULL;
		bool user_asked = !omission->is_metric || (metric && metric->from_config);

		log_message(user_asked ? LOG_LEVEL_WARN : LOG_LEVEL_DEBUG, "%s is not served for %s: %s",
			    omission->name, domain->pmu->name, omission->reason);
	}
	if (domain->kind != DOMAIN_CORE)
		return;
	if (!domain->lanes) {
		log_warn("%s counts no hardware events: %s", domain->pmu->name, domain_why_idle(domain));
		return;
	}
	describe_domain(domain, &text);
	log_info("%s: table %s, using %u of %u counters: %s", domain->pmu->name, domain->table->name,
		 domain->usable_counters, domain->counters, buf_text(&text));
}
