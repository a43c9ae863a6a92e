/* Samples added up by stack and owner, and their pprof file. Memory grows with the stacks, not the samples.
 */
#pragma once

#include "profile/events.h"
#include "profile/owners.h"
#include "profile/unwind.h"

struct stack_total {
	size_t first_frame, depth;
	size_t owner;
	char process[32];
	int64_t samples[PROFILE_MOST_EVENTS], counts[PROFILE_MOST_EVENTS];
};

/* Set the first four, and zero the rest. */
struct stack_totals {
	const struct profile_events *events;
	struct sample_stream *stream;
	enum unwinding unwinding;
	struct sample_owners owners;

	struct keymap code_numbers, stack_numbers;
	struct code *codes;
	uint64_t *frames; /* places in `codes`, plus one */
	struct stack_total *stacks;
	size_t n_codes, n_frames, n_stacks;
	uint64_t n_samples, n_cut;
};

/* A sample_fn. */
void stack_totals_add(void *totals, const struct tape_sample *sample);

/* Leaves it ready for new samples. */
void stack_totals_clear(struct stack_totals *totals);

struct profile_facts {
	int64_t start_unix_ns, duration_ns;
	uint64_t n_lost;
	struct strings notes;
	bool is_whole_command;
	bool without_lines; /* DWARF can take more memory and time than all the rest */
};

/* Names the code, and writes the gzipped file. */
void stack_totals_write(struct stack_totals *totals, const struct profile_facts *facts, FILE *stream);
