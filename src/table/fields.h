/* For the reader of our format: typed members of JSON objects, with each fault reported at its place. */
#pragma once

#include <stdint.h>

#include "table/findings.h"

struct field_reader {
	const char *path;
	const char *text; /* NULL if lines are of no interest */
	json_t *lines;
	struct findings *findings;
};

/* A JSON value, which is NULL if it is missing, and the way to it. */
struct field {
	struct field_reader *reader;
	const struct field *parent;
	const char *key; /* NULL for the root and for an element of an array */
	size_t index;
	json_t *value;
};

struct field field_member(const struct field *object, const char *key);
struct field field_element(const struct field *array, size_t index);

/* Its line, or that of the nearest value around it that is known; else 0. */
unsigned field_line(const struct field *field);

void field_fault(const struct field *field, const char *format, ...) PRINTF(2, 3);

/* Each is false if the value is missing, or after it has reported that the value is of the wrong kind. */
bool field_is(const struct field *field, json_type type, const char *example);

/* An object; each member whose key is not among `known`, which lists them between spaces, is a fault. */
bool field_is_record(const struct field *field, const char *known, const char *example);

/* These read a member of `object`, and leave the target alone where they are false. */
bool field_text(const struct field *object, const char *key, char **text);
bool field_bool(const struct field *object, const char *key, bool *value);
bool field_number(const struct field *object, const char *key, uint64_t largest, uint64_t *value);
bool field_names(const struct field *object, const char *key, struct strings *names);

/* As those, for one of the words that `choices` lists between spaces; gives its position. */
bool field_choice(const struct field *object, const char *key, const char *choices, size_t *position);
