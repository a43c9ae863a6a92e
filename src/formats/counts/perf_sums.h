/* Adds up the rows of `perf stat` as they stream by, keeping apart what was not counted together. */
#pragma once

#include "formats/counts/counts.h"
#include "formats/import/reader.h"

/* `first` is a line that was already taken from `lines`, or NULL. */
int perf_sums_read(struct reader *reader, struct lines *lines, const char *first, struct counts *counts);
