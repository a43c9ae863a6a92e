/*
 * Packs sets of events, which may overlap, into few groups. The problem is NP-hard: small ones are solved
 * exactly, and the rest get a fixed amount of work, so that the result never depends on the machine's speed.
 */
#pragma once

#include "plan/plan.h"

/* Events that must share a group. */
struct bundle {
	const size_t *events;
	size_t n_events;
	bool displaces_instructions; /* it fits only without them */
};

struct pack_rules {
	const struct selection *selection;
	size_t counters;
	bool has_masks;
};

/* A group of cycles alone, or an empty one where the selection has none. */
struct plan_group pack_empty_group(const struct pack_rules *rules);

/* Adds those of the events that the group lacks, at its end. If they do not fit, it changes nothing. */
bool pack_add(const struct pack_rules *rules, struct plan_group *group, const size_t *events, size_t count);
bool pack_add_instructions(const struct pack_rules *rules, struct plan_group *group);

/* Fills in the plan's groups. Each bundle must fit a group; the hardest to place should come first. */
void pack(const struct pack_rules *rules, const struct bundle *bundles, size_t n_bundles, struct plan *plan);
