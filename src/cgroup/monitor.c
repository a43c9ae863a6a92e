#include "cgroup/monitor.h"

#include "base/log.h"
#include "base/mem.h"
#include "base/outage.h"
#include "cgroup/support.h"

#define SHORTEST_WALK_INTERVAL_NS (500 * NS_PER_MS)
#define LONGEST_WALK_INTERVAL_NS (10 * NS_PER_SECOND)

/* A large host's rings fill at different moments, and each wake looks at all of them. */
#define REST_NS (5 * NS_PER_MS)

/* Walks take at most one part in so many of the time. */
enum { WALK_DUTY = 100 };

/* Settling looks at every cgroup, so short slices share one. */
#define SETTLING_INTERVAL_NS (250 * NS_PER_MS)
#define TRYING_INTERVAL_NS (10 * NS_PER_SECOND)

enum { USUAL_READ_NS = 1000, FEWEST_SAMPLES = 8, MOST_SAMPLES = 1 << 30 };

static void charge(void *context, cgroup_id owner, const struct count_delta *delta)
{
	struct cgroup_pmu *pmu = context;

	registry_charge(&pmu->monitor->registry, owner, pmu->number, delta);
}

static void cgroup_made(void *context, cgroup_id id, const char *path)
{
	struct cgroup_pmu *pmu = context;

	registry_learn(&pmu->monitor->registry, id, path);
}

struct cgroup_pmu *cgroup_pmu_start(struct cgroup_monitor *monitor, const struct totals *host,
				    int64_t read_ns)
{
	const struct domain *domain = host->domain;
	struct registry *registry = &monitor->registry;
	size_t number = 0;

	while (number < registry->accounts.n_layouts &&
	       !(text_equal(monitor->pmus[number].pmu, domain->pmu->name) &&
		 text_equal(monitor->pmus[number].core, domain->core)))
		number++;
	if (number == MOST_CORE_TYPES) {
		log_warn("cgroups are not counted on %s: the host has over %d kinds of core",
			 domain->pmu->name, MOST_CORE_TYPES);
		return NULL;
	}

	struct cgroup_pmu *pmu = &monitor->pmus[number];

	if (number == registry->accounts.n_layouts)
		*pmu = (struct cgroup_pmu){ monitor,
					    registry->accounts.n_layouts++,
					    xstrdup(domain->pmu->name),
					    xstrdup(domain->core),
					    .sink = { pmu, &monitor->stats, charge, cgroup_made },
					    .slice_ns = NS_PER_SECOND };
	pmu->host = host;
	pmu->read_ns = read_ns ?: pmu->read_ns ?: USUAL_READ_NS;
	pmu->settled_ns = host->reached_ns;
	cpulist_foreach(cpu, &domain->cpus)
		pmu->n_cpus = (size_t)cpu + 1;
	pmu->cpus = xcalloc(pmu->n_cpus, sizeof(*pmu->cpus));
	cgroup_layout_start(&registry->accounts.layouts[number], domain, registry->options->has_metrics);
	for (size_t i = 0; i < registry->accounts.count; i++)
		cgroup_totals_fit(&registry->accounts.items[i]->totals[number],
				  &registry->accounts.layouts[number]);
	return pmu;
}

static void settle(struct cgroup_pmu *pmu)
{
	struct registry *registry = &pmu->monitor->registry;
	int64_t now_ns = pmu->host->reached_ns;

	registry_check_first_runs(registry, pmu->monitor->root);
	for (size_t i = 0; now_ns > pmu->settled_ns && i < registry->accounts.count; i++)
		cgroup_totals_settle(&registry->accounts.items[i]->totals[pmu->number],
				     &registry->accounts.layouts[pmu->number],
				     ns_to_seconds(now_ns - pmu->settled_ns), now_ns, pmu->slice_ns);
	pmu->settled_ns = now_ns;
}

void cgroup_pmu_advance(struct cgroup_pmu *pmu)
{
	if (pmu->host->reached_ns - pmu->settled_ns >= SETTLING_INTERVAL_NS)
		settle(pmu);
}

void cgroup_pmu_stop(struct cgroup_pmu *pmu)
{
	settle(pmu);
	cgroup_layout_stop(&pmu->monitor->registry.accounts.layouts[pmu->number]);
	free(TAKE_PTR(pmu->cpus));
	pmu->n_cpus = 0;
	pmu->host = NULL;
}

static int samples_per_turn(const struct cgroup_pmu *pmu)
{
	double count =
		pmu->monitor->registry.options->cpu_budget * (double)pmu->slice_ns / (double)pmu->read_ns;

	return (int)MIN(MAX(count, FEWEST_SAMPLES), MOST_SAMPLES);
}

