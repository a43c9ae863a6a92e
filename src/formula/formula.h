/*
 * A compiled formula: a small program over event counts.
 *
 * The grammar is that of Linux perf's metrics. Loosest first: `a if condition else b`; `|`; `^`; `&`; `< >`;
 * `+ -`; `* / %`; a sign. Operands are numbers, names, `#literals`, `duration_time`, brackets, and calls of
 * min, max, d_ratio, source_count, has_event and strcmp_cpuid_str. A backslash makes any character part of a
 * name.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

#define FORMULA_DURATION "duration_time"

/* These hold for a formula with the metrics that it uses written out, each as one level of brackets. */
enum { FORMULA_MAX_DEPTH = 64, FORMULA_MAX_TERMS = 2048, FORMULA_MAX_LENGTH = 1 << 16 };

struct formula;

/* What a name stands for. */
struct formula_operand {
	enum { OPERAND_CONSTANT, OPERAND_EVENT, OPERAND_METRIC } kind;
	double constant;
	size_t event;
	const char *formula; /* the same metric must always give the same address */
};

struct formula_scope {
	/* The name of a literal starts with '#'. An error is passed on to the caller of formula_compile(). */
	int (*resolve)(void *context, const char *name, struct formula_operand *operand, struct error *error);
	bool (*has_event)(void *context, const char *name);
	void *context;
	uint32_t midr, design_midr; /* strcmp_cpuid_str() takes either: Cobalt 100 is an N2 too */
};

/*
 * Gives -EINVAL for bad syntax, -ELOOP for a metric that uses itself, and -E2BIG past a limit. Where a
 * condition is constant, the names on the side that it rejects are not even looked up.
 */
int formula_compile(const char *text, const struct formula_scope *scope, struct formula **formula,
		    struct error *error);

/*
 * `counts` is indexed as the events were numbered when it was compiled; `seconds` is duration_time. Returns
 * false where the value is absent: after a division by zero, or when it is not finite. It does not allocate.
 */
bool formula_eval(const struct formula *formula, const double *counts, double seconds, double *value);

void formula_free(struct formula *formula);
DEFINE_CLEANUP(struct formula *, formula_free)

/* Adds the events that it reads to an array that ARRAY_APPEND() grows, unless they are there. */
void formula_add_events(const struct formula *formula, size_t **events, size_t *n_events);

/* The event, if the formula is nothing else; or -1. */
int formula_sole_event(const struct formula *formula);

/* Event `i` becomes `numbers[i]`. */
void formula_renumber(struct formula *formula, const size_t *numbers);

/* The `b` of `a / b`, whatever constant factors surround it, as a new formula; or NULL. */
struct formula *formula_divisor(const struct formula *formula);

/* Adds the events that are in any divisor, as formula_add_events() does. */
void formula_add_divisors(const struct formula *formula, size_t **events, size_t *n_events);

/* As text that needs no constant or other metric. The caller frees it. */
char *formula_print(const struct formula *formula, char *const *event_names);

/* How the value grows with the interval over which the events were counted. */
enum formula_dimension {
	FORMULA_RATIO, /* not at all, and it is not a rate */
	FORMULA_RATE,  /* counts per second */
	FORMULA_COUNT, /* it is a plain count */
	FORMULA_OTHER,
};

enum formula_dimension formula_dimension(const struct formula *formula);

/* Checks the syntax alone. Adds each name in the text to `names`, which may be NULL. */
int formula_names(const char *text, struct strings *names, struct error *error);

/* Appends `name` as a formula must spell it. */
void formula_add_name(struct buf *out, const char *name);

/* The text with the name `to` wherever it has `from`. The caller frees it. */
char *formula_rename(const char *text, const char *from, const char *to);
