/*
 * Command lines. A flag is declared once, in a table that also gives --help. It is written --name=VALUE,
 * --name VALUE or -n VALUE, anywhere among the operands; a switch is turned off by --no-name. A list
 * that is given twice adds up, and any other flag must then repeat its value.
 */
#pragma once

#include <stddef.h>

#include "base/text.h"

enum { EXIT_USAGE = 2 };

enum flag_kind {
	FLAG_SWITCH,   /* bool */
	FLAG_TEXT,     /* const char *, pointing into argv */
	FLAG_LIST,     /* struct strings; the flag may be repeated */
	FLAG_CPUS,     /* struct cpulist, which starts empty; the flag may be repeated */
	FLAG_NUMBER,   /* uint64_t: decimal, hex, or with k, M or G for powers of 1000 */
	FLAG_BYTES,    /* uint64_t, with K, M or G for powers of 1024 */
	FLAG_KIB,      /* the same, but a bare number is KiB */
	FLAG_DURATION, /* int64_t, in ns */
	FLAG_SECONDS,  /* the same, but a bare number is seconds */
	FLAG_SHARE,    /* double, such as 1% or 0.01 */
	FLAG_CHOICE,   /* int: the position in `value_name`, which reads "none|basic|all" */
};

struct flag {
	const char *name;
	char letter; /* or 0 */
	enum flag_kind kind;
	void *target; /* holds the default, and is written only if the flag is given */
	const char *value_name;
	const char *help;
};

struct usage {
	const char *command;  /* "pmuctl heat build" */
	const char *synopsis; /* "[FLAGS] SAMPLES MAP [ELF]" */
	const char *description;
	const struct flag *flags;
	size_t n_flags;
};

/* Both lists point into argv and end with NULL. */
struct operands {
	char **items;
	size_t count;
	char **command; /* what follows "--"; NULL without it */
};

enum { FLAGS_CONTINUE = -1 };

/*
 * Reads argv[1] onwards, and reorders it. Returns FLAGS_CONTINUE, or an exit status after it has printed the
 * help (0) or a fault (EXIT_USAGE).
 */
int flags_parse(const struct usage *usage, int argc, char **argv, struct operands *operands);

/* Logs the fault with a pointer to --help, and returns EXIT_USAGE. */
int usage_error(const struct usage *usage, const char *format, ...) PRINTF(2, 3);
