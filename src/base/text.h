/* Users' text: checking it, and escaping it so that it stays text wherever it is shown. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "base/buf.h"

/* Text that is copied from a web page has it for a space. */
#define NO_BREAK_SPACE "\u00a0"

/* A list of strings that it owns. Start it zeroed. */
struct strings {
	char **items;
	size_t count;
};

void strings_add(struct strings *strings, const char *text);
void strings_addf(struct strings *strings, const char *format, ...) PRINTF(2, 3);

/* Adds the parts of `text` between any of `separators`, trimmed, without the empty ones. */
void strings_split(struct strings *strings, const char *text, const char *separators);
bool strings_contain(const struct strings *strings, const char *text);
void strings_release(struct strings *strings);

static inline const char *plural_s(long long count)
{
	return count == 1 ? "" : "s";
}

static inline bool text_equal(const char *a, const char *b)
{
	return a == b || (a && b && strcmp(a, b) == 0);
}

/* Returns what follows `prefix`, or NULL if `text` does not start with it. */
const char *text_after(const char *text, const char *prefix);

/* Both work in place. */
char *text_trim(char *text);
char *text_lower(char *text);

/* The length of the valid UTF-8 character at the start of `text`, or 0. */
size_t utf8_char_length(const char *text);

/* Whether the character at the start of `text` drives a terminal, breaks a line or reorders the text around
 * it. */
bool utf8_is_control(const char *text);

/* Control characters and bytes that are not UTF-8 become \xNN: for terminals. */
void text_add_printable(struct buf *out, const char *text);

/* As text_add_printable(), with HTML's special characters escaped. */
void text_add_html(struct buf *out, const char *text);

/* A JSON string with its quotes, which is also safe inside a <script> element. */
void text_add_json(struct buf *out, const char *text);

/* Edits needed to turn one name into the other, ignoring case: for "did you mean". */
size_t text_distance(const char *a, const char *b);
