#include "expose/expose.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#include "base/digits.h"
#include "base/text.h"

enum {
	ESCAPE_ROOM = 3,                 /* for each byte */
	WORD_ROOM = sizeof(uint64_t),    /* what put_escaped() overwrites past its text */
	VALUE_ROOM = DBL_MAX_10_EXP + 3, /* the largest double in full, with its sign and a NUL */
	HEADER_ROOM = 32,                /* but for the name and the help */
};

#define PUT_LITERAL(out, text) ((char *)mempcpy((out), (text), sizeof(text) - 1))

/* Whether all eight bytes are ASCII, and none is a control character, a quote or a backslash. */
static inline bool is_plain(uint64_t word)
{
	const uint64_t ones = UINT64_C(0x0101010101010101);

	return !((word | (word - ' ' * ones) | ((word ^ '"' * ones) - ones) | ((word ^ '\\' * ones) - ones)) &
		 0x80 * ones);
}

static char *put_byte_by_byte(char *out, const char *text, bool escape_quotes)
{
	while (*text) {
		size_t length = utf8_char_length(text);

		if (*text == '\n')
			out = PUT_LITERAL(out, "\\n");
		else if (*text == '\\' || (*text == '"' && escape_quotes))
			out += sprintf(out, "\\%c", *text);
		else if (length == 0 || utf8_is_control(text))
			for (size_t i = 0; i < MAX(length, 1); i++)
				out += sprintf(out, "%%%02X", (unsigned char)text[i]);
		else
			out = mempcpy(out, text, length);
		text += length ? length : 1;
	}
	return out;
}

/* Nearly all text needs no escape, so it is copied first and then checked a word at a time. */
static inline char *put_escaped(char *out, const char *text, size_t length, bool escape_quotes)
{
	char *end = mempcpy(out, text, length);

	memset(end, ' ', WORD_ROOM);
	for (const char *at = out; at < end; at += WORD_ROOM) {
		uint64_t word;

		memcpy(&word, at, sizeof(word));
		if (!is_plain(word))
			return put_byte_by_byte(out, text, escape_quotes);
	}
	return end;
}

/* Whole numbers in full, and others to nine decimals. */
static char *put_value(char *out, double value)
{
	if (value < 0) {
		*out++ = '-';
		value = -value;
	}
	if (value >= 0x1p64 || (value < 1e-3 && value != 0))
		return out + sprintf(out, value < 1 ? "%.9g" : "%.0f", value);

	uint64_t whole = (uint64_t)value;
	uint32_t billionths = (uint32_t)((value - (double)whole) * 1e9 + 0.5);

	if (billionths >= 1000000000) {
		whole++;
		billionths = 0;
	}
	out = put_number(out, whole);
	if (billionths == 0)
		return out;
	*out++ = '.';
	*out++ = (char)('0' + billionths / 100000000);
	out = put_digits(out, billionths % 100000000, true);
	while (out[-1] == '0')
		out--;
	return out;
}

static void add_header(struct expose *expose)
{
	static const char *const types[] = { [EXPOSE_COUNTER] = " counter\n",
					     [EXPOSE_GAUGE] = " gauge\n",
					     [EXPOSE_HISTOGRAM] = " histogram\n" };
	bool openmetrics = expose->format == EXPOSE_OPENMETRICS;
	size_t length = expose->name_length -
			(openmetrics && expose->family->type == EXPOSE_COUNTER ? strlen("_total") : 0);
	size_t help_length = strlen(expose->family->help);
	char *out = buf_reserve(expose->out, HEADER_ROOM + 2 * length + ESCAPE_ROOM * help_length);

	out = mempcpy(PUT_LITERAL(out, "# HELP "), expose->family->name, length);
	out = put_escaped(PUT_LITERAL(out, " "), expose->family->help, help_length, openmetrics);
	out = mempcpy(PUT_LITERAL(out, "\n# TYPE "), expose->family->name, length);
	out = stpcpy(out, types[expose->family->type]);
	buf_commit_to(expose->out, out);
	expose->header_written = true;
}

