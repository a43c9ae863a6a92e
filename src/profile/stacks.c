#include "profile/stacks.h"

#include "base/mem.h"

static uint64_t number_code(struct stack_totals *totals, struct code code)
{
	/* A pid is made odd, which the address of a module is not. */
	uint64_t space = code.pid ? (uint64_t)code.pid << 1 | 1 : (uintptr_t)code.module;
	uint32_t number = keymap_number(&totals->code_numbers, code.offset, space);

	if (number == totals->n_codes)
		*ARRAY_APPEND(totals->codes, totals->n_codes) = code;
	return number + 1;
}

void stack_totals_add(void *context, const struct tape_sample *sample)
{
	struct stack_totals *totals = context;
	struct symbolizer *symbolizer = sample_stream_symbolizer(totals->stream);
	struct call_stack stack;
	uint64_t frames[DEEPEST_STACK];

	unwind(totals->unwinding, symbolizer, sample, &stack);
	for (size_t i = 0; i < stack.depth; i++)
		frames[i] = number_code(totals, stack.frames[i]);

	const char *process = sample->pid ? symbolizer_process_name(symbolizer, sample->pid) : "swapper";
	size_t owner = sample_owners_find(&totals->owners, sample->cgroup);
	uint32_t number = keymap_number(&totals->stack_numbers,
					keymap_hash((const char *)frames, stack.depth * sizeof(*frames)),
					keymap_hash(process, strlen(process)) + owner);

	if (number == totals->n_stacks) {
		struct stack_total *first = ARRAY_APPEND(totals->stacks, totals->n_stacks);

		*first = (struct stack_total){ totals->n_frames, stack.depth, .owner = owner };
		snprintf(first->process, sizeof(first->process), "%s", process);
		for (size_t i = 0; i < stack.depth; i++)
			*ARRAY_APPEND(totals->frames, totals->n_frames) = frames[i];
	}

	size_t event = sample_stream_event_of(totals->stream, sample);

	totals->stacks[number].samples[event]++;
	totals->stacks[number].counts[event] += (int64_t)sample->period;
	totals->n_samples++;
	totals->n_cut += stack.is_cut;
}

void stack_totals_clear(struct stack_totals *totals)
{
	sample_owners_clear(&totals->owners);
	keymap_release(&totals->code_numbers);
	keymap_release(&totals->stack_numbers);
	free(totals->codes);
	free(totals->frames);
	free(totals->stacks);
	*totals = (struct stack_totals){ totals->events, totals->stream, totals->unwinding,
					 .owners = totals->owners };
}
