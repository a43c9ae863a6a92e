/* A comparison's JSON, for a terminal or a pull request. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/buf.h"

void comparison_add_text(const json_t *comparison, bool is_markdown, struct buf *out);
