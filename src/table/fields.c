#include "table/fields.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <strings.h>

#include "base/mem.h"
#include "base/parse.h"
#include "table/json_lines.h"
#include "table/table.h"

/* A file with more faults than this is not a config, and to list them all would take long. */
enum { MOST_FAULTS = 1000 };

struct field field_member(const struct field *object, const char *key)
{
	return (struct field){ object->reader, object, key, 0, json_object_get(object->value, key) };
}

struct field field_element(const struct field *array, size_t index)
{
	return (struct field){ array->reader, array, NULL, index, json_array_get(array->value, index) };
}

static void add_place(struct buf *out, const struct field *field)
{
	if (!field->parent)
		return;
	add_place(out, field->parent);
	if (out->length)
		buf_add_char(out, '.');
	if (field->key)
		buf_printf(out, "%.256s", field->key);
	else
		buf_add_u64(out, field->index);
}

unsigned field_line(const struct field *field)
{
	struct field_reader *reader = field->reader;
	CLEANUP(buf_release) struct buf place = { 0 };

	if (!reader->text || !field->parent)
		return 0;
	if (!reader->lines)
		reader->lines = json_lines_index(reader->text);
	add_place(&place, field);

	const json_t *line = json_object_get(reader->lines, buf_text(&place));

	return line ? (unsigned)json_integer_value(line) : field_line(field->parent);
}

void field_fault(const struct field *field, const char *format, ...)
{
	struct field_reader *reader = field->reader;
	CLEANUP(buf_release) struct buf place = { 0 };
	struct error fault;
	va_list arguments;

	if (reader->findings->n_errors >= MOST_FAULTS) {
		findings_add(reader->findings, true, reader->path, 0, "",
			     "there are too many faults to list");
		return;
	}
	va_start(arguments, format);
	vsnprintf(fault.message, sizeof(fault.message), format, arguments);
	va_end(arguments);
	add_place(&place, field);
	findings_add(reader->findings, true, reader->path, field_line(field), buf_text(&place),
		     fault.message);
}

bool field_is(const struct field *field, json_type type, const char *example)
{
	if (field->value && json_typeof(field->value) != type)
		field_fault(field, "must be %s, such as %s",
			    type == JSON_OBJECT  ? "an object"
			    : type == JSON_ARRAY ? "an array"
						 : "a string",
			    example);
	return field->value && json_typeof(field->value) == type;
}

bool field_is_record(const struct field *field, const char *known, const char *example)
{
	CLEANUP(strings_release) struct strings keys = { 0 };
	const char *key;
	json_t *value;

	if (!field_is(field, JSON_OBJECT, example))
		return false;
	strings_split(&keys, known, " ");
	json_object_foreach(field->value, key, value) {
		struct field member = field_member(field, key);

		if (!strings_contain(&keys, key) && field->reader->findings->n_errors <= MOST_FAULTS)
			field_fault(&member, "unknown field; the nearest is '%s'", names_nearest(&keys, key));
	}
	return true;
}

bool field_text(const struct field *object, const char *key, char **text)
{
	struct field field = field_member(object, key);

	if (!field_is(&field, JSON_STRING, "\"text\""))
		return false;
	*text = xstrdup(json_string_value(field.value));
	return true;
}

bool field_bool(const struct field *object, const char *key, bool *value)
{
	struct field field = field_member(object, key);

	if (json_is_boolean(field.value))
		*value = json_is_true(field.value);
	else if (field.value)
		field_fault(&field, "must be true or false, without quotes");
	return json_is_boolean(field.value);
}

static bool whole_number(const json_t *json, uint64_t *value)
{
	double real = json_number_value(json);

	if (json_is_string(json))
		return parse_u64(json_string_value(json), value);
	if (!json_is_number(json) || real < 0 ||
	    (json_is_real(json) && (real != floor(real) || real > 0x1p53)))
		return false;
	*value = json_is_real(json) ? (uint64_t)real : (uint64_t)json_integer_value(json);
	return true;
}

bool field_number(const struct field *object, const char *key, uint64_t largest, uint64_t *value)
{
	struct field field = field_member(object, key);
	uint64_t number;

	if (!field.value)
		return false;
	if (!whole_number(field.value, &number)) {
		field_fault(&field, "must be a whole number from 0 up, such as 17, \"17\" or \"0x11\"");
		return false;
	}
	if (number > largest) {
		field_fault(&field, "0x%" PRIx64 " is too large; the most is 0x%" PRIx64, number, largest);
		return false;
	}
	*value = number;
	return true;
}

bool field_names(const struct field *object, const char *key, struct strings *names)
{
	struct field field = field_member(object, key);

	if (!field_is(&field, JSON_ARRAY, "[\"name\"]"))
		return false;
	if (json_array_size(field.value) > TABLE_MAX_ENTRIES) {
		field_fault(&field, "has more than %d entries; shorten it", TABLE_MAX_ENTRIES);
		return false;
	}
	for (size_t i = 0; i < json_array_size(field.value); i++) {
		struct field element = field_element(&field, i);

		if (field_is(&element, JSON_STRING, "\"name\""))
			strings_add(names, json_string_value(element.value));
	}
	return true;
}

bool field_choice(const struct field *object, const char *key, const char *choices, size_t *position)
{
	CLEANUP(strings_release) struct strings words = { 0 };
	struct field field = field_member(object, key);

	if (!field_is(&field, JSON_STRING, "\"text\""))
		return false;
	strings_split(&words, choices, " ");
	for (size_t i = 0; i < words.count; i++) {
		if (strcasecmp(words.items[i], json_string_value(field.value)) == 0) {
			*position = i;
			return true;
		}
	}
	field_fault(&field, "unknown value '%.64s'; the nearest is '%s' (of: %s)",
		    json_string_value(field.value), names_nearest(&words, json_string_value(field.value)),
		    choices);
	return false;
}
