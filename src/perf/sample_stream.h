/* Samples a target, with one ring for each CPU, and plays the samples back in the order of their times. */
#pragma once

#include "perf/sampled_event.h"
#include "perf/tape.h"
#include "perf/target.h"

struct stream_request {
	const struct target *target;
	uint64_t frequency, period; /* the period, if it is not 0 */
	size_t ring_size;

	/* The rest may be 0. */
	uint64_t sample_type; /* more than the address and the time; see struct tape */
	uint64_t registers;   /* a mask, for PERF_SAMPLE_REGS_USER */
	uint32_t stack_size;  /* for PERF_SAMPLE_STACK_USER */
	bool without_idle;    /* the clock takes no samples of an idle CPU */
	int64_t interval_ns;  /* a process that lives for less may lose its names, if it is in a container */
};

struct sample_stream;

/*
 * Opens the events; all but a command's sample from now on. Those of the cores form a group, so that they see
 * the same work. `request` is borrowed.
 */
int sample_stream_open(const struct stream_request *request, const struct sampled_event *events,
		       size_t n_events, struct sample_stream **stream, struct error *error);
void sample_stream_free(struct sample_stream *stream);
DEFINE_CLEANUP(struct sample_stream *, sample_stream_free)

/*
 * Until the child finishes, the process ends, or `duration_ns` has passed, if that is not 0. With `take` it
 * plays the samples as they come; without, it keeps them all.
 */
void sample_stream_run(struct sample_stream *stream, struct child *child, int64_t duration_ns,
		       sample_fn *take, void *context);
void sample_stream_stop(struct sample_stream *stream);

/* Plays all that was not played yet. */
void sample_stream_play(struct sample_stream *stream, sample_fn *take, void *context);

/* While it plays, this knows each address space as it was at the time of the sample. */
struct symbolizer *sample_stream_symbolizer(const struct sample_stream *stream);

/* Which of the events took the sample. */
size_t sample_stream_event_of(const struct sample_stream *stream, const struct tape_sample *sample);

/* Fails if there has been no sample. */
int sample_stream_check(const struct sample_stream *stream, struct error *error);

/* Adds a warning for all that went missing since the last call, and returns the number of lost samples. */
uint64_t sample_stream_gaps(struct sample_stream *stream, struct strings *warnings);
