#include <fnmatch.h>

#include "base/mem.h"
#include "pmu/domain.h"
#include "pmuctl/doctor/checkup.h"

#define ADD_A_NODE                                                                                           \
	"Use a newer device tree, or add a node with compatible = \"arm,armv8-pmuv3\" (or the core's own, "  \
	"such "                                                                                              \
	"as \"arm,cortex-a53-pmu\") and the PMU's interrupts from the SoC's manual."

static char *format_cpus(const struct cpulist *cpus)
{
	struct buf text = { 0 };

	buf_add_text(&text, cpulist_count(cpus) == 1 ? "CPU " : "CPUs ");
	cpulist_format(cpus, &text);
	return buf_take(&text);
}

void check_machine(struct checkup *checkup)
{
	const struct topology *topology = checkup->topology;

	checkup_add(checkup, "machine", VERDICT_OK, NULL, "%s%s%s, with %d of %d CPUs online.",
		    topology->platform, topology->platform[0] ? ": " : "",
		    topology->virtualized ? "a virtual machine" : "no sign of a hypervisor",
		    cpulist_count(&topology->online), cpulist_count(&topology->present));
}

/* Vendors also call their power management units "pmu", so these name the cores. */
static bool device_tree_describes_pmu(const struct host *host)
{
	static const char *const patterns[] = { "*Carm,armv8-pmuv3*",    "*Carm,cortex-*-pmu*",
						"*Carm,neoverse-*-pmu*", "*Capple,*storm-pmu*",
						"*Cqcom,krait-pmu*",     "*Ccavium,thunder-pmu*" };
	CLEANUP(strings_release) struct strings names = { 0 };
	char alias[256];

	host_list(&names, host->sysfs, PLATFORM_DEVICES);
	for (size_t i = 0; i < names.count; i++) {
		host_read_text(alias, sizeof(alias), host->sysfs, PLATFORM_DEVICES "/%s/modalias",
			       names.items[i]);
		for (size_t p = 0; p < ARRAY_SIZE(patterns); p++)
			if (fnmatch(patterns[p], alias, 0) == 0)
				return true;
	}
	return false;
}

/* Under ACPI an arm64 kernel may still show a stub of a tree, which has no CPUs. */
static bool has_device_tree(const struct host *host)
{
	return host_has(host->sysfs, "firmware/devicetree/base/cpus");
}

static void explain_no_pmu(struct checkup *checkup)
{
	const struct host *host = checkup->host;

	if (checkup->topology->virtualized || !has_device_tree(host))
		checkup_add_message(checkup, "pmu", VERDICT_FAILURE,
				    "No hardware events: ", why_no_core_pmu(checkup->topology));
	else if (device_tree_describes_pmu(host))
		checkup_add(checkup, "pmu", VERDICT_FAILURE,
			    "See 'dmesg | grep -i -e pmu -e perfevents', and use a kernel with "
			    "CONFIG_HW_PERF_EVENTS.",
			    "The device tree describes a PMU, but no driver has taken it.");
	else
		checkup_add(checkup, "pmu", VERDICT_FAILURE, ADD_A_NODE,
			    "The PMU is missing from the device tree.");
}

void check_pmus(struct checkup *checkup)
{
	const struct topology *topology = checkup->topology;
	struct cpulist without = topology->online;

	if (topology->n_types == 0) {
		explain_no_pmu(checkup);
		return;
	}
	for (const struct core_type *type = topology->types; type < topology->types + topology->n_types;
	     type++) {
		CLEANUP(freep) char *cpus = format_cpus(&type->cpus);

		checkup_add(checkup, "pmu", VERDICT_OK, NULL, "%s serves %s (%s).", type->pmu->name, cpus,
			    type->name);
		cpulist_subtract(&without, &type->cpus);
	}

	CLEANUP(freep) char *cpus = format_cpus(&without);

	if (cpulist_count(&without) > 0)
		checkup_add(checkup, "pmu", VERDICT_WARNING,
			    has_device_tree(checkup->host)
				    ? ADD_A_NODE
				    : "Update the firmware, whose ACPI tables name each CPU's PMU.",
			    "No PMU serves %s, so work there is not counted.", cpus);
}

void check_isolation(struct checkup *checkup)
{
	struct cpulist isolated = checkup->topology->isolated;

	cpulist_intersect(&isolated, &checkup->topology->online);

	CLEANUP(freep) char *cpus = format_cpus(&isolated);

	if (cpulist_count(&isolated) == 0)
		checkup_add(checkup, "isolation", VERDICT_OK, NULL, "No CPU is isolated.");
	else
		checkup_add(checkup, "isolation", VERDICT_NOTE,
			    "To count there too, at about two interrupts a second, name every CPU in the "
			    "daemon's --cpus.",
			    "The daemon leaves %s alone, because of isolcpus or nohz_full.", cpus);
}
