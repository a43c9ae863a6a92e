#include "profile/unwind.h"

/* The kernel gives registers in the order of their bits in the mask. */
#if defined(__aarch64__)
enum { FP, LR, SP, PC };
#define REGISTERS (UINT64_C(0xf) << 29)
#define HAS_LR true
#else
enum { FP, SP, PC, LR = PC };
#define REGISTERS (UINT64_C(0x7) << 6)
#define HAS_LR false
#endif

#if defined(__aarch64__) || defined(__x86_64__)
#define HAS_FRAME_RULES true
#else
#define HAS_FRAME_RULES false
#endif

/* The default of kernel.perf_event_max_stack. */
#define KERNELS_DEEPEST_CHAIN 127
#define COPIED_STACK_BYTES 16384

bool unwind_prepare(enum unwinding unwinding, struct stream_request *request)
{
	request->sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (HAS_LR || unwinding == UNWIND_DWARF) {
		request->sample_type |= PERF_SAMPLE_REGS_USER;
		request->registers = REGISTERS;
	}
	if (unwinding == UNWIND_DWARF) {
		request->sample_type |= PERF_SAMPLE_STACK_USER;
		request->stack_size = COPIED_STACK_BYTES;
	}
	return HAS_FRAME_RULES || unwinding != UNWIND_DWARF;
}

/* Only the CPU knows how many bits a pointer-authentication code has. Without those, XPACLRI does nothing. */
static uint64_t without_signature(uint64_t address)
{
#if defined(__aarch64__)
	register uint64_t link __asm__("x30") = address;

	__asm__("hint #7" : "+r"(link));
	return link;
#else
	return address;
#endif
}

struct stack_walk {
	struct symbolizer *symbolizer;
	const struct tape_sample *sample;
	struct call_stack *stack;
	size_t first_user_frame;
};

static struct code code_at(const struct stack_walk *walk, uint64_t address)
{
	return symbolizer_find_code(walk->symbolizer, walk->sample->pid, address);
}

static bool push(struct stack_walk *walk, struct code code)
{
	if (walk->stack->depth == DEEPEST_STACK)
		return false;
	walk->stack->frames[walk->stack->depth++] = code;
	return true;
}

/* What is not in mapped code was no return address, and all that follows it is noise. */
static bool push_caller(struct stack_walk *walk, uint64_t return_address)
{
	struct code code = code_at(walk, without_signature(return_address) - 1);

	return code.module && push(walk, code);
}

static struct frame_rule rule_of(struct code code)
{
	return code.module && !code.pid ? module_frame_rule(code.module, code.offset)
					: (struct frame_rule){ 0 };
}

static uint64_t frame_address(struct frame_rule rule, uint64_t sp, uint64_t fp)
{
	return (rule.base == CFA_FROM_SP ? sp : fp) + (uint64_t)(int64_t)rule.cfa_offset;
}

static bool lacks_frame_record(struct frame_rule rule)
{
	return rule.base != CFA_UNKNOWN && rule.return_address != RETURN_NOWHERE &&
	       !(rule.saves_fp && rule.fp_offset + 8 == rule.return_offset);
}

/*
 * The chain of frame records skips the caller of a function that has made no record of its own: a leaf, or
 * any function in its first and last instructions. The link register then names that caller.
 */
static bool link_register_has_caller(const struct stack_walk *walk, struct code leaf)
{
	const uint64_t *registers = walk->sample->registers;
	struct frame_rule rule = rule_of(leaf);

	if (rule.base == CFA_UNKNOWN || rule.return_address != RETURN_ON_STACK)
		return rule.base != CFA_UNKNOWN && rule.return_address == RETURN_IN_LR;
	if (rule.saves_fp && registers[FP] == frame_address(rule, registers[SP], registers[FP]) +
						      (uint64_t)(int64_t)rule.fp_offset)
		return false;

	/* After a call of its own, the register points into the function itself. */
	struct code link = code_at(walk, without_signature(registers[LR]) - 1);

	return link.module != leaf.module || symbolizer_name_code(walk->symbolizer, link).start !=
						     symbolizer_name_code(walk->symbolizer, leaf).start;
}

