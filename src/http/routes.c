#include "http/routes.h"
#include "base/text.h"

#include <strings.h>

static const char *const fixed_paths[] = {
	[ROUTE_PAGE] = "/",
	[ROUTE_CONFIG] = "/config",
	[ROUTE_HEALTHY] = "/-/healthy",
	[ROUTE_READY] = "/-/ready",
};

static const char *const metrics_types[] = {
	[EXPOSE_TEXT] = "text/plain; version=0.0.4; charset=utf-8",
	[EXPOSE_OPENMETRICS] = "application/openmetrics-text; version=1.0.0; charset=utf-8",
};

static enum route find_fixed(const char *path)
{
	enum route route = ROUTE_PAGE;

	while (route < ROUTE_NONE && !text_equal(path, fixed_paths[route]))
		route++;
	return route;
}

int routes_check_telemetry_path(const char *path, struct error *error)
{
	enum route taken = find_fixed(path);

	if (path[0] != '/' || strpbrk(path, "?#"))
		return error_set(error, -EINVAL,
				 "--web.telemetry-path: '%s' is not a path. Write one such as /metrics.",
				 path);
	/* As in node_exporter, the metrics may take the place of the page. */
	if (taken != ROUTE_NONE && taken != ROUTE_PAGE)
		return error_set(error, -EINVAL,
				 "--web.telemetry-path: %s serves something else. Choose another path.",
				 path);
	return 0;
}

enum route routes_find(const char *telemetry_path, const char *path)
{
	/* A server must take the absolute form too (RFC 9112, 3.2.2). */
	if (strncasecmp(path, "http://", 7) == 0 || strncasecmp(path, "https://", 8) == 0)
		path = strchr(strchr(path, ':') + 3, '/') ?: "/";
	return text_equal(path, telemetry_path) ? ROUTE_METRICS : find_fixed(path);
}

const char *routes_content_type(const struct snapshot_request *request)
{
	if (request->document == DOCUMENT_METRICS)
		return metrics_types[request->format];
	return request->document == DOCUMENT_PAGE ? "text/html; charset=utf-8" : "application/json";
}
