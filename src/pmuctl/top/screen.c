#include "pmuctl/top/screen.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <wchar.h>

#include "base/mem.h"

/* The terminal's own sixteen colours, which suit its background. */
static const char *const style_codes[] = {
	[STYLE_BOLD] = "1",
	[STYLE_DIM] = "2",
	[STYLE_GOOD] = "1;32",
	[STYLE_HIGH] = "1;33",
	[STYLE_ALERT] = "1;31",
	[STYLE_BAR] = "34",
	[STYLE_TOPDOWN] = "32",
	"35",
	"36",
	"31",
};

/* One character as it is shown. */
struct glyph {
	char text[16];
	int columns;
	size_t length; /* in the source */
};

static struct glyph next_glyph(const struct screen *screen, const char *text)
{
	struct glyph glyph = { .length = utf8_char_length(text) };
	unsigned point = (unsigned char)text[0];

	if (glyph.length > 1)
		point &= 0x7fU >> glyph.length;
	for (size_t i = 1; i < glyph.length; i++)
		point = point << 6 | (text[i] & 0x3fU);
	if (point >= ' ' && point < 0x7f)
		glyph.columns = 1;
	else if (glyph.length > 1 && screen->options.unicode)
		glyph.columns = wcwidth((wchar_t)point);

	/* Characters without width are spelled out too: some of them reorder the line. */
	if (glyph.columns > 0)
		memcpy(glyph.text, text, glyph.length);
	else if (glyph.length > 1)
		glyph.columns = snprintf(glyph.text, sizeof(glyph.text), "\\u%04x", point);
	else
		glyph.columns = snprintf(glyph.text, sizeof(glyph.text), "\\x%02x", point);
	glyph.length = MAX(glyph.length, 1);
	return glyph;
}

int screen_measure(const struct screen *screen, const char *text)
{
	int columns = 0;

	while (*text) {
		struct glyph glyph = next_glyph(screen, text);

		columns += glyph.columns;
		text += glyph.length;
	}
	return columns;
}

void screen_text(struct screen *screen, enum style style, const char *text)
{
	const char *code =
		screen->options.colour && *text ? style_codes[screen->is_faded ? STYLE_DIM : style] : NULL;

	if (code)
		buf_printf(&screen->line, "\033[%sm", code);
	while (*text) {
		struct glyph glyph = next_glyph(screen, text);

		screen->column += glyph.columns;
		if (screen->options.clips && screen->column > screen->options.width)
			break;
		buf_add_text(&screen->line, glyph.text);
		text += glyph.length;
	}
	if (code)
		buf_add_text(&screen->line, "\033[m");
}

void screen_printf(struct screen *screen, enum style style, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = xvasprintf(format, arguments);
	va_end(arguments);
	screen_text(screen, style, text);
	free(text);
}

void screen_words(struct screen *screen, enum style style, int indent, const char *text)
{
	while (*text) {
		size_t spaces = strspn(text, " "), length = spaces + strcspn(text + spaces, " ");
		CLEANUP(freep) char *word = xstrndup(text, length);

		bool wrapped = screen_need(screen, screen_measure(screen, word), indent);

		screen_text(screen, style, wrapped ? word + spaces : word);
		text += length;
	}
}

void screen_tail(struct screen *screen, enum style style, const char *text)
{
	int excess = screen->column + screen_measure(screen, text) - screen->options.width;

	if (screen->options.clips && excess > 0) {
		screen_text(screen, STYLE_DIM, "..");
		for (excess += 2; *text && excess > 0;) {
			struct glyph glyph = next_glyph(screen, text);

			excess -= glyph.columns;
			text += glyph.length;
		}
	}
	screen_text(screen, style, text);
}

static int steps_of(double share, int steps)
{
	return (int)lround(fmin(fmax(share, 0), 1) * steps);
}

static void repeat(struct screen *screen, enum style style, const char *piece, int count)
{
	CLEANUP(buf_release) struct buf run = { 0 };

	while (count-- > 0)
		buf_add_text(&run, piece);
	screen_text(screen, style, buf_text(&run));
}

void screen_bar(struct screen *screen, enum style style, double share, int width)
{
	int filled = steps_of(share, width);

	/* Short of a full block, so that bars on neighbouring lines stay apart. */
	repeat(screen, style, screen->options.unicode ? "▇" : "#", filled);
	repeat(screen, STYLE_DIM, screen->options.unicode ? "·" : ".", width - filled);
}

void screen_level(struct screen *screen, enum style style, double share)
{
	static const char *const blocks[] = { "·", "▁", "▂", "▃", "▄", "▅", "▆", "▇" };
	static const char *const marks[] = { ".", "_", "-", "=", "+", "*", "%", "#" };
	int level = steps_of(share, ARRAY_SIZE(blocks) - 1);

	screen_text(screen, level ? style : STYLE_DIM,
		    screen->options.unicode ? blocks[level] : marks[level]);
}

void screen_pad(struct screen *screen, int column)
{
	repeat(screen, STYLE_PLAIN, " ", column - screen->column);
}

void screen_end_line(struct screen *screen)
{
	strings_add(&screen->lines, buf_text(&screen->line));
	buf_clear(&screen->line);
	screen->column = 0;
}

bool screen_need(struct screen *screen, int columns, int indent)
{
	if (screen->column <= indent || screen->column + columns <= screen->options.width)
		return false;
	screen_end_line(screen);
	screen_pad(screen, indent);
	return true;
}

void screen_release(struct screen *screen)
{
	strings_release(&screen->lines);
	buf_release(&screen->line);
	screen->column = 0;
}
