#include "formats/import/kpep.h"

enum { MAX_DEPTH = 64, MAX_OBJECTS = 200000, TRAILER_SIZE = 32 };

bool plist_xml_is_modest(const char *text, size_t *keys)
{
	size_t depth = 0, tags = 0;

	*keys = 0;
	while (text && (text = strchr(text, '<'))) {
		const char *end = strchr(text, '>');

		if (!end)
			break;
		if (text_after(text, "<!--"))
			end = strstr(text, "-->");
		else if (text_after(text, "<![CDATA["))
			end = strstr(text, "]]>");
		else if (text_after(text, "<key"))
			++*keys;
		else if (text_after(text, "<dict") || text_after(text, "<array"))
			depth += end[-1] != '/';
		else if (text_after(text, "</dict") || text_after(text, "</array"))
			depth -= depth > 0;
		if (depth > MAX_DEPTH || ++tags > 2 * (size_t)MAX_OBJECTS)
			return false;
		text = end;
	}
	return true;
}

struct walk {
	const unsigned char *bytes;
	uint64_t size, offsets;
	unsigned offset_size, reference_size;
	uint64_t objects, payload; /* seen so far */
};

static bool read_number(const struct walk *walk, uint64_t at, unsigned width, uint64_t *value)
{
	if (width > 8 || at > walk->size || width > walk->size - at)
		return false;
	*value = 0;
	while (width--)
		*value = *value << 8 | walk->bytes[at++];
	return true;
}

static bool is_text(const struct walk *walk, uint64_t at, uint64_t count, unsigned width)
{
	for (uint64_t unit; count--; at += width)
		if (!read_number(walk, at, width, &unit) || unit == 0)
			return false;
	return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it */
static bool visit(struct walk *walk, uint64_t object, unsigned depth)
{
	enum { DATA = 0x4, ASCII = 0x5, UTF16 = 0x6, ARRAY = 0xa, DICTIONARY = 0xd, LONG_COUNT = 0xf };
	uint64_t at, marker, count;

	if (depth > MAX_DEPTH || ++walk->objects > MAX_OBJECTS || object > walk->size ||
	    !read_number(walk, walk->offsets + object * walk->offset_size, walk->offset_size, &at) ||
	    !read_number(walk, at++, 1, &marker))
		return false;

	uint64_t kind = marker >> 4;

	if (kind < DATA)
		return true;
	count = marker & 0xf;
	if (count == LONG_COUNT) {
		if (!read_number(walk, at++, 1, &marker) ||
		    !read_number(walk, at, 1U << (marker & 0xf), &count))
			return false;
		at += 1U << (marker & 0xf);
	}
	if (count > walk->size || (walk->payload += count) > TABLE_MAX_FILE_SIZE)
		return false;
	if (kind == ASCII || kind == UTF16)
		return is_text(walk, at, count, kind == ASCII ? 1 : 2);
	for (uint64_t i = 0; kind >= ARRAY && i < count * (kind == DICTIONARY ? 2 : 1); i++)
		if (!read_number(walk, at + i * walk->reference_size, walk->reference_size, &object) ||
		    !visit(walk, object, depth + 1))
			return false;
	return true;
}

bool plist_binary_is_modest(const struct buf *bytes)
{
	struct walk walk = { .bytes = (const unsigned char *)bytes->data, .size = bytes->length };
	uint64_t root;

	if (bytes->length < TRAILER_SIZE)
		return false;

	size_t trailer = bytes->length - TRAILER_SIZE;

	walk.offset_size = walk.bytes[trailer + 6];
	walk.reference_size = walk.bytes[trailer + 7];
	return read_number(&walk, trailer + 16, 8, &root) &&
	       read_number(&walk, trailer + 24, 8, &walk.offsets) && walk.offsets < walk.size &&
	       visit(&walk, root, 0);
}