int cgroup_pmu_join(struct cgroup_pmu *pmu, const struct cpu_counters *counters)
{
	const struct domain *domain = pmu->host->domain;
	struct error error;
	int r = cgroup_cpu_open(&pmu->cpus[counters->cpu], domain->context, counters, &pmu->sink, &error);

	for (size_t g = 0; r == 0 && g < counters->plan->n_groups; g++)
		cgroup_cpu_allow_samples(&pmu->cpus[counters->cpu], g, samples_per_turn(pmu));
	if (r < 0 && !pmu->monitor->has_logged_cpu_fault)
		log_warn("cgroups are not counted on CPU %d for now, but host metrics still are: %s",
			 counters->cpu, error.message);
	if (r < 0 || ++pmu->n_open == (size_t)cpulist_count(&domain->cpus))
		pmu->monitor->has_logged_cpu_fault = r < 0;
	return r;
}

void cgroup_pmu_take(struct cgroup_pmu *pmu, const struct reading *reading)
{
	struct cgroup_cpu *cpu = &pmu->cpus[reading->cpu];

	if (!cpu->counters)
		return;
	pmu->slice_ns = reading->slice_ns;
	cgroup_cpu_drain(cpu);
	meter_take_reading(cpu->meter, reading->raw);
	if (!reading->ends_turn)
		return;
	meter_end_turn(cpu->meter, reading->switched_turn_ns,
		       MAX(reading->slice_ns, reading->switched_turn_ns));
	cgroup_cpu_allow_samples(cpu, reading->group, samples_per_turn(pmu));
}

void cgroup_pmu_leave(struct cgroup_pmu *pmu, int cpu)
{
	if (!pmu->cpus[cpu].counters)
		return;
	cgroup_cpu_drain(&pmu->cpus[cpu]);
	cgroup_cpu_close(&pmu->cpus[cpu]);
	pmu->n_open--;
}

static void return_memory_after_exodus(struct cgroup_monitor *monitor)
{
	size_t n_nodes = monitor->registry.n_nodes;

	monitor->most_nodes = MAX(monitor->most_nodes, n_nodes);
	if (2 * n_nodes < monitor->most_nodes) {
		return_free_memory();
		monitor->most_nodes = n_nodes;
	}
}

static bool is_still_dormant(const struct cgroup_monitor *monitor)
{
	WATCH_FOR_OUTAGE(outage);

	return !monitor->stats.switches && (cgroup_tree_is_dormant(monitor->host) || outage.code);
}

static void read_container_logs(struct cgroup_monitor *monitor)
{
	CLEANUP(strings_release) struct strings files = { 0 };
	const char *folder = monitor->registry.options->container_logs;
	int r = host_list(&files, folder, ".");

	if (r == 0)
		container_logs_parse(&monitor->registry.logs, &files);
	else if (!monitor->lacks_container_logs)
		log_warn("%s cannot be listed (%s), so new containers have no names. Mount the node's "
			 "/var/log/containers there, or set --path.container-logs.",
			 folder, strerror(-r));
	monitor->lacks_container_logs = r < 0;
}

/* Brings the registry up to date, unless the last walk was too recent. */
static void walk(struct cgroup_monitor *monitor, int64_t now_ns)
{
	CLEANUP(cgroup_tree_release) struct cgroup_tree tree = { 0 };
	struct registry *registry = &monitor->registry;

	if (!monitor->root || now_ns < monitor->next_walk_ns)
		return;

	registry_check_first_runs(registry, monitor->root);
	monitor->is_dormant = monitor->is_dormant && is_still_dormant(monitor);

	int64_t began_ns = perf_now_ns();
	int r = cgroup_tree_read(&tree, monitor->root);

	if (registry->options->is_kubernetes)
		read_container_logs(monitor);
	if (r == 0)
		registry_follow(registry, &tree, now_ns);
	else if (!monitor->has_logged_walk_fault)
		log_warn("%s cannot be listed (%s), so the served cgroups stay as they are until it can",
			 monitor->root, strerror(-r));
	monitor->has_logged_walk_fault = r < 0;
	return_memory_after_exodus(monitor);
	if (registry->n_over_limit && !monitor->has_logged_limit)
		log_warn("%zu cgroups are over the limit of %ju, and are counted together as '" OTHER_CGROUPS
			 "'. Narrow --cgroups, or raise --cgroups.max.",
			 registry->n_over_limit, (uintmax_t)registry->options->max);
	monitor->has_logged_limit |= registry->n_over_limit > 0;

	int64_t interval_ns = WALK_DUTY * (perf_now_ns() - began_ns);

	monitor->next_walk_ns =
		now_ns + MIN(MAX(interval_ns, SHORTEST_WALK_INTERVAL_NS), LONGEST_WALK_INTERVAL_NS);
}

