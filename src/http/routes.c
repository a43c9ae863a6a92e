#include "http/routes.h"

#include <microhttpd.h>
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

enum route routes_find(const struct routes *routes, const char *path)
{
	/* A server must take the absolute form too (RFC 9112, 3.2.2). */
	if (strncasecmp(path, "http://", 7) == 0 || strncasecmp(path, "https://", 8) == 0)
		path = strchr(strchr(path, ':') + 3, '/') ?: "/";
	return text_equal(path, routes->telemetry_path) ? ROUTE_METRICS : find_fixed(path);
}

struct answer answer_text(unsigned status, const char *text, struct buf *body)
{
	buf_add_text(body, text);
	buf_add_char(body, '\n');
	return (struct answer){ .status = status, .content_type = "text/plain; charset=utf-8" };
}

struct answer routes_answer(const struct routes *routes, enum route route, enum expose_format format,
			    struct buf *body)
{
	const struct http_content *content = &routes->content;
	struct expose expose = { .out = body, .format = format };

	switch (route) {
	case ROUTE_METRICS:
		content->metrics(content->context, &expose);
		expose_finish(&expose);
		return (struct answer){ .status = MHD_HTTP_OK, .content_type = metrics_types[format] };
	case ROUTE_PAGE:
		content->page(content->context, body);
		return (struct answer){ .status = MHD_HTTP_OK, .content_type = "text/html; charset=utf-8" };
	case ROUTE_CONFIG:
		content->config(content->context, body);
		return (struct answer){ .status = MHD_HTTP_OK, .content_type = "application/json" };
	case ROUTE_HEALTHY:
		return answer_text(MHD_HTTP_OK, "Healthy.", body);
	case ROUTE_READY:
		return content->ready(content->context)
			       ? answer_text(MHD_HTTP_OK, "Ready.", body)
			       : answer_text(MHD_HTTP_SERVICE_UNAVAILABLE, "Not ready.", body);
	default:
		buf_printf(body, "Not found. The metrics are at %s", routes->telemetry_path);
		return answer_text(MHD_HTTP_NOT_FOUND, "", body);
	}
}
