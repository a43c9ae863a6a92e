/* Finds the domains that a host and a config call for. */
#pragma once

#include "config/config.h"
#include "sample/domain.h"

/* A list that owns its domains. Start it zeroed. */
struct domains {
	struct domain **items;
	size_t count;
};

void domains_release(struct domains *domains);

/* Each comes with its events selected, and with no plan yet. */
int discover_domains(struct domain_context *context, const struct topology *topology,
		     const struct config *config, struct domains *domains, struct error *error);

/* The CPUs to count on, online or not. */
struct cpulist wanted_cpus(const struct sampler_options *options, const struct topology *topology);
