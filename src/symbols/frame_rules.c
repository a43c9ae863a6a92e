#include "symbols/frame_rules.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/keymap.h"
#include "base/mem.h"

struct frame_rules {
	Elf *elf;
	Dwarf_CFI *cfi;
	unsigned sp, fp; /* DWARF's numbers */
	struct keymap addresses;
	struct frame_rule *found;
	size_t n_found;
};

struct frame_rules *frame_rules_open(int fd)
{
	struct frame_rules *rules = xcalloc(1, sizeof(*rules));
	GElf_Ehdr header;

	rules->elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!gelf_getehdr(rules->elf, &header) ||
	    (header.e_machine != EM_AARCH64 && header.e_machine != EM_X86_64))
		return rules;
	rules->cfi = dwarf_getcfi_elf(rules->elf);
	rules->sp = header.e_machine == EM_AARCH64 ? 31 : 7;
	rules->fp = header.e_machine == EM_AARCH64 ? 29 : 6;
	return rules;
}

void frame_rules_free(struct frame_rules *rules)
{
	if (!rules)
		return;
	dwarf_cfi_end(rules->cfi);
	elf_end(rules->elf);
	keymap_release(&rules->addresses);
	free(rules->found);
	free(rules);
}

enum whereabouts { UNCHANGED, SAVED, UNDEFINED, ELSEWHERE };

static enum whereabouts find_register(Dwarf_Frame *frame, int number, int32_t *offset)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, number, room, &ops, &count) < 0)
		return ELSEWHERE;
	if (count == 0)
		return ops ? UNDEFINED : UNCHANGED;
	if (ops[0].atom != DW_OP_call_frame_cfa || count > 2 ||
	    (count == 2 && ops[1].atom != DW_OP_plus_uconst))
		return ELSEWHERE;
	*offset = count == 2 ? (int32_t)ops[1].number : 0;
	return SAVED;
}

static struct frame_rule read_rule(const struct frame_rules *rules, uint64_t address)
{
	CLEANUP(freep) Dwarf_Frame *frame = NULL;
	struct frame_rule rule = { 0 };
	Dwarf_Op *cfa;
	size_t count;

	if (!rules->cfi || dwarf_cfi_addrframe(rules->cfi, address, &frame) < 0 ||
	    dwarf_frame_cfa(frame, &cfa, &count) < 0 || count != 1 || cfa->atom != DW_OP_bregx ||
	    (cfa->number != rules->sp && cfa->number != rules->fp))
		return rule;

	enum whereabouts link =
		find_register(frame, dwarf_frame_info(frame, NULL, NULL, NULL), &rule.return_offset);

	if (link == ELSEWHERE)
		return rule;
	rule.base = cfa->number == rules->sp ? CFA_FROM_SP : CFA_FROM_FP;
	rule.cfa_offset = (int32_t)cfa->number2;
	rule.return_address = link == SAVED       ? RETURN_ON_STACK
			      : link == UNCHANGED ? RETURN_IN_LR
						  : RETURN_NOWHERE;
	rule.saves_fp = find_register(frame, (int)rules->fp, &rule.fp_offset) == SAVED;
	return rule;
}

struct frame_rule frame_rules_find(struct frame_rules *rules, uint64_t address)
{
	uint32_t number = keymap_number(&rules->addresses, address, 0);

	if (number == rules->n_found)
		*ARRAY_APPEND(rules->found, rules->n_found) = read_rule(rules, address);
	return rules->found[number];
}
