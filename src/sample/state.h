/* The sampler's state. */
#pragma once

#include "config/config.h"
#include "pmu/discover.h"
#include "sample/rotation.h"
#include "sample/slice.h"

struct rotations {
	struct rotation **items;
	size_t count;
};

struct sampler {
	/* Others may read these. They last until the next tick, reload or pause. */
	struct counting_options options;
	struct rotation_context context;
	struct topology *topology;
	struct rotations rotations; /* the cores first, then software events, then system PMUs */
	struct strings uncore_notes;
	unsigned generation; /* of the list of rotations */
	bool is_paused;

	/* Private. */
	struct config *config;
	struct trials trials;
	struct domains domains;  /* the rotations', borrowed */
	struct slice_timer busy; /* for the busy CPUs of a small host, under --slice=auto */
	struct slice_timer usual;
	int64_t refreshed_ns, next_review_ns;
	bool all_cpus_known; /* none that we want was offline when the domains were found */
	bool must_rediscover;
	char *uncore_fingerprint; /* when the domains were found */
	uint64_t seen_reopens;
	struct error last_fault; /* so that one that lasts is logged once */
};

#define foreach_rotation(rotation, sampler)                                                                  \
	for (struct rotation **at_ = (sampler)->rotations.items, *rotation;                                  \
	     at_ < (sampler)->rotations.items + (sampler)->rotations.count && ((rotation) = *at_); at_++)
