#include "formats/counts/perf_stat.h"

#include <ctype.h>
#include <strings.h>

#include "base/mem.h"
#include "base/parse.h"
#include "formats/import/reader.h"

enum { MAX_FIELDS = 64, MAX_LINE = 8192 };

#define DIGITS "0123456789"

/* Where perf's locale has a decimal comma, and the separator is another character, so has the number. */
static bool parse_decimal(const char *text, double *value)
{
	CLEANUP(freep) char *copy = xstrdup(text);
	char *comma = strchr(copy, ',');

	if (comma)
		*comma = '.';
	return isdigit((unsigned char)copy[0]) && parse_double(copy, value);
}

/* The length of the mark between thousands that `text` starts with, if three digits follow it; else 0. */
static size_t group_mark_length(const char *text)
{
	static const char *const marks[] = { ",", ".", " ", "'", "\u00a0", "\u202f", "\u2019" };

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (text_after(text, marks[i]) && strspn(text + strlen(marks[i]), DIGITS) == 3)
			return strlen(marks[i]);
	return 0;
}

/* A spreadsheet may set the thousands apart. perf never writes three decimals, so 1.234 is 1234. */
static bool parse_grouped(const char *text, double *value)
{
	CLEANUP(buf_release) struct buf digits = { 0 };
	size_t lead = strspn(text, DIGITS), mark_length = group_mark_length(text + lead);
	const char *mark = text + lead, *rest = mark;

	if (lead < 1 || lead > 3 || !mark_length || text[0] == '0')
		return parse_decimal(text, value);
	buf_add(&digits, text, lead);
	for (; group_mark_length(rest) && strncmp(rest, mark, mark_length) == 0; rest += mark_length + 3)
		buf_add(&digits, rest + mark_length, 3);
	buf_add_text(&digits, rest);
	return parse_decimal(digits.data, value);
}

static bool is_number(const char *text)
{
	double unused;

	return !text_after(text, "0x") && parse_grouped(text, &unused);
}

static bool read_count(const char *text, struct stat_row *row)
{
	size_t lead = strspn(text, DIGITS);

	/* 70.000 is either 70 or 70000. */
	if (lead <= 3 && text[0] != '0' &&
	    (text_equal(text + lead, ".000") || text_equal(text + lead, ",000")))
		return false;
	row->value = 0;
	row->counted = !text_equal(text, "<not counted>") && !text_equal(text, "<not supported>");
	return !row->counted || parse_grouped(text, &row->value);
}

/* With --no-merge, perf writes "event [pmu]". */
static char *spell_event(const char *text)
{
	const char *pmu = strstr(text, " [");
	size_t length = strlen(text);

	if (!pmu || text[length - 1] != ']')
		return xstrdup(text);

	int name_length = (int)(pmu - text), bare_length = (int)strcspn(text, ": ");

	if (memchr(text, '/', (size_t)name_length))
		return xstrndup(text, (size_t)name_length);
	return xasprintf("%.*s/%.*s/%.*s", (int)strlen(pmu) - 3, pmu + 2, bare_length, text,
			 name_length - bare_length, text + bare_length);
}

static bool member_decimal(const json_t *object, const char *key, double *value)
{
	const json_t *member = json_object_get(object, key);

	*value = json_number_value(member);
	return json_is_number(member) ||
	       (json_is_string(member) && parse_decimal(json_string_value(member), value));
}

/* In a locale with a decimal comma, perf writes 100,00 for a bare number too. */
static void mend_decimal_commas(char *text)
{
	bool in_string = false;

	for (char *c = text; *c; c++) {
		if (*c == '\\' && c[1])
			c++;
		else if (*c == '"')
			in_string = !in_string;
		else if (!in_string && *c == ',' && isdigit((unsigned char)c[1]))
			*c = '.';
	}
}

/* Some versions of perf leave a line's end broken, or write nan there. The count comes before that. */
static json_t *load_object(const char *line)
{
	const char *metric = strstr(line, "\"metric-value\"");
	json_t *object = json_loads(line, JSON_DECODE_INT_AS_REAL, NULL);

	if (object)
		return object;

	CLEANUP(freep)
	char *head =
		metric ? xasprintf("%.*s\"metric-value\": 0}", (int)(metric - line), line) : xstrdup(line);

	mend_decimal_commas(head);
	return json_loads(head, JSON_DECODE_INT_AS_REAL, NULL);
}

