#include "http/accept.h"

#include <strings.h>

enum { FULL_QUALITY = 1000 };

enum specificity { ANY = 1, ANY_SUBTYPE, NAMED };

struct header_word {
	const char *start;
	size_t length;
};

/* One element of a list, such as text/plain;version=0.0.4;q=0.5. */
struct range {
	struct header_word name, version;
	int quality;
};

static bool word_is(struct header_word word, const char *text)
{
	return word.length == strlen(text) && strncasecmp(word.start, text, word.length) == 0;
}

static struct header_word take_word(const char **cursor)
{
	const char *start = *cursor, *end;

	while (*start == ' ' || *start == '\t')
		start++;
	if (*start == '"') {
		for (end = ++start; *end && *end != '"'; end++)
			if (*end == '\\' && end[1])
				end++;
		*cursor = end + strcspn(end, ",;");
		return (struct header_word){ start, (size_t)(end - start) };
	}
	for (end = start; *end && *end != ',' && *end != ';' && *end != '=';)
		end++;
	*cursor = end;
	while (end > start && (end[-1] == ' ' || end[-1] == '\t'))
		end--;
	return (struct header_word){ start, (size_t)(end - start) };
}

/* Anything but a number gives 0, so a range that we cannot read is never chosen. */
static int parse_quality(struct header_word word)
{
	int quality = 0, scale = FULL_QUALITY;

	for (size_t i = 0; i < word.length; i++) {
		char c = word.start[i];

		if (c == '.' && i <= 1) {
			scale = FULL_QUALITY / 10;
		} else if (c >= '0' && c <= '9') {
			quality += (c - '0') * scale;
			scale /= 10;
		} else {
			return 0;
		}
	}
	return MIN(quality, FULL_QUALITY);
}

static struct range take_range(const char **cursor)
{
	struct range range = { .name = take_word(cursor), .quality = FULL_QUALITY };

	while (**cursor && *(*cursor)++ != ',') {
		struct header_word key = take_word(cursor);

		if (**cursor != '=')
			continue;
		++*cursor;

		struct header_word value = take_word(cursor);

		if (word_is(key, "q"))
			range.quality = parse_quality(value);
		else if (word_is(key, "version"))
			range.version = value;
	}
	return range;
}

static void prefer(struct preference *preference, int specificity, int quality)
{
	if (specificity > preference->specificity ||
	    (specificity == preference->specificity && quality > preference->quality))
		*preference = (struct preference){ specificity, quality };
}

static bool allows_version(const struct range *range, const char *version)
{
	return range->version.length == 0 || word_is(range->version, version);
}

void accepted_add_types(struct accepted *accepted, const char *accept)
{
	while (*accept) {
		struct range range = take_range(&accept);

		/* Version 0.0.1 was the draft's name for the same format. */
		if (word_is(range.name, "application/openmetrics-text") &&
		    (allows_version(&range, "1.0.0") || allows_version(&range, "0.0.1")))
			prefer(&accepted->openmetrics, NAMED, range.quality);
		else if (word_is(range.name, "text/plain") && allows_version(&range, "0.0.4"))
			prefer(&accepted->text, NAMED, range.quality);
		else if (word_is(range.name, "text/*"))
			prefer(&accepted->text, ANY_SUBTYPE, range.quality);
		else if (word_is(range.name, "*/*"))
			prefer(&accepted->text, ANY, range.quality);
	}
}

void accepted_add_encodings(struct accepted *accepted, const char *accept_encoding)
{
	while (*accept_encoding) {
		struct range range = take_range(&accept_encoding);

		if (word_is(range.name, "gzip") || word_is(range.name, "x-gzip"))
			prefer(&accepted->gzip, NAMED, range.quality);
		else if (word_is(range.name, "*"))
			prefer(&accepted->gzip, ANY, range.quality);
	}
}

enum expose_format accepted_format(const struct accepted *accepted)
{
	int quality = accepted->openmetrics.quality;

	return quality > 0 && quality >= accepted->text.quality ? EXPOSE_OPENMETRICS : EXPOSE_TEXT;
}

bool accepted_gzip(const struct accepted *accepted)
{
	return accepted->gzip.quality > 0;
}
