/* The kernel's records of a recording, kept until they can be put in order across the CPUs. */
#pragma once

#include "symbols/symbolizer.h"

/* What the events must be opened with, beside sample_id_all. */
#define TAPE_SAMPLE_TYPE (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

/* What the events were not opened with is 0. */
struct tape_sample {
	uint64_t id, address;
	int32_t pid, tid;
	uint64_t time_ns, period, cgroup;
	const uint64_t *chain;
	size_t chain_length;
	const uint64_t *registers; /* of a 64-bit process, in user space */
	const uint8_t *stack;      /* from its stack pointer up */
	size_t stack_size;
};

typedef void sample_fn(void *context, const struct tape_sample *sample);

/* Set the first four, and zero the rest. */
struct tape {
	struct symbolizer *symbolizer;

	/* TAPE_SAMPLE_TYPE, and any of IDENTIFIER, PERIOD, CALLCHAIN, REGS_USER, STACK_USER and CGROUP. */
	uint64_t sample_type;
	size_t n_registers;
	uint64_t fixed_period; /* the weight of every sample, without PERF_SAMPLE_PERIOD */

	struct buf records;
	struct tape_entry *entries;
	size_t n_entries;
	uint64_t n_samples, n_lost, n_throttles;
};

void tape_release(struct tape *tape);

/* A ring_record_fn. */
void tape_add(void *tape, const struct perf_event_header *record);

/* Hands over and forgets the samples up to that time, and keeps the symbolizer current for each. */
void tape_play(struct tape *tape, uint64_t until_ns, sample_fn *take, void *context);
