/* The tables of config/tables/, which are compiled in as text and parsed when they are asked for. */
#pragma once

#include "table/builtin_files.h"
#include "table/cores.h"

/* A copy of a built-in table, such as "software". */
int table_builtin(const char *name, struct table **table, struct error *error);

/* The name of the built-in table for a core. There always is one. */
const char *builtin_name_for_core(const struct core_identity *core);

/* The name of the table that is made for this very core, or NULL. */
const char *builtin_name_for_midr(uint32_t midr);

/* The table for a core, with the count of slots that the kernel gives, if it does. */
struct table *builtin_for_core(const struct core_identity *core);

/* The events, constants and metrics of all built-in tables of cores, in one. */
struct table *builtin_union(void);

/*
 * table_overlay(), and more: the metrics below that need what `top` removes go too, and an event that `top`
 * lists without a code keeps the one that it has below.
 */
void table_extend(struct table *table, const struct table *top);
