/* Two scrapes, with a form feed between them, through the parser and onto a screen. */
#include <assert.h>
#include <locale.h>

#include "pmuctl/top/view.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_screen(const struct summary *summary, struct screen_options options, bool compact)
{
	CLEANUP(screen_release) struct screen screen = { .options = options };

	view_draw(&screen, summary, &(struct view){ .address = "host", .compact_cpus = compact });
	for (size_t i = 0; i < screen.lines.count; i++) {
		CLEANUP(buf_release) struct buf printable = { 0 };
		const char *line = screen.lines.items[i];

		text_add_printable(&printable, line);
		assert(text_equal(buf_text(&printable), line));
		assert(!options.clips || screen_measure(&screen, line) <= options.width);
		for (; !options.unicode && *line; line++)
			assert((unsigned char)*line < 0x80);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(exposition_freep) struct exposition *older = NULL, *newer = NULL;
	CLEANUP(summary_release) struct summary summary = { 0 };
	const char *text = (const char *)data, *feed = memchr(text, '\f', size);
	size_t older_size = feed ? (size_t)(feed - text) + 1 : 0;

	setlocale(LC_CTYPE, "C.UTF-8");
	if (feed)
		exposition_parse(text, older_size - 1, &older, NULL);
	if (exposition_parse(text + older_size, size - older_size, &newer, NULL) < 0)
		return 0;
	summary_make(&summary, older, newer);
	check_screen(&summary, (struct screen_options){ .width = 100 }, false);
	check_screen(
		&summary,
		(struct screen_options){ .width = 1 + (int)(size % 120), .clips = true, .unicode = true },
		size % 2);

	json_t *json = view_json(&summary, "host");

	assert(json_array_size(json_object_get(json, "cores")) == summary.n_cores);
	assert(json_array_size(json_object_get(json, "cgroups")) == summary.n_cgroups);
	json_decref(json);
	return 0;
}
