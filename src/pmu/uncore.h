/* The domains of system PMUs: finding them, and following their CPUs. */
#pragma once

#include "host/uncore.h"
#include "pmu/domain.h"

/* Adds one for each PMU that --uncore or the tables of `domains` call for. Each opens its events once. */
int uncore_add_domains(const struct domain_context *context, const struct cpulist *wanted,
		       struct domains *domains, struct error *error);

/* Whether it is a system PMU whose driver now uses other CPUs, and which. */
bool uncore_has_moved(const struct domain *domain, struct cpulist *cpus);

/* Text that changes when a PMU appears, goes, or gets its first CPU; NULL if none could be of use. */
char *uncore_fingerprint(const struct domain_context *context, const struct domains *domains);

/* Adds a sentence for each thing that was asked of system PMUs and is not done, or that may surprise. */
void uncore_add_notes(const struct domain_context *context, const struct topology *topology,
		      const struct domains *domains, struct strings *notes);
