#include "host/topology.h"

#include "base/file.h"
#include "base/mem.h"
#include "base/outage.h"
#include "host/platform.h"

#define CPU_FOLDER "devices/system/cpu"

uint32_t topology_read_midr(const struct host *host, int cpu)
{
	enum { LARGEST_CPUINFO = 16 << 20 };
	uint64_t midr;

	if (host_read_u64(&midr, host->sysfs, CPU_FOLDER "/cpu%d/regs/identification/midr_el1", cpu) == 0)
		return (uint32_t)midr;

	CLEANUP(freep) char *path = xasprintf("%s/cpuinfo", host->procfs);
	CLEANUP(buf_release) struct buf cpuinfo = { 0 };

	return file_read(path, LARGEST_CPUINFO, &cpuinfo, NULL) == 0 ? cpuinfo_midr(buf_text(&cpuinfo), cpu)
								     : 0;
}

int topology_read_online(const struct host *host, struct cpulist *online)
{
	return host_read_cpus(online, host->sysfs, CPU_FOLDER "/online");
}

/* Revisions of one core share a type, since they would share its labels. */
static struct core_type *find_type(struct topology *topology, const char *pmu, const char *name)
{
	for (size_t i = 0; i < topology->n_types; i++)
		if (text_equal(topology->types[i].pmu->name, pmu) &&
		    text_equal(topology->types[i].name, name))
			return &topology->types[i];
	return NULL;
}

static int type_for(const struct host *host, struct topology *topology, const struct core_identity *identity,
		    struct core_type **out)
{
	CLEANUP(freep) char *name = core_name(identity);
	struct core_type *type = find_type(topology, identity->pmu, name);

	if (!type) {
		struct pmu *pmu;
		int r = pmu_load(host, identity->pmu, &pmu);

		if (r < 0)
			return r;
		type = ARRAY_APPEND(topology->types, topology->n_types);
		type->pmu = pmu;
		type->name = TAKE_PTR(name);
		type->identity = *identity;
		type->identity.pmu = pmu->name;
	}
	*out = type;
	return 0;
}

static int add_types(const struct host *host, struct topology *topology, const struct pmu *pmu)
{
	struct core_identity identity = { .pmu = pmu->name, .generic = !pmu_is_arm_core(pmu) };
	struct core_type *type = NULL;
	uint64_t slots = 0;

	host_read_u64(&slots, host->sysfs, PMU_FOLDER "/%s/caps/slots", pmu->name);
	identity.slots = (unsigned)slots;
	cpulist_foreach(cpu, &topology->online) {
		if (pmu->lists_cpus && !cpulist_has(&pmu->cpus, cpu))
			continue;

		uint32_t midr = identity.generic ? 0 : topology_read_midr(host, cpu);

		if (!type || midr != identity.midr) {
			identity.midr = midr;

			int r = type_for(host, topology, &identity, &type);

			if (r < 0)
				return r;
		}
		cpulist_add(&type->cpus, cpu);
	}
	return 0;
}

static int load_types(const struct host *host, struct topology *topology, struct error *error)
{
	CLEANUP(strings_release) struct strings names = { 0 };

	host_list(&names, host->sysfs, PMU_FOLDER);
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];
		CLEANUP(pmu_freep) struct pmu *pmu = NULL;

		/* A large server has hundreds of other PMUs, with hundreds of files each. */
		if (!text_equal(name, "cpu") && !host_has(host->sysfs, PMU_FOLDER "/%s/cpus", name))
			continue;

		int r = pmu_load(host, name, &pmu);

		if (r == 0 && (pmu_is_arm_core(pmu) || pmu_is_other_core(pmu)))
			r = add_types(host, topology, pmu);
		if (r < 0)
			return error_set(error, r,
					 "%s/" PMU_FOLDER "/%s cannot be read: %s. Check --path.sysfs.",
					 host->sysfs, name, strerror(-r));
	}
	return 0;
}

int topology_load(const struct host *host, struct topology **out, struct error *error)
{
	CLEANUP(topology_freep) struct topology *topology = xcalloc(1, sizeof(*topology));
	struct cpulist tickless = { 0 };

	WATCH_FOR_OUTAGE(outage);

	int r = topology_read_online(host, &topology->online);

	if (r < 0)
		return error_set(error, r,
				 "%s/" CPU_FOLDER "/online cannot be read: %s. Mount sysfs, or name it with "
				 "--path.sysfs.",
				 host->sysfs, strerror(-r));
	host_read_cpus(&topology->present, host->sysfs, CPU_FOLDER "/present");
	cpulist_unite(&topology->present, &topology->online);
	host_read_cpus(&topology->isolated, host->sysfs, CPU_FOLDER "/isolated");
	host_read_cpus(&tickless, host->sysfs, CPU_FOLDER "/nohz_full");
	cpulist_unite(&topology->isolated, &tickless);
	topology->platform = platform_model(host);
	topology->cpu_model = platform_cpu_model(host);
	host_read_text(topology->kernel, sizeof(topology->kernel), host->procfs, "sys/kernel/osrelease");
	topology->virtualized = platform_is_virtual(host);
	r = outage_or(&outage, load_types(host, topology, error), error);
	if (r < 0)
		return r;
	*out = TAKE_PTR(topology);
	return 0;
}

void topology_free(struct topology *topology)
{
	if (!topology)
		return;
	for (size_t i = 0; i < topology->n_types; i++) {
		pmu_free(topology->types[i].pmu);
		free(topology->types[i].name);
	}
	free(topology->types);
	free(topology->cpu_model);
	free(topology->platform);
	free(topology);
}

/* The common events for which Linux has a file in events/ whenever the core implements them. */
static bool sysfs_decides(uint64_t code)
{
	static const struct {
		uint16_t first, last;
	} named[] = { { 0x0001, 0x001d }, { 0x001f, 0x003f }, { 0x4000, 0x4006 },
		      { 0x4009, 0x400c }, { 0x400e, 0x400e }, { 0x4010, 0x4013 },
		      { 0x4018, 0x401b }, { 0x4020, 0x4022 }, { 0x4024, 0x4026 } };

	for (size_t i = 0; i < ARRAY_SIZE(named); i++)
		if (code >= named[i].first && code <= named[i].last)
			return true;
	return false;
}

const char *core_pmu_why_missing(const struct pmu *pmu, const struct event *event)
{
	struct perf_event_attr attr;

	if (event->generic || !pmu_is_arm_core(pmu) || pmu_is_apple(pmu))
		return NULL;
	if (pmu_encode_event(pmu, event, &attr, NULL) < 0)
		return "this PMU cannot encode it";
	if (sysfs_decides(attr.config) && !pmu_lists_config(pmu, attr.config))
		return WHY_UNLISTED;
	return NULL;
}

const char *core_type_why_missing(void *core_type, const struct event *event)
{
	return core_pmu_why_missing(((const struct core_type *)core_type)->pmu, event);
}
