/* What each path answers. */
#pragma once

#include "base/error.h"
#include "expose/snapshot.h"

struct http_content {
	struct snapshots *snapshots;
	const atomic_bool *is_ready;
};

enum route {
	ROUTE_METRICS = DOCUMENT_METRICS,
	ROUTE_PAGE = DOCUMENT_PAGE,
	ROUTE_CONFIG = DOCUMENT_CONFIG,
	ROUTE_HEALTHY,
	ROUTE_READY,
	ROUTE_NONE
};

int routes_check_telemetry_path(const char *path, struct error *error);
enum route routes_find(const char *telemetry_path, const char *path);
const char *routes_content_type(const struct snapshot_request *request);
