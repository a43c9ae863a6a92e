#include "base/page.h"

#include <string.h>

void page_copy_to_mark(const char **template, const char *mark, FILE *stream)
{
	const char *place = strstr(*template, mark);

	fwrite(*template, 1, (size_t)(place - *template), stream);
	*template = place + strlen(mark);
}

static int write_without_tags(const char *text, size_t size, void *stream)
{
	for (const char *c = text; c < text + size; c++)
		if (*c == '<')
			fputs("\\u003c", stream);
		else
			putc_unlocked(*c, stream);
	return 0;
}

void page_write_whole(const char *template, const char *const *styles, const json_t *data,
		      const char *const *scripts, FILE *stream)
{
	page_copy_to_mark(&template, "/*STYLE*/", stream);
	for (; *styles; styles++)
		fputs(*styles, stream);
	page_copy_to_mark(&template, "/*DATA*/", stream);
	json_dump_callback(data, write_without_tags, stream, JSON_COMPACT | JSON_REAL_PRECISION(10));
	page_copy_to_mark(&template, "/*SCRIPT*/", stream);
	for (; *scripts; scripts++)
		fprintf(stream, "%s\n", *scripts);
	fputs(template, stream);
}
