/* Event descriptions from the tables of Apple's CPU optimization guide. */
#pragma once

#include "table/table.h"

/* Reads the output of `pdftotext -raw -bbox`. Each event of the new table has only a name and its help. */
struct table *guide_parse(const char *words);
