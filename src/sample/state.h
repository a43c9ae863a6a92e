/* The sampler's state, for the files of this module. */
#pragma once

#include "config/config.h"
#include "sample/discover.h"
#include "sample/pace.h"
#include "sample/sampler.h"

enum { SHA256_SIZE = 32 };

struct sampler {
	struct sampler_options options;
	struct domain_context context;
	struct config *config;
	struct topology *topology;
	struct domains domains;
	char config_sha256[2 * SHA256_SIZE + 1];

	struct pace pace;
	int64_t deadline_ns, refreshed_ns, next_review_ns;
	bool paused, ready;

	bool all_cpus_known; /* none that we want was offline when the domains were found */
	bool must_rediscover;
	char *uncore_fingerprint; /* when the domains were found */
	struct strings uncore_notes;
	uint64_t seen_reopens;
	struct error last_fault; /* so that one that lasts is logged once */
};

/* Finds the domains anew, and replaces those that changed. On a fault nothing changes. */
int sampler_rebuild(struct sampler *sampler, const struct config *config, struct error *error);

/* Probes and plans a domain again, and starts it. */
int sampler_replan(struct sampler *sampler, struct domain *domain, struct error *error);

/* Moves the domains of system PMUs to the CPUs that their drivers now use. */
void sampler_follow_uncore(struct sampler *sampler);

/* Logs a domain's plan, or why it has none. */
void sampler_log_plan(const struct domain *domain);
