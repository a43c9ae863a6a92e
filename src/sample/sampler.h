/*
 * The sampler counts on every CPU, on its own schedule, and hands each reading to a sink. It never sleeps: it
 * is given the time and returns its next deadline. One thread makes all calls.
 */
#pragma once

#include "sample/state.h"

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

/* Reads the groups that are on. */
void sampler_read(struct sampler *sampler, int64_t now_ns);

/* The same, at most once a second. */
void sampler_refresh(struct sampler *sampler, int64_t now_ns);
