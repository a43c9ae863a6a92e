#include <inttypes.h>
#include <math.h>
#include <png.h>

#include "base/mem.h"
#include "heat/canvas.h"
#include "heat/grid.h"
#include "heat/render.h"

enum {
	WIDTH = 1600,
	HEIGHT = 900,
	MARGIN = 20,
	NAME_LETTERS = 30,
	SHARE_LETTERS = 7,
	PLOT_LEFT = MARGIN + (NAME_LETTERS + SHARE_LETTERS + 1) * CANVAS_LETTER_WIDTH,
	PLOT_TOP = 76,
	PLOT_WIDTH = 1000,
	PLOT_HEIGHT = 744,
	PLOT_RIGHT = PLOT_LEFT + PLOT_WIDTH,
	PLOT_BOTTOM = PLOT_TOP + PLOT_HEIGHT,
	TICK = 5,
	LEGEND_WIDTH = 240,
};

enum { PAPER = 0x171b22, EMPTY = 0x0c0e13, INK = 0xe6e9ef, FAINT_INK = 0x9aa4b2, RULE = 0x39414e };

static uint32_t colour_at(double level)
{
	double place = level * (HEAT_PALETTE_SIZE - 1);
	int step = MIN((int)place, HEAT_PALETTE_SIZE - 2);

	return colour_between(heat_palette[step], heat_palette[step + 1], place - step);
}

static void draw_cells(struct canvas *canvas, const struct heat_grid *grid, enum heat_scale scale)
{
	const double *cell = grid->cells;

	for (int column = 0; column < grid->columns; column++) {
		int left = column * PLOT_WIDTH / grid->columns,
		    right = (column + 1) * PLOT_WIDTH / grid->columns;

		for (int row = 0; row < grid->rows; row++, cell++)
			if (*cell > 0)
				canvas_fill(canvas, PLOT_LEFT + left, PLOT_TOP + row, right - left, 1,
					    colour_at(heat_grid_level(grid, scale, *cell)));
	}
}

static void draw_module_borders(struct canvas *canvas, const struct heat_layout *layout, enum heat_rows rows)
{
	for (size_t i = 1; i < layout->n_bands; i++)
		if (layout->bands[i].block->module != layout->bands[i - 1].block->module)
			canvas_fill(canvas, PLOT_LEFT,
				    PLOT_TOP + (int)(layout->bands[i].top[rows] * PLOT_HEIGHT), PLOT_WIDTH, 1,
				    RULE);
}

static void draw_time_axis(struct canvas *canvas, double span_ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double least = fmax(span_ns / 10, 1), step = pow(10, floor(log10(least)));
	int unit = MIN((int)(log10(fmax(span_ns / 2, 1)) / 3), 3);

	step *= least <= step ? 1 : least <= 2 * step ? 2 : least <= 5 * step ? 5 : 10;
	for (int i = 0; i * step <= span_ns; i++) {
		int x = PLOT_LEFT + (int)(i * step / (span_ns + 1) * PLOT_WIDTH);
		char text[32];

		snprintf(text, sizeof(text), "%g %s", i * step / pow(1000, unit), units[unit]);
		canvas_fill(canvas, x, PLOT_BOTTOM, 1, TICK, FAINT_INK);
		canvas_text(canvas, x, PLOT_BOTTOM + CANVAS_LINE_HEIGHT, 0.5, 12, INK, text);
	}
}

static void draw_label(struct canvas *canvas, const struct heat_layout *layout, const struct heat_band *band,
		       int y, bool has_second_line)
{
	const struct heat_block *block = band->block;
	int name_right = PLOT_LEFT - (SHARE_LETTERS + 1) * CANVAS_LETTER_WIDTH;
	char address[24], share[16];

	snprintf(address, sizeof(address), "0x%" PRIx64, heat_shown_address(layout->trace, block));
	snprintf(share, sizeof(share), "%.1f%%",
		 layout->weight > 0 ? 100 * band->weight / layout->weight : 0);
	canvas_text(canvas, name_right, y, 1, NAME_LETTERS, INK, block->name ? band->label : address);
	canvas_text(canvas, PLOT_LEFT - 2 * TICK, y, 1, SHARE_LETTERS, FAINT_INK, share);
	canvas_fill(canvas, PLOT_LEFT - TICK, y, TICK, 1, FAINT_INK);
	if (block->name)
		canvas_text(canvas, PLOT_RIGHT + TICK, y, 0, 18, FAINT_INK, address);
	if (has_second_line && block->module != HEAT_NO_MODULE)
		canvas_text(canvas, name_right, y + CANVAS_LINE_HEIGHT, 1, NAME_LETTERS, FAINT_INK,
			    basename(layout->trace->modules.items[block->module]));
}

