/* Arm's two formats: the telemetry files, and the older event lists of ARM-software/data. */

#include <ctype.h>
#include <inttypes.h>

#include "base/mem.h"
#include "formats/import/reader.h"

static void name_table(struct table *table, const char *product)
{
	if (!product)
		return;
	table->name = plain_name(product);
	for (char *gap = table->name; (gap = strchr(gap, '_'));)
		*gap = '-';
}

static void read_product(struct reader *reader, const json_t *product)
{
	uint64_t implementer, part, slots, variant, revision;

	name_table(reader->table, member_text(product, "product_name"));
	if (member_u64(product, "implementer", &implementer) && member_u64(product, "part_num", &part) &&
	    implementer <= 0xff && part <= 0xfff) {
		table_add_match(reader->table, (uint32_t)implementer, (uint32_t)part);
		if (member_u64(product, "major_revision", &variant) &&
		    member_u64(product, "minor_revision", &revision) && variant < 16 && revision < 16)
			reader->table->source_midr = midr_make((uint32_t)implementer, (uint32_t)part,
							       (uint32_t)(variant << 4 | revision));
	}
	if (member_u64(product, "num_slots", &slots) && slots > 0)
		table_set_constant(reader->table, CONSTANT_SLOTS, (double)slots);
}

static const char *telemetry_help(const json_t *entry)
{
	const char *description = member_text(entry, "description");

	return description ? description : member_text(entry, "title");
}

static void add_number(struct buf *out, const char *text, size_t length)
{
	CLEANUP(buf_release) struct buf digits = { 0 };

	for (size_t i = 0; i < length; i++)
		if (text[i] != '_')
			buf_add_char(&digits, (char)tolower((unsigned char)text[i]));

	int base = text_after(digits.data, "0b") ? 2 : text_after(digits.data, "0o") ? 8 : 0;
	char *end = NULL;
	uint64_t value = base ? strtoull(digits.data + 2, &end, base) : 0;

	if (end && end > digits.data + 2 && !*end)
		buf_printf(out, "%" PRIu64, value);
	else if (strtod(digits.data, &end) >= 0 && !*end)
		buf_add_text(out, digits.data);
	else
		buf_add(out, text, length);
}

/* Arm's schema allows Python's numbers, such as 1_000, 0o10 and 0b10. The caller frees the result. */
static char *with_plain_numbers(const char *formula)
{
	struct buf out = { 0 };

	for (size_t length; formula && *formula; formula += length) {
		for (length = 0; isalnum((unsigned char)formula[length]) || formula[length] == '_' ||
				 formula[length] == '.';)
			length++;
		length = MAX(length, 1);
		if (isdigit((unsigned char)*formula) || *formula == '.')
			add_number(&out, formula, length);
		else
			buf_add(&out, formula, length);
	}
	return out.data;
}

static void read_groups(struct reader *reader, json_t *groups)
{
	const char *name;
	json_t *group, *member;
	size_t i, budget = (size_t)8 * TABLE_MAX_ENTRIES;

	json_object_foreach(groups, name, group) {
		json_array_foreach(json_object_get(group, "metrics"), i, member) {
			if (!json_is_string(member))
				continue;
			if (budget-- == 0)
				return;

			struct metric *metric = table_find_metric(reader->table, json_string_value(member));

			if (metric)
				metric_join_group(metric, name);
		}
	}
}

int read_arm_telemetry(struct reader *reader, json_t *root)
{
	json_t *events = json_object_get(root, "events"), *metrics = json_object_get(root, "metrics"), *entry;
	int r = reader_check_size(reader, MAX(json_object_size(events), json_object_size(metrics)));
	const char *name;

	if (r < 0)
		return r;
	if ((events && !json_is_object(events)) || (metrics && !json_is_object(metrics)))
		return reader_fail(reader, "\"events\" and \"metrics\" of Arm's telemetry must be objects.");
	read_product(reader, json_object_get(root, "product_configuration"));
	json_object_foreach(events, name, entry) {
		uint64_t code;

		if (table_find_event(reader->table, name))
			return reader_fail(
				reader, "event '%s' is a duplicate, as names ignore case. Remove one.", name);
		if (*name && member_u64(entry, "code", &code))
			reader_add_event(reader, name, code, telemetry_help(entry));
		else
			reader_warn(reader, "event '%s' is left out: its \"code\" is not a number.", name);
	}
	json_object_foreach(metrics, name, entry) {
		CLEANUP(freep) char *formula = with_plain_numbers(member_text(entry, "formula"));
		struct metric *metric = reader_add_metric(reader, name, formula, telemetry_help(entry));

		if (metric)
			metric->unit = xstrdup(member_text(entry, "units"));
	}
	read_groups(reader, json_object_get(json_object_get(root, "groups"), "metrics"));
	return 0;
}

/* An event with no name, or with one that is taken, is called as perf would spell it: r68. */
static void read_listed_event(struct reader *reader, const json_t *entry)
{
	const char *given = member_text(entry, "name");
	uint64_t code;

	if (!member_u64(entry, "code", &code)) {
		/* One without any code is a signal for the trace unit, which no counter takes. */
		if (json_object_get(entry, "code"))
			reader_warn(reader, "event '%s' is left out: its \"code\" is not a number.",
				    given ? given : "");
		return;
	}

	CLEANUP(freep) char *name = plain_name(given ? given : "");
	CLEANUP(freep) char *raw_name = xasprintf("r%" PRIx64, code);
	const struct event *taken = table_find_event(reader->table, name);

	reader_add_event(reader, *name && (!taken || taken->code == code) ? name : raw_name, code,
			 member_text(entry, "description"));
}

int read_arm_events(struct reader *reader, json_t *root)
{
	json_t *events = json_object_get(root, "events"), *entry;
	int r = reader_check_size(reader, json_array_size(events));
	uint64_t cpuid;
	size_t i;

	if (r < 0)
		return r;
	if (!json_is_array(events))
		return reader_fail(reader, "\"events\" of Arm's event list must be an array.");
	name_table(reader->table, member_text(root, "cpu"));
	if (member_u64(root, "cpuid", &cpuid) && cpuid <= 0xfffff)
		table_add_match(reader->table, (uint32_t)cpuid >> 12, cpuid & 0xfff);
	reader->is_for_all_cores = text_after(reader->table->name ?: "", "common");
	json_array_foreach(events, i, entry)
		read_listed_event(reader, entry);
	return 0;
}
