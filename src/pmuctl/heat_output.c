#include "pmuctl/heat_output.h"

#include <stdlib.h>

#include "base/log.h"
#include "heat/render.h"

int heat_output(const struct heat_trace *trace, struct outfile *file, bool json, struct error *error)
{
	CLEANUP(heat_layout_release) struct heat_layout layout = { 0 };
	int r = 0;

	if (file->stream) {
		heat_trace_write(trace, file->stream);
		r = outfile_commit(file, error);
	}
	if (r == 0 && json) {
		heat_layout_init(&layout, trace);
		heat_write_summary(&layout, stdout);
	}
	return r;
}

int heat_conclude(int r, const struct strings *warnings, const struct error *error)
{
	for (size_t i = 0; warnings && i < warnings->count; i++)
		log_warn("%s", warnings->items[i]);
	if (r < 0)
		log_error("%s", error->message);
	return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
