#include "formats/import/kpep.h"

#include <plist/plist.h>

#include "base/mem.h"
#include "base/parse.h"
#include "formats/import/reader.h"

enum { DEFAULT_COUNTERS = 0x3fc };

DEFINE_CLEANUP(plist_t, plist_free)

static plist_t child(plist_t dictionary, const char *key, plist_type type)
{
	plist_t node =
		plist_get_node_type(dictionary) == PLIST_DICT ? plist_dict_get_item(dictionary, key) : NULL;

	return node && (type == PLIST_NONE || plist_get_node_type(node) == type) ? node : NULL;
}

/* NULL if there is none. Bytes that are not UTF-8 are escaped. The caller frees it. */
static char *child_text(plist_t dictionary, const char *key)
{
	plist_t node = child(dictionary, key, PLIST_STRING);
	CLEANUP(freep) char *text = NULL;
	struct buf printable = { 0 };

	if (node)
		plist_get_string_val(node, &text);
	if (!text || !*text)
		return NULL;
	text_add_printable(&printable, text);
	return buf_take(&printable);
}

/* Leaves `value` alone if the key is absent; false if it is there, but not a number of 32 bits. */
static bool child_number(plist_t dictionary, const char *key, uint64_t *value)
{
	CLEANUP(freep) char *text = child_text(dictionary, key);

	if (child(dictionary, key, PLIST_UINT))
		plist_get_uint_val(child(dictionary, key, PLIST_UINT), value);
	else if (child(dictionary, key, PLIST_NONE) && !(text && parse_u64(text, value)))
		return false;
	return *value <= UINT32_MAX;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth was checked */
static size_t count_keys(plist_t node)
{
	size_t keys = 0;

	if (plist_get_node_type(node) == PLIST_ARRAY)
		for (uint32_t i = 0; i < plist_array_get_size(node); i++)
			keys += count_keys(plist_array_get_item(node, i));
	if (plist_get_node_type(node) != PLIST_DICT)
		return keys;

	CLEANUP(freep) plist_dict_iter iterator = NULL;
	plist_t value = NULL;

	plist_dict_new_iter(node, &iterator);
	while (plist_dict_next_item(node, iterator, NULL, &value), value)
		keys += 1 + count_keys(value);
	return keys;
}

static int parse(struct reader *reader, const struct buf *bytes, plist_t *root)
{
	bool binary = text_after(buf_text(bytes), "bplist");
	size_t keys = 0;

	if (binary && plist_binary_is_modest(bytes))
		plist_from_bin(bytes->data, (uint32_t)bytes->length, root);
	else if (!binary && strlen(buf_text(bytes)) == bytes->length &&
		 plist_xml_is_modest(buf_text(bytes), &keys))
		plist_from_xml(bytes->data, (uint32_t)bytes->length, root);
	if (!*root)
		return reader_fail(reader, "is a plist that is damaged, cut short or far too large. "
					   "Copy it again from /usr/share/kpep.");
	/* Of two equal keys, libplist keeps the later without a word. */
	if (!binary && count_keys(*root) < keys)
		return reader_fail(reader, "has a duplicate key. Remove one of the two.");
	return 0;
}

/* A plist gives no MIDR. */
static void add_parts(struct table *table)
{
	static const uint32_t efficiency_parts[] = { 0x0, 0x2, 0x4, 0x8 };
	uint32_t first = text_equal(table->name, "a14") ? 0x20 : text_equal(table->name, "a15") ? 0x30 : 0;

	for (size_t i = 0; first && i < ARRAY_SIZE(efficiency_parts); i++) {
		table_add_match(table, APPLE_IMPLEMENTER, first + efficiency_parts[i]);
		table_add_match(table, APPLE_IMPLEMENTER, first + efficiency_parts[i] + 1);
	}
}

static int read_event(struct reader *reader, const char *key, plist_t entry, uint64_t mask, bool bare)
{
	CLEANUP(freep) char *name = plain_name(key);
	CLEANUP(freep) char *help = bare ? NULL : child_text(entry, "description");
	uint64_t number = 0;

	/* A fixed counter has no number: Linux reaches it by that of another event. */
	if (!child(entry, "number", PLIST_NONE))
		return 0;
	if (child(entry, "umask", PLIST_NONE))
		return reader_fail(reader, "is for an Intel Mac, as its events have a umask. "
					   "Give the plist of an Apple chip, such as a14.plist.");
	if (!*name || !child_number(entry, "number", &number) ||
	    !child_number(entry, "counters_mask", &mask)) {
		reader_warn(reader, "event '%s' is left out: its name, number or counters_mask is not valid.",
			    name);
		return 0;
	}
	if (table_find_event(reader->table, name))
		return reader_fail(reader, "event '%s' is a duplicate, as names ignore case. Remove one.",
				   name);
	reader_add_event(reader, name, number, help)->counter_mask = (uint32_t)mask;
	return 0;
}

static int read_plist(struct reader *reader, const struct buf *bytes, bool bare)
{
	CLEANUP(plist_freep) plist_t root = NULL;
	int r = parse(reader, bytes, &root);

	if (r < 0)
		return r;

	plist_t cpu = child(child(root, "system", PLIST_DICT), "cpu", PLIST_DICT);
	plist_t events = child(cpu, "events", PLIST_DICT);
	CLEANUP(freep) char *name = child_text(root, "name");
	CLEANUP(freep) plist_dict_iter iterator = NULL;
	uint64_t counters = DEFAULT_COUNTERS;

	if (!events)
		return reader_fail(reader,
				   "is a plist without system.cpu.events. Give one from /usr/share/kpep.");
	if (!child_number(cpu, "config_counters", &counters))
		return reader_fail(reader, "config_counters is not a mask of counters. Correct it.");
	reader->table->name = name ? plain_name(name) : NULL;
	add_parts(reader->table);
	plist_dict_new_iter(events, &iterator);
	for (r = reader_check_size(reader, plist_dict_get_size(events)); r == 0;) {
		CLEANUP(freep) char *key = NULL;
		plist_t entry = NULL;

		plist_dict_next_item(events, iterator, &key, &entry);
		if (!entry)
			break;
		r = read_event(reader, key ? key : "", entry, bare ? 0 : counters, bare);
	}
	return r;
}

int kpep_read(struct reader *reader, const struct buf *bytes)
{
	return read_plist(reader, bytes, false);
}

int kpep_read_bare(struct reader *reader, const struct buf *bytes)
{
	return read_plist(reader, bytes, true);
}
