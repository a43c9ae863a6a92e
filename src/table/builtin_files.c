#include "table/builtin_files.h"

#include <strings.h>

const struct builtin_file *builtin_find_file(const char *name)
{
	for (const struct builtin_file *file = builtin_files; file->name; file++)
		if (strcasecmp(file->name, name) == 0)
			return file;
	return NULL;
}

void table_builtin_names(bool uncore, struct strings *names)
{
	for (const struct builtin_file *file = builtin_files; file->name; file++)
		if (file->is_uncore == uncore)
			strings_add(names, file->name);
}

bool builtin_is_uncore(const char *name)
{
	const struct builtin_file *file = builtin_find_file(name);

	return file && file->is_uncore;
}
