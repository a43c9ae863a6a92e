/*
 * The sampler counts on every CPU, on its own schedule, and hands each reading to a sink. It never sleeps: it
 * is given the time and returns its next deadline. One thread makes all calls.
 */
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

/*
 * Starts counting, unless options->start_paused. It takes `config` even when it fails. `host`, and what
 * `options` points to, must outlive the sampler.
 */
int sampler_new(const struct host *host, const struct counting_options *options,
		const struct reading_sink *sink, struct config *config, struct sampler **sampler,
		struct error *error);
void sampler_free(struct sampler *sampler);
DEFINE_CLEANUP(struct sampler *, sampler_free)

/* Ends the slice if it is due. Returns when to call again; ask anew after any other call. */
int64_t sampler_tick(struct sampler *sampler, int64_t now_ns);

/* Changes to another config, which it takes. On a fault the old one goes on counting. */
int sampler_reload(struct sampler *sampler, struct config *config, struct error *error);

/* While it is paused no counter is in use. */
void sampler_set_paused(struct sampler *sampler, bool paused);

/* False until every group has had its first, short, turn. */
bool sampler_is_ready(const struct sampler *sampler);

/* Reads the groups that are on, at most once a second. */
void sampler_refresh(struct sampler *sampler, int64_t now_ns);