/* The heaviest bands get their labels first, for as long as there is room. */
static void draw_labels(struct canvas *canvas, const struct heat_layout *layout, enum heat_rows rows)
{
	bool taken[PLOT_HEIGHT + 2 * CANVAS_LINE_HEIGHT + 1] = { 0 };

	for (size_t i = 0; i < layout->n_bands; i++) {
		const struct heat_band *band = layout->ranking[i];
		int y = (int)((band->top[rows] + band->bottom[rows]) / 2 * PLOT_HEIGHT);
		double pixels = (band->bottom[rows] - band->top[rows]) * PLOT_HEIGHT;
		bool tall = pixels >= 3 * CANVAS_LINE_HEIGHT;
		bool negligible = pixels < TICK && band->weight < layout->ranking[0]->weight / 50;
		size_t height = (size_t)CANVAS_LINE_HEIGHT * (tall ? 2 : 1);

		if (negligible || memchr(&taken[y], true, height))
			continue;
		memset(&taken[y], true, height);
		draw_label(canvas, layout, band, PLOT_TOP + y, tall);
	}
}

static void format_weight(char text[32], double weight, const char *suffix)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T" };
	size_t step = 0;

	for (; weight >= 999.5 && step + 1 < ARRAY_SIZE(prefixes); step++)
		weight /= 1000;
	snprintf(text, 32, "%.3g%s%s", weight, prefixes[step], suffix);
}

static void draw_legend(struct canvas *canvas, const struct heat_trace *trace, const struct heat_grid *grid,
			enum heat_scale scale)
{
	int left = PLOT_RIGHT - LEGEND_WIDTH, y = HEIGHT - MARGIN - TICK;
	CLEANUP(freep)
	char *caption = xasprintf("%s per cell, %s scale", trace->unit ? trace->unit : "weight",
				  scale == HEAT_SCALE_LOG ? "log" : "linear");
	char text[32];

	for (int x = 0; x < LEGEND_WIDTH; x++)
		canvas_fill(canvas, left + x, y - 6, 1, 12, colour_at(x / (LEGEND_WIDTH - 1.0)));
	format_weight(text, scale == HEAT_SCALE_LOG ? grid->low : 0, "");
	canvas_text(canvas, left - TICK, y, 1, 10, INK, text);
	canvas_text(canvas, left - ((int)strlen(text) + 3) * CANVAS_LETTER_WIDTH, y, 1, 50, FAINT_INK,
		    caption);
	format_weight(text, grid->high, " or more");
	canvas_text(canvas, PLOT_RIGHT + TICK, y, 0, 18, INK, text);
}

static void draw_title(struct canvas *canvas, const struct heat_layout *layout)
{
	const struct heat_trace *trace = layout->trace;
	CLEANUP(buf_release) struct buf facts = { 0 };
	int most_letters = (WIDTH - 2 * MARGIN) / CANVAS_LETTER_WIDTH;

	buf_printf(&facts, "%zu samples in %zu blocks, time against address with the gaps folded away",
		   trace->n_samples, layout->n_bands);
	if (trace->n_lost)
		buf_printf(&facts, "; %" PRIu64 " samples lost", trace->n_lost);
	canvas_text(canvas, MARGIN, MARGIN + TICK, 0, most_letters, INK, trace->source);
	canvas_text(canvas, MARGIN, MARGIN + TICK + CANVAS_LINE_HEIGHT, 0, most_letters, FAINT_INK,
		    facts.data);
}

int heat_write_picture(const struct heat_layout *layout, struct heat_style style, FILE *stream,
		       struct error *error)
{
	CLEANUP(heat_grid_release) struct heat_grid grid = { 0 };
	CLEANUP(canvas_release) struct canvas canvas = { 0 };
	png_image image = {
		.version = PNG_IMAGE_VERSION, .width = WIDTH, .height = HEIGHT, .format = PNG_FORMAT_RGB
	};

	heat_grid_init(&grid, layout, style.rows, PLOT_WIDTH, PLOT_HEIGHT);
	canvas_init(&canvas, WIDTH, HEIGHT, PAPER);
	canvas_fill(&canvas, PLOT_LEFT, PLOT_TOP, PLOT_WIDTH, PLOT_HEIGHT, EMPTY);
	draw_module_borders(&canvas, layout, style.rows);
	draw_cells(&canvas, &grid, style.scale);
	draw_time_axis(&canvas, (double)heat_trace_span_ns(layout->trace));
	draw_labels(&canvas, layout, style.rows);
	draw_legend(&canvas, layout->trace, &grid, style.scale);
	draw_title(&canvas, layout);
	if (!png_image_write_to_stdio(&image, stream, 0, canvas.pixels, 0, NULL) && !ferror(stream))
		return error_set(error, -EIO, "the picture cannot be encoded: %s", image.message);
	return 0;
}
