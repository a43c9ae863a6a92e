#include "perf/tape.h"

#include "base/mem.h"

struct tape_entry {
	uint64_t time_ns;
	size_t offset; /* in `records` */
};

void tape_release(struct tape *tape)
{
	buf_release(&tape->records);
	free(tape->entries);
}

static void keep(struct tape *tape, const struct perf_event_header *record, uint64_t time_ns)
{
	*ARRAY_APPEND(tape->entries, tape->n_entries) = (struct tape_entry){ time_ns, tape->records.length };
	buf_add(&tape->records, record, record->size);
}

void tape_add(void *context, const struct perf_event_header *record)
{
	struct tape *tape = context;
	const uint64_t *words = (const uint64_t *)(record + 1);
	size_t n_words = record->size / sizeof(*words) - 1,
	       has_id = !!(tape->sample_type & PERF_SAMPLE_IDENTIFIER);

	if (n_words < 3 + has_id)
		return;
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		tape->n_samples++;
		keep(tape, record, words[2 + has_id]);
		break;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
		symbolizer_open_files(tape->symbolizer, record);
		keep(tape, record,
		     words[n_words - 1 - has_id]); /* the trailer ends with the time and the id */
		break;
	case PERF_RECORD_LOST:
		tape->n_lost += words[1];
		break;
	case PERF_RECORD_THROTTLE:
		tape->n_throttles++;
		break;
	}
}

/* In the order of perf_output_sample(). */
static struct tape_sample parse_sample(const struct tape *tape, const uint64_t *word)
{
	uint64_t type = tape->sample_type;
	struct tape_sample sample = { .id = type & PERF_SAMPLE_IDENTIFIER ? *word++ : 0 };

	sample.address = word[0];
	sample.pid = ((const int32_t *)&word[1])[0];
	sample.tid = ((const int32_t *)&word[1])[1];
	sample.time_ns = word[2];
	word += 3;
	sample.period = type & PERF_SAMPLE_PERIOD ? *word++ : tape->fixed_period;
	if (type & PERF_SAMPLE_CALLCHAIN) {
		sample.chain_length = (size_t)*word++;
		sample.chain = word;
		word += sample.chain_length;
	}
	if (type & PERF_SAMPLE_REGS_USER) {
		uint64_t abi = *word++;

		sample.registers = abi == PERF_SAMPLE_REGS_ABI_64 ? word : NULL;
		word += abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : tape->n_registers;
	}
	if (type & PERF_SAMPLE_STACK_USER) {
		uint64_t room = *word++;

		sample.stack = (const uint8_t *)word;
		word += room / sizeof(*word);
		sample.stack_size = room ? (size_t)*word++ : 0;
	}
	sample.cgroup = type & PERF_SAMPLE_CGROUP ? *word : 0;
	return sample;
}

static int compare_entries(const void *left, const void *right)
{
	const struct tape_entry *a = left, *b = right;

	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return a->offset < b->offset ? -1 : 1;
}

void tape_play(struct tape *tape, uint64_t until_ns, sample_fn *take, void *context)
{
	CLEANUP(buf_release) struct buf records = tape->records;
	size_t count = tape->n_entries;

	if (count)
		qsort(tape->entries, count, sizeof(*tape->entries), compare_entries);
	tape->records = (struct buf){ 0 };
	tape->n_entries = 0;

	CLEANUP(freep) struct tape_entry *entries = TAKE_PTR(tape->entries);

	for (size_t i = 0; i < count; i++) {
		const struct perf_event_header *record = (const void *)(records.data + entries[i].offset);

		if (entries[i].time_ns > until_ns) {
			keep(tape, record, entries[i].time_ns);
		} else if (record->type == PERF_RECORD_SAMPLE) {
			struct tape_sample sample = parse_sample(tape, (const uint64_t *)(record + 1));

			take(context, &sample);
		} else {
			symbolizer_add_record(tape->symbolizer, record);
		}
	}
}