static enum stat_line parse_json_line(const char *line, struct stat_row *row)
{
	static const char *const place_keys[] = { "cpu",  "core",   "cache",  "cluster", "die",
						  "node", "socket", "thread", "cgroup" };
	json_auto_t *object = load_object(line);
	const char *event = member_text(object, "event"), *text = member_text(object, "counter-value");
	CLEANUP(buf_release) struct buf place = { 0 };

	if (!event)
		return json_object_get(object, "metric-value") || json_object_get(object, "metric-unit")
			       ? STAT_LINE_NO_COUNT
			       : STAT_LINE_FOREIGN;
	row->counted = true;
	if (text ? !read_count(text, row)
		 : !member_decimal(object, "counter-value", &row->value) || row->value < 0)
		return json_object_get(object, "counter-value") ? STAT_LINE_DAMAGED : STAT_LINE_FOREIGN;
	if (!member_decimal(object, "interval", &row->time))
		row->time = 0;
	if (!member_decimal(object, "pcnt-running", &row->running))
		row->running = 100;
	if (member_decimal(object, "variance", &row->spread))
		row->spread /= 100;
	for (size_t i = 0; i < ARRAY_SIZE(place_keys); i++) {
		const json_t *member = json_object_get(object, place_keys[i]);

		if (member)
			buf_printf(&place, " %s %g", json_string_value(member) ?: "",
				   json_number_value(member));
	}
	row->event = spell_event(event);
	row->place = xstrdup(buf_text(&place));
	return STAT_LINE_COUNT;
}

struct fields {
	char *items[MAX_FIELDS];
	size_t count;
	char separator;
};

/* perf quotes nothing, but a spreadsheet may. */
static char *unquote(char *field)
{
	char *last = field + strlen(field);

	if (last > field && last[-1] == '"')
		last[-1] = '\0';
	return text_trim(field + (field[0] == '"'));
}

static void split(char *line, struct fields *fields)
{
	const char separators[] = { fields->separator, '\0' };

	while (line && fields->count < MAX_FIELDS) {
		char *field = line + strspn(line, " "),
		     *closer = *field == '"' ? strchr(field + 1, '"') : NULL;

		line = closer ?: field;
		strsep(&line, separators);
		fields->items[fields->count++] = unquote(text_trim(field));
	}
}

static bool is_unit(const char *text)
{
	return !isdigit((unsigned char)text[0]) && text[0] != '<';
}

/* pmu/a=1,b=2/ spans fields. Returns the field after the event. */
static size_t join_event(const struct fields *fields, size_t at, struct buf *event)
{
	buf_add_text(event, fields->items[at++]);

	const char *slash = strchr(event->data, '/');
	bool open = slash && !strchr(slash + 1, '/');

	for (; open && at < fields->count; at++) {
		buf_printf(event, ",%s", fields->items[at]);
		open = !strchr(fields->items[at], '/');
	}
	return at;
}

/* From such as " 0.12% )". */
static double read_spread(const char *text)
{
	CLEANUP(freep) char *number = xstrndup(text, strcspn(text, "%"));
	double percent;

	return parse_decimal(text_trim(number), &percent) ? percent / 100 : 0;
}

/* After the event come its cgroup and its spread, if any, then the running time and its share. */
static void read_tail(const struct fields *fields, size_t at, struct stat_row *row, struct buf *place)
{
	for (; at < fields->count && !is_number(fields->items[at]); at++)
		if (!strchr(fields->items[at], '%'))
			buf_printf(place, " %s", fields->items[at]);
		else
			row->spread = read_spread(fields->items[at]);
	if (at + 1 >= fields->count || !parse_decimal(fields->items[at + 1], &row->running))
		row->running = 100;
}

static bool parse_time(const char *text, double *time)
{
	return strpbrk(text, ".,") && parse_decimal(text, time);
}

static bool is_short_number(const char *text)
{
	return *text && !text[strspn(text, DIGITS)] && strlen(text) <= 3;
}

/* 12,345 without quotes. In S0,12,345 the 12 is the number of that socket's CPUs. */
static bool is_split_number(const struct fields *fields, size_t at)
{
	return fields->separator == ',' && at >= 1 && is_short_number(fields->items[at - 1]) &&
	       is_short_number(fields->items[at]) && strlen(fields->items[at]) == 3 &&
	       (at == 1 || !strspn(fields->items[at - 2], "SN"));
}

