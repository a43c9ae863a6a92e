/* Replacing domains: at the start, on a reload, for a new CPU, and when the counters change. */
#include <gnutls/crypto.h>
#include <stdio.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/outage.h"
#include "sample/state.h"
#include "sample/uncore.h"
#include "table/write.h"

static int reserve_descriptors(const struct sampler *sampler, size_t needed, size_t freed,
			       struct error *error)
{
	if (!sampler->options.other_descriptors)
		return 0;
	return host_reserve_descriptors(needed - MIN(needed, freed) + sampler->options.other_descriptors,
					error);
}

/* The known loop runs on one kind of core only, and the hypervisor is the same for all. */
static bool counters_are_fake(const struct domains *domains)
{
	for (size_t i = 0; i < domains->count; i++)
		if (domains->items[i]->counts_nothing)
			return true;
	return false;
}

static void start(struct sampler *sampler, struct domain *domain)
{
	if (domain->kind == DOMAIN_CORE && counters_are_fake(&sampler->domains))
		domain->counts_nothing = true;
	else
		domain_start(domain);
	sampler_log_plan(domain);
}

int sampler_replan(struct sampler *sampler, struct domain *domain, struct error *error)
{
	domain_stop(domain, false);

	int r = domain_plan(domain, error);

	if (r == 0)
		r = reserve_descriptors(sampler, domain_descriptors(domain), 0, error);
	domain->is_planned = r == 0;
	if (r == 0)
		start(sampler, domain);
	return r;
}

static bool holds(const struct domains *domains, const struct domain *domain)
{
	for (size_t i = 0; i < domains->count; i++)
		if (domains->items[i] == domain)
			return true;
	return false;
}

/* Frees those of `domains` that `others` does not hold too. */
static void release_unshared(struct domains *domains, const struct domains *others)
{
	for (size_t i = 0; i < domains->count; i++)
		if (holds(others, domains->items[i]))
			domains->items[i] = NULL;
	domains_release(domains);
}

/* A domain that has not changed goes on counting undisturbed. Both lists then hold it. */
static void keep_unchanged(const struct domains *old, struct domains *new)
{
	for (size_t n = 0; n < new->count; n++)
		for (size_t o = 0; o < old->count; o++)
			if (domain_covers(old->items[o], new->items[n])) {
				domain_free(new->items[n]);
				new->items[n] = old->items[o];
				break;
			}
}

/* The old domains stay open meanwhile, so that they can go on if this fails. */
static int plan_new_domains(struct sampler *sampler, const struct domains *new, struct error *error)
{
	const struct domains *old = &sampler->domains;
	size_t needed = 0, freed = 0;
	int r = 0;

	for (size_t i = 0; i < old->count; i++)
		if (!holds(new, old->items[i])) {
			domain_hold(old->items[i]);
			freed += old->items[i]->n_open_lanes * old->items[i]->fds_per_lane;
		}
	for (size_t i = 0; r == 0 && i < new->count; i++)
		if (!holds(old, new->items[i])) {
			r = domain_plan(new->items[i], error);
			needed += domain_descriptors(new->items[i]);
		}
	if (r == 0)
		r = reserve_descriptors(sampler, needed, freed, error);
	for (size_t i = 0; r < 0 && i < old->count; i++)
		domain_continue(old->items[i]);
	return r;
}

static void hash_config(struct sampler *sampler)
{
	CLEANUP(buf_release) struct buf text = { 0 };
	unsigned char digest[SHA256_SIZE];

	sampler_write_config(sampler, &text);
	sampler->config_sha256[0] = '\0';
	if (gnutls_hash_fast(GNUTLS_DIG_SHA256, text.data, text.length, digest) < 0)
		return;
	for (size_t i = 0; i < sizeof(digest); i++)
		snprintf(sampler->config_sha256 + 2 * i, 3, "%02x", digest[i]);
}

/* Reading a running group interrupts its CPU. Hotplug shows in a core's groups, so these can wait for a
 * scrape. */
static bool can_wait_for_scrapes(const struct domains *domains, const struct domain *domain)
{
	return domain->kind == DOMAIN_SOFTWARE && domain->selection->n_metrics == 0 &&
	       domains->items[0]->kind == DOMAIN_CORE;
}

static void review_uncore(struct sampler *sampler)
{
	struct strings notes = { 0 };

	uncore_add_notes(&sampler->context, sampler->topology, &sampler->domains, &notes);
	for (size_t i = 0; i < notes.count; i++)
		if (!strings_contain(&sampler->uncore_notes, notes.items[i]))
			log_warn("%s", notes.items[i]);
	strings_release(&sampler->uncore_notes);
	sampler->uncore_notes = notes;
	free(sampler->uncore_fingerprint);
	sampler->uncore_fingerprint = uncore_fingerprint(&sampler->context, &sampler->domains);
}

static void for_each_uncore(const struct domains *domains, void (*act)(struct domain *domain))
{
	for (size_t i = 0; i < domains->count; i++)
		if (domains->items[i]->kind == DOMAIN_UNCORE)
			act(domains->items[i]);
}

static int rebuild(struct sampler *sampler, const struct config *config, struct error *error)
{
	CLEANUP(topology_freep) struct topology *topology = NULL;
	struct domains new = { 0 }, old = sampler->domains;
	int r = topology_load(sampler->context.host, &topology, error);

	if (r < 0)
		return r;
	sampler->context.online = topology->online;
	sampler_follow_uncore(sampler);
	/* Discovery opens events, and on a Yitian 710 each open resets the counters that run. */
	for_each_uncore(&old, domain_hold);
	WATCH_FOR_OUTAGE(outage);
	r = outage_or(&outage, discover_domains(&sampler->context, topology, config, &new, error), error);
	if (r < 0) {
		domains_release(&new);
		return r;
	}
	keep_unchanged(&old, &new);
	r = sampler->paused ? 0 : plan_new_domains(sampler, &new, error);
	if (r < 0) {
		release_unshared(&new, &old);
		return r;
	}
	release_unshared(&old, &new);
	sampler->domains = new;
	topology_free(sampler->topology);
	sampler->topology = TAKE_PTR(topology);

	struct cpulist offline = wanted_cpus(&sampler->options, sampler->topology);

	cpulist_subtract(&offline, &sampler->topology->online);
	sampler->all_cpus_known = cpulist_count(&offline) == 0;
	sampler->must_rediscover = false;
	for (size_t i = 0; i < new.count; i++) {
		new.items[i]->read_on_demand = can_wait_for_scrapes(&new, new.items[i]);
		if (!sampler->paused && new.items[i]->is_planned && !new.items[i]->lanes)
			start(sampler, new.items[i]);
	}
	hash_config(sampler);
	review_uncore(sampler);
	return 0;
}

int sampler_rebuild(struct sampler *sampler, const struct config *config, struct error *error)
{
	int r = rebuild(sampler, config, error);

	for_each_uncore(&sampler->domains, domain_continue);
	return r;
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

	for (size_t i = 0; i < sampler->domains.count; i++) {
		const struct domain *domain = sampler->domains.items[i];

		if (domain->kind == DOMAIN_CORE || i == 0 ||
		    (domain->kind == DOMAIN_UNCORE && has_new_table(domain, &seen)))
			*ARRAY_APPEND(tables, count) = domain->table;
	}
	tables_write(tables, count, out);
}
