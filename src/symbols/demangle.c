#include "symbols/demangle.h"

#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

void demangle(char **name)
{
	if (strncmp(*name, "_Z", 2) != 0 && strncmp(*name, "_R", 2) != 0)
		return;

	/* Rust first: its older names are valid C++ too, and would keep their hash. */
	char *plain = rust_demangle(*name, DMGL_PARAMS) ?: cplus_demangle_v3(*name, DMGL_PARAMS | DMGL_ANSI);

	if (plain) {
		free(*name);
		*name = plain;
	}
}
