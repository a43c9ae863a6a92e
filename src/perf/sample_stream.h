/* Samples a target, with one ring for each CPU, and plays the samples back in the order of their times. */
#pragma once

#include "perf/sampled_event.h"
#include "perf/tape.h"
#include "perf/target.h"

struct stream_request {
	const struct target *target;
	uint64_t frequency, period; /* the period, if it is not 0 */
	size_t ring_size;
};

struct sample_stream;

/* Opens the events; all but a command's sample from now on. `request` is borrowed. */
int sample_stream_open(const struct stream_request *request, const struct sampled_event *event,
		       struct sample_stream **stream, struct error *error);
void sample_stream_free(struct sample_stream *stream);
DEFINE_CLEANUP(struct sample_stream *, sample_stream_free)

/* Until the child finishes, the process ends, or `duration_ns` has passed, if that is not 0. */
void sample_stream_run(struct sample_stream *stream, struct child *child, int64_t duration_ns);

/* While it plays, this knows each address space as it was at the time of the sample. */
struct symbolizer *sample_stream_symbolizer(const struct sample_stream *stream);

/* Fails if there is no sample. Adds a warning for all that is missing, and counts the lost samples. */
int sample_stream_play(struct sample_stream *stream, sample_fn *take, void *context, uint64_t *n_lost,
		       struct strings *warnings, struct error *error);