/* C libraries start threads without frame records, so only the innermost frames are judged. */
static bool skips_callers(const struct stack_walk *walk)
{
	const struct code *frames = &walk->stack->frames[walk->first_user_frame];

	if (walk->stack->depth - walk->first_user_frame < 2)
		return true;

	struct frame_rule leaf = rule_of(frames[0]);

	if (HAS_LR)
		return lacks_frame_record(rule_of(frames[1])) ||
		       (leaf.return_address == RETURN_ON_STACK && lacks_frame_record(leaf));
	return lacks_frame_record(leaf) || lacks_frame_record(rule_of(frames[1]));
}

static void follow_frame_records(struct stack_walk *walk, const uint64_t *chain, size_t length)
{
	struct code leaf = code_at(walk, chain[0]);

	push(walk, leaf);
	if (HAS_LR && walk->sample->registers && link_register_has_caller(walk, leaf))
		push_caller(walk, walk->sample->registers[LR]);
	for (size_t i = 1; i < length && push_caller(walk, chain[i]); i++)
		;
	walk->stack->is_cut = skips_callers(walk) || walk->first_user_frame + length >= KERNELS_DEEPEST_CHAIN;
}

static bool read_stack(const struct tape_sample *sample, uint64_t address, uint64_t *word)
{
	uint64_t offset = address - sample->registers[SP];

	if (offset > sample->stack_size || sample->stack_size - offset < sizeof(*word))
		return false;
	memcpy(word, sample->stack + offset, sizeof(*word));
	return true;
}

/* Returns whether it reached the outermost frame. */
static bool follow_frame_rules(struct stack_walk *walk)
{
	/* For code without rules, such as Go's and a JIT's. */
	static const struct frame_rule frame_record = { CFA_FROM_FP, RETURN_ON_STACK, true, 16, -8, -16 };
	const struct tape_sample *sample = walk->sample;
	uint64_t sp = sample->registers[SP], fp = sample->registers[FP], link = sample->registers[LR];
	bool is_leaf = true;

	if (!push(walk, code_at(walk, sample->registers[PC])))
		return false;
	do {
		struct frame_rule rule = rule_of(walk->stack->frames[walk->stack->depth - 1]);
		bool has_rule = rule.base != CFA_UNKNOWN;

		if (has_rule ? rule.return_address == RETURN_NOWHERE : !fp)
			return has_rule || !is_leaf;
		rule = has_rule ? rule : frame_record;
		sp = frame_address(rule, sp, fp);
		if (rule.return_address == RETURN_IN_LR
			    ? !(HAS_LR && is_leaf)
			    : !read_stack(sample, sp + (uint64_t)(int64_t)rule.return_offset, &link))
			return false;
		/* An epilogue's rule may still name a place that is now below the stack pointer. */
		if (rule.saves_fp && !read_stack(sample, sp + (uint64_t)(int64_t)rule.fp_offset, &fp) &&
		    !is_leaf)
			return false;
		is_leaf = false;
	} while (push_caller(walk, link));
	return !link;
}

void unwind(enum unwinding unwinding, struct symbolizer *symbolizer, const struct tape_sample *sample,
	    struct call_stack *stack)
{
	struct stack_walk walk = { symbolizer, sample, stack, 0 };
	const uint64_t *entry = sample->chain, *end = entry + sample->chain_length;

	stack->depth = 0;
	stack->is_cut = false;
	for (; entry < end && *entry != PERF_CONTEXT_USER; entry++)
		if (*entry < PERF_CONTEXT_MAX)
			push(&walk, (struct code){ .offset = *entry - (stack->depth > 0) });
	walk.first_user_frame = stack->depth;
	if (unwinding == UNWIND_DWARF && sample->registers)
		stack->is_cut = !follow_frame_rules(&walk);
	else if (end - entry > 1)
		follow_frame_records(&walk, entry + 1, (size_t)(end - entry - 1));
	if (!stack->depth)
		push(&walk, code_at(&walk, sample->address));
}
