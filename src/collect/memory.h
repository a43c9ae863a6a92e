/* DRAM traffic in bytes, whatever the vendor: the totals of the metrics that table/uncore.h names. */
#pragma once

#include "collect/collector.h"
#include "table/uncore.h"

/* A built-in metric that its total of bytes serves in full, so that it needs no other series. */
bool memory_serves_metric(const struct domain *domain, size_t index);

/* The host's bandwidth over the window, in words. Adds nothing if it is not known. */
void memory_describe(const struct sampler *sampler, struct buf *out);

void memory_expose(const struct sampler *sampler, struct expose *expose);
