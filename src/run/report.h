/* All that a report shows, as JSON, and the page that draws it. Later runs are compared with the first. */
#pragma once

#include <stdio.h>

#include "run/run.h"

json_t *runs_report(struct run *const *runs, size_t count);
void report_write_page(const json_t *report, FILE *stream);
