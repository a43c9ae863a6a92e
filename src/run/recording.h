/*
 * A recording: lines of text in zstd frames, each with a checksum and whole lines. docs/runs.md has the
 * format. Each interval is a frame, so a file that is cut opens up to there.
 */
#pragma once

#include "run/run.h"
#include "scrape/exposition.h"

#define RECORDING_FORMAT "pmuctl-recording"
#define ELAPSED_METRIC "elapsed_seconds"

enum { RECORDING_VERSION = 1, RECORDING_LARGEST_FRAME = 64 << 20, RECORDING_MOST_COLUMNS = 1 << 18 };

struct recorder;

struct recording_head {
	const char *source;   /* an address, or NULL for this process */
	char *const *command; /* or NULL */
	const char *config;   /* the daemon's /config, or NULL */
	double started;       /* Unix time */
};

/* It takes `first`, the scrape that the run starts from. Any old file stays until the first interval. */
int recorder_start(const char *path, bool keeps_old, const struct recording_head *head,
		   struct exposition *first, struct recorder **recorder, struct error *error);
void recorder_free(struct recorder *recorder);
DEFINE_CLEANUP(struct recorder *, recorder_free)

/*
 * Writes the interval up to `scrape`, which it takes. `at` is that scrape's seconds from the start, by the
 * caller's clock. Returns 1 if the daemon has not read its counters since the last.
 */
int recorder_add(struct recorder *recorder, struct exposition *scrape, double at, struct error *error);

/* `command_seconds` is 0 unless a command ran from its start to its end. */
int recorder_finish(struct recorder *recorder, int exit_status, double command_seconds, struct error *error);

size_t recorder_intervals(const struct recorder *recorder);

/* Whether a file starts as a recording does. */
bool recording_has_magic(const void *start, size_t size);

/* A file that is cut gets a note in the run. */
int recording_read(FILE *stream, struct run *run, struct error *error);
