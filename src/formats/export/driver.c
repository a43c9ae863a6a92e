#include <ctype.h>
#include <inttypes.h>

#include "base/mem.h"
#include "formats/export/export.h"

enum {
	CODES = 256,
	CYCLES = 0x02,
	INSTRUCTIONS = 0x8c,
	ONLY_7 = 0x80,
	ONLY_2_4_6 = 0x54,
	ONLY_5_6_7 = 0xe0,
	ONLY_2_TO_7 = 0xfc,
	CYCLES_MASK = 0x3fd,
	INSTRUCTIONS_MASK = 0x82,
	TAB = 8,
};

/* The codes that Linux 6.1's driver ties to certain counters. */
static const struct {
	unsigned first, last, mask;
} restrictions[] = {
	{ 0x01, 0x01, ONLY_7 },
	{ CYCLES, CYCLES, CYCLES_MASK },
	{ INSTRUCTIONS, INSTRUCTIONS, INSTRUCTIONS_MASK },
	{ 0x8d, 0x90, ONLY_5_6_7 },
	{ 0x93, 0x96, ONLY_5_6_7 },
	{ 0x97, 0x97, ONLY_7 },
	{ 0x98, 0x99, ONLY_5_6_7 },
	{ 0x9a, 0x9a, ONLY_7 },
	{ 0x9b, 0x9c, ONLY_5_6_7 },
	{ 0x9f, 0x9f, ONLY_7 },
	{ 0xbf, 0xc1, ONLY_5_6_7 },
	{ 0xc4, 0xc6, ONLY_5_6_7 },
	{ 0xc8, 0xc8, ONLY_5_6_7 },
	{ 0xca, 0xcb, ONLY_5_6_7 },
	{ 0xf5, 0xf7, ONLY_2_4_6 },
	{ 0xf8, 0xf8, ONLY_2_TO_7 },
	{ 0xfd, 0xfd, ONLY_2_4_6 },
};

/* By code. A code without a name has no line, and one without a mask no row of the affinity table. */
struct driver_events {
	char *names[CODES];
	uint32_t masks[CODES];
};

static void driver_events_release(struct driver_events *events)
{
	for (size_t i = 0; i < CODES; i++)
		free(events->names[i]);
}

char *upper_case_copy(const char *text)
{
	char *copy = xstrdup(text);

	for (char *c = copy; *c; c++)
		*c = (char)toupper((unsigned char)*c);
	return copy;
}

static int check_event(const struct event *event, struct error *error)
{
	if (event->code >= CODES)
		return error_set(error, -ERANGE,
				 "event '%s' is 0x%" PRIx64 ", too wide for the driver's 8 bits. "
				 "Give the table of an M1 or M2, or use another --to.",
				 event->name, event->code);
	if (event->counter_mask > UINT16_MAX)
		return error_set(error, -ERANGE,
				 "event '%s' has a counter mask wider than the driver's 16 bits.",
				 event->name);
	if (event->name[strspn(event->name, "abcdefghijklmnopqrstuvwxyz0123456789_")] ||
	    text_equal(event->name, "last"))
		return error_set(error, -EINVAL,
				 "event '%s' cannot be a name in the driver's enum. Rename it.", event->name);
	return 0;
}

static int collect(const struct table *table, const char *macro, struct driver_events *events,
		   struct error *error)
{
	for (size_t i = 0; i < table->n_events; i++) {
		const struct event *event = &table->events[i];

		if (event->pmu || !event->has_code || event->mode != EVENT_MODE_ALL)
			continue;

		CLEANUP(freep) char *name = upper_case_copy(event->name);
		int r = check_event(event, error);

		if (r < 0)
			return r;
		free(events->names[event->code]);
		events->names[event->code] = xasprintf("%s_PMU_PERFCTR_%s", macro, name);
		events->masks[event->code] = event->counter_mask ?: events->masks[event->code];
	}
	for (size_t i = 0; i < ARRAY_SIZE(restrictions); i++) {
		for (unsigned code = restrictions[i].first; code <= restrictions[i].last; code++) {
			if (!events->names[code])
				events->names[code] = xasprintf("%s_PMU_PERFCTR_UNKNOWN_%x", macro, code);
			/* Apple lists the two fixed counters as events of their own; the driver does not. */
			if (!events->masks[code] || code == CYCLES || code == INSTRUCTIONS)
				events->masks[code] = restrictions[i].mask;
		}
	}
	return 0;
}

