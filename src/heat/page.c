#include <inttypes.h>

#include "base/page.h"
#include "heat/render.h"

EMBED_FILE(heat_page_html, "src/heat/viewer/page.html");
EMBED_FILE(heat_page_css, "src/heat/viewer/page.css");
EMBED_FILE(heat_model_js, "src/heat/viewer/model.js");
EMBED_FILE(heat_format_js, "src/heat/viewer/format.js");
EMBED_FILE(heat_plot_js, "src/heat/viewer/plot.js");
EMBED_FILE(heat_panel_js, "src/heat/viewer/panel.js");
EMBED_FILE(heat_controls_js, "src/heat/viewer/controls.js");

static void add_shown(struct buf *out, const char *text)
{
	CLEANUP(buf_release) struct buf printable = { 0 };

	text_add_printable(&printable, text);
	text_add_json(out, buf_text(&printable));
}

static void add_bands(const struct heat_layout *layout, struct buf *out)
{
	for (size_t i = 0; i < layout->n_bands; i++) {
		const struct heat_band *band = &layout->bands[i];
		const struct heat_block *block = band->block;
		const char *name = block->name ? block->name : "";

		buf_add_text(out, i ? ",\n[" : "\n[");
		add_shown(out, name);
		buf_add_char(out, ',');
		add_shown(out, text_equal(band->label, name) ? "" : band->label);
		buf_printf(out, ",%d,\"0x%" PRIx64 "\",%" PRIu64, block->module,
			   heat_shown_address(layout->trace, block), MAX(block->span, 1));
		for (int rows = 0; rows < HEAT_ROWS_COUNT; rows++)
			buf_printf(out, ",%.15g,%.15g", band->top[rows], band->bottom[rows]);
		buf_printf(out, ",%td]", band->first_copy - layout->bands);
	}
}

static void write_description(const struct heat_layout *layout, struct heat_style style, FILE *stream)
{
	const struct heat_trace *trace = layout->trace;
	CLEANUP(buf_release) struct buf out = { 0 };

	buf_add_text(&out, "{\"source\":");
	add_shown(&out, trace->source);
	buf_add_text(&out, ",\"unit\":");
	add_shown(&out, trace->unit ? trace->unit : "");
	buf_printf(&out, ",\"count\":%zu,\"read\":%" PRIu64 ",\"lost\":%" PRIu64 ",\"startUnixMs\":%" PRIu64,
		   trace->n_samples, trace->n_read, trace->n_lost, trace->t0_unix_ms);
	buf_printf(&out, ",\"rows\":\"%s\",\"scale\":\"%s\",\"palette\":[",
		   style.rows == HEAT_ROWS_BY_HEAT ? "heat" : "size",
		   style.scale == HEAT_SCALE_LOG ? "log" : "linear");
	for (size_t i = 0; i < HEAT_PALETTE_SIZE; i++)
		buf_printf(&out, "%s%" PRIu32, i ? "," : "", heat_palette[i]);
	buf_add_text(&out, "],\"modules\":[");
	for (size_t i = 0; i < trace->modules.count; i++) {
		buf_add_text(&out, i ? "," : "");
		add_shown(&out, trace->modules.items[i]);
	}
	buf_add_text(&out, "],\"bands\":[");
	add_bands(layout, &out);
	fprintf(stream, "%s]}", out.data);
}

/*
 * Five bits to a character, the lowest first: from '>' for a number's last, from '^' for the others. Without
 * '<', the text cannot end its element.
 */
static void put_packed(uint64_t value, FILE *stream)
{
	for (; value >= 32; value >>= 5)
		putc_unlocked((int)('^' + (value & 31)), stream);
	putc_unlocked((int)('>' + value), stream);
}

/* Each is the time since the one before, the band, and the change in weight with its sign in the lowest bit.
 */
static void write_samples(const struct heat_layout *layout, FILE *stream)
{
	const struct heat_trace *trace = layout->trace;
	struct heat_sample previous = { .time_ns = trace->samples[0].time_ns };

	for (size_t i = 0; i < trace->n_samples; i++) {
		const struct heat_sample *sample = &trace->samples[i];

		put_packed((uint64_t)(sample->time_ns - previous.time_ns), stream);
		put_packed(layout->band_of_block[sample->block], stream);
		put_packed(sample->weight >= previous.weight ? 2 * (sample->weight - previous.weight)
							     : 2 * (previous.weight - sample->weight) + 1,
			   stream);
		previous = *sample;
	}
}

void heat_write_page(const struct heat_layout *layout, struct heat_style style, FILE *stream)
{
	const char *const scripts[] = { heat_model_js, heat_format_js, heat_plot_js, heat_panel_js,
					heat_controls_js };
	const char *template = heat_page_html;

	page_copy_to_mark(&template, "/*STYLE*/", stream);
	fputs(heat_page_css, stream);
	page_copy_to_mark(&template, "/*DESCRIPTION*/", stream);
	write_description(layout, style, stream);
	page_copy_to_mark(&template, "/*SAMPLES*/", stream);
	write_samples(layout, stream);
	page_copy_to_mark(&template, "/*SCRIPT*/", stream);
	for (size_t i = 0; i < ARRAY_SIZE(scripts); i++)
		fputs(scripts[i], stream);
	fputs(template, stream);
}
