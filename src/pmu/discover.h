/* Finds the domains that a host and a config call for. */
#pragma once

#include "config/config.h"
#include "pmu/domain.h"

/* Each comes with its events selected. */
int discover_domains(const struct domain_context *context, const struct topology *topology,
		     const struct config *config, struct domains *domains, struct error *error);

/* The CPUs to count on, online or not. */
struct cpulist wanted_cpus(const struct counting_options *options, const struct topology *topology);
