/* The texts of the built-in tables. */
#pragma once

#include "base/text.h"

struct builtin_file {
	const char *name, *text;
	bool is_uncore;
};

/* Made by mk/tables.mk. The last has no name. */
extern const struct builtin_file builtin_files[];

/* In any letter case; NULL if there is none. */
const struct builtin_file *builtin_find_file(const char *name);

/* Adds the names of the built-in tables, sorted: those of config/tables/uncore/, or all the others. */
void table_builtin_names(bool uncore, struct strings *names);

bool builtin_is_uncore(const char *name);
