#include <inttypes.h>

#include "base/parse.h"
#include "heat/render.h"

static void add_member(struct buf *out, const char *key, const char *text)
{
	buf_printf(out, "\"%s\": ", key);
	if (text)
		text_add_json(out, text);
	else
		buf_add_text(out, "null");
	buf_add_text(out, ", ");
}

static void add_figures(struct buf *out, const struct heat_layout *layout, const struct heat_band *band)
{
	buf_printf(out,
		   "\"address\": \"0x%" PRIx64 "\", \"size\": %" PRIu64 ", \"samples\": %" PRIu64
		   ", \"weight\": %.0f, \"share\": %.6g, \"first_seconds\": %.9f, \"last_seconds\": %.9f",
		   heat_shown_address(layout->trace, band->block), band->block->span, band->n_samples,
		   band->weight, layout->weight > 0 ? band->weight / layout->weight : 0,
		   ns_to_seconds(band->first_ns), ns_to_seconds(band->last_ns));
}

static void add_function(struct buf *out, const struct heat_layout *layout, const struct heat_band *first)
{
	const struct heat_block *block = first->block;
	struct heat_band whole = *first;

	whole.weight = first->function_weight;
	for (const struct heat_band *copy = first->next_copy; copy; copy = copy->next_copy) {
		whole.n_samples += copy->n_samples;
		whole.first_ns = MIN(whole.first_ns, copy->first_ns);
		whole.last_ns = MAX(whole.last_ns, copy->last_ns);
	}
	buf_add_char(out, '{');
	add_member(out, "name", block->name);
	add_member(out, "module",
		   block->module == HEAT_NO_MODULE ? NULL : layout->trace->modules.items[block->module]);
	add_figures(out, layout, &whole);
	for (const struct heat_band *copy = first; first->next_copy && copy; copy = copy->next_copy) {
		buf_add_text(out, copy == first ? ", \"copies\": [{" : ", {");
		add_figures(out, layout, copy);
		buf_add_text(out, copy->next_copy ? "}" : "}]");
	}
	buf_add_char(out, '}');
}

void heat_write_summary(const struct heat_layout *layout, FILE *stream)
{
	const struct heat_trace *trace = layout->trace;
	CLEANUP(buf_release) struct buf out = { 0 };

	buf_add_char(&out, '{');
	add_member(&out, "source", trace->source);
	add_member(&out, "unit", trace->unit);
	buf_printf(&out,
		   "\"samples_read\": %" PRIu64 ", \"samples\": %zu, \"lost\": %" PRIu64
		   ", \"weight\": %.0f, \"seconds\": %.9f, \"blocks\": [",
		   trace->n_read, trace->n_samples, trace->n_lost, layout->weight,
		   ns_to_seconds(heat_trace_span_ns(trace)));
	for (size_t i = 0; i < layout->n_bands; i++)
		if (layout->ranking[i] == layout->ranking[i]->first_copy) {
			buf_add_text(&out, i ? ",\n  " : "\n  ");
			add_function(&out, layout, layout->ranking[i]);
		}
	fprintf(stream, "%s\n]}\n", out.data);
}
