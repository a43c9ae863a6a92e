#include "perf/tape.h"

#include "base/mem.h"

struct tape_change {
	uint64_t time_ns;
	size_t order;
	struct perf_event_header *record;
};

void tape_release(struct tape *tape)
{
	for (size_t i = 0; i < tape->n_changes; i++)
		free(tape->changes[i].record);
	free(tape->changes);
	free(tape->samples);
	*tape = (struct tape){ 0 };
}

static void add_sample(struct tape *tape, const void *body, size_t size)
{
	struct tape_sample sample = { .period = tape->fixed_period };
	size_t expected = tape->fixed_period ? offsetof(struct tape_sample, period) : sizeof(sample);

	if (size < expected)
		return;
	memcpy(&sample, body, expected);
	*ARRAY_APPEND(tape->samples, tape->n_samples) = sample;
}

static void add_change(struct tape *tape, const struct perf_event_header *record, uint64_t time_ns)
{
	struct tape_change change = { time_ns, tape->n_changes, xmalloc(record->size) };

	memcpy(change.record, record, record->size);
	*ARRAY_APPEND(tape->changes, tape->n_changes) = change;
}

void tape_add(void *context, const struct perf_event_header *record)
{
	struct tape *tape = context;
	const uint64_t *words = (const uint64_t *)(record + 1);
	size_t n_words = record->size / sizeof(*words);

	if (n_words-- < 3)
		return;
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		add_sample(tape, words, n_words * sizeof(*words));
		break;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
		add_change(tape, record, words[n_words - 1]); /* the trailer ends with the time */
		break;
	case PERF_RECORD_LOST:
		tape->n_lost += words[1];
		break;
	case PERF_RECORD_THROTTLE:
		tape->n_throttles++;
		break;
	}
}

static int compare_samples(const void *left, const void *right)
{
	const struct tape_sample *a = left, *b = right;

	return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

static int compare_changes(const void *left, const void *right)
{
	const struct tape_change *a = left, *b = right;

	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

void tape_play(struct tape *tape, struct symbolizer *symbolizer, sample_fn *take, void *context)
{
	size_t n_applied = 0;

	if (tape->n_samples)
		qsort(tape->samples, tape->n_samples, sizeof(*tape->samples), compare_samples);
	if (tape->n_changes)
		qsort(tape->changes, tape->n_changes, sizeof(*tape->changes), compare_changes);
	for (size_t i = 0; i < tape->n_samples; i++) {
		const struct tape_sample *sample = &tape->samples[i];

		while (n_applied < tape->n_changes && tape->changes[n_applied].time_ns <= sample->time_ns)
			symbolizer_add_record(symbolizer, tape->changes[n_applied++].record);
		take(context, sample);
	}
}
