/* The host's CPUs, divided by PMU and by kind of core. */
#pragma once

#include "host/pmu.h"
#include "table/cores.h"

struct core_type {
	struct core_identity identity; /* its `pmu` is pmu->name */
	struct pmu *pmu;
	char *name;          /* the `core` label */
	struct cpulist cpus; /* those that are online */
};

struct topology {
	struct core_type *types; /* none if the kernel has no PMU for the cores */
	size_t n_types;
	struct cpulist present, online;
	struct cpulist isolated; /* isolcpus and nohz_full */
	char *cpu_model;         /* may be empty */
	char *platform;          /* the DMI or device-tree model; may be empty */
	bool virtualized;
	char kernel[65]; /* its release; may be empty */
};

int topology_load(const struct host *host, struct topology **topology, struct error *error);
void topology_free(struct topology *topology);
DEFINE_CLEANUP(struct topology *, topology_free)

/* From sysfs, or else from /proc/cpuinfo. 0 for an offline CPU, and on other architectures. */
uint32_t topology_read_midr(const struct host *host, int cpu);

#define WHY_UNLISTED "this PMU does not implement it (sysfs does not list it)"

/* Returns NULL if these cores can count the event, or else why not: selection_request's why_missing. */
const char *core_type_why_missing(void *core_type, const struct event *event);
const char *core_pmu_why_missing(const struct pmu *pmu, const struct event *event);

/* The CPUs that are online now. It does not allocate. */
int topology_read_online(const struct host *host, struct cpulist *online);
