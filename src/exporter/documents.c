#include "exporter/documents.h"

#include "collect/series.h"
#include "exporter/daemon.h"
#include "exporter/page.h"
#include "sample/describe.h"

static void write_metrics(const struct daemon *daemon, struct expose *expose)
{
	collector_expose(daemon->collector, expose);
	expose_family(expose, SERIES_RELOADS);
	expose_value(expose, LABEL(NULL, "result", "success"), (double)daemon->good_reloads);
	expose_value(expose, LABEL(NULL, "result", "failure"), (double)daemon->failed_reloads);
	expose_single(expose, SERIES_LAST_RELOAD, !daemon->reload_fault);
	expose_family(expose, SERIES_BUILD_INFO);
	expose_value(expose, LABEL(NULL, "version", PMU_VERSION), 1);
	process_expose(&daemon->process, expose);
	expose_finish(expose);
}

void documents_write(void *context, const struct snapshot_request *request, struct buf *out)
{
	struct daemon *daemon = context;

	if (request->document == DOCUMENT_CONFIG) {
		sampler_write_config(daemon->collector->sampler, out);
		return;
	}
	collector_refresh(daemon->collector, perf_now_ns());
	if (request->document == DOCUMENT_PAGE)
		page_write(daemon, out);
	else
		write_metrics(daemon, &(struct expose){ .out = out,
							.format = request->format,
							.excluded = request->excluded });
}
