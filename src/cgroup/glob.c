#include "cgroup/glob.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>

#include "base/mem.h"

#define ANY_FOLDERS "**"
#define USUAL_MOUNT "/sys/fs/cgroup"

/* A set of places in a pattern is one word, with a bit for its end too. */
enum { MOST_NAMES = 63 };

static int add_one(struct globs *globs, const char *text, struct error *error)
{
	CLEANUP(strings_release) struct strings names = { 0 };

	if (text[0] != '/' && !text_after(text, ANY_FOLDERS "/"))
		return error_set(error, -EINVAL, "'%s' must start at the root, as '/system.slice/*' does",
				 text);
	if (text_after(text, USUAL_MOUNT "/") || text_equal(text, USUAL_MOUNT))
		return error_set(error, -EINVAL, "leave " USUAL_MOUNT " out of '%s': paths start below it",
				 text);
	for (const char *name = text; *(name += strspn(name, "/"));) {
		size_t length = strcspn(name, "/");

		if (names.count == MOST_NAMES)
			return error_set(error, -E2BIG, "a glob may have at most %d folders", MOST_NAMES);
		*ARRAY_APPEND(names.items, names.count) = xstrndup(name, length);
		name += length;
	}
	*ARRAY_APPEND(globs->patterns, globs->count) = names;
	names = (struct strings){ 0 };
	return 0;
}

int globs_add(struct globs *globs, const char *text, struct error *error)
{
	/* A name may hold a comma, but none ends with one. */
	for (const char *comma = text; (comma = strchr(comma, ','));) {
		const char *next = comma + 1 + strspn(comma + 1, " ");

		if (*next == '/' || text_after(next, ANY_FOLDERS "/")) {
			CLEANUP(freep) char *first = xstrndup(text, (size_t)(comma - text));
			int r = add_one(globs, first, error);

			if (r < 0)
				return r;
			text = next;
		}
		comma = next;
	}
	return add_one(globs, text, error);
}

void globs_release(struct globs *globs)
{
	for (size_t i = 0; i < globs->count; i++)
		strings_release(&globs->patterns[i]);
	free(globs->patterns);
	*globs = (struct globs){ 0 };
}

static uint64_t skip_empty_runs(const struct strings *pattern, uint64_t places)
{
	for (size_t i = 0; i < pattern->count; i++)
		if (places >> i & 1 && text_equal(pattern->items[i], ANY_FOLDERS))
			places |= UINT64_C(2) << i;
	return places;
}

/*
 * systemd writes a '-' inside a unit's name as \x2d. People type the '-', and a glob that passes through an
 * environment file arrives without the backslash. All three spellings match.
 */
static bool name_matches(const char *glob, const char *name)
{
	char unescaped[NAME_MAX + 1], stripped[NAME_MAX + 1], *u = unescaped, *s = stripped;

	if (fnmatch(glob, name, FNM_NOESCAPE) == 0)
		return true;
	if (!strchr(name, '\\'))
		return false;
	for (const char *c = name; *c; c++)
		if (*c != '\\')
			*s++ = *c;
	for (const char *c = name; *c; c++) {
		if (text_after(c, "\\x") && isxdigit((unsigned char)c[2]) && isxdigit((unsigned char)c[3])) {
			*u++ = (char)strtol((char[]){ c[2], c[3], '\0' }, NULL, 16);
			c += 3;
		} else {
			*u++ = *c;
		}
	}
	*u = *s = '\0';
	return fnmatch(glob, stripped, FNM_NOESCAPE) == 0 || fnmatch(glob, unescaped, FNM_NOESCAPE) == 0;
}

static uint64_t take_name(const struct strings *pattern, uint64_t places, const char *name)
{
	uint64_t next = 0;

	for (size_t i = 0; i < pattern->count; i++) {
		if (!(places >> i & 1))
			continue;
		if (text_equal(pattern->items[i], ANY_FOLDERS))
			next |= UINT64_C(1) << i;
		else if (name_matches(pattern->items[i], name))
			next |= UINT64_C(2) << i;
	}
	return skip_empty_runs(pattern, next);
}

static size_t deepest_match(const struct strings *pattern, const char *path)
{
	uint64_t places = skip_empty_runs(pattern, 1);
	size_t deepest = pattern->count == 0;

	for (const char *end = path; places && end[0] && end[1];) {
		char name[NAME_MAX + 1];
		size_t length = strcspn(end + 1, "/");

		if (length > NAME_MAX)
			break;
		*(char *)mempcpy(name, end + 1, length) = '\0';
		end += 1 + length;
		places = take_name(pattern, places, name);
		if (places >> pattern->count & 1)
			deepest = (size_t)(end - path);
	}
	return deepest;
}

size_t globs_deepest_match(const struct globs *globs, const char *path)
{
	size_t deepest = 0;

	for (size_t i = 0; path[0] == '/' && i < globs->count; i++) {
		size_t length = deepest_match(&globs->patterns[i], path);

		deepest = MAX(deepest, length);
	}
	return deepest;
}
