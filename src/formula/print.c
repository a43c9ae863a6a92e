/* A program as text again. */
#include "base/mem.h"
#include "formula/syntax.h"

static char *print_pair(enum operation operation, const char *left, const char *right)
{
	static const char *const signs[] = {
		[OP_ADD] = "+",          [OP_SUBTRACT] = "-",  [OP_MULTIPLY] = "*",
		[OP_DIVIDE] = "/",       [OP_REMAINDER] = "%", [OP_SHIFT_LEFT] = "<<",
		[OP_SHIFT_RIGHT] = ">>", [OP_LESS] = "<",      [OP_GREATER] = ">",
		[OP_AND] = "&",          [OP_XOR] = "^",       [OP_OR] = "|",
		[OP_MIN] = "min",        [OP_MAX] = "max",     [OP_RATIO_OR_ZERO] = "d_ratio",
	};

	return operation >= OP_MIN ? xasprintf("%s(%s, %s)", signs[operation], left, right)
				   : xasprintf("(%s %s %s)", left, signs[operation], right);
}

static char *print_step(const struct step *step, char *const *operands, char *const *event_names)
{
	struct buf name = { 0 };

	switch (step->operation) {
	case OP_NUMBER:
		return xasprintf("%.17g", step->number);
	case OP_DURATION:
		return xstrdup(FORMULA_DURATION);
	case OP_EVENT:
		formula_add_name(&name, event_names[step->event]);
		return buf_take(&name);
	case OP_SELECT:
		return xasprintf("(%s if %s else %s)", operands[1], operands[0], operands[2]);
	default:
		return print_pair(step->operation, operands[0], operands[1]);
	}
}

char *formula_print(const struct formula *formula, char *const *event_names)
{
	CLEANUP(freep) char **stack = xcalloc(formula->n_steps, sizeof(*stack));
	size_t depth = 0;

	for (const struct step *step = formula->steps; step < formula->steps + formula->n_steps; step++) {
		size_t first = depth - operation_arity(step->operation);
		char *text = print_step(step, &stack[first], event_names);

		while (depth > first)
			free(stack[--depth]);
		stack[depth++] = text;
	}
	return stack[0];
}
