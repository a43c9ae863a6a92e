/* A domain: one PMU and one kind of core, with its table and the events that it is to count. */
#pragma once

#include "host/topology.h"
#include "plan/plan.h"
#include "pmu/options.h"
#include "pmu/trial.h"

enum domain_kind { DOMAIN_CORE, DOMAIN_SOFTWARE, DOMAIN_UNCORE };

/* What all domains of a host share. */
struct domain_context {
	const struct host *host;
	const struct counting_options *options;
	struct cpulist online;
	bool is_guest;
	bool is_on_thread; /* its events are bound to this thread, so they never take turns with CPU-wide ones
			    */
	struct trials *trials;
};

struct domain {
	/* Set before domain_select(). The domain owns these pointers. */
	enum domain_kind kind;
	struct pmu *pmu;
	struct table *table;
	char *core; /* the label; NULL unless it is a core's PMU */
	struct core_identity identity;
	struct cpulist cpus;

	/* From domain_select(). */
	const struct domain_context *context;
	struct table *builtin; /* of its kind of core; only while it selects */
	struct selection *selection;
	struct perf_event_attr *attrs; /* for each event */
	bool *is_proven;               /* for each event: it is known to count, so a count of 0 is true */
};

#define WHY_UNPROVEN "it has not counted yet, and this PMU may lack it"

/* With fewer, the daemon leaves none to other programs. */
enum { FEWEST_COUNTERS_TO_SPARE_ONE = 6 };

/* How many counters a PMU offers. */
struct budget {
	unsigned opens;      /* the largest group that the driver accepts */
	unsigned runs;       /* the largest that gets time */
	bool counts_nothing; /* a hypervisor's counters that run, and stay near 0 */
};

/* Chooses the events that this PMU can count. */
int domain_select(struct domain *domain, const struct domain_context *context, struct error *error);
void domain_free(struct domain *domain);
DEFINE_CLEANUP(struct domain *, domain_free)

/* A list that owns its domains. Start it zeroed. */
struct domains {
	struct domain **items;
	size_t count;
};

void domains_release(struct domains *domains);

/* Of the counters that run on `cpu`, those that are not left to other programs. -1 is any CPU without a rule.
 */
unsigned domain_usable_counters(const struct domain *domain, unsigned running, int cpu);

/* Whether `domain` already counts all that `wanted` asks for. */
bool domain_covers(const struct domain *domain, const struct domain *wanted);

int domain_first_online_cpu(const struct domain *domain);

/* This thread's CPU, if it is of the domain's kind; or else the first. */
int domain_nearest_cpu(const struct domain *domain);

/* The cause and the fix where a core's domain counts nothing, or else NULL. `budget` is NULL before a probe.
 */
const char *domain_why_idle(const struct domain *domain, const struct budget *budget);

/* The cause and the fix where a core has fewer usable counters than it might; or else NULL. Free it. */
char *domain_why_few_counters(const struct domain *domain, const struct budget *budget);
const char *why_no_core_pmu(const struct topology *topology);
