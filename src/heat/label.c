#include "heat/label.h"

#include <ctype.h>

#include "base/text.h"

enum { SHORT_ENOUGH = 28 };

/* Leaves out template arguments, parameters and folders. */
static void add_essentials(struct buf *out, const char *name)
{
	size_t depth = 0;

	for (const char *at = name; *at; at++) {
		bool opens = *at == '<' || *at == '(';

		if (opens &&
		    (depth || (at > name && (isalnum((unsigned char)at[-1]) || strchr("_>", at[-1])))))
			depth++;
		else if (depth)
			depth -= *at == '>' || *at == ')';
		else if (*at == '/' && at > name && at[-1] == ' ')
			at = memrchr(at, '/', strcspn(at, " "));
		else
			buf_add_char(out, *at);
	}
}

void heat_add_label(struct buf *out, const char *name)
{
	CLEANUP(buf_release) struct buf plain = { 0 };

	if (strlen(name) <= SHORT_ENOUGH || strstr(name, "operator")) {
		buf_add_text(out, name);
		return;
	}
	add_essentials(&plain, name);

	/* The last two scopes stay. */
	const char *start = buf_text(&plain), *last = start;

	for (const char *colons; (colons = strstr(last, "::")); last = colons + 2)
		start = last;
	buf_add_text(out, start);
}

void heat_add_distinct_label(struct buf *out, const char *name, size_t shared)
{
	size_t bracket = strcspn(name, "<(");

	while (shared > 0 && !strchr("<(:/ ", name[shared - 1]))
		shared--;
	if (shared > bracket) {
		heat_add_label(out, name);
		out->length = strcspn(buf_text(out), "<(");
		buf_printf(out, "%c%s", name[bracket], shared > bracket + 1 ? "..." : "");
	} else if (memchr(name, ' ', shared)) {
		buf_printf(out, "%.*s ...", (int)strcspn(name, " "), name);
	}
	buf_add_text(out, name + shared);
}