static void note_why_not(struct cgroup_monitor *monitor, const struct error *why, const char *fix)
{
	char *why_not = xasprintf("%s. %s", why->message, fix);

	if (!text_equal(why_not, monitor->why_not))
		log_warn("cgroups are not counted for now, but host metrics still are: %s", why_not);
	free(monitor->why_not);
	monitor->why_not = why_not;
}

/* What the host lacks may yet come: a mount, a controller, or descriptors to read them with. */
bool cgroup_monitor_can_count(struct cgroup_monitor *monitor)
{
	if (monitor->root || perf_now_ns() < monitor->next_try_ns)
		return monitor->root != NULL;
	monitor->next_try_ns = perf_now_ns() + TRYING_INTERVAL_NS;

	struct error why = { "the cgroup tree could not be read" };
	const char *fix = "It is tried again each minute.";
	int r = cgroup_check_support(monitor->host, &why, &fix);

	if (r == 0 || r == -EAGAIN)
		monitor->root = host_cgroup_root(monitor->host);
	if (!monitor->root) {
		note_why_not(monitor, &why, fix);
		return false;
	}
	if (monitor->why_not)
		log_info("the cgroups below %s can now be counted", monitor->root);
	free(TAKE_PTR(monitor->why_not));
	monitor->is_dormant = true; /* until the walk finds otherwise */
	walk(monitor, perf_now_ns());
	if (r == -EAGAIN)
		log_warn("cgroups are not counted for now: %s. %s", why.message, fix);
	if (registry_served(&monitor->registry) == 0 && !monitor->registry.options->is_kubernetes)
		log_info("no cgroup matches --cgroups yet; the paths are those below %s", monitor->root);
	return true;
}

struct cgroup_monitor *cgroup_monitor_new(const struct host *host, const struct cgroup_options *options)
{
	struct cgroup_monitor *monitor = xcalloc(1, sizeof(*monitor));

	registry_init(&monitor->registry, options, &monitor->stats);
	monitor->host = host;
	cgroup_monitor_can_count(monitor);
	return monitor;
}

void cgroup_monitor_free(struct cgroup_monitor *monitor)
{
	if (!monitor)
		return;
	for (size_t i = 0; i < monitor->registry.accounts.n_layouts; i++) {
		free(monitor->pmus[i].pmu);
		free(monitor->pmus[i].core);
	}
	registry_release(&monitor->registry);
	free(monitor->root);
	free(monitor->why_not);
	free(monitor);
}

void cgroup_monitor_refresh(struct cgroup_monitor *monitor, int64_t now_ns)
{
	walk(monitor, now_ns);
	for (size_t i = 0; i < monitor->registry.accounts.n_layouts; i++)
		if (monitor->pmus[i].host)
			settle(&monitor->pmus[i]);
}

int64_t cgroup_monitor_tick(struct cgroup_monitor *monitor, int64_t now_ns)
{
	for (struct cgroup_pmu *pmu = monitor->pmus;
	     pmu < monitor->pmus + monitor->registry.accounts.n_layouts; pmu++)
		for (size_t i = 0; i < pmu->n_cpus; i++)
			if (pmu->cpus[i].counters)
				cgroup_cpu_drain(&pmu->cpus[i]);
	registry_check_first_runs(&monitor->registry, monitor->root);
	if (monitor->registry.wants_walk)
		walk(monitor, now_ns);
	monitor->is_resting = now_ns - monitor->ticked_ns < REST_NS;
	monitor->ticked_ns = now_ns;
	if (monitor->is_resting)
		return now_ns + REST_NS;
	return monitor->registry.wants_walk ? monitor->next_walk_ns : INT64_MAX;
}

void cgroup_monitor_watch(const struct cgroup_monitor *monitor, struct buf *fds)
{
	for (const struct cgroup_pmu *pmu = monitor->pmus;
	     !monitor->is_resting && pmu < monitor->pmus + monitor->registry.accounts.n_layouts; pmu++)
		for (size_t i = 0; i < pmu->n_cpus; i++)
			if (pmu->cpus[i].counters)
				buf_add(fds,
					&(struct pollfd){ .fd = pmu->cpus[i].fds[WITNESS_CLOCK],
							  .events = POLLIN },
					sizeof(struct pollfd));
}
