#include "sample/rebuild.h"

#include "base/log.h"
#include "base/mem.h"
#include "base/outage.h"
#include "pmu/uncore.h"
#include "sample/describe.h"

static int reserve_descriptors(const struct sampler *sampler, size_t needed, size_t freed,
			       struct error *error)
{
	if (!sampler->options.other_descriptors)
		return 0;
	return host_reserve_descriptors(needed - MIN(needed, freed) + sampler->options.other_descriptors,
					error);
}

static void start(struct sampler *sampler, struct rotation *rotation, int64_t since_ns)
{
	/* The known loop runs on one kind of core only, and the hypervisor is the same for all. */
	for (size_t i = 0; rotation->domain->kind == DOMAIN_CORE && i < sampler->rotations.count; i++)
		rotation->budget.counts_nothing |= sampler->rotations.items[i]->budget.counts_nothing;
	if (!rotation->budget.counts_nothing)
		rotation_start(rotation, since_ns);
	rotation_log_plan(rotation);
}

int rebuild_plan(struct sampler *sampler, struct rotation *rotation, struct error *error)
{
	rotation_stop(rotation);

	int r = rotation_plan(rotation, error)
			?: reserve_descriptors(sampler, rotation_descriptors(rotation), 0, error);

	rotation->is_planned = r == 0;
	if (r == 0)
		start(sampler, rotation, 0);
	return r;
}

void rebuild_moved_uncore(struct sampler *sampler)
{
	for (size_t i = 0; i < sampler->rotations.count; i++) {
		struct rotation *rotation = sampler->rotations.items[i];
		bool was_started = rotation->cpus != NULL;
		struct cpulist cpus;

		if (!uncore_has_moved(rotation->domain, &cpus))
			continue;
		log_debug("%s has moved to CPU %d", rotation->domain->pmu->name, cpulist_next(&cpus, 0));
		/* After a move the kernel turns on every group, so all are opened anew. */
		rotation_stop(rotation);
		rotation->domain->cpus = cpus;
		if (was_started)
			rotation_start(rotation, 0);
	}
}

static bool holds(const struct rotations *rotations, const struct rotation *rotation)
{
	for (size_t i = 0; i < rotations->count; i++)
		if (rotations->items[i] == rotation)
			return true;
	return false;
}

/* Frees the list, and those of its rotations that `others` does not hold too. */
static void release_unshared(struct rotations *rotations, const struct rotations *others)
{
	for (size_t i = 0; i < rotations->count; i++)
		if (!holds(others, rotations->items[i]))
			rotation_free(rotations->items[i]);
	free(rotations->items);
}

/* It takes the domains. One that has not changed goes on counting undisturbed, in the rotation that it has.
 */
static struct rotations match_rotations(struct sampler *sampler, struct domains *domains)
{
	const struct rotations *old = &sampler->rotations;
	struct rotations new = { xcalloc(domains->count, sizeof(struct rotation *)), domains->count };

	for (size_t n = 0; n < new.count; n++) {
		for (size_t o = 0; !new.items[n] && o < old->count; o++)
			if (domain_covers(old->items[o]->domain, domains->items[n]))
				new.items[n] = old->items[o];
		if (!new.items[n])
			new.items[n] = rotation_new(TAKE_PTR(domains->items[n]), &sampler->context);
	}
	return new;
}

/* The old ones stay open meanwhile, so that they can go on if this fails. */
static int plan_new_rotations(struct sampler *sampler, const struct rotations *new, struct error *error)
{
	const struct rotations *old = &sampler->rotations;
	size_t needed = 0, freed = 0;
	int r = 0;

	for (size_t i = 0; i < old->count; i++)
		if (!holds(new, old->items[i]) && old->items[i]->cpus) {
			rotation_hold(old->items[i]);
			freed += old->items[i]->n_open * old->items[i]->plan->n_fds;
		}
	for (size_t i = 0; r == 0 && i < new->count; i++)
		if (!holds(old, new->items[i])) {
			r = rotation_plan(new->items[i], error);
			needed += rotation_descriptors(new->items[i]);
		}
	if (r == 0)
		r = reserve_descriptors(sampler, needed, freed, error);
	for (size_t i = 0; r < 0 && i < old->count; i++)
		rotation_continue(old->items[i]);
	return r;
}

