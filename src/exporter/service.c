#include "exporter/service.h"

#include <stdlib.h>
#include <systemd/sd-daemon.h>

#include "base/clock.h"
#include "base/parse.h"
#include "base/text.h"

void service_init(struct service *service)
{
	uint64_t timeout_us;

	if (sd_watchdog_enabled(0, &timeout_us) > 0)
		service->watchdog_interval_ns = (int64_t)MIN(timeout_us, UINT32_MAX) * NS_PER_US / 2;
}

void service_release(struct service *service)
{
	buf_release(&service->status);
	buf_release(&service->sent_status);
}

bool service_is_supervised(void)
{
	return getenv("NOTIFY_SOCKET") != NULL;
}

void service_ready(void)
{
	sd_notify(0, "READY=1");
}

void service_reloading(void)
{
	sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%jd", (intmax_t)(monotonic_ns() / NS_PER_US));
}

void service_stopping(void)
{
	sd_notify(0, "STOPPING=1");
}

void service_send_status(struct service *service)
{
	if (text_equal(buf_text(&service->status), service->sent_status.data))
		return;
	buf_clear(&service->sent_status);
	buf_add_text(&service->sent_status, buf_text(&service->status));
	sd_notifyf(0, "STATUS=%s", buf_text(&service->status));
}

int64_t service_tick(struct service *service, int64_t now_ns)
{
	if (!service->watchdog_interval_ns)
		return INT64_MAX;
	/* A little early, so that it shares a slice's wake-up and needs none of its own. */
	if (now_ns >= service->next_ping_ns - service->watchdog_interval_ns / 4) {
		sd_notify(0, "WATCHDOG=1");
		service->next_ping_ns = now_ns + service->watchdog_interval_ns;
	}
	return service->next_ping_ns;
}
