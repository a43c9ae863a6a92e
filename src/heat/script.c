/*
 * perf prints, each only if asked: ... TIME: PERIOD EVENT: DATA-ADDRESS ... IP SYMBOL (FILE) ...
 * A period and an address can both be all digits, and a symbol can be all hex, so the words are told apart by
 * the widths of perf's columns. Text that does not keep those columns is read as "ADDRESS [WEIGHT]".
 */
#include "heat/script.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/mem.h"
#include "base/text.h"
#include "symbols/symtab.h"
#include "table/cores.h"

enum {
	/* A width runs from the end of the word before to the end of this one. */
	PERIOD_WIDTH = 11,
	HEX_COLUMN_WIDTH = 17,
	LEADING_IP_WIDTH = 18, /* an IP that no other hex column precedes */
	PHYSICAL_WIDTH = 16,

	FEWEST_LOOSE_DIGITS = 4, /* of an address that is in no column */
	MOST_WEIGHT_DIGITS = 15,
	PERF_TIME_DECIMALS = 6,
};

#define LATEST_SECONDS 4e9

struct word {
	const char *start, *end;
	size_t width;
	uint64_t hex;
	bool is_hex;
};

/* A sample as far as its first line tells. */
struct heading {
	struct script_sample sample;
	struct word event;
	bool has_address, has_period;
	uint64_t chain_weight; /* its weight if a call chain follows */
};

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

static inline const char *skip_blanks(const char *at)
{
	while (is_blank(*at))
		at++;
	return at;
}

static size_t length_of(const struct word *word)
{
	return (size_t)(word->end - word->start);
}

