/* APerf's PMU configs: the current object of events and formulas, and the legacy list of ratios. */

#include <inttypes.h>
#include <strings.h>

#include "base/mem.h"
#include "base/parse.h"
#include "formats/import/architecture.h"
#include "formats/import/reader.h"
#include "formats/import/spelling.h"

static void read_event(struct reader *reader, json_t *events, const char *name)
{
	CLEANUP(spelling_release) struct spelling spelling = { 0 };
	const char *text = member_text(events, name);
	CLEANUP(spelt_event_release) struct event event = { .name = (char *)name };

	spelling.has_code = member_u64(events, name, &spelling.code);
	if (!*name || !(spelling.has_code || (text && spelling_parse(text, &spelling))) ||
	    !spelling_to_event(&spelling, NULL, &event)) {
		reader_warn(reader, "event '%s' is left out: '%s' is not of the form \"pmu/event=0x11/\".",
			    name, text ? text : "");
		return;
	}
	table_put_event(reader->table, &event);
}

int read_aperf(struct reader *reader, json_t *root)
{
	json_t *events = json_object_get(root, "events"), *metrics = json_object_get(root, "metrics"), *value;
	int r = reader_check_size(reader, MAX(json_object_size(events), json_object_size(metrics)));
	const char *name;

	if (r < 0)
		return r;
	json_object_foreach(events, name, value) {
		if (table_find_event(reader->table, name))
			return reader_fail(
				reader, "event '%s' is a duplicate, as names ignore case. Remove one.", name);
		read_event(reader, events, name);
	}
	json_object_foreach(metrics, name, value)
		reader_add_metric(reader, name, member_text(metrics, name), NULL);
	return 0;
}

/* Returns NULL if the list is sound, or else what is wrong with it. */
static const char *check_counters(json_t *counters)
{
	json_t *counter;
	uint64_t code;
	size_t i;

	if (!json_array_size(counters))
		return "must be a list of at least one counter";
	json_array_foreach(counters, i, counter) {
		const char *type = member_text(counter, "perf_type");

		if (type && strcasecmp(type, "RAW") != 0)
			return "has a \"perf_type\" other than RAW";
		if (!member_u64(counter, "config", &code))
			return "has a \"config\" that is not a number";
	}
	return NULL;
}

/* The file names no CPU, but only one for ARM divides by the codes of Arm's cycles or instructions. */
static bool is_for_arm(json_t *root)
{
	json_t *entry, *counter;
	uint64_t code;
	size_t i, k;

	json_array_foreach(root, i, entry)
		json_array_foreach(json_object_get(entry, "drs"), k, counter)
			if (member_u64(counter, "config", &code) && (code == 0x11 || code == 0x08))
				return true;
	return false;
}

/* A counter's name is only a label, which two codes may share; so its event is named after its code. */
static void add_sum(struct reader *reader, json_t *counters, bool for_arm, struct buf *formula)
{
	bool several = json_array_size(counters) > 1;
	json_t *counter;
	size_t i;

	buf_add_text(formula, several ? "(" : "");
	json_array_foreach(counters, i, counter) {
		uint64_t code = 0;

		member_u64(counter, "config", &code);

		const struct event *common = for_arm ? common_event_by_code(code) : NULL;
		CLEANUP(freep) char *name = common ? xstrdup(common->name) : xasprintf("r%" PRIx64, code);

		reader_add_event(reader, name, code, common ? common->help : member_text(counter, "name"));
		buf_printf(formula, "%s%s", i ? " + " : "", name);
	}
	buf_add_text(formula, several ? ")" : "");
}

static bool read_scale(const json_t *entry, double *scale)
{
	const json_t *member = json_object_get(entry, "scale");

	if (json_is_string(member))
		return parse_double(json_string_value(member), scale);
	*scale = member ? json_number_value(member) : 1;
	return !member || json_is_number(member);
}

static void read_ratio(struct reader *reader, const json_t *entry, bool for_arm)
{
	static const char *const sides[] = { "nrs", "drs" };
	CLEANUP(buf_release) struct buf formula = { 0 };
	const char *name = member_text(entry, "name");
	double scale;

	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		const char *fault = check_counters(json_object_get(entry, sides[i]));

		if (fault) {
			reader_warn(reader, "metric '%s' is left out: its \"%s\" %s.", name ? name : "",
				    sides[i], fault);
			return;
		}
	}
	if (!read_scale(entry, &scale)) {
		reader_warn(reader, "metric '%s' is left out: its \"scale\" is not a number.",
			    name ? name : "");
		return;
	}
	add_sum(reader, json_object_get(entry, "nrs"), for_arm, &formula);
	buf_add_text(&formula, " / ");
	add_sum(reader, json_object_get(entry, "drs"), for_arm, &formula);
	if (scale != 1)
		buf_printf(&formula, " * %.15g", scale);
	reader_add_metric(reader, name, formula.data, NULL);
}

int read_aperf_legacy(struct reader *reader, json_t *root)
{
	size_t i, counters = 0;
	json_t *entry;

	json_array_foreach(root, i, entry)
		counters += json_array_size(json_object_get(entry, "nrs")) +
			    json_array_size(json_object_get(entry, "drs"));

	int r = reader_check_size(reader, MAX(json_array_size(root), counters));
	bool for_arm = is_for_arm(root);

	if (r < 0)
		return r;
	json_array_foreach(root, i, entry)
		read_ratio(reader, entry, for_arm);
	return 0;
}
