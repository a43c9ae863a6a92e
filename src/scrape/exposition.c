#include "scrape/exposition.h"

#include <math.h>

#include "base/mem.h"
#include "base/text.h"

#define BLANKS " \t\r"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz_ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789:"

static const struct {
	const char *name;
	size_t offset;
} labels[] = {
#define KEPT(label)                                                                                          \
	{                                                                                                    \
#label, offsetof(struct series, label)                                                       \
	}
	KEPT(cgroup),  KEPT(namespace), KEPT(pod),    KEPT(container), KEPT(workload),
	KEPT(pmu),     KEPT(core),      KEPT(cpu),    KEPT(event),     KEPT(events),
	KEPT(metric),  KEPT(platform),  KEPT(model),  KEPT(midr),      KEPT(virtualized),
	KEPT(release), KEPT(page_size), KEPT(sha256), KEPT(unit),      KEPT(help),
};

enum { KEY_LABELS = 11 }; /* the first of those */

static const char *label_of(const struct series *series, size_t label)
{
	const char *value = *(const char *const *)((const char *)series + labels[label].offset);

	return value ? value : "";
}

static int compare_series(const void *a, const void *b)
{
	int order = strcmp(((const struct series *)a)->name, ((const struct series *)b)->name);

	for (size_t i = 0; order == 0 && i < KEY_LABELS; i++)
		order = strcmp(label_of(a, i), label_of(b, i));
	return order;
}

/* Unescapes in place, from just after the opening quote. Returns what follows the closing one, or NULL. */
static char *read_quoted(char *from)
{
	char *to = from;

	while (*from != '"') {
		size_t length = utf8_char_length(from);

		if (length == 0)
			return NULL;
		if (*from == '\\' && from[1] && strchr("n\\\"", from[1])) {
			*to++ = from[1] == 'n' ? '\n' : from[1];
			from += 2;
			continue;
		}
		while (length--)
			*to++ = *from++;
	}
	*to = '\0';
	return from + 1;
}

static char *skip_blanks(char *text)
{
	return text + strspn(text, BLANKS);
}

/* From just after the opening brace. Returns what follows the closing one, or NULL. */
static char *read_labels(char *at, struct series *series)
{
	while (*(at = skip_blanks(at)) != '}') {
		char *name = at, *name_end = at + strspn(at, NAME_CHARACTERS);

		at = skip_blanks(name_end);
		if (name == name_end || *at != '=' || *(at = skip_blanks(at + 1)) != '"')
			return NULL;
		*name_end = '\0';

		const char *value = at + 1;

		at = read_quoted(at + 1);
		if (!at)
			return NULL;
		for (size_t i = 0; *value && i < ARRAY_SIZE(labels); i++)
			if (text_equal(name, labels[i].name))
				*(const char **)((char *)series + labels[i].offset) = value;
		at = skip_blanks(at);
		if (*at == ',')
			at++;
		else if (*at != '}')
			return NULL;
	}
	return at + 1;
}

/* A timestamp after the value is ignored. */
static bool read_series(char *line, struct series *series)
{
	char *name_end = line + strspn(line, NAME_CHARACTERS), *at = skip_blanks(name_end), *end;

	if (name_end == line || (at == name_end && *at != '{'))
		return false;
	if (*at == '{' && !(at = read_labels(at + 1, series)))
		return false;
	*name_end = '\0';
	series->name = line;
	series->value = strtod(at, &end);
	return end != at && strchr(BLANKS, *end);
}

static bool is_kept(const struct series *series)
{
	return isfinite(series->value) &&
	       (text_after(series->name, "pmu_") || text_equal(series->name, "process_start_time_seconds"));
}

int exposition_parse(const char *text, size_t length, struct exposition **out, struct error *error)
{
	CLEANUP(exposition_freep) struct exposition *exposition = xcalloc(1, sizeof(*exposition));

	if (memchr(text, '\0', length))
		return error_set(error, -EINVAL, "the answer is not text");
	exposition->text = xstrndup(text, length);

	char *rest = exposition->text;

	for (size_t number = 1; rest; number++) {
		char *line = skip_blanks(strsep(&rest, "\n"));
		struct series series = { 0 };

		if (*line == '#' || !*line)
			continue;
		if (!read_series(line, &series))
			return error_set(error, -EINVAL, "line %zu is not in Prometheus's text format",
					 number);
		if (!rest)
			return error_set(error, -EINVAL, "line %zu is cut short", number);
		if (!is_kept(&series))
			continue;
		if (exposition->count == EXPOSITION_MAX_SERIES)
			return error_set(error, -EFBIG, "the answer has over %d series",
					 EXPOSITION_MAX_SERIES);
		*ARRAY_APPEND(exposition->series, exposition->count) = series;
	}
	if (exposition->count)
		qsort(exposition->series, exposition->count, sizeof(struct series), compare_series);
	*out = TAKE_PTR(exposition);
	return 0;
}

void exposition_free(struct exposition *exposition)
{
	if (!exposition)
		return;
	free(exposition->text);
	free(exposition->series);
	free(exposition);
}

/* The first series that does not sort before `key`, or NULL. */
static const struct series *lower_bound(const struct exposition *exposition, const struct series *key)
{
	size_t low = 0, high = exposition->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_series(&exposition->series[middle], key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low < exposition->count ? &exposition->series[low] : NULL;
}

const struct series *exposition_find(const struct exposition *exposition, const struct series *key)
{
	const struct series *found = exposition ? lower_bound(exposition, key) : NULL;

	return found && compare_series(found, key) == 0 ? found : NULL;
}

double exposition_value(const struct exposition *exposition, const struct series *key)
{
	const struct series *found = exposition_find(exposition, key);

	return found ? found->value : NAN;
}

double exposition_single(const struct exposition *exposition, const char *name)
{
	return exposition_value(exposition, &(struct series){ .name = name });
}

bool exposition_is_ours(const struct exposition *exposition)
{
	return !isnan(exposition_single(exposition, "pmu_hardware_available"));
}

const struct series *exposition_first(const struct exposition *exposition, const char *name)
{
	const struct series *found = lower_bound(exposition, &(struct series){ .name = name });

	return found && text_equal(found->name, name) ? found : NULL;
}

const struct series *exposition_next(const struct exposition *exposition, const struct series *series)
{
	const struct series *next = series + 1;

	return next < exposition->series + exposition->count && text_equal(next->name, series->name) ? next
												     : NULL;
}