/* Whether perf's own fields follow, so that the line is not one of the program that it ran. */
static bool has_perfs_tail(const struct fields *fields, size_t at)
{
	CLEANUP(buf_release) struct buf event = { 0 };
	size_t tail = join_event(fields, at + 2, &event);

	return (!*fields->items[at + 1] || text_equal(fields->items[at + 1], "ns")) &&
	       tail + 1 < fields->count && is_number(fields->items[tail + 1]);
}

/* The count is the first number that a unit and an event follow. What is before it says where and when. */
static enum stat_line parse_fields(const struct fields *fields, struct stat_row *row)
{
	enum { MAX_LEADING = 3 };
	size_t empty = 0;

	for (size_t at = 0; at + 2 < fields->count; at++) {
		const char *name = fields->items[at + 2];

		if (!is_unit(fields->items[at + 1]) || !*name || name[0] == '<' || is_number(name))
			continue;
		/* In 1.5,CPU0,###,,cycles these are a time, a CPU and a count. */
		if (*fields->items[at + 1] && at + 4 < fields->count && !*fields->items[at + 3] &&
		    isalpha((unsigned char)*fields->items[at + 4]))
			continue;
		if (at > MAX_LEADING || is_split_number(fields, at) || !read_count(fields->items[at], row)) {
			if (has_perfs_tail(fields, at))
				return STAT_LINE_DAMAGED;
			continue;
		}

		CLEANUP(buf_release) struct buf event = { 0 };
		CLEANUP(buf_release) struct buf place = { 0 };

		if (at == 0 || !parse_time(fields->items[0], &row->time))
			row->time = 0;
		for (size_t i = row->time > 0; i < at; i++)
			buf_printf(&place, "%s ", fields->items[i]);
		read_tail(fields, join_event(fields, at + 2, &event), row, &place);
		row->event = spell_event(event.data);
		row->place = xstrdup(buf_text(&place));
		return STAT_LINE_COUNT;
	}
	for (size_t i = 0; i < fields->count; i++)
		empty += !*fields->items[i];
	return empty >= 3 ? STAT_LINE_NO_COUNT : STAT_LINE_FOREIGN;
}

/* A word of the text for people, and the spaces before it. */
struct stat_word {
	char *text;
	size_t gap;
};

/* Some locales set the thousands apart by a space, which stays inside the word. */
static size_t split_words(char *line, struct stat_word *words)
{
	size_t count = 0;

	for (size_t gap = 0; count < MAX_FIELDS; gap = 1) {
		char *start = line + strspn(line, " \t"), *end = start + strcspn(start, " \t");

		if (!*start)
			break;
		while (*end == ' ' &&
		       (start + strlen("<not") == end
				? text_after(start, "<not") != NULL
				: start + strspn(start, DIGITS " ") >= end && strspn(end + 1, DIGITS) == 3))
			end += 1 + strcspn(end + 1, " \t");
		words[count++] = (struct stat_word){ start, gap + (size_t)(start - line) };
		line = end + (*end != '\0');
		*end = '\0';
	}
	return count;
}

static bool looks_like_count(const char *word)
{
	for (const char *c = word; *c && !text_after(word, "<not "); c++)
		if (!isdigit((unsigned char)*c) && (c == word || (isascii(*c) && !strchr(",.' ", *c))))
			return false;
	return true;
}

/* A count without a unit is whole, so whatever is not a digit sets digits apart. */
static bool read_text_count(char *text, bool has_unit, struct stat_row *row)
{
	char *end = text;

	row->counted = text[0] != '<';
	if (!row->counted || has_unit)
		return !row->counted || parse_grouped(text, &row->value);
	for (const char *c = text; *c; c++)
		if (isdigit((unsigned char)*c))
			*end++ = *c;
	*end = '\0';
	return parse_double(text, &row->value);
}

/* Takes off the remarks that follow the event: a metric, the spread of -r, and the share of time counted. */
static void cut_remarks(char *line, struct stat_row *row)
{
	char *bracket = strrchr(line, '('), *end = bracket ? strstr(bracket, "%)") : NULL;
	const char *spread = strstr(line, "( +-");

	row->spread = spread ? read_spread(spread + strlen("( +-")) : 0;
	if (end)
		*end = '\0';
	if (!end || !parse_decimal(text_trim(bracket + 1), &row->running))
		row->running = 100;
	if (end)
		*bracket = '\0';
	if ((end = strstr(line, " # ") ?: strstr(line, " ( +-")))
		*end = '\0';
}

