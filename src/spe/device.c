#include "spe/device.h"

#include "base/mem.h"
#include "base/outage.h"
#include "host/platform.h"
#include "host/topology.h"
#include "spe/period.h"

/* The largest that the architecture allows, for a driver that does not tell. */
enum { SAFE_MIN_INTERVAL = 4096 };

/* ACPI's device has a fixed name; one from a device tree is known by what it is compatible with. */
static bool firmware_describes_spe(const struct host *host)
{
	CLEANUP(strings_release) struct strings names = { 0 };
	char alias[256];

	host_list(&names, host->sysfs, PLATFORM_DEVICES);
	for (size_t i = 0; i < names.count; i++)
		if (text_after(names.items[i], "arm,spe-v1") ||
		    (host_read_text(alias, sizeof(alias), host->sysfs, PLATFORM_DEVICES "/%s/modalias",
				    names.items[i]) == 0 &&
		     strstr(alias, "statistical-profiling-extension")))
			return true;
	return false;
}

static bool boot_option(const struct host *host, const char *const *spellings)
{
	CLEANUP(strings_release) struct strings words = { 0 };
	char line[4096];

	if (host_read_text(line, sizeof(line), host->procfs, "cmdline") == 0)
		strings_split(&words, line, " ");
	for (; *spellings; spellings++)
		if (strings_contain(&words, *spellings))
			return true;
	return false;
}

static bool kpti_is_surely_on(const struct host *host)
{
	char text[128];

	return boot_option(host, (const char *[]){ "kpti=1", "kpti=on", NULL }) ||
	       (host_read_text(text, sizeof(text), host->sysfs,
			       "devices/system/cpu/vulnerabilities/meltdown") == 0 &&
		strstr(text, "PTI"));
}

static const char *why_absent(const struct host *host)
{
	if (topology_read_midr(host, 0) == 0)
		return "it is a feature of Arm cores from Armv8.2 on, and this host has none. Record on one "
		       "that has; the recording can be read here.";
	if (platform_is_virtual(host))
		return "this is a virtual machine, and hypervisors do not pass SPE on. Use a bare-metal "
		       "host.";
	if (kpti_is_surely_on(host))
		return "kernel page-table isolation hides the profiling buffer. Boot with kpti=off, if the "
		       "core is not affected by Meltdown.";
	if (!host_has(host->sysfs, "bus/platform/drivers/arm_spe_pmu"))
		return "the kernel module is not loaded. Run 'modprobe arm_spe_pmu', or use a kernel with "
		       "CONFIG_ARM_SPE_PMU.";
	if (!firmware_describes_spe(host))
		return "the firmware (ACPI or the device tree) does not describe it. If the core has SPE, "
		       "turn it on in the firmware's settings or update the firmware.";
	if (boot_option(host, (const char *[]){ "kpti=0", "kpti=off", "mitigations=off", NULL }))
		return "the driver gave up, most likely because the firmware keeps the profiling buffer (see "
		       "'dmesg | grep spe'). Turn SPE on in the firmware's settings or update the firmware.";
	return "the driver gave up. If 'dmesg | grep spe' says that the buffer is inaccessible, boot with "
	       "kpti=off; if it is owned by a higher exception level, turn SPE on in the firmware's "
	       "settings.";
}

int spe_devices_find(const struct host *host, struct spe_devices *devices, struct error *error)
{
	CLEANUP(strings_release) struct strings names = { 0 };

	WATCH_FOR_OUTAGE(outage);
	host_list(&names, host->sysfs, PMU_FOLDER);
	for (size_t i = 0; i < names.count; i++) {
		struct pmu *pmu;
		uint64_t min_interval;

		if (!text_after(names.items[i], "arm_spe_") || pmu_load(host, names.items[i], &pmu) < 0)
			continue;
		if (host_read_u64(&min_interval, host->sysfs, PMU_FOLDER "/%s/caps/min_interval", pmu->name) <
			    0 ||
		    min_interval < SPE_PERIOD_STEP || min_interval > SPE_LONGEST_PERIOD)
			min_interval = SAFE_MIN_INTERVAL;
		*ARRAY_APPEND(devices->items, devices->count) =
			(struct spe_device){ pmu, (uint32_t)min_interval };
	}

	int r = devices->count ? 0 : error_set(error, -ENODEV, "SPE is not available: %s", why_absent(host));

	r = outage_or(&outage, r, error);
	if (r < 0)
		spe_devices_release(devices);
	return r;
}

void spe_devices_release(struct spe_devices *devices)
{
	for (size_t i = 0; i < devices->count; i++)
		pmu_free(devices->items[i].pmu);
	free(devices->items);
	*devices = (struct spe_devices){ 0 };
}

int spe_device_encode(const struct spe_device *device, const struct spe_filter *filter, uint64_t period,
		      struct perf_event_attr *attr, struct error *error)
{
	*attr = (struct perf_event_attr){
		.type = device->pmu->type,
		.size = sizeof(*attr),
		.sample_period = spe_round_period(period, device->min_interval),
		.disabled = true,
	};
	return spe_filter_encode(filter, device->pmu, attr, error);
}

int spe_explain_open_error(const struct host *host, int code, int cpu, bool cpu_wide, struct error *error)
{
	if (code == -EBUSY)
		return error_set(
			error, code,
			"SPE has one user at a time, and on CPU %d another program has it. End that program "
			"(perf record, or pmu-exporter --spe), or run under 'pmuctl exclusive' as root.",
			cpu);
	if (code == -EOPNOTSUPP)
		return error_set(
			error, code,
			"the SPE of CPU %d lacks one of the filters, or cannot filter on one of the events. "
			"Use fewer.",
			cpu);
	return host_explain_open_error(host, code, cpu_wide, error);
}

int spe_map_rings(struct ring *ring, int fd, size_t data_size, size_t aux_size, struct error *error)
{
	int r = ring_map(ring, fd, data_size) ?: ring_map_aux(ring, fd, aux_size);

	if (r == 0)
		return 0;
	ring_unmap(ring);
	return error_set(
		error, r, "SPE's rings of %zu KiB for each CPU cannot be mapped: %s. %s",
		(perf_page_size() + data_size + aux_size) / 1024, strerror(-r),
		r == -EPERM ? "Raise kernel.perf_event_mlock_kb or the limit on locked memory (ulimit -l, "
			      "LimitMEMLOCK=)."
			    : "Free some memory, or use fewer CPUs.");
}
