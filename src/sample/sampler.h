/*
 * The sampler: counts on every CPU, on its own schedule, and keeps the totals. It never sleeps: it is given
 * the time and returns its next deadline. It is not thread-safe; the daemon holds one lock around every call.
 */
#pragma once

#include "config/config.h"
#include "expose/expose.h"
#include "host/topology.h"
#include "sample/options.h"

struct domain;
struct sampler;

/*
 * Starts counting, unless options->start_paused. It takes `config` even when it fails. `host`, and what
 * `options` points to, must outlive the sampler.
 */
int sampler_new(const struct host *host, const struct sampler_options *options, struct config *config,
		struct sampler **sampler, struct error *error);
void sampler_free(struct sampler *sampler);
DEFINE_CLEANUP(struct sampler *, sampler_free)

/* Ends the slice if it is due. Returns when to call again; ask anew after a reload or a pause. */
int64_t sampler_tick(struct sampler *sampler, int64_t now_ns);

/* Changes to another config, which it takes. On a fault the old one goes on counting. */
int sampler_reload(struct sampler *sampler, struct config *config, struct error *error);

/* While it is paused no counter is in use, and no count is served. */
void sampler_set_paused(struct sampler *sampler, bool paused);
bool sampler_is_paused(const struct sampler *sampler);

/* False from the start until every group has had its first, short, turn. */
bool sampler_is_ready(const struct sampler *sampler);

/* Brings the totals up to now, at most once a second. */
void sampler_refresh(struct sampler *sampler, int64_t now_ns);

/* sampler_refresh(), then all of the sampler's series. */
void sampler_expose(struct sampler *sampler, int64_t now_ns, struct expose *expose);

/* The tables in use, in our format. */
void sampler_write_config(const struct sampler *sampler, struct buf *out);

/* NULL while hardware events are counted; otherwise the cause and the fix. */
const char *sampler_why_no_hardware(const struct sampler *sampler);

/* One line on what is counted. */
void sampler_describe(const struct sampler *sampler, struct buf *out);

/* The host's DRAM bandwidth in words; nothing if it is not known. */
void sampler_describe_memory(const struct sampler *sampler, struct buf *out);

/* These last until the next tick, reload or pause. sampler_domain() is NULL past the last. */
const struct domain *sampler_domain(const struct sampler *sampler, size_t index);
const struct topology *sampler_topology(const struct sampler *sampler);
const struct strings *sampler_uncore_notes(const struct sampler *sampler);
