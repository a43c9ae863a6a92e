/*
 * Lines of text for a terminal. All text enters through screen_text(), which spells out whatever a terminal
 * could take for a command, so the only escape sequences in a line are the colours that are added here.
 */
#pragma once

#include "base/text.h"

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_GOOD,
	STYLE_HIGH,
	STYLE_ALERT,
	STYLE_BAR,
	STYLE_TOPDOWN, /* and one more for each further part */
};

struct screen_options {
	int width;
	bool clips;   /* cut a line at `width`; otherwise that only guides the layout */
	bool colour;  /* otherwise there is no escape sequence at all */
	bool unicode; /* LC_CTYPE is a UTF-8 locale; otherwise all is ASCII */
};

/* Start it with only `options` set. */
struct screen {
	struct screen_options options;
	bool is_faded; /* every style is drawn as STYLE_DIM */
	struct strings lines;
	struct buf line;
	int column;
};

void screen_release(struct screen *screen);

void screen_text(struct screen *screen, enum style style, const char *text);
void screen_printf(struct screen *screen, enum style style, const char *format, ...) PRINTF(3, 4);

/* Text that wraps between words, and goes on at the column `indent`. */
void screen_words(struct screen *screen, enum style style, int indent, const char *text);

/* Text that loses its start, not its end, where the line is too short. */
void screen_tail(struct screen *screen, enum style style, const char *text);

/* `share` of `width` columns is filled. NAN fills none. */
void screen_bar(struct screen *screen, enum style style, double share, int width);

/* One column, as tall as `share`. */
void screen_level(struct screen *screen, enum style style, double share);

void screen_pad(struct screen *screen, int column);
void screen_end_line(struct screen *screen);

/* Goes on at the column `indent` of the next line, unless `columns` more fit on this one. True if it did. */
bool screen_need(struct screen *screen, int columns, int indent);

/* The columns that screen_text() would take. */
int screen_measure(const struct screen *screen, const char *text);
