/* Tree to program: looks names up, writes out the metrics that a formula uses, and folds constants. */
#include <math.h>

#include "base/mem.h"
#include "base/parse.h"
#include "formula/syntax.h"

struct compiler {
	const struct formula_scope *scope;
	struct error *error;
	struct step *steps;
	size_t n_steps;
	size_t terms, length;                    /* parsed so far */
	const char *open[FORMULA_MAX_DEPTH + 2]; /* the formulas that are being written out */
	size_t n_open;
	bool blamed; /* the error already names the metric that it is in */
};

static int emit_text(struct compiler *compiler, const char *text, unsigned depth);
static int emit_node(struct compiler *compiler, const struct tree *tree, size_t position);

static int emit(struct compiler *compiler, struct step step)
{
	*ARRAY_APPEND(compiler->steps, compiler->n_steps) = step;
	return 0;
}

static int emit_number(struct compiler *compiler, double number)
{
	return emit(compiler, (struct step){ OP_NUMBER, .number = number });
}

/* An operand that ends with a number is that number alone. */
static bool is_number(const struct compiler *compiler, size_t from_end)
{
	return compiler->n_steps >= from_end &&
	       compiler->steps[compiler->n_steps - from_end].operation == OP_NUMBER;
}

static double pop_number(struct compiler *compiler)
{
	return compiler->steps[--compiler->n_steps].number;
}

static int emit_metric(struct compiler *compiler, const struct node *node, const char *formula)
{
	for (size_t i = 0; i < compiler->n_open; i++)
		if (compiler->open[i] == formula)
			return error_set(compiler->error, -ELOOP,
					 "the metric '%s' refers to itself; define it by events", node->name);

	int r = emit_text(compiler, formula, node->depth + 1);

	if (r < 0 && r != -E2BIG && !compiler->blamed) {
		error_prefix(compiler->error, "through the metric '%s'", node->name);
		compiler->blamed = true;
	}
	return r;
}

static int emit_name(struct compiler *compiler, const struct node *node)
{
	struct formula_operand operand = { 0 };
	int r = compiler->scope->resolve(compiler->scope->context, node->name, &operand, compiler->error);

	if (r < 0)
		return r;
	/* Each instance of a PMU is evaluated by itself, so an event has one source. */
	if (node->operation == OP_SOURCE_COUNT)
		return emit_number(compiler, 1);
	if (operand.kind == OPERAND_CONSTANT)
		return emit_number(compiler, operand.constant);
	if (operand.kind == OPERAND_EVENT)
		return emit(compiler, (struct step){ OP_EVENT, .event = operand.event });
	return emit_metric(compiler, node, operand.formula);
}

/* Whether `midr` is the part that `text` names, at that revision or a later one. */
static bool is_cpu(uint32_t midr, const char *text)
{
	const uint64_t revision = 0x00f0000f;
	uint64_t named;

	return parse_u64(text, &named) && (named & ~revision) == (midr & ~revision) &&
	       (midr & revision) >= (named & revision);
}

static int emit_select(struct compiler *compiler, const struct tree *tree, const struct node *node)
{
	int r = emit_node(compiler, tree, node->operands[0]);

	if (r == 0 && is_number(compiler, 1)) {
		double condition = pop_number(compiler);

		if (isnan(condition))
			return emit_number(compiler, NAN);
		return emit_node(compiler, tree, node->operands[condition != 0 ? 1 : 2]);
	}
	for (int i = 1; r == 0 && i < 3; i++)
		r = emit_node(compiler, tree, node->operands[i]);
	return r < 0 ? r : emit(compiler, (struct step){ .operation = OP_SELECT });
}

static int emit_binary(struct compiler *compiler, const struct tree *tree, const struct node *node)
{
	int r = emit_node(compiler, tree, node->operands[0]);

	if (r == 0)
		r = emit_node(compiler, tree, node->operands[1]);
	if (r < 0)
		return r;
	if (!is_number(compiler, 1) || !is_number(compiler, 2))
		return emit(compiler, (struct step){ .operation = node->operation });

	double right = pop_number(compiler);
	double left = pop_number(compiler);

	return emit_number(compiler, operation_apply(node->operation, left, right));
}

static int emit_node(struct compiler *compiler, const struct tree *tree, size_t position)
{
	const struct formula_scope *scope = compiler->scope;
	const struct node *node = &tree->nodes[position];

	switch (node->operation) {
	case OP_NUMBER:
		return emit_number(compiler, node->number);
	case OP_DURATION:
		return emit(compiler, (struct step){ .operation = OP_DURATION });
	case OP_NAME:
	case OP_SOURCE_COUNT:
		return emit_name(compiler, node);
	case OP_HAS_EVENT:
		return emit_number(compiler, scope->has_event(scope->context, node->name));
	case OP_IS_CPU:
		return emit_number(compiler,
				   is_cpu(scope->midr, node->name) || is_cpu(scope->design_midr, node->name));
	case OP_SELECT:
		return emit_select(compiler, tree, node);
	default:
		return emit_binary(compiler, tree, node);
	}
}

static int too_long(struct error *error, int limit, const char *unit)
{
	return error_set(
		error, -E2BIG,
		"the formula, with the metrics that it uses written out, has more than %d %s; shorten it",
		limit, unit);
}

static int emit_text(struct compiler *compiler, const char *text, unsigned depth)
{
	CLEANUP(tree_release) struct tree tree = { 0 };

	compiler->length += strnlen(text, FORMULA_MAX_LENGTH + 1);
	if (compiler->length > FORMULA_MAX_LENGTH)
		return too_long(compiler->error, FORMULA_MAX_LENGTH, "characters");

	int r = tree_parse(text, depth, &tree, compiler->error);

	if (r < 0)
		return r;
	compiler->terms += tree.count;
	if (compiler->terms > FORMULA_MAX_TERMS)
		return too_long(compiler->error, FORMULA_MAX_TERMS, "terms");
	compiler->open[compiler->n_open++] = text;
	r = emit_node(compiler, &tree, tree.count - 1);
	compiler->n_open--;
	return r;
}

int formula_compile(const char *text, const struct formula_scope *scope, struct formula **formula,
		    struct error *error)
{
	struct compiler compiler = { .scope = scope, .error = error };
	int r = emit_text(&compiler, text, 0);

	if (r == 0)
		*formula = formula_new(compiler.steps, compiler.n_steps);
	free(compiler.steps);
	return r;
}
