/* Following one exporter: as a live screen, or for a single snapshot. */
#pragma once

#include "pmuctl/top/client.h"
#include "pmuctl/top/screen.h"

struct watch_options {
	struct screen_options screen;
	int64_t interval_ns;
	bool as_json;
};

/* Both fail if the exporter does not answer at first. The live screen outlasts any later fault. */
int watch_live(struct top_client *client, const struct watch_options *options, struct error *error);
int watch_once(struct top_client *client, const struct watch_options *options, struct error *error);
