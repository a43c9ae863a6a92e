/* One CPU's switch samplers, its witness, their ring, and the meter that reads it. */
#pragma once

#include "cgroup/meter.h"
#include "host/ring.h"
#include "sample/cpu_counters.h"

enum { WITNESS_CLOCK, WITNESS_COUNTER, WITNESS_DESCRIPTORS };

struct cgroup_cpu {
	const struct cpu_counters *counters; /* NULL unless it is open */
	int *fds;                            /* the witness's, and then a sampler for each group */
	size_t n_fds;
	struct ring ring;
	struct meter *meter;
};

/* The groups must be off. A failure leaves them as they were. */
int cgroup_cpu_open(struct cgroup_cpu *cpu, const struct domain_context *context,
		    const struct cpu_counters *counters, const struct meter_sink *sink, struct error *error);
void cgroup_cpu_close(struct cgroup_cpu *cpu);

/* Hands the ring's records to the meter. */
void cgroup_cpu_drain(struct cgroup_cpu *cpu);

/* Leaves the group about so many samples for its next turn. */
void cgroup_cpu_allow_samples(struct cgroup_cpu *cpu, size_t group, int wanted);
