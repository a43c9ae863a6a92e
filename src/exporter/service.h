/* What systemd is told. Outside systemd all of this does nothing. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"

/* Start it zeroed. */
struct service {
	int64_t watchdog_interval_ns, next_ping_ns;
	struct buf status, sent_status; /* the last one sent */
};

void service_init(struct service *service);
void service_release(struct service *service);

/* Whether anyone listens. */
bool service_is_supervised(void);

void service_ready(void);
void service_reloading(void);
void service_stopping(void);

/* Sends `status`, if it has changed. */
void service_send_status(struct service *service);

/* Pings the watchdog when that is due or nearly so. Returns the latest time for the next call. */
int64_t service_tick(struct service *service, int64_t now_ns);