/* The first tab stop past the longest name, with `extra` characters around it. */
static size_t column_for(const struct driver_events *events, bool masked_only, size_t extra)
{
	size_t longest = 0;

	for (size_t code = 0; code < CODES; code++)
		if (events->names[code] && (!masked_only || events->masks[code]))
			longest = MAX(longest, strlen(events->names[code]) + extra);
	return (longest / TAB + 1) * TAB;
}

static void add_key(struct buf *out, size_t column, const char *before, const char *name, const char *after)
{
	size_t start = out->length + 1;

	buf_printf(out, "\t%s%s%s", before, name, after);

	size_t width = out->length - start;

	do
		buf_add_char(out, '\t');
	while ((width = (width / TAB + 1) * TAB) < column);
	buf_add_text(out, "= ");
}

static void add_mask(struct buf *out, uint32_t mask)
{
	static const struct {
		uint32_t mask;
		const char *text;
	} macros[] = {
		{ ONLY_2_4_6, "ONLY_2_4_6" },
		{ ONLY_5_6_7, "ONLY_5_6_7" },
		{ ONLY_2_TO_7, "ONLY_2_TO_7" },
		{ CYCLES_MASK, "ANY_BUT_0_1 | BIT(0)" },
		{ INSTRUCTIONS_MASK, "BIT(7) | BIT(1)" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(macros); i++) {
		if (macros[i].mask == mask) {
			buf_add_text(out, macros[i].text);
			return;
		}
	}
	if (mask & (mask - 1))
		buf_add_u64(out, mask);
	else
		buf_printf(out, "BIT(%d)", __builtin_ctz(mask));
}

static void write_enum(const struct driver_events *events, const char *prefix, const char *macro,
		       struct buf *out)
{
	size_t column = column_for(events, false, 0);

	buf_printf(out, "enum %s_pmu_events {\n", prefix);
	for (unsigned code = 0; code < CODES; code++) {
		if (!events->names[code])
			continue;
		add_key(out, column, "", events->names[code], "");
		buf_printf(out, "0x%x,\n", code);
	}
	add_key(out, column, "", macro, "_PMU_PERFCTR_LAST");
	buf_printf(out, "%s_PMU_CFG_EVENT,\n\n\t/* Not events: flags that are kept in hw->config_base. */\n",
		   macro);
	add_key(out, column, "", macro, "_PMU_CFG_COUNT_USER");
	buf_add_text(out, "BIT(8),\n");
	add_key(out, column, "", macro, "_PMU_CFG_COUNT_KERNEL");
	buf_add_text(out, "BIT(9),\n};\n\n");
}

static void write_affinity(const struct driver_events *events, const char *prefix, const char *macro,
			   struct buf *out)
{
	size_t column = column_for(events, true, strlen("[]"));

	buf_printf(out, "static const u16 %s_pmu_event_affinity[%s_PMU_PERFCTR_LAST + 1] = {\n", prefix,
		   macro);
	add_key(out, column, "[0 ... ", macro, "_PMU_PERFCTR_LAST]");
	buf_add_text(out, "ANY_BUT_0_1,\n");
	for (size_t code = 0; code < CODES; code++) {
		if (!events->masks[code])
			continue;
		add_key(out, column, "[", events->names[code], "]");
		add_mask(out, events->masks[code]);
		buf_add_text(out, ",\n");
	}
	buf_add_text(out, "};\n");
}

int export_driver(const struct table *table, const char *prefix, struct buf *out, struct error *error)
{
	CLEANUP(driver_events_release) struct driver_events events = { 0 };
	CLEANUP(freep) char *macro = upper_case_copy(prefix);
	CLEANUP(freep) char *lower = text_lower(xstrdup(prefix));
	int r = collect(table, macro, &events, error);

	if (r < 0)
		return r;
	write_enum(&events, lower, macro, out);
	write_affinity(&events, lower, macro, out);
	return 0;
}