/* Up to when the rotation that `new` replaces has counted, or 0. */
static int64_t replaced_read_ns(const struct rotations *old, const struct rotation *new)
{
	for (size_t i = 0; i < old->count; i++)
		if (old->items[i]->cpus &&
		    text_equal(old->items[i]->domain->pmu->name, new->domain->pmu->name) &&
		    text_equal(old->items[i]->domain->core, new->domain->core))
			return old->items[i]->read_ns;
	return 0;
}

bool rebuild_has_other_pmus(const struct sampler *sampler)
{
	CLEANUP(freep) char *fingerprint = uncore_fingerprint(&sampler->context.domains, &sampler->domains);

	return !text_equal(fingerprint, sampler->uncore_fingerprint);
}

static void note_uncore(struct sampler *sampler)
{
	struct strings notes = { 0 };

	uncore_add_notes(&sampler->context.domains, sampler->topology, &sampler->domains, &notes);
	for (size_t i = 0; i < notes.count; i++)
		if (!strings_contain(&sampler->uncore_notes, notes.items[i]))
			log_warn("%s", notes.items[i]);
	strings_release(&sampler->uncore_notes);
	sampler->uncore_notes = notes;
	free(sampler->uncore_fingerprint);
	sampler->uncore_fingerprint = uncore_fingerprint(&sampler->context.domains, &sampler->domains);
}

static void for_each_uncore(const struct rotations *rotations, void (*act)(struct rotation *rotation))
{
	for (size_t i = 0; i < rotations->count; i++)
		if (rotations->items[i]->domain->kind == DOMAIN_UNCORE)
			act(rotations->items[i]);
}

static void replace_rotations(struct sampler *sampler, const struct rotations *new)
{
	CLEANUP(freep) int64_t *since_ns = xcalloc(new->count, sizeof(*since_ns));

	for (size_t i = 0; i < new->count; i++)
		since_ns[i] = replaced_read_ns(&sampler->rotations, new->items[i]);
	release_unshared(&sampler->rotations, new);
	sampler->rotations = *new;
	sampler->generation++;
	sampler->domains.count = 0;
	for (size_t i = 0; i < new->count; i++) {
		struct rotation *rotation = new->items[i];

		*ARRAY_APPEND(sampler->domains.items, sampler->domains.count) = rotation->domain;
		/* Reading a running group interrupts its CPU, and hotplug shows in a core's groups anyway. */
		rotation->read_on_demand = rotation->domain->kind == DOMAIN_SOFTWARE &&
					   rotation->domain->selection->n_metrics == 0 && i > 0;
		if (!sampler->is_paused && rotation->is_planned && !rotation->cpus)
			start(sampler, rotation, since_ns[i]);
	}
}

static int rebuild(struct sampler *sampler, const struct config *config, struct error *error)
{
	CLEANUP(topology_freep) struct topology *topology = NULL;
	CLEANUP(domains_release) struct domains domains = { 0 };
	struct domain_context *context = &sampler->context.domains;
	int r = topology_load(context->host, &topology, error);

	if (r < 0)
		return r;
	context->online = topology->online;
	context->is_guest = topology->virtualized;
	sampler->trials.is_paused = sampler->is_paused;
	rebuild_moved_uncore(sampler);
	/* Discovery opens events, and on a Yitian 710 each open resets the counters that run. */
	for_each_uncore(&sampler->rotations, rotation_hold);
	WATCH_FOR_OUTAGE(outage);
	r = outage_or(&outage, discover_domains(context, topology, config, &domains, error), error);
	if (r < 0)
		return r;

	struct rotations new = match_rotations(sampler, &domains);

	r = sampler->is_paused ? 0 : plan_new_rotations(sampler, &new, error);
	if (r < 0) {
		release_unshared(&new, &sampler->rotations);
		return r;
	}
	topology_free(sampler->topology);
	sampler->topology = TAKE_PTR(topology);
	replace_rotations(sampler, &new);

	struct cpulist offline = wanted_cpus(&sampler->options, sampler->topology);

	cpulist_subtract(&offline, &sampler->topology->online);
	sampler->all_cpus_known = cpulist_count(&offline) == 0;
	sampler->must_rediscover = false;
	note_uncore(sampler);
	return 0;
}

int rebuild_rotations(struct sampler *sampler, const struct config *config, struct error *error)
{
	int r = rebuild(sampler, config, error);

	for_each_uncore(&sampler->rotations, rotation_continue);
	return r;
}
