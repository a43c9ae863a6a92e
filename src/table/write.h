/* The writer of our own format. */
#pragma once

#include "table/table.h"

/* Writes the tables as one document that loads again with the same meaning. */
void tables_write(const struct table *const *tables, size_t count, struct buf *out);
