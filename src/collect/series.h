/* All that the collector knows, as series. */
#pragma once

#include "collect/collector.h"

/* Call collector_refresh() first. */
void collector_expose(const struct collector *collector, struct expose *expose);
