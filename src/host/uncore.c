#include "host/uncore.h"

#include "base/mem.h"

static bool has_file(const struct host *host, const char *pmu, const char *file)
{
	return host_has(host->sysfs, PMU_FOLDER "/%s/%s", pmu, file);
}

/* Older kernels give it no cpumask, and put its events on one CPU whichever is asked for. */
static bool hides_cpumask(const char *pmu)
{
	return text_after(pmu, "arm_dmc620_") != NULL;
}

void uncore_list(const struct host *host, struct strings *names)
{
	CLEANUP(strings_release) struct strings all = { 0 };

	host_list(&all, host->sysfs, PMU_FOLDER);
	for (size_t i = 0; i < all.count; i++)
		if (!text_equal(all.items[i], "software") && !text_equal(all.items[i], "cpu") &&
		    !has_file(host, all.items[i], "cpus"))
			strings_add(names, all.items[i]);
}

bool uncore_read_cpus(const struct host *host, const char *pmu, const struct cpulist *online,
		      const struct cpulist *each_cpu, struct cpulist *cpus)
{
	int r = host_read_cpus(cpus, host->sysfs, PMU_FOLDER "/%s/cpumask", pmu);

	if (r == -ENOENT && hides_cpumask(pmu)) {
		*cpus = (struct cpulist){ 0 };
		cpulist_add(cpus, MAX(cpulist_next(online, 0), 0));
	} else if (r == -ENOENT) {
		*cpus = *each_cpu;
	} else if (r < 0) { /* HiSilicon's driver writes -1 for none */
		return false;
	}

	struct cpulist usable = *cpus;

	cpulist_intersect(&usable, online);
	return cpulist_count(&usable) > 0;
}

static const struct table *find_builtin(const struct host *host, const struct uncore_tables *builtins,
					const char *pmu)
{
	char identifier[PMU_IDENTIFIER_SIZE];
	int r = host_read_text(identifier, sizeof(identifier), host->sysfs, PMU_FOLDER "/%s/identifier", pmu);

	return uncore_tables_find(builtins, pmu, r == 0 ? identifier : NULL);
}

static bool names_pmu(const struct table *table, const char *pmu)
{
	for (size_t i = 0; table && i < table->n_events; i++)
		if (event_names_pmu(&table->events[i], pmu))
			return true;
	return false;
}

/* Whether events/ has a file of the event's name, which encodes it in the same way. */
static bool driver_confirms(const struct pmu *pmu, const struct event *event)
{
	struct perf_event_attr ours, listed;

	return pmu_has_event(pmu, event->name) && pmu_encode_event(pmu, event, &ours, NULL) == 0 &&
	       pmu_encode_event(pmu, &(struct event){ .terms = event->name }, &listed, NULL) == 0 &&
	       ours.config == listed.config && ours.config1 == listed.config1 &&
	       ours.config2 == listed.config2;
}

/* perf's files ask for an identifier that older drivers, such as the CMN's in Linux 6.1, do not give. */
static struct table *waive_identifiers(const struct pmu *pmu, const struct table *config)
{
	struct table *waived = table_copy(config);

	for (struct event *event = waived->events; event < waived->events + waived->n_events; event++)
		if (event->identifier && event_names_pmu(event, pmu->name) && driver_confirms(pmu, event))
			free(TAKE_PTR(event->identifier));
	return waived;
}

int uncore_load(const struct host *host, const char *name, const struct uncore_tables *builtins,
		const struct table *config, struct pmu **pmu, struct table **table)
{
	const struct table *builtin = builtins ? find_builtin(host, builtins, name) : NULL;
	CLEANUP(pmu_freep) struct pmu *loaded = NULL;

	if (!names_pmu(config, name))
		config = NULL;
	if (!builtin && !config)
		return 0;

	int r = pmu_load(host, name, &loaded);

	if (r < 0)
		return r;

	CLEANUP(table_freep)
	struct table *waived = config && !loaded->identifier ? waive_identifiers(loaded, config) : NULL;
	struct table *made = uncore_table_new(builtin, waived ? waived : config, name, loaded->identifier);

	if (made) {
		*table = made;
		*pmu = TAKE_PTR(loaded);
	}
	return 0;
}

/* The others trace, probe, or count for each CPU apart. */
static bool is_system_pmu(const struct host *host, const char *pmu)
{
	return hides_cpumask(pmu) || (has_file(host, pmu, "cpumask") && !text_after(pmu, "arm_spe"));
}

static void explain_lack(struct uncore_survey *survey, bool virtualized)
{
	bool has_imx8 = false;

	for (size_t i = 0; i < survey->count; i++)
		has_imx8 |= text_after(survey->pmus[i].name, "imx8_ddr") != NULL;
	if (has_imx8) {
		survey->why_none =
			"the driver of imx8_ddr does not say which chip this is, so the bytes in one "
			"count are not known";
		survey->fix =
			"On an i.MX 8M, use a device tree that names the chip, as fsl,imx8mm-ddr-pmu does. "
			"Otherwise name its events in a --pmu-config.";
	} else if (survey->count > 0) {
		survey->why_none = "no system PMU of this host has a built-in table";
		survey->fix =
			"Name its events in a --pmu-config, or give that flag the chip's sys folder from "
			"Linux's tools/perf/pmu-events.";
	} else if (virtualized) {
		survey->why_none =
			"this virtual machine has no system PMU, as hypervisors do not pass them on";
		survey->fix = "Run the daemon on the host, or on a bare-metal instance.";
	} else {
		survey->why_none = "the kernel has no system PMU";
		survey->fix =
			"Load the chip's driver, such as arm-cmn, arm_dsu_pmu or arm_dmc620_pmu, and check "
			"that ACPI or the device tree describes the PMU.";
	}
}

void uncore_survey(const struct host *host, bool virtualized, struct uncore_survey *survey)
{
	CLEANUP(uncore_tables_release) struct uncore_tables builtins = uncore_tables_load();
	CLEANUP(strings_release) struct strings names = { 0 };

	*survey = (struct uncore_survey){ 0 };
	uncore_list(host, &names);
	for (size_t i = 0; i < names.count; i++) {
		if (!is_system_pmu(host, names.items[i]))
			continue;

		const struct table *table = find_builtin(host, &builtins, names.items[i]);

		*ARRAY_APPEND(survey->pmus, survey->count) = (struct uncore_pmu){
			.name = xstrdup(names.items[i]),
			.table = table ? xstrdup(table->name) : NULL,
			.gives_bandwidth = table && uncore_table_gives_bandwidth(table),
		};
		survey->n_with_table += table != NULL;
	}
	if (survey->n_with_table == 0)
		explain_lack(survey, virtualized);
}

void uncore_survey_release(struct uncore_survey *survey)
{
	for (size_t i = 0; i < survey->count; i++) {
		free(survey->pmus[i].name);
		free(survey->pmus[i].table);
	}
	free(survey->pmus);
	*survey = (struct uncore_survey){ 0 };
}