/* [time] [place] count [unit] event [[pmu]] [cgroup]. Without perf's heading, only its columns vouch for it.
 */
static enum stat_line parse_text_line(const char *line, bool has_heading, struct stat_row *row)
{
	CLEANUP(freep) char *copy = xstrdup(line);
	CLEANUP(buf_release) struct buf place = { 0 };
	struct stat_word words[MAX_FIELDS];

	cut_remarks(copy, row);

	size_t count = split_words(copy, words), at = count;

	for (size_t i = 0; i + 1 < count; i++)
		if (looks_like_count(words[i].text) && !looks_like_count(words[i + 1].text))
			at = i;
	if (at == count)
		return count ? STAT_LINE_FOREIGN : STAT_LINE_NO_COUNT;
	if (text_equal(words[at + 1].text, "seconds")) {
		if (!strstr(line, "time elapsed") || !parse_decimal(words[0].text, &row->value))
			return STAT_LINE_NO_COUNT;
		*row = (struct stat_row){ xstrdup("duration_time"),
					  xstrdup(""),
					  0,
					  row->value * NS_PER_SECOND,
					  100,
					  true,
					  row->spread };
		return STAT_LINE_COUNT;
	}

	bool has_unit = words[at + 1].gap == 1 && at + 2 < count && words[at + 2].text[0] != '[';
	size_t name = at + 1 + has_unit, next = name + 1;

	if (!has_heading && words[name].gap < 4)
		return STAT_LINE_FOREIGN;
	if (!read_text_count(words[at].text, has_unit, row))
		return STAT_LINE_DAMAGED;
	if (at == 0 || !parse_time(words[0].text, &row->time))
		row->time = 0;
	if (next < count && words[next].text[0] == '[' && words[next].gap == 1)
		words[next++].text[-1] = ' ';
	for (size_t i = row->time > 0; i < count; i++)
		if (i < at || i >= next)
			buf_printf(&place, "%s ", words[i].text);
	row->event = spell_event(words[name].text);
	row->place = xstrdup(buf_text(&place));
	return STAT_LINE_COUNT;
}

static enum stat_line parse_row(const char *line, bool is_text, struct stat_row *row)
{
	enum stat_line result = is_text ? parse_text_line(line, true, row) : STAT_LINE_FOREIGN;

	for (const char *separator = ";\t|,"; *separator && result == STAT_LINE_FOREIGN; separator++) {
		if (!strchr(line, *separator))
			continue;

		CLEANUP(freep) char *copy = xstrdup(line);
		struct fields fields = { .separator = *separator };

		split(copy, &fields);
		result = parse_fields(&fields, row);
	}
	return result == STAT_LINE_FOREIGN && !is_text ? parse_text_line(line, false, row) : result;
}

/* --per-thread names a place COMMAND-TID. */
static bool is_thread(const char *place)
{
	const char *dash = strrchr(place, '-');

	return dash && isdigit((unsigned char)dash[1]);
}

enum stat_line stat_line_parse(const char *line, bool *is_text, struct stat_row *row)
{
	const char *start = line + strspn(line, " \t\"");

	if (strnlen(line, MAX_LINE) == MAX_LINE)
		return STAT_LINE_FOREIGN;
	if (!*start)
		return STAT_LINE_NO_COUNT;
	if (*start == '{')
		return parse_json_line(line, row);
	if (text_after(start, "# started on") || text_after(start, "Performance counter stats")) {
		*is_text = *start == 'P';
		return STAT_LINE_NEW_RUN;
	}
	if (*start != '#')
		return parse_row(line, *is_text, row);
	*is_text |= strstr(line, " counts ") && strstr(line, " events");
	/* A thread's name may start as a comment does. */
	if (parse_row(line, *is_text, row) != STAT_LINE_COUNT)
		return STAT_LINE_NO_COUNT;
	if (is_thread(row->place))
		return STAT_LINE_COUNT;
	free(row->event);
	free(row->place);
	return STAT_LINE_NO_COUNT;
}

bool stat_event_is_duration(const char *event)
{
	static const char name[] = "duration_time";
	const char *bare = text_after(event, "tool/") ?: event;

	return strncasecmp(bare, name, sizeof(name) - 1) == 0 && strchr(":/", bare[sizeof(name) - 1]);
}
