/* One HTML file from a template with marks. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* Writes the template up to the mark, and moves past it. */
void page_copy_to_mark(const char **template, const char *mark, FILE *stream);

/* Fills the marks STYLE, DATA and SCRIPT. The lists end with NULL. No text in `data` can end its element. */
void page_write_whole(const char *template, const char *const *styles, const json_t *data,
		      const char *const *scripts, FILE *stream);
