/*
 * Sharing the PMU: a program that needs the counters to itself takes a lock, and every daemon pauses until
 * that program ends. The lock is a file in the runtime directory that only its owner can open.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"

#define SHARING_DEFAULT_DIRECTORY "/run/pmu-exporter"

/* A row of a flag table (base/flags.h), for a `const char *` that starts as SHARING_DEFAULT_DIRECTORY. */
#define SHARING_FLAG(directory)                                                                              \
	{                                                                                                    \
		"path.runtime", 0, FLAG_TEXT, (directory), "DIR",                                            \
			"Where the lock for sharing the PMU is (default " SHARING_DEFAULT_DIRECTORY ")."     \
	}

/* The daemon's side. Every call accepts NULL, so a daemon whose sharing_open() failed goes on counting. */
struct sharing;

/* Call it before privileges are dropped. */
int sharing_open(const char *directory, struct sharing **sharing, struct error *error);
void sharing_free(struct sharing *sharing);

/* The lock's path if it could not be made, for file_open() to be given later; otherwise NULL. */
const char *sharing_missing_lock(const struct sharing *sharing);

/* Readable when sharing_claim() may have a new answer; -1 for NULL. Ask for it again after each claim. */
int sharing_fd(const struct sharing *sharing);

/*
 * Call it before the first event is opened, and whenever the descriptor is readable. True: the counters are
 * ours, so start or resume. False: a pause is wanted, so stop counting and then call sharing_yield().
 */
bool sharing_claim(struct sharing *sharing);

/* Says that the counters are free. Repeating it is harmless. */
void sharing_yield(struct sharing *sharing);

/*
 * The other side. Waits for an earlier holder, then until every daemon has left the PMU. Returns a descriptor
 * or -errno. The lock lasts until the descriptor is closed or this process ends; children do not inherit it.
 */
int sharing_lock(const char *directory, struct error *error);

/* sharing_lock(), if a daemon has ever run here and we may pause it. Otherwise -1, and counting goes on
 * beside it. */
int sharing_borrow(const char *directory);
