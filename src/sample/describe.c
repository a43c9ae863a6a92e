#include "sample/describe.h"

#include "base/log.h"
#include "base/mem.h"
#include "table/write.h"

static const char *why_idle(const struct rotation *rotation)
{
	if (rotation->cpus && rotation->cycle_check.has_failed)
		return WHY_STOPPED;
	return domain_why_idle(rotation->domain, rotation->is_planned ? &rotation->budget : NULL);
}

static bool has_counting_cpu(const struct rotation *rotation)
{
	for (size_t i = 0; i < rotation->n_cpus && !rotation->cycle_check.has_failed; i++)
		if (rotation->cpus[i].is_open && !rotation->cpus[i].is_starved)
			return true;
	return false;
}

const char *sampler_why_no_hardware(const struct sampler *sampler)
{
	const char *reason = NULL;

	for (size_t i = 0; i < sampler->rotations.count; i++) {
		const struct rotation *rotation = sampler->rotations.items[i];

		if (rotation->domain->kind != DOMAIN_CORE)
			continue;
		reason = has_counting_cpu(rotation) ? NULL : why_idle(rotation);
		if (!reason && !sampler->is_paused && rotation->n_open == 0)
			reason = "no CPU's counters can be opened for now. The log has the cause; the daemon "
				 "keeps trying.";
		if (!reason)
			return NULL;
	}
	return reason ?: why_no_core_pmu(sampler->topology);
}

static bool is_planned(const struct plan *plan, size_t event)
{
	for (size_t g = 0; g < plan->n_groups; g++)
		if (plan_group_find(&plan->groups[g], event) >= 0)
			return true;
	return false;
}

static void describe_rotation(const struct rotation *rotation, struct buf *out)
{
	const struct domain *domain = rotation->domain;
	const struct plan *plan = rotation->plan;
	size_t events = 0, metrics = 0;

	for (size_t e = 0; e < domain->selection->n_events; e++)
		events += is_planned(plan, e);
	for (size_t m = 0; m < domain->selection->n_metrics; m++)
		metrics += plan->grouping[m] != PLAN_UNCOUNTED;
	buf_printf(out, "%zu %s event%s", events, domain->core ?: domain->pmu->name, plural_s(events));
	if (metrics)
		buf_printf(out, " for %zu metric%s", metrics, plural_s(metrics));
	if (domain->kind != DOMAIN_SOFTWARE)
		buf_printf(out, " in %zu group%s", plan->n_groups, plural_s(plan->n_groups));
	buf_printf(out, " on %zu CPU%s", rotation->n_open, plural_s(rotation->n_open));
}

void sampler_describe(const struct sampler *sampler, struct buf *out)
{
	size_t described = 0, uncore = 0;

	if (sampler->is_paused) {
		buf_add_text(out, "Paused: another program has the PMU to itself");
		return;
	}
	buf_add_text(out, "Counting ");
	for (size_t i = 0; i < sampler->rotations.count; i++) {
		const struct rotation *rotation = sampler->rotations.items[i];

		if (rotation->cpus && rotation->domain->kind == DOMAIN_UNCORE) {
			uncore++;
		} else if (rotation->cpus) {
			buf_add_text(out, described++ ? "; " : "");
			describe_rotation(rotation, out);
		}
	}
	if (!described)
		buf_add_text(out, "nothing");
	if (uncore)
		buf_printf(out, "; %zu system PMU%s", uncore, plural_s(uncore));
	if (sampler_why_no_hardware(sampler))
		buf_add_text(out, "; no hardware events");
}

void rotation_log_plan(const struct rotation *rotation)
{
	CLEANUP(buf_release) struct buf text = { 0 };
	const struct domain *domain = rotation->domain;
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
	if (!rotation->cpus) {
		log_warn("%s counts no hardware events: %s", domain->pmu->name, why_idle(rotation));
		return;
	}
	describe_rotation(rotation, &text);
	log_info("%s: table %s, using %u of %u counters: %s", domain->pmu->name, domain->table->name,
		 rotation->plan->counters, rotation->budget.runs, buf_text(&text));
}

/* PMUs of one family have the same table, which is written once. */
static bool has_new_table(const struct domain *domain, struct strings *seen)
{
	CLEANUP(buf_release) struct buf text = { 0 };

	tables_write((const struct table *[]){ domain->table }, 1, &text);
	if (strings_contain(seen, buf_text(&text)))
		return false;
	strings_add(seen, buf_text(&text));
	return true;
}

void sampler_write_config(const struct sampler *sampler, struct buf *out)
{
	CLEANUP(freep) const struct table **tables = NULL;
	CLEANUP(strings_release) struct strings seen = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < sampler->rotations.count; i++) {
		const struct domain *domain = sampler->rotations.items[i]->domain;

		if (domain->kind == DOMAIN_CORE || i == 0 ||
		    (domain->kind == DOMAIN_UNCORE && has_new_table(domain, &seen)))
			*ARRAY_APPEND(tables, count) = domain->table;
	}
	tables_write(tables, count, out);
}
