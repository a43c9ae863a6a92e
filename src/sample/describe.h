/* The sampler's state in words, for the log, systemd and the status page. */
#pragma once

#include "sample/state.h"

/* NULL while hardware events are counted; otherwise the cause and the fix. */
const char *sampler_why_no_hardware(const struct sampler *sampler);

/* One line on what is counted. */
void sampler_describe(const struct sampler *sampler, struct buf *out);

/* The tables in use, in our format. */
void sampler_write_config(const struct sampler *sampler, struct buf *out);

/* Logs the plan, or why there is none. */
void rotation_log_plan(const struct rotation *rotation);
