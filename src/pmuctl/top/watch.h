/* Following one exporter: as a live screen, or for a single snapshot. */
#pragma once

#include "pmuctl/top/screen.h"
#include "scrape/client.h"

struct watch_options {
	struct screen_options screen;
	int64_t interval_ns;
	bool as_json;
};

/* Both fail if the exporter does not answer at first. The live screen outlasts any later fault. */
int watch_live(struct scrape_client *client, const struct watch_options *options, struct error *error);
int watch_once(struct scrape_client *client, const struct watch_options *options, struct error *error);
