/* pmu_unavailable: what was asked for and is not served, each with one of the reasons in docs/metrics.md. */
#pragma once

#include "collect/collector.h"
#include "expose/expose.h"

/* NULL if the selected metric is served, or will be after its first turn. */
const char *why_metric_is_unavailable(const struct rotation *rotation, size_t metric);

void unavailable_expose(const struct collector *collector, struct expose *expose);
