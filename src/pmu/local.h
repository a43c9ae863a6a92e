/*
 * The PMUs as one ordinary thread finds them. The daemon's discovery and probes run here on events that are
 * bound to this thread, which visits each CPU in turn, so they need no privilege where the kernel lets a user
 * count its own programs.
 *
 * The kernel serves pinned events first, then CPU-wide groups such as the daemon's, then a thread's groups.
 * So a pinned probe finds what the daemon could have, and a plain one what is free beside it.
 */
#pragma once

#include "config/config.h"
#include "perf/group.h"
#include "pmu/discover.h"

/* Start it zeroed, under CLEANUP(local_release). It must not be moved. */
struct local {
	struct domains domains;          /* with their events selected */
	struct counting_options options; /* `user_only` is what the kernel turned out to allow */

	struct host host;
	struct domain_context context;
	struct trials trials;
	struct cpulist affinity;
	bool pinned;
};

/* Whether this process may open an event. Returns 0, or the kernel's refusal with its remedy. */
int local_may_count_itself(const struct host *host, bool with_kernel, struct error *error);
int local_may_count_cpu(const struct host *host, int cpu, struct error *error);

/* `choice` must outlive it. */
int local_discover(struct local *local, const struct host *host, const struct topology *topology,
		   const struct config *config, const struct metric_choice *choice, struct error *error);
void local_release(struct local *local);

/* The first CPU of the domain on which this thread may run, or -1. */
int local_first_cpu(const struct local *local, const struct domain *domain);

/* The counters that are free now or, if `pinned`, all that nobody has pinned. */
int local_probe(struct local *local, const struct domain *domain, bool pinned, struct budget *budget,
		struct error *error);

/* What the daemon would plan for that budget; NULL if it would count nothing. */
struct plan *local_plan(struct local *local, const struct domain *domain, const struct budget *budget);

/* probe_count_loop() on the domain's first CPU, ahead of the daemon. */
int local_count_loop(struct local *local, const struct domain *domain, const struct budget *budget,
		     uint64_t instructions, struct group_reading *reading);

/* Takes from an event what this user may not count. */
void local_restrict(const struct local *local, struct perf_event_attr *attr);
