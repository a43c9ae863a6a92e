/* What the daemon serves: the metrics, the status page and the config. */
#pragma once

#include "expose/snapshot.h"

/* A snapshot_writer, whose context is the daemon. */
void documents_write(void *daemon, const struct snapshot_request *request, struct buf *out);