/* Each has a comma before it. */
static void add_labels(struct expose *expose, const struct labels *labels)
{
	if (labels == &expose->shared) {
		buf_add(expose->out, expose->shared_text, expose->shared_length);
		return;
	}
	if (labels->parent)
		add_labels(expose, labels->parent);
	if (!labels->value || !*labels->value)
		return;

	size_t length = strlen(labels->value);
	char *out = buf_reserve(expose->out,
				sizeof(",=\"\"") + labels->name_length + ESCAPE_ROOM * length + WORD_ROOM);

	out = mempcpy(PUT_LITERAL(out, ","), labels->name, labels->name_length);
	out = put_escaped(PUT_LITERAL(out, "=\""), labels->value, length, true);
	buf_commit_to(expose->out, PUT_LITERAL(out, "\""));
}

const struct labels *expose_share(struct expose *expose, const struct labels *labels)
{
	size_t start = expose->out->length;

	add_labels(expose, labels);

	size_t length = expose->out->length - start;
	char *text = buf_reserve(expose->out, 0) - length;

	if (length <= sizeof(expose->shared_text)) {
		memcpy(expose->shared_text, text, length);
		expose->shared_length = length;
		labels = &expose->shared;
	}
	buf_commit_to(expose->out, text);
	return labels;
}

static void add_series(struct expose *expose, const char *suffix, const struct labels *labels, double value)
{
	struct buf *buf = expose->out;

	if (!expose->family)
		return;
	if (!expose->header_written)
		add_header(expose);
	buf_add(buf, expose->family->name, expose->name_length);
	if (suffix)
		buf_add_text(buf, suffix);

	size_t labels_start = buf->length;

	if (labels)
		add_labels(expose, labels);

	char *out = buf_reserve(buf, sizeof("} \n") + VALUE_ROOM);

	if (buf->length > labels_start) {
		buf->data[labels_start] = '{';
		*out++ = '}';
	}
	out = put_value(PUT_LITERAL(out, " "), value);
	buf_commit_to(buf, PUT_LITERAL(out, "\n"));
}

bool expose_own_family(struct expose *expose, const struct series_family *family)
{
	expose->family = family->collectors & ~expose->excluded ? family : NULL;
	expose->name_length = strlen(family->name);
	expose->header_written = false;
	return expose->family != NULL;
}

bool expose_family(struct expose *expose, enum series_id id)
{
	return expose_own_family(expose, &series_families[id]);
}

void expose_value(struct expose *expose, const struct labels *labels, double value)
{
	if (isfinite(value))
		add_series(expose, NULL, labels, value);
}

void expose_single(struct expose *expose, enum series_id id, double value)
{
	expose_family(expose, id);
	expose_value(expose, NULL, value);
}

void expose_histogram(struct expose *expose, const struct labels *labels, const double *bounds,
		      const uint64_t *counts, size_t n_bounds, double sum)
{
	uint64_t so_far = 0;

	for (size_t i = 0; i <= n_bounds; i++) {
		char bound[32] = "+Inf";

		/* Prometheus 3 rewrites le="8" to "8.0" and 2 does not, so write what both keep. */
		if (i < n_bounds)
			snprintf(bound, sizeof(bound), bounds[i] == floor(bounds[i]) ? "%.1f" : "%g",
				 bounds[i]);
		so_far += counts[i];
		add_series(expose, "_bucket", LABEL(labels, "le", bound), (double)so_far);
	}
	add_series(expose, "_count", labels, (double)so_far);
	add_series(expose, "_sum", labels, sum);
}

void expose_finish(struct expose *expose)
{
	if (expose->format == EXPOSE_OPENMETRICS)
		buf_add_text(expose->out, "# EOF\n");
}
