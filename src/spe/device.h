/* The host's SPE PMUs, and why it has none or they cannot be used. */
#pragma once

#include "host/ring.h"
#include "spe/filter.h"

/* The kernel keeps a byte of the AUX ring free, and SPE rounds that up to a page: two pages lose records. */
enum { SPE_FEWEST_AUX_PAGES = 4 };

struct spe_device {
	struct pmu *pmu;
	uint32_t min_interval;
};

/* Start it zeroed, under CLEANUP(spe_devices_release). */
struct spe_devices {
	struct spe_device *items;
	size_t count;
};

/* -ENODEV if there is none; the message then gives the likely cause and the fix. */
int spe_devices_find(const struct host *host, struct spe_devices *devices, struct error *error);
void spe_devices_release(struct spe_devices *devices);

/* Fills `attr` for a disabled event, with the period as the driver will round it. */
int spe_device_encode(const struct spe_device *device, const struct spe_filter *filter, uint64_t period,
		      struct perf_event_attr *attr, struct error *error);

/* Says why an SPE event could not be opened, and returns `code`. */
int spe_explain_open_error(const struct host *host, int code, int cpu, bool cpu_wide, struct error *error);

/* Maps both rings of an SPE event. */
int spe_map_rings(struct ring *ring, int fd, size_t data_size, size_t aux_size, struct error *error);
