#include "spe/branches.h"

#include <inttypes.h>

#include "base/mem.h"

#define INSTRUCTION_BYTES 4
#define ELSEWHERE 0

/* Addresses are those that the linker gave. */
struct spe_branch {
	uint64_t from, to, count, mispredicted;
	bool is_taken;
};

static uint64_t address_in_program(struct spe_branches *branches, pid_t pid, uint64_t payload)
{
	struct code code = symbolizer_find_code(branches->symbolizer, pid, spe_code_address(payload));
	uint64_t address;

	return code.module && text_equal(basename(code.module->path), branches->program) &&
			       elf_image_address(module_image(code.module), code.offset, &address)
		       ? address
		       : ELSEWHERE;
}

void spe_branches_add(struct spe_branches *branches, const struct spe_sample *sample)
{
	const struct spe_record *record = sample->record;
	uint64_t events = spe_events(record);
	bool is_taken = !(events >> SPE_EVENT_NOT_TAKEN & 1);

	/* A branch that did not retire was on a wrong path. */
	if (spe_operation(record) != SPE_BRANCH || !(events >> SPE_EVENT_RETIRED & 1) ||
	    !spe_has(record, SPE_PC) || (is_taken && !spe_has(record, SPE_TARGET)))
		return;

	uint64_t from = address_in_program(branches, sample->pid, record->values[SPE_PC]);
	uint64_t to = is_taken ? address_in_program(branches, sample->pid, record->values[SPE_TARGET])
			       : from + INSTRUCTION_BYTES;

	if (from == ELSEWHERE && (to == ELSEWHERE || !is_taken))
		return;

	uint32_t number = keymap_number(&branches->numbers, from << 1 | is_taken, to);

	if (number == branches->count)
		*ARRAY_APPEND(branches->items, branches->count) =
			(struct spe_branch){ from, to, .is_taken = is_taken };
	branches->items[number].count++;
	branches->items[number].mispredicted += events >> SPE_EVENT_MISPREDICT & 1;
}

void spe_branches_write(const struct spe_branches *branches, struct buf *out)
{
	for (size_t i = 0; i < branches->count; i++) {
		const struct spe_branch *branch = &branches->items[i];

		buf_printf(out, "%s %s%" PRIx64 " %s%" PRIx64 " %" PRIu64, branch->is_taken ? "B" : "F",
			   branch->from == ELSEWHERE ? "X:" : "", branch->from,
			   branch->to == ELSEWHERE ? "X:" : "", branch->to, branch->count);
		if (branch->is_taken)
			buf_printf(out, " %" PRIu64, branch->mispredicted);
		buf_add_char(out, '\n');
	}
}

void spe_branches_release(struct spe_branches *branches)
{
	keymap_release(&branches->numbers);
	free(branches->items);
}
