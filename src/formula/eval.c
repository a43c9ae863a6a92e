/* Running a program, and questions about its shape. */
#include <math.h>

#include "base/mem.h"
#include "formula/syntax.h"

struct formula *formula_new(const struct step *steps, size_t count)
{
	struct formula *formula = xmalloc(sizeof(*formula) + count * sizeof(*steps));

	formula->n_steps = count;
	for (size_t i = 0; i < count; i++)
		formula->steps[i] = steps[i];
	return formula;
}

void formula_free(struct formula *formula)
{
	free(formula);
}

/* As Arm's telemetry defines it: the value is cut to a whole number, and the count must be one. */
static double shift(double value, double count, int direction)
{
	enum { PAST_ANY_DOUBLE = 1024 };

	if (count < 0 || count != trunc(count))
		return NAN;
	return floor(ldexp(trunc(value), direction * (int)MIN(count, PAST_ANY_DOUBLE)));
}

double operation_apply(enum operation operation, double left, double right)
{
	if (!isfinite(left) || !isfinite(right))
		return NAN;
	switch (operation) {
	case OP_ADD:
		return left + right;
	case OP_SUBTRACT:
		return left - right;
	case OP_MULTIPLY:
		return left * right;
	case OP_DIVIDE:
		return right != 0 ? left / right : NAN;
	case OP_RATIO_OR_ZERO:
		return right != 0 ? left / right : 0;
	case OP_REMAINDER: /* of whole numbers, as in perf */
		return fmod(trunc(left), trunc(right));
	case OP_SHIFT_LEFT:
		return shift(left, right, 1);
	case OP_SHIFT_RIGHT:
		return shift(left, right, -1);
	case OP_LESS:
		return left < right;
	case OP_GREATER:
		return left > right;
	case OP_AND:
		return left != 0 && right != 0;
	case OP_XOR:
		return (left != 0) != (right != 0);
	case OP_OR:
		return left != 0 || right != 0;
	case OP_MIN:
		return MIN(left, right);
	case OP_MAX:
		return MAX(left, right);
	default:
		return NAN;
	}
}

/* NOLINTBEGIN(clang-analyzer-core.*): the compiler puts each operation after its operands. */
bool formula_eval(const struct formula *formula, const double *counts, double seconds, double *value)
{
	double stack[FORMULA_STACK_SIZE], *below = stack;
	double top = NAN; /* kept out of the stack, since this runs for every CPU in every slice */

	for (const struct step *step = formula->steps, *end = step + formula->n_steps; step < end; step++) {
		if (step->operation == OP_EVENT) {
			*below++ = top;
			top = counts[step->event];
		} else if (step->operation == OP_ADD) {
			top += *--below;
		} else if (step->operation == OP_NUMBER || step->operation == OP_DURATION) {
			*below++ = top;
			top = step->operation == OP_NUMBER ? step->number : seconds;
		} else if (step->operation == OP_SELECT) {
			below -= 2;
			top = isnan(below[0]) ? NAN : below[0] != 0 ? below[1] : top;
		} else {
			top = operation_apply(step->operation, *--below, top);
		}
	}
	if (!isfinite(top))
		return false;
	*value = top + 0.0; /* never -0 */
	return true;
}
/* NOLINTEND(clang-analyzer-core.*) */

int formula_sole_event(const struct formula *formula)
{
	return formula->n_steps == 1 && formula->steps[0].operation == OP_EVENT ? (int)formula->steps[0].event
										: -1;
}

void formula_add_events(const struct formula *formula, size_t **events, size_t *n_events)
{
	for (size_t i = 0; i < formula->n_steps; i++) {
		size_t known = 0;

		if (formula->steps[i].operation != OP_EVENT)
			continue;
		while (known < *n_events && (*events)[known] != formula->steps[i].event)
			known++;
		if (known == *n_events)
			*ARRAY_APPEND(*events, *n_events) = formula->steps[i].event;
	}
}

void formula_renumber(struct formula *formula, const size_t *numbers)
{
	for (size_t i = 0; i < formula->n_steps; i++)
		if (formula->steps[i].operation == OP_EVENT)
			formula->steps[i].event = numbers[formula->steps[i].event];
}

