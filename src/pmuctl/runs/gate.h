/* --fail-if: a limit on one change. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/error.h"

struct gate {
	const char *text;
	char name[256];
	bool is_upper; /* it fails above the limit */
	double limit;
};

int gate_parse(const char *text, struct gate *gate, struct error *error);

/* {"condition", "passed", "reason"}. It passes only if the whole interval is on the safe side. */
json_t *gate_judge(const struct gate *gate, const json_t *comparison);
