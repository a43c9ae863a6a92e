/* What a profile samples: the events that were named, and those of the metrics that were. */
#pragma once

#include "perf/sampled_event.h"

enum { PROFILE_MOST_EVENTS = 8 };

/* Start it zeroed. */
struct profile_events {
	struct sampled_event events[PROFILE_MOST_EVENTS];
	size_t count;
	size_t main;             /* the event that functions are ranked by */
	struct strings metrics;  /* NAME=FORMULA */
	struct strings rankings; /* METRIC=TYPE: the event that each is ranked by */
};

int profile_events_add(struct profile_events *set, const struct topology *topology,
		       const struct config *config, const char *name, struct error *error);
void profile_events_release(struct profile_events *set);

bool profile_events_need_counters(const struct profile_events *set);

/* The name of the event's sample type, which Pyroscope wants to be a word. The caller frees it. */
char *profile_type_name(const char *event);
