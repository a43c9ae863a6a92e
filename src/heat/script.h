/* Reads the samples out of `perf script` text, whichever fields it was asked to print. */
#pragma once

#include "base/lines.h"

struct script_sample {
	double seconds;
	uint64_t address, weight;
	bool in_chain;    /* older perf prints a call chain's addresses as offsets in their files */
	const char *tail; /* what follows the address; lasts until the callback returns */
};

/* The first few distinct events, as perf printed them. */
struct script_events {
	char names[8][128];
	size_t count;
};

struct script_reader {
	void (*on_sample)(void *context, const struct script_sample *sample);

	/* Settles "403120 1000", which is an address and a weight, or else a period and an address. */
	bool (*is_code)(void *context, uint64_t address);
	void *context;
	const char *only_event; /* or NULL */

	/* Results. */
	struct script_events taken, left_out;
	bool has_periods;
};

int script_read(struct script_reader *reader, struct lines *lines, struct error *error);

/* The event without its core PMU, terms and modifiers. The caller frees it. */
char *script_event_name(const char *event);

/* What perf printed after an address: "name+0x1f (/path)". Either text is NULL if perf gave or knew none. */
struct script_symbol {
	char *name, *module;
	uint64_t offset;
	bool has_offset;
};

/* How much of a sample's tail is the symbol and its file; the rest may differ between samples. */
size_t script_symbol_length(const char *tail);

/* That can still end with the page sizes of data and code, which only the other samples tell from a name. */
enum { SCRIPT_PAGE_SIZES = 2 };

/* The length of `tail` without its last word, if that can be a page size. */
size_t script_before_page_size(const char *tail, size_t length);

/* Cuts `tail` up. */
struct script_symbol script_parse_symbol(char *tail);

/* What is left of "armv8_cortex_a53/cycles/u" is the same on every kind of core. */
const char *script_event_without_pmu(const char *event);
