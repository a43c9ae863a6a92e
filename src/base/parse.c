#include "base/parse.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "base/macros.h"
#include "base/mem.h"
#include "base/text.h"

static const char *skip_spaces(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

bool parse_u64(const char *text, uint64_t *value)
{
	char *end;

	text = skip_spaces(text);
	if (!isdigit((unsigned char)*text))
		return false;
	errno = 0;

	uint64_t parsed = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);

	if (errno || *skip_spaces(end))
		return false;
	*value = parsed;
	return true;
}

/* `thousand` is what a k without an i stands for, and `last` a letter that may follow the prefix. */
static bool parse_prefixed(const char *text, uint64_t thousand, char last, uint64_t *value)
{
	static const char prefixes[] = "kmg";
	CLEANUP(freep) char *number = text_lower(xstrdup(text));
	char *prefix = strpbrk(number, prefixes);
	uint64_t count;

	if (!prefix)
		return false;

	const char *rest = prefix + 1 + (prefix[1] == 'i');
	uint64_t step = prefix[1] == 'i' ? 1024 : thousand, unit = step;

	for (const char *smaller = prefixes; *smaller != *prefix; smaller++)
		unit *= step;
	*prefix = '\0';
	return !*skip_spaces(rest + (last && *rest == last)) && parse_u64(number, &count) &&
	       !__builtin_mul_overflow(count, unit, value);
}

bool parse_count(const char *text, uint64_t *value)
{
	return parse_u64(text, value) || parse_prefixed(text, 1000, 0, value);
}

bool parse_size(const char *text, uint64_t bare_unit, uint64_t *bytes)
{
	uint64_t count;

	return parse_u64(text, &count) ? !__builtin_mul_overflow(count, bare_unit, bytes)
				       : parse_prefixed(text, 1024, 'b', bytes);
}

bool parse_double(const char *text, double *value)
{
	char *end;
	double parsed = strtod(text, &end);

	if (end == text || *skip_spaces(end) || !isfinite(parsed))
		return false;
	*value = parsed;
	return true;
}

static double unit_ns(const char *name, size_t length)
{
	static const struct {
		const char *names;
		double ns;
	} units[] = {
		{ " ns ", 1 },
		{ " us usec ", 1e3 },
		{ " ms msec ", 1e6 },
		{ " s sec secs second seconds ", 1e9 },
		{ " m min mins minute minutes ", 60e9 },
		{ " h hr hour hours ", 3600e9 },
		{ " d day days ", 86400e9 },
	};
	CLEANUP(freep) char *word = xasprintf(" %.*s ", (int)length, name);

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (strcasestr(units[i].names, word))
			return units[i].ns;
	return 0;
}

bool parse_duration(const char *text, int64_t *ns)
{
	double total = 0;

	text = skip_spaces(text);
	do {
		char *unit;
		double amount = strtod(text, &unit);
		size_t length = 0;

		if (unit == text || (size_t)(unit - text) > strspn(text, "0123456789."))
			return false;
		unit += strspn(unit, " ");
		while (isalpha((unsigned char)unit[length]))
			length++;
		if (unit_ns(unit, length) == 0)
			return false;
		total += amount * unit_ns(unit, length);
		text = skip_spaces(unit + length);
	} while (*text);
	if (total > 9e18)
		return false;
	*ns = llround(total);
	return true;
}

bool parse_seconds(const char *text, int64_t *ns)
{
	CLEANUP(freep) char *with_unit = xasprintf("%ss", text);

	return !text[strspn(text, "0123456789. ")] && parse_duration(with_unit, ns);
}

bool parse_share(const char *text, double *share)
{
	char *end;
	double value = strtod(text, &end);
	bool is_percent = end[strspn(end, " ")] == '%';
	const char *rest = end + strspn(end, " ") + is_percent;

	if (rest[strspn(rest, " ")] ||
	    !(is_percent ? value >= 0.01 && value <= 100 : value >= 0.0001 && value < 1))
		return false;
	*share = is_percent ? value / 100 : value;
	return true;
}

static bool parse_ago(char *text, double now, double *moment)
{
	char *ago = strstr(text, " ago");
	int64_t ns;

	if (ago && ago[strlen(" ago")] == '\0')
		*ago = '\0';
	else if (!(text = (char *)(text_after(text, "now-") ?: text_after(text, "-"))))
		return false;
	if (!parse_duration(text, &ns))
		return false;
	*moment = now - ns_to_seconds(ns);
	return true;
}

/* What may follow the minutes. */
static bool parse_clock_end(const char *rest, struct tm *parts, double *moment)
{
	double seconds = *rest == ':' ? strtod(rest + 1, (char **)&rest) : 0;
	int day = parts->tm_mday;
	struct tm zone = { 0 };

	rest += strspn(rest, " ");

	const char *end = strcasecmp(rest, "UTC") == 0 ? "" : *rest ? strptime(rest, "%z", &zone) : rest;

	parts->tm_isdst = -1;
	*moment = seconds + (double)(*rest ? timegm(parts) - zone.tm_gmtoff : mktime(parts));
	return end && !*end && seconds >= 0 && seconds < 61 && parts->tm_mday == day;
}

bool parse_moment(const char *text, double now, double *moment)
{
	CLEANUP(freep) char *copy = xstrdup(text);
	char *bare = text_trim(copy);
	struct tm parts = { 0 };
	const char *rest = strptime(bare, "%Y-%m-%d", &parts);

	if (rest) {
		rest = *rest ? strptime(rest + (*rest == 'T'), " %H:%M", &parts) : rest;
		return rest && parse_clock_end(rest, &parts, moment);
	}
	localtime_r(&(time_t){ (time_t)now }, &parts);
	parts.tm_sec = 0;
	if ((rest = strptime(bare, "%H:%M", &parts))) {
		bool is_valid = parse_clock_end(rest, &parts, moment);

		*moment -= *moment > now ? 86400 : 0;
		return is_valid;
	}
	*moment = now;
	/* A smaller number is no Unix time of this century. */
	return text_equal(bare, "now") || parse_ago(bare, now, moment) ||
	       (parse_double(bare, moment) && *moment > 1e9 && *moment < 1e10);
}