/* The first step of the operand whose last step is `last`. */
static size_t operand_start(const struct formula *formula, size_t last)
{
	for (size_t needed = operation_arity(formula->steps[last].operation); needed > 0; needed--)
		needed += operation_arity(formula->steps[--last].operation);
	return last;
}

struct formula *formula_divisor(const struct formula *formula)
{
	const struct step *steps = formula->steps;

	for (size_t root = formula->n_steps - 1;;) {
		bool divides =
			steps[root].operation == OP_DIVIDE || steps[root].operation == OP_RATIO_OR_ZERO;

		if (!divides && steps[root].operation != OP_MULTIPLY)
			return NULL;

		size_t right = root - 1, start = operand_start(formula, right), left = start - 1;

		if (steps[right].operation == OP_NUMBER)
			root = left;
		else if (divides)
			return formula_new(steps + start, root - start);
		else if (steps[left].operation == OP_NUMBER)
			root = right;
		else
			return NULL;
	}
}

void formula_add_divisors(const struct formula *formula, size_t **events, size_t *n_events)
{
	for (size_t i = 1; i < formula->n_steps; i++)
		if (formula->steps[i].operation == OP_DIVIDE ||
		    formula->steps[i].operation == OP_RATIO_OR_ZERO) {
			size_t start = operand_start(formula, i - 1);
			CLEANUP(formula_freep)
			struct formula *divisor = formula_new(formula->steps + start, i - start);

			formula_add_events(divisor, events, n_events);
		}
}

/* The powers of counts and of seconds in a value. */
struct powers {
	int counts, seconds;
	bool is_number, is_mixed;
};

/* Of a sum, or a choice of two. A plain number takes the unit of the other side, as in max(0, a - b). */
static struct powers common_powers(struct powers a, struct powers b)
{
	if (a.is_number || b.is_number)
		return a.is_number ? b : a;
	a.is_mixed |= b.is_mixed || a.counts != b.counts || a.seconds != b.seconds;
	return a;
}

static struct powers product_powers(struct powers a, struct powers b, int exponent)
{
	return (struct powers){ .counts = a.counts + exponent * b.counts,
				.seconds = a.seconds + exponent * b.seconds,
				.is_mixed = a.is_mixed || b.is_mixed };
}

static struct powers step_powers(enum operation operation, const struct powers *operands)
{
	switch (operation) {
	case OP_NUMBER:
		return (struct powers){ .is_number = true };
	case OP_EVENT:
		return (struct powers){ .counts = 1 };
	case OP_DURATION:
		return (struct powers){ .seconds = 1 };
	case OP_MULTIPLY:
		return product_powers(operands[0], operands[1], 1);
	case OP_DIVIDE:
	case OP_RATIO_OR_ZERO:
		return product_powers(operands[0], operands[1], -1);
	case OP_ADD:
	case OP_SUBTRACT:
	case OP_REMAINDER:
	case OP_MIN:
	case OP_MAX:
		return common_powers(operands[0], operands[1]);
	case OP_SHIFT_LEFT:
	case OP_SHIFT_RIGHT:
		return operands[0];
	case OP_SELECT:
		return common_powers(operands[1], operands[2]);
	default:
		return (struct powers){ 0 };
	}
}

enum formula_dimension formula_dimension(const struct formula *formula)
{
	CLEANUP(freep) struct powers *stack = xcalloc(formula->n_steps, sizeof(*stack));
	size_t height = 0;

	for (size_t i = 0; i < formula->n_steps; i++) {
		height -= operation_arity(formula->steps[i].operation);
		stack[height] = step_powers(formula->steps[i].operation, &stack[height]);
		height++;
	}
	if (stack->is_mixed)
		return FORMULA_OTHER;
	if (stack->counts == 1 && stack->seconds == -1)
		return FORMULA_RATE;
	if (stack->counts == 1 && stack->seconds == 0)
		return FORMULA_COUNT;
	return stack->counts + stack->seconds == 0 ? FORMULA_RATIO : FORMULA_OTHER;
}