static inline struct word next_word(const char *from)
{
	/* The value of each hex digit, plus one. */
	static const uint8_t digits[256] = {
		['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
		12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16,
	};
	struct word word = { .start = skip_blanks(from) };
	const char *first = word.start + (word.start[0] == '0' && (word.start[1] | 0x20) == 'x' ? 2 : 0);
	const char *at = first;

	for (unsigned digit; (digit = digits[(uint8_t)*at]); at++)
		word.hex = word.hex << 4 | (digit - 1);
	word.is_hex = at > first && at - first <= 16 && (!*at || is_blank(*at));
	while (*at && !is_blank(*at))
		at++;
	word.end = at;
	word.width = (size_t)(at - from);
	return word;
}

static bool as_decimal(const struct word *word, uint64_t *value)
{
	uint64_t number = 0;

	if (!word->is_hex || length_of(word) > MOST_WEIGHT_DIGITS)
		return false;
	for (const char *at = word->start; at < word->end; at++) {
		if (!is_digit(*at))
			return false;
		number = number * 10 + (uint64_t)(*at - '0');
	}
	*value = number;
	return true;
}

static bool is_event(const struct word *word)
{
	return length_of(word) > 1 && word->end[-1] == ':';
}

static bool is_loose_address(const struct word *word)
{
	return word->is_hex && length_of(word) >= FEWEST_LOOSE_DIGITS;
}

static bool is_hex_column(const struct word *word)
{
	return word->is_hex && (word->width == HEX_COLUMN_WIDTH || word->width == LEADING_IP_WIDTH);
}

/* Reads "SECONDS.FRACTION:" to the nearest double. Returns the number of decimals, or 0. */
static inline size_t read_time(const char *start, double *seconds, const char **end)
{
	static const double powers[] = { 1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9 };
	const char *at = start;
	uint64_t mantissa = 0;

	for (; is_digit(*at); at++)
		mantissa = mantissa * 10 + (uint64_t)(*at - '0');
	if (*at != '.' || at == start)
		return 0;

	const char *fraction = ++at;

	for (; is_digit(*at); at++)
		mantissa = mantissa * 10 + (uint64_t)(*at - '0');
	if (*at != ':')
		return 0;

	size_t decimals = (size_t)(at - fraction);
	bool exact = at - start <= 20 && mantissa >> 53 == 0 && decimals < ARRAY_SIZE(powers);

	/* The quotient of two exact doubles is rounded as strtod() would round it. */
	*seconds = exact ? (double)(int64_t)mantissa / powers[decimals] : strtod(start, NULL);
	*end = at + 1;
	return *seconds < LATEST_SECONDS ? decimals : 0;
}

/* Returns what follows the time, or NULL. A thread may be called "pool 1.2:", so perf's own precision wins.
 */
static const char *find_time(const char *line, double *seconds)
{
	const char *found = NULL;

	for (const char *at = skip_blanks(line); *at; at = skip_blanks(at)) {
		const char *end;
		double value;
		size_t decimals = read_time(at, &value, &end);

		if (decimals >= PERF_TIME_DECIMALS || (decimals && !found)) {
			*seconds = value;
			found = end;
		}
		if (decimals >= PERF_TIME_DECIMALS)
			break;
		while (*at && !is_blank(*at))
			at++;
	}
	return found;
}

/* Whether a decimal word that follows the time is the period, and not the address. */
static bool is_period(const struct script_reader *reader, const struct word *word, const struct word *next)
{
	bool in_column = word->width == MAX(PERIOD_WIDTH, length_of(word) + 1);
	uint64_t unused;

	if (is_event(next) || is_hex_column(next))
		return true;
	if (in_column && (is_loose_address(next) || (!length_of(next) && next->width)))
		return true;
	if (!is_loose_address(word) || !is_loose_address(next))
		return false;
	if (reader->is_code(reader->context, word->hex))
		return false;
	return !as_decimal(next, &unused) || reader->is_code(reader->context, next->hex);
}

/* `word` is the first after the period and the event. */
static bool find_ip(struct word word, struct word *ip)
{
	bool found = false;

	for (; length_of(&word); word = next_word(word.end)) {
		if (is_hex_column(&word) || (!found && is_loose_address(&word))) {
			*ip = word;
			found = true;
			if (word.width == LEADING_IP_WIDTH)
				break;
		}
	}
	return found;
}

/* perf never prints a weight after the IP, but it does print numbers there: code bytes, parts of names. */
static void read_trailing_weight(const struct word *ip, uint64_t *weight)
{
	struct word word = next_word(ip->end);

	if (is_hex_column(ip)) {
		if (word.width < HEX_COLUMN_WIDTH - 1 && !*skip_blanks(word.end))
			as_decimal(&word, weight);
		return;
	}
	while (length_of(&word) && !is_event(&word) && !as_decimal(&word, weight))
		word = next_word(word.end);
}

static bool read_heading(const struct script_reader *reader, const char *line, bool has_chain,
			 struct heading *heading)
{
	struct script_sample *sample = &heading->sample;
	/* Above a call chain a thread's name starts the line, and may start as a comment does. */
	const char *rest =
		line[0] == '#' && is_blank(line[1]) && !has_chain ? NULL : find_time(line, &sample->seconds);

	if (!rest)
		return false;

	struct word word = next_word(rest), ip = { 0 };

	if (*word.start == 'P' && text_after(word.start, "PERF_RECORD_"))
		return false;
	sample->weight = heading->chain_weight = 1;
	heading->has_period = false;
	heading->event.start = NULL;
	if (word.width < HEX_COLUMN_WIDTH && as_decimal(&word, &heading->chain_weight)) {
		struct word next = next_word(word.end);

		heading->has_period = is_period(reader, &word, &next);
		if (heading->has_period) {
			sample->weight = heading->chain_weight;
			word = next;
		}
	}
	if (is_event(&word)) {
		heading->event = word;
		word = next_word(word.end);
	}
	heading->has_address = find_ip(word, &ip);
	if (heading->has_address) {
		sample->address = ip.hex;
		sample->tail = ip.end;
		if (!heading->has_period && *ip.end)
			read_trailing_weight(&ip, &sample->weight);
	}
	return true;
}

/* Whether `name` is at `at` in the event, and is followed by one of `ends`. */
static bool has_name_at(const struct word *event, const char *at, const char *name, const char *ends)
{
	size_t length = strlen(name);

	return length < (size_t)(event->end - at) && memcmp(at, name, length) == 0 &&
	       strchr(ends, at[length]);
}

/* "cycles" also takes "cycles:u", "cycles/period=5/" and "armv8_pmuv3_0/cycles,period=5/u". */
static bool event_matches(const struct word *event, const char *name)
{
	if (has_name_at(event, event->start, name, ":/"))
		return true;

	const char *slash = memchr(event->start, '/', length_of(event));

	return slash && has_name_at(event, slash + 1, name, ",:/");
}

const char *script_event_without_pmu(const char *event)
{
	CLEANUP(freep) char *head = xstrndup(event, strcspn(event, "/"));

	return strchr(event, '/') && pmu_name_is_core(head) ? event + strlen(head) + 1 : event;
}

char *script_event_name(const char *event)
{
	event = script_event_without_pmu(event);

	/* A tracepoint's name has a colon of its own. */
	const char *colon = strrchr(event, ':');
	size_t length = strcspn(event, ",/");

	if (colon && !colon[1 + strspn(colon + 1, "ukhIGHpPSDWeb/")])
		length = MIN(length, (size_t)(colon - event));
	return xstrndup(event, length);
}

/* A name that is too long is kept, and compared, as far as it fits. */
static void note_event(struct script_events *events, const struct word *event)
{
	size_t length = MIN(length_of(event), sizeof(events->names[0])) - 1;

	if (events->count == ARRAY_SIZE(events->names))
		return;
	for (size_t i = 0; i < events->count; i++)
		if (!events->names[i][length] && memcmp(events->names[i], event->start, length) == 0)
			return;
	memcpy(events->names[events->count++], event->start, length);
}

static bool accept_event(struct script_reader *reader, const struct word *event)
{
	if (!event->start)
		return !reader->only_event;

	bool accepted = !reader->only_event || event_matches(event, reader->only_event);

	note_event(accepted ? &reader->taken : &reader->left_out, event);
	return accepted;
}

/* The sample's own address is that of the chain's first frame. */
static bool read_frame(const char *line, struct heading *heading)
{
	struct word word = next_word(line);
	double unused;

	if (!word.is_hex || (*line != '\t' && find_time(line, &unused)))
		return false;
	heading->sample.address = word.hex;
	heading->sample.weight = heading->chain_weight;
	heading->sample.tail = word.end;
	return true;
}

static void emit(struct script_reader *reader, struct heading *heading, bool in_chain)
{
	heading->sample.in_chain = in_chain;
	reader->has_periods |= heading->has_period;
	reader->on_sample(reader->context, &heading->sample);
}

int script_read(struct script_reader *reader, struct lines *lines, struct error *error)
{
	struct heading heading = { 0 };
	bool awaits_frame = false;
	char *line;
	int r;

	while ((r = lines_next(lines, &line, error)) > 0) {
		if (awaits_frame) {
			bool in_chain = read_frame(line, &heading);

			if (in_chain || heading.has_address)
				emit(reader, &heading, in_chain);
			awaits_frame = false;
		}
		if (*line == '\t' && next_word(line).is_hex)
			continue;
		if (!read_heading(reader, line, lines_peek(lines) == '\t', &heading) ||
		    !accept_event(reader, &heading.event))
			continue;

		/* A lone decimal number outside the columns is the period, if a call chain follows. */
		bool may_be_period = heading.chain_weight != heading.sample.weight;

		awaits_frame = !heading.has_address || lines_peek(lines) == '\t' ||
			       (may_be_period && !*heading.sample.tail);
		if (awaits_frame)
			heading.sample.tail = "";
		else
			emit(reader, &heading, false);
	}
	if (r == 0 && awaits_frame && heading.has_address)
		emit(reader, &heading, false);
	return r;
}

/* The start of the last word before `end`, with the blanks that lead to it. */
static const char *last_word(const char *start, const char *end)
{
	while (end > start && !is_blank(end[-1]))
		end--;
	while (end > start && is_blank(end[-1]))
		end--;
	return end;
}

/* "N/A", or a power of two and a unit, such as "4K". */
static bool is_page_size(const char *from, const char *end)
{
	const char *at = from + 1;
	unsigned size = 0;

	if (end - from < 3 || end - from > 5 || *from != ' ')
		return false;
	if (end - at == 3 && memcmp(at, "N/A", 3) == 0)
		return true;
	for (; at < end - 1 && is_digit(*at); at++)
		size = size * 10 + (unsigned)(*at - '0');
	return at == end - 1 && strchr("KMG", *at) && size && !(size & (size - 1));
}

size_t script_before_page_size(const char *tail, size_t length)
{
	const char *end = tail + length;

	if (!length || (end[-1] != 'K' && end[-1] != 'M' && end[-1] != 'G' && end[-1] != 'A'))
		return length;

	const char *from = last_word(tail, end);

	return is_page_size(from, end) ? (size_t)(from - tail) : length;
}

/* Where the registers, the code bytes or the IPC start, or else the text's end. */
static const char *find_labelled_column(const char *tail)
{
	static const char *const labels[] = { " ABI:1 ", " ABI:2 ", " ilen: ", " insn: ", " IPC: " };
	const char *at = tail;

	for (; *at; at = strchrnul(at + 1, ' ')) {
		if (at[1] != 'A' && at[1] != 'i' && at[1] != 'I')
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
			if (text_after(at, labels[i]))
				return at > tail && at[-1] == '\t' ? at - 1 : at;
	}
	return at;
}

size_t script_symbol_length(const char *tail)
{
	size_t length = (size_t)(find_labelled_column(tail) - tail), rest = length;

	for (int i = 0; i < SCRIPT_PAGE_SIZES; i++)
		rest = script_before_page_size(tail, rest);

	/* A physical address has at most 14 digits, so it has more blanks before it than a word of a name. */
	if (rest < PHYSICAL_WIDTH || memcmp(tail + rest - PHYSICAL_WIDTH, "  ", 2) != 0)
		return length;

	struct word word = next_word(tail + rest - PHYSICAL_WIDTH);

	return word.is_hex && word.width == PHYSICAL_WIDTH ? rest - PHYSICAL_WIDTH : length;
}

/* A BPF program is its own module. Only an offset, or the same name again, shows where the name ends. */
static char *find_bare_module(char *tail)
{
	const char *name = skip_blanks(tail), *plus = strrchr(tail, '+');

	for (char *start = tail; (start = strstr(start, " (")); start++) {
		bool follows_offset = plus && plus < start && text_after(plus, "+0x") &&
				      !memchr(plus, ' ', (size_t)(start - plus));
		size_t length = (size_t)(start - name);

		if (follows_offset || text_after(name, "[unknown] (") ||
		    (start > name && strncmp(start + 2, name, length) == 0 && start[2 + length] == ')'))
			return start;
	}
	return NULL;
}

/* A C++ name has brackets of its own, and so has "/a/b (deleted)". */
static char *cut_module(char *tail)
{
	char *start = strstr(tail, " (/"), *end = strrchr(tail, ')');

	if (!start)
		start = strstr(tail, " ([");
	if (!start)
		start = strstr(tail, " (inlined)");
	if (!start)
		start = find_bare_module(tail);
	if (!start || !end || end < start)
		return NULL;
	*start = *end = '\0';
	start += 2;
	return text_equal(start, "[unknown]") || text_equal(start, "inlined") ? NULL : start;
}

struct script_symbol script_parse_symbol(char *tail)
{
	struct script_symbol symbol = { .module = cut_module(tail) };
	char *name = text_trim(tail), *plus = strrchr(name, '+');

	symbol.has_offset = plus && text_after(plus, "+0x") && parse_hex(plus + 1, &symbol.offset);
	if (symbol.has_offset)
		*plus = '\0';
	if (name[strspn(name, "0123456789")] && !text_equal(name, "[unknown]"))
		symbol.name = name;
	return symbol;
}
