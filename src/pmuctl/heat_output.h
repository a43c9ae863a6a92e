/* What the heat commands do with their results. */
#pragma once

#include "base/file.h"
#include "heat/trace.h"

/* Writes and commits the trace, if `file` is open. With `json`, the summary follows on standard output. */
int heat_output(const struct heat_trace *trace, struct outfile *file, bool json, struct error *error);

/* Logs the warnings, then the error if `r` is one. Returns the exit status. */
int heat_conclude(int r, const struct strings *warnings, const struct error *error);
