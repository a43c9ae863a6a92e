/* What jansson lacks. */
#pragma once

#include <jansson.h>
#include <math.h>

#include "base/text.h"

/* NULL unless the member is text. */
static inline const char *json_text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

/* NAN unless the member is a number. */
static inline double json_number_at(const json_t *object, const char *key)
{
	const json_t *member = json_object_get(object, key);

	return json_is_number(member) ? json_number_value(member) : NAN;
}

/* null for what is not finite. */
static inline json_t *json_finite(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

/* Takes any bytes; see text_add_printable(). */
static inline json_t *json_printable(const char *text)
{
	CLEANUP(buf_release) struct buf printable = { 0 };

	text_add_printable(&printable, text);
	return json_string(buf_text(&printable));
}

static inline void json_print(const json_t *value, FILE *stream)
{
	json_dumpf(value, stream, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(10));
	fputc('\n', stream);
}
