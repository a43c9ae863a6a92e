/* Blocks for the sites that no map covers: from the symbols of an ELF file, and from those that perf printed.
 */
#pragma once

#include "heat/sites.h"
#include "symbols/elf_image.h"

/* Places the sites that lie in the file's symbols. Fails, with the cause, if the samples show nothing of it.
 */
int native_place_in_elf(const char *path, const struct elf_image *image, struct sites *sites,
			struct heat_trace *trace, struct error *error);

/* Places all that are left, so that the shares are of all samples; unless nothing has a name. */
void native_place_by_name(struct sites *sites, struct heat_trace *trace);
