#include "formats/import/reader.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/mem.h"
#include "base/parse.h"
#include "table/json_fault.h"

void reader_warn(struct reader *reader, const char *format, ...)
{
	struct error note;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(note.message, sizeof(note.message), format, arguments);
	va_end(arguments);
	if (reader->warnings)
		strings_addf(reader->warnings, "%s: %s", reader->path, note.message);
}

int reader_check_size(struct reader *reader, size_t entries)
{
	if (entries <= TABLE_MAX_ENTRIES)
		return 0;
	return reader_fail(reader, "has more than %d events or metrics. Keep those that you need.",
			   TABLE_MAX_ENTRIES);
}

/* NOLINTNEXTLINE(misc-no-recursion): jansson bounds the depth */
static void trim_strings(json_t *value)
{
	const char *key;
	json_t *member;
	size_t i;

	json_object_foreach(value, key, member)
		trim_strings(member);
	json_array_foreach(value, i, member)
		trim_strings(member);
	if (!json_is_string(value))
		return;

	CLEANUP(freep) char *copy = xstrdup(json_string_value(value));
	const char *trimmed = text_trim(copy);

	if (strlen(trimmed) < json_string_length(value))
		json_string_set(value, trimmed);
}

int reader_parse_json(struct reader *reader, const struct buf *text, json_t **root)
{
	json_error_t fault;

	*root = json_loadb(buf_text(text), text->length, JSON_REJECT_DUPLICATES, &fault);
	if (!*root)
		return error_set(reader->error, -EINVAL, "%s:%d:%d: %s; %s.", reader->path, fault.line,
				 fault.column, fault.text, json_fault_remedy(text, &fault));
	trim_strings(*root);
	return 0;
}

struct event *reader_add_event(struct reader *reader, const char *name, uint64_t code, const char *help)
{
	return table_put_event(reader->table, &(struct event){ .name = (char *)name,
							       .help = (char *)help,
							       .code = code,
							       .has_code = true });
}

struct metric *reader_add_metric(struct reader *reader, const char *name, const char *formula,
				 const char *help)
{
	if (!name || !*name) {
		reader_warn(reader, "a metric without a name is left out.");
		return NULL;
	}
	if (!formula) {
		reader_warn(reader, "metric '%s' is left out: it has no formula.", name);
		return NULL;
	}

	const struct metric *earlier = table_find_metric(reader->table, name);

	if (earlier && !text_equal(earlier->formula, formula))
		reader_warn(reader, "metric '%s' has two formulas; the later one is used.", name);

	struct metric *metric = table_add_metric(reader->table, name);

	metric->formula = xstrdup(formula);
	metric->help = xstrdup(help);
	metric->from_config = true;
	strings_add(&metric->sets, SET_DEFAULT);
	return metric;
}

void metric_join_group(struct metric *metric, const char *group)
{
	enum { MAX_SETS = 64 };
	CLEANUP(freep) char *set = plain_name(group);

	if (*set && metric->sets.count < MAX_SETS && !text_equal(set, SET_ALL) &&
	    !strings_contain(&metric->sets, set))
		strings_add(&metric->sets, set);
}

const char *member_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text && *text ? text : NULL;
}

bool member_u64(const json_t *object, const char *key, uint64_t *value)
{
	const json_t *member = json_object_get(object, key);

	if (json_is_string(member))
		return parse_u64(json_string_value(member), value);
	/* Some programs write every number with a point. */
	if (json_is_real(member) && json_real_value(member) >= 0 && json_real_value(member) < 0x1p53) {
		*value = (uint64_t)json_real_value(member);
		return (double)*value == json_real_value(member);
	}
	if (!json_is_integer(member) || json_integer_value(member) < 0)
		return false;
	*value = (uint64_t)json_integer_value(member);
	return true;
}

char *plain_name(const char *text)
{
	struct buf name = { 0 };
	bool gap = false;

	for (; *text; text++) {
		if (!isalnum((unsigned char)*text) && *text != '.' && *text != '_') {
			gap = name.length > 0;
			continue;
		}
		if (gap)
			buf_add_char(&name, '_');
		buf_add_char(&name, (char)tolower((unsigned char)*text));
		gap = false;
	}
	return name.length ? buf_take(&name) : xstrdup("");
}
