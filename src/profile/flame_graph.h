/* A summary's paths of calls. It must have been made with `calls`. */
#pragma once

#include "profile/summary.h"

/* Lines of "ROOT;...;LEAF VALUE". With a baseline, its scaled value comes first, as flamegraph.pl reads it.
 */
void flame_graph_write_folded(const struct profile_summary *summary, FILE *stream);

/* One HTML file that needs no network. */
void flame_graph_write_page(const struct profile_summary *summary, FILE *stream);
