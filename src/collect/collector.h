/* The collector runs the sampler and SPE, and takes each reading to the host's totals and to the cgroups'. */
#pragma once

#include "cgroup/monitor.h"
#include "sample/sampler.h"
#include "spe/monitor.h"

enum { SHA256_SIZE = 32 };

/* What they point to must outlive the collector. */
struct collector_options {
	struct counting_options counting;
	struct cgroup_options cgroups; /* off without a glob */
	bool has_spe;
	struct spe_options spe;
};

#define COLLECTOR_DEFAULTS                                                                                   \
	{                                                                                                    \
		.counting = COUNTING_DEFAULTS, .cgroups = CGROUP_DEFAULTS, .spe = SPE_OPTIONS_INIT           \
	}

struct collector {
	struct sampler *sampler;
	struct cgroup_monitor *cgroups; /* or NULL */
	struct spe_monitor *spe;        /* or NULL */
	char config_sha256[2 * SHA256_SIZE + 1];

	/* Private. */
	struct pmu_totals **pmus; /* of every domain that has ever counted */
	size_t n_pmus;
	unsigned hashed_generation;
};

/* It takes `config` even when it fails. */
int collector_new(const struct host *host, const struct collector_options *options, struct config *config,
		  struct collector **collector, struct error *error);
void collector_free(struct collector *collector);
DEFINE_CLEANUP(struct collector *, collector_free)

/* Does what is due. Returns when to call again; ask anew after any other call. */
int64_t collector_tick(struct collector *collector, int64_t now_ns);

/* Sleeps and ticks until every group has had a turn, for two seconds at most. */
void collector_run_first_rotation(struct collector *collector);

void collector_set_paused(struct collector *collector, bool paused);

/* Brings the totals up to now, before they are written out. */
void collector_refresh(struct collector *collector, int64_t now_ns);

/* NULL while the rotation does not count. */
const struct totals *rotation_totals(const struct rotation *rotation);
