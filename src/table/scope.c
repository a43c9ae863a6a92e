#include "table/scope.h"

#include <strings.h>

#include "base/mem.h"
#include "table/vocabulary.h"

/* Each suggestion compares every name of the table. */
enum { MOST_SUGGESTIONS = 200 };

struct scope_name {
	const char *name;
	struct formula_operand operand;
};

static int compare_names(const void *a, const void *b)
{
	return strcasecmp(((const struct scope_name *)a)->name, ((const struct scope_name *)b)->name);
}

static int compare_names_then_kinds(const void *a, const void *b)
{
	static const int ranks[] = { [OPERAND_EVENT] = 0, [OPERAND_CONSTANT] = 1, [OPERAND_METRIC] = 2 };
	const struct scope_name *left = a, *right = b;
	int order = compare_names(a, b);

	return order ? order : ranks[left->operand.kind] - ranks[right->operand.kind];
}

static void index_names(struct scope *scope)
{
	const struct table *table = scope->table;
	struct scope_name *names =
		xcalloc(table->n_events + table->n_constants + table->n_metrics, sizeof(*names));
	size_t count = 0;

	for (size_t i = 0; i < table->n_events; i++)
		names[count++] = (struct scope_name){ table->events[i].name, { OPERAND_EVENT, .event = i } };
	for (size_t i = 0; i < table->n_constants; i++)
		names[count++] =
			(struct scope_name){ table->constants[i].name,
					     { OPERAND_CONSTANT, .constant = table->constants[i].value } };
	for (size_t i = 0; i < table->n_metrics; i++)
		names[count++] =
			(struct scope_name){ table->metrics[i].name,
					     { OPERAND_METRIC, .formula = table->metrics[i].formula } };
	qsort(names, count, sizeof(*names), compare_names_then_kinds);
	for (size_t i = 0; i < count; i++)
		if (i == 0 || compare_names(&names[i], &names[scope->n_names - 1]) != 0)
			names[scope->n_names++] = names[i];
	scope->names = names;
}

static const struct formula_operand *find(const struct scope *scope, const char *name)
{
	struct scope_name key = { .name = name };
	const struct scope_name *found =
		bsearch(&key, scope->names, scope->n_names, sizeof(key), compare_names);

	return found ? &found->operand : NULL;
}

static int resolve_literal(const struct scope *scope, const char *name, struct formula_operand *operand,
			   struct error *error)
{
	const struct constant *constant = table_find_constant(scope->table, name);
	bool is_slots = strcasecmp(name, CONSTANT_SLOTS) == 0;

	if (is_slots && scope->core->slots)
		*operand = (struct formula_operand){ OPERAND_CONSTANT, .constant = scope->core->slots };
	else if (constant)
		*operand = (struct formula_operand){ OPERAND_CONSTANT, .constant = constant->value };
	else if (is_slots)
		return error_set(
			error, -ENODATA,
			"needs the core's slots per cycle, which neither the kernel nor the table gives; "
			"set the constant 'slots' in a config");
	else
		return error_set(error, -ENODATA,
				 "needs #%.64s, which is not known; set a constant of that name", name);
	return 0;
}

static int unknown_name(struct scope *scope, const char *name, struct error *error)
{
	CLEANUP(buf_release) struct buf spelling = { 0 };
	const char *nearest = FORMULA_DURATION;
	size_t least = text_distance(name, nearest);

	free(scope->unknown_name);
	scope->unknown_name = xstrdup(name);
	if (scope->n_suggestions++ >= MOST_SUGGESTIONS)
		return error_set(error, -ENOENT, "unknown name '%.255s'", name);

	const char *meaning = generic_event_meaning(name);

	if (meaning && find(scope, meaning))
		return error_set(error, -ENOENT,
				 "unknown name '%s'; the nearest is '%s', which is perf's name for it", name,
				 meaning);
	for (size_t i = 0; i < scope->n_names; i++) {
		const char *candidate = scope->names[i].name;
		/* In an unescaped `stall-frontend`, the unknown name is `stall`. */
		bool is_cut =
			strncasecmp(candidate, name, strlen(name)) == 0 && candidate[strlen(name)] == '-';
		size_t distance = is_cut ? 1 : text_distance(name, candidate);

		if (distance < least) {
			least = distance;
			nearest = candidate;
		}
	}
	formula_add_name(&spelling, nearest);
	return error_set(error, -ENOENT, "unknown name '%.255s'; the nearest is '%s'", name,
			 buf_text(&spelling));
}

static int resolve(void *context, const char *name, struct formula_operand *operand, struct error *error)
{
	struct scope *scope = context;
	const struct formula_operand *found = find(scope, name);

	if (found) {
		*operand = *found;
		return 0;
	}
	if (scope->stands_in && scope->stands_in(scope->context, name)) {
		*operand = (struct formula_operand){ OPERAND_EVENT, .event = 0 };
		return 0;
	}
	if (name[0] == '#' || strcasecmp(name, CONSTANT_SLOTS) == 0)
		return resolve_literal(scope, name + (name[0] == '#'), operand, error);
	return unknown_name(scope, name, error);
}

static bool has_event(void *context, const char *name)
{
	const struct scope *scope = context;
	const struct formula_operand *found = find(scope, name);

	if (!found || found->kind != OPERAND_EVENT)
		return false;
	return !scope->why_missing ||
	       !scope->why_missing(scope->context, &scope->table->events[found->event]);
}

int scope_compile(struct scope *scope, const char *text, struct formula **formula, struct error *error)
{
	const struct formula_scope names = { resolve, has_event, scope, scope->core->midr,
					     midr_of_design(scope->core->midr) };

	if (!scope->names)
		index_names(scope);
	return formula_compile(text, &names, formula, error);
}

void scope_release(struct scope *scope)
{
	free(scope->names);
	free(scope->unknown_name);
}
