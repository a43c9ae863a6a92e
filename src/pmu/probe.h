/*
 * Finds what a PMU really offers by running groups on it. Opening proves nothing: the NMI watchdog, a
 * hypervisor or a pinned user may hold counters.
 */
#pragma once

#include "perf/group.h"
#include "pmu/domain.h"

/* What most of the domain's CPUs offer. None of our groups may be on. */
int probe_domain(const struct domain *domain, struct budget *budget, struct error *error);

/* What one CPU offers. Returns 0 or the -errno of a kernel call. */
int probe_cpu(const struct domain *domain, int cpu, struct budget *budget);

/* How long it takes to read a running group of this size: in a guest each counter traps. 0 if that fails. */
int64_t probe_read_ns(const struct domain *domain, unsigned counters);

/* A plan for `counters`, or for fewer if the driver refuses its groups on `cpu`. */
struct plan *probe_plan(const struct domain *domain, unsigned counters, int cpu);

/*
 * Counts cycles and, given a second counter, instructions over a loop of at least `instructions`. -EAGAIN if
 * this thread left `cpu`, or the group did not run throughout.
 */
int probe_count_loop(const struct domain *domain, const struct budget *budget, int cpu, uint64_t instructions,
		     struct group_reading *reading);
