#include "base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/mem.h"

void strings_add(struct strings *strings, const char *text)
{
	char *copy = xstrdup(text);

	*ARRAY_APPEND(strings->items, strings->count) = copy;
}

void strings_addf(struct strings *strings, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	*ARRAY_APPEND(strings->items, strings->count) = xvasprintf(format, arguments);
	va_end(arguments);
}

void strings_split(struct strings *strings, const char *text, const char *separators)
{
	while (*text) {
		size_t length = strcspn(text, separators);
		CLEANUP(freep) char *part = xstrndup(text, length);
		const char *trimmed = text_trim(part);

		if (*trimmed)
			strings_add(strings, trimmed);
		text += length + (text[length] != '\0');
	}
}

bool strings_contain(const struct strings *strings, const char *text)
{
	for (size_t i = 0; i < strings->count; i++)
		if (text_equal(strings->items[i], text))
			return true;
	return false;
}

void strings_release(struct strings *strings)
{
	for (size_t i = 0; i < strings->count; i++)
		free(strings->items[i]);
	free(strings->items);
	*strings = (struct strings){ 0 };
}

const char *text_after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

char *text_trim(char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	for (size_t end = strlen(text); end > 0 && isspace((unsigned char)text[end - 1]); end--)
		text[end - 1] = '\0';
	return text;
}

char *text_lower(char *text)
{
	for (char *c = text; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return text;
}

size_t utf8_char_length(const char *text)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;

	if (bytes[0] < 0x80)
		return bytes[0] != 0;
	if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
		return 0;

	size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
	uint32_t point = bytes[0] & (0x7fU >> length);

	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		point = point << 6 | (bytes[i] & 0x3f);
	}
	if (point < smallest[length] || point > 0x10ffff || (point >= 0xd800 && point < 0xe000))
		return 0;
	return length;
}

static uint32_t code_point(const char *text, size_t length)
{
	uint32_t point = (unsigned char)text[0] & (length == 1 ? 0x7fU : 0x7fU >> length);

	for (size_t i = 1; i < length; i++)
		point = point << 6 | (text[i] & 0x3f);
	return point;
}

bool utf8_is_control(const char *text)
{
	size_t length = utf8_char_length(text);
	uint32_t point = code_point(text, length);

	return length && (point < 0x20 || (point >= 0x7f && point < 0xa0) || point == 0x61c ||
			  point == 0x200e || point == 0x200f || (point >= 0x2028 && point <= 0x202e) ||
			  (point >= 0x2066 && point <= 0x2069));
}

static void add_escaped(struct buf *out, const char *text, const char *special)
{
	while (*text) {
		size_t length = utf8_char_length(text);

		if (length == 0 || utf8_is_control(text)) {
			buf_printf(out, "\\x%02x", (unsigned char)*text++);
		} else if (strchr(special, *text)) {
			buf_printf(out, "&#%d;", *text++);
		} else {
			buf_add(out, text, length);
			text += length;
		}
	}
}

void text_add_printable(struct buf *out, const char *text)
{
	add_escaped(out, text, "");
}

void text_add_html(struct buf *out, const char *text)
{
	add_escaped(out, text, "<>&\"'");
}

void text_add_json(struct buf *out, const char *text)
{
	buf_add_char(out, '"');
	while (*text) {
		size_t length = utf8_char_length(text);
		unsigned char c = (unsigned char)*text;

		if (length == 0)
			buf_printf(out, "\\\\x%02x", c);
		else if (c == '"' || c == '\\')
			buf_printf(out, "\\%c", c);
		else if (utf8_is_control(text) || c == '<')
			buf_printf(out, "\\u%04x", code_point(text, length));
		else
			buf_add(out, text, length);
		text += length ? length : 1;
	}
	buf_add_char(out, '"');
}

size_t text_distance(const char *a, const char *b)
{
	enum { LONGEST = 127 };
	size_t a_length = strnlen(a, LONGEST), b_length = strnlen(b, LONGEST);
	size_t row[LONGEST + 1];

	for (size_t j = 0; j <= b_length; j++)
		row[j] = j;
	for (size_t i = 0; i < a_length; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 0; j < b_length; j++) {
			size_t replace =
				diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]));
			size_t insert = MIN(row[j], row[j + 1]) + 1;

			diagonal = row[j + 1];
			row[j + 1] = MIN(replace, insert);
		}
	}
	return row[b_length];
}
