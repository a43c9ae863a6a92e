/* Where a function keeps its caller's registers, by a file's .eh_frame. For arm64 and x86-64. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Offsets are from the canonical frame address (CFA): the stack pointer before the call. */
struct frame_rule {
	enum { CFA_UNKNOWN, CFA_FROM_SP, CFA_FROM_FP } base;
	enum { RETURN_IN_LR, RETURN_ON_STACK, RETURN_NOWHERE } return_address;
	bool saves_fp;
	int32_t cfa_offset, return_offset, fp_offset;
};

struct frame_rules;

/* `fd` is borrowed. Never NULL. */
struct frame_rules *frame_rules_open(int fd);
void frame_rules_free(struct frame_rules *rules);

/* CFA_UNKNOWN if there is none, or if it takes more than those registers. */
struct frame_rule frame_rules_find(struct frame_rules *rules, uint64_t address);
