/* pprof files, and what pmuctl keeps in their comments and labels. */
#pragma once

#include <pprof.pb-c.h>

#include "base/file.h"
#include "base/text.h"

#define COMMENT_VERSION "pmuctl profile, version 1"
#define COMMENT_LOST "lost samples: "
#define COMMENT_CUT "stacks cut short: "
#define COMMENT_METRIC "metric: "       /* NAME=FORMULA, over the names of the types */
#define COMMENT_RANKED_BY "ranked by: " /* METRIC=TYPE */
#define COMMENT_NO_LINES "without lines and inlined functions"
#define COMMENT_WHOLE_COMMAND "a command, from its start to its end"
#define COMMENT_NOTE "note: "

/* With several events, each has a type EVENT_samples. */
#define TYPE_SAMPLES "samples"
#define TYPE_CLOCK "cpu"

enum profile_label {
	LABEL_PROCESS,
	LABEL_CGROUP,
	LABEL_NAMESPACE,
	LABEL_POD,
	LABEL_CONTAINER,
	LABEL_WORKLOAD,
	PROFILE_LABELS,
};

extern const char *const profile_label_names[PROFILE_LABELS];

enum { PPROF_MOST_TYPES = 16, PPROF_MOST_INLINED = 256 };

void pprof_write(const Pprof__Profile *profile, FILE *stream);

/*
 * Takes the bytes with or without gzip. In the result every string index is valid, every sample has all of
 * its values, and ids are places in the lists plus one.
 */
int pprof_parse(const struct buf *bytes, Pprof__Profile **profile, struct error *error);
int pprof_read(const char *path, Pprof__Profile **profile, struct error *error);

void pprof_free(Pprof__Profile *profile);
DEFINE_CLEANUP(Pprof__Profile *, pprof_free)
