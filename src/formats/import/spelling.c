#include "formats/import/spelling.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "base/mem.h"
#include "base/parse.h"
#include "formats/import/architecture.h"

void spelling_release(struct spelling *spelling)
{
	free(spelling->pmu);
	free(spelling->name);
	free(spelling->terms);
	*spelling = (struct spelling){ 0 };
}

/* Letters that do not change what is counted, such as p for precision, are passed over. */
static bool parse_modifiers(const char *letters, struct spelling *spelling)
{
	bool user = strchr(letters, 'u'), kernel = strchr(letters, 'k'), hypervisor = strchr(letters, 'h');
	bool host = strchr(letters, 'H'), guest = strchr(letters, 'G');
	bool has_all_levels = user == kernel && (user || !hypervisor);

	if (letters[strspn(letters, "ukhIGHpPSDWebR:")])
		return false;
	spelling->with_hypervisor = hypervisor;
	/* :uH passes for :u, since perf leaves guests out by default or adds the H by itself. */
	if (strchr(letters, 'I') || (!has_all_levels && ((guest && !host) || (user && hypervisor))))
		spelling->mode = SPELT_MODE_OTHER;
	else if (!has_all_levels)
		spelling->mode = user ? EVENT_MODE_USER : kernel ? EVENT_MODE_KERNEL : SPELT_MODE_HYPERVISOR;
	else if (host != guest)
		spelling->mode = host ? EVENT_MODE_HOST : EVENT_MODE_GUEST;
	return true;
}

/* r11, r0x11 and 0x11. */
static bool parse_raw_code(const char *text, uint64_t *code)
{
	const char *digits = text + (text[0] == 'r');

	if (strncasecmp(digits, "0x", 2) == 0)
		return parse_u64(digits, code);
	if (digits == text)
		return false;

	CLEANUP(freep) char *hex = xasprintf("0x%s", digits);

	return parse_u64(hex, code);
}

static bool is_word(const char *text)
{
	for (const char *c = text; *c; c++)
		if (!isalnum((unsigned char)*c) && !strchr("_.-", *c))
			return false;
	return *text;
}

/* arm64's terms for a 64-bit counter and for reading it from user space. */
static bool changes_no_count(const char *field)
{
	return strcasecmp(field, "long") == 0 || strcasecmp(field, "rdpmc") == 0;
}

static bool parse_term(char *term, struct spelling *spelling, struct buf *rest)
{
	char *value = strchr(term, '=');
	uint64_t number = 0;

	if (value)
		*value++ = '\0';
	term = text_trim(term);
	if (text_equal(term, "name") || text_equal(term, "period") || text_equal(term, "metric-id"))
		return true;
	if (!is_word(term) || (value && !parse_u64(value, &number)))
		return false;

	bool on_core = pmu_name_is_core(spelling->pmu);

	if (on_core && changes_no_count(term))
		return true;
	if (value ? strcasecmp(term, "event") == 0 || (on_core && strcasecmp(term, "config") == 0)
		  : on_core && parse_raw_code(term, &number)) {
		spelling->code = number;
		spelling->has_code = true;
		return true;
	}
	buf_printf(rest, "%s%s", rest->length ? "," : "", term);
	if (value)
		buf_printf(rest, "=0x%" PRIx64, number);
	return true;
}

static bool parse_terms(const char *text, struct spelling *spelling)
{
	CLEANUP(strings_release) struct strings terms = { 0 };
	CLEANUP(buf_release) struct buf rest = { 0 };

	strings_split(&terms, text, ",");
	for (size_t i = 0; i < terms.count; i++)
		if (!parse_term(terms.items[i], spelling, &rest))
			return false;
	if (!rest.length)
		return spelling->has_code;
	if (!spelling->has_code && is_word(rest.data))
		spelling->name = buf_take(&rest);
	else
		spelling->terms = buf_take(&rest);
	return true;
}

bool spelling_parse(const char *text, struct spelling *spelling)
{
	CLEANUP(freep) char *copy = xstrdup(text);
	char *start = text_trim(copy), *terms = strchr(start, '/');
	char *modifiers = terms ? strchr(terms + 1, '/') : strchr(start, ':');

	if (modifiers) {
		*modifiers++ = '\0';
		/* With several PMUs, some versions of perf write pmu/cycles:u/ for pmu/cycles/u. */
		if (terms && !*modifiers && strchr(terms, ':')) {
			modifiers = strchr(terms, ':');
			*modifiers++ = '\0';
		}
		if (!parse_modifiers(modifiers, spelling))
			return false;
	}
	if (terms) {
		*terms++ = '\0';
		spelling->pmu = xstrdup(start);
		return modifiers && is_word(start) && parse_terms(terms, spelling);
	}
	spelling->has_code = parse_raw_code(start, &spelling->code);
	if (!spelling->has_code)
		spelling->name = xstrdup(start);
	return is_word(start);
}

char *pmu_name_to_glob(const char *name)
{
	struct buf glob = { 0 };

	for (const char *c = name; *c; c++)
		if (*c == ',')
			buf_add_text(&glob, "*_");
		else
			buf_add_char(&glob, *c);
	buf_add_char(&glob, '*');
	return buf_take(&glob);
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

char *encoding_key(bool has_code, uint64_t code, const char *terms)
{
	CLEANUP(strings_release) struct strings given = { 0 };
	CLEANUP(strings_release) struct strings parts = { 0 };
	struct buf key = { 0 };

	strings_split(&given, terms ? terms : "", ",");
	if (has_code)
		strings_addf(&given, "event=%" PRIu64, code);
	for (size_t i = 0; i < given.count; i++) {
		char *field = text_lower(given.items[i]), *value = strchr(field, '=');
		CLEANUP(freep) char *name = xstrndup(field, strcspn(field, "="));
		uint64_t number;

		if (changes_no_count(name))
			continue;
		if (!value || !parse_u64(value + 1, &number)) {
			strings_add(&parts, field);
		} else if (number != 0) { /* a field that is left out is 0 too */
			strings_addf(&parts, "%s=%" PRIx64, text_equal(name, "config") ? "event" : name,
				     number);
		}
	}
	if (parts.count)
		qsort(parts.items, parts.count, sizeof(*parts.items), compare_texts);
	buf_add_char(&key, '/');
	for (size_t i = 0; i < parts.count; i++)
		buf_printf(&key, "%s/", parts.items[i]);
	return buf_take(&key);
}

bool spelling_to_event(const struct spelling *spelling, const struct table *known, struct event *event)
{
	bool on_core = pmu_name_is_core(spelling->pmu);
	struct event source = { .code = spelling->code,
				.has_code = spelling->has_code,
				.terms = spelling->terms };

	if (spelling->mode > EVENT_MODE_GUEST)
		return false;
	if (spelling->name) {
		const struct event *named = known ? table_find_event(known, spelling->name) : NULL;

		if (named && on_core == !named->pmu)
			source = *named;
		else if (!on_core)
			source.terms = spelling->name;
		else if ((named = common_event_by_name(spelling->name)))
			source = *named;
		else
			return false;
	}
	event->code = source.code;
	event->has_code = source.has_code;
	event->terms = xstrdup(source.terms);
	event->mode = (enum event_mode)spelling->mode;
	if (!on_core) {
		bool is_instance = isdigit((unsigned char)spelling->pmu[strlen(spelling->pmu) - 1]);

		event->pmu = is_instance ? xstrdup(spelling->pmu) : pmu_name_to_glob(spelling->pmu);
	}
	return true;
}

void spelt_event_release(struct event *event)
{
	free(event->pmu);
	free(event->terms);
}
