/* Names cut down for an axis, where the start of a long name tells the least. */
#pragma once

#include "base/buf.h"

/* "v8::internal::Heap::Sweep<int>(bool)" gives "Heap::Sweep", and "JS:*f /srv/app/a.js:1" gives "JS:*f
 * a.js:1". */
void heat_add_label(struct buf *out, const char *name);

/* For a name whose label is another's too, and which has its first `shared` bytes in common with that one. */
void heat_add_distinct_label(struct buf *out, const char *name, size_t shared);
