/*
 * The kernel's records of a recording, kept until it ends. Only then are they in order across the CPUs, and
 * only then has a JIT written the names of all of its code.
 */
#pragma once

#include "symbols/symbolizer.h"

/* What the events must be opened with, beside sample_id_all. */
#define TAPE_SAMPLE_TYPE (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD)

/* As the kernel lays it out. */
struct tape_sample {
	uint64_t address;
	int32_t pid, tid;
	uint64_t time_ns, period;
};

typedef void sample_fn(void *context, const struct tape_sample *sample);

/* Start it zeroed. */
struct tape {
	struct tape_sample *samples;
	size_t n_samples;
	struct tape_change *changes; /* of address spaces */
	size_t n_changes;
	uint64_t n_lost, n_throttles;

	/*
	 * The weight of every sample, for events opened without PERF_SAMPLE_PERIOD. With it, a software event
	 * takes a sample each time, whatever its period.
	 */
	uint64_t fixed_period;
};

void tape_release(struct tape *tape);

/* A ring_record_fn. */
void tape_add(void *tape, const struct perf_event_header *record);

/* Keeps `symbolizer` current for each sample. */
void tape_play(struct tape *tape, struct symbolizer *symbolizer, sample_fn *take, void *context);
