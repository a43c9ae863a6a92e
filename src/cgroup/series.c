#include "cgroup/series.h"

#include "cgroup/support.h"

#define PMU_LABELS(of) LABEL(LABEL(NULL, "pmu", (of)->pmu), "core", (of)->core)

#define ACCOUNT_LABELS(parent, of)                                                                           \
	LABEL(LABEL(LABEL(LABEL(LABEL(parent, "cgroup", (of)->names.cgroup), "namespace",                    \
				(of)->pod.namespace),                                                        \
			  "pod", (of)->pod.pod),                                                             \
		    "container", (of)->pod.container),                                                       \
	      "workload", (of)->pod.workload)

/* The work of a longer time would be too much growth for one interval. */
#define LONGEST_HELD_BACK_NS (130 * NS_PER_SECOND)

/*
 * rate() cannot see a series' first value. So an account that is new since the last scrape is served as 0
 * once, and its counts follow in the next scrape, or go to its heir.
 */
static bool starts_at_zero(const struct cgroup_monitor *monitor, const struct account *account,
			   int64_t now_ns)
{
	int64_t last_scrape_ns = monitor->registry.ended->scraped_ns;

	return !account->scraped_ns && last_scrape_ns &&
	       now_ns - MIN(last_scrape_ns, account->since_ns) < LONGEST_HELD_BACK_NS;
}

static void write_events(const struct cgroup_pmu *pmu, struct expose *expose, int64_t now_ns)
{
	const struct accounts *accounts = &pmu->monitor->registry.accounts;
	const struct cgroup_layout *layout = &accounts->layouts[pmu->number];
	const struct labels *shared = expose_share(expose, PMU_LABELS(pmu));

	for (size_t c = 0; c < layout->n_served; c++) {
		if (!totals_count_event(pmu->host, layout->events[c]))
			continue;
		for (size_t i = 0; i < accounts->count; i++) {
			const struct account *account = accounts->items[i];

			if (account_is_served(account))
				expose_value(expose,
					     LABEL(ACCOUNT_LABELS(shared, account), "event",
						   layout->event_columns.items[c].name),
					     starts_at_zero(pmu->monitor, account, now_ns)
						     ? 0
						     : floor(account->totals[pmu->number]
								     .events[c]
								     .estimate.total));
		}
	}
}

static void write_metrics(const struct cgroup_pmu *pmu, struct expose *expose, enum metric_part part,
			  int64_t now_ns)
{
	const struct accounts *accounts = &pmu->monitor->registry.accounts;
	const struct columns *columns = &accounts->layouts[pmu->number].metric_columns;
	const struct labels *shared = expose_share(expose, PMU_LABELS(pmu));

	for (size_t m = 0; m < columns->n_current; m++) {
		if (!totals_count_metric(pmu->host, m))
			continue;
		for (size_t i = 0; i < accounts->count; i++) {
			const struct account *account = accounts->items[i];

			if (!account_is_served(account))
				continue;

			double total = metric_total_part(&account->totals[pmu->number].metrics[m].total,
							 &pmu->host->domain->selection->metrics[m], part);

			expose_value(expose,
				     LABEL(ACCOUNT_LABELS(shared, account), "metric", columns->items[m].name),
				     starts_at_zero(pmu->monitor, account, now_ns) ? 0 * total : total);
		}
	}
}

static void mark_scraped(const struct cgroup_monitor *monitor, int64_t now_ns)
{
	const struct accounts *accounts = &monitor->registry.accounts;

	for (size_t i = 0; i < accounts->count; i++) {
		struct account *account = accounts->items[i];

		if (account_is_served(account) && !starts_at_zero(monitor, account, now_ns))
			for (size_t s = 0; s < accounts->n_layouts; s++)
				if (monitor->pmus[s].n_open)
					cgroup_totals_mark_scraped(&account->totals[s],
								   &accounts->layouts[s]);
	}
	for (size_t i = 0; i < accounts->count; i++)
		if (account_is_served(accounts->items[i]))
			accounts->items[i]->scraped_ns = now_ns;
}

static void write_totals(const struct cgroup_monitor *monitor, struct expose *expose)
{
	static const enum series_id parts[N_METRIC_PARTS] = { SERIES_CGROUP_NUMERATOR,
							      SERIES_CGROUP_DENOMINATOR,
							      SERIES_CGROUP_POSITIVE,
							      SERIES_CGROUP_NEGATIVE };
	const struct cgroup_pmu *end = monitor->pmus + monitor->registry.accounts.n_layouts;
	int64_t now_ns = perf_now_ns();

	expose_family(expose, SERIES_CGROUP_EVENTS);
	for (const struct cgroup_pmu *pmu = monitor->pmus; pmu < end; pmu++)
		if (pmu->n_open)
			write_events(pmu, expose, now_ns);
	for (enum metric_part part = 0; part < N_METRIC_PARTS; part++) {
		expose_family(expose, parts[part]);
		for (const struct cgroup_pmu *pmu = monitor->pmus; pmu < end; pmu++)
			if (pmu->n_open)
				write_metrics(pmu, expose, part, now_ns);
	}
	mark_scraped(monitor, now_ns);
}

/* `ended` has none: there may be several, which would break every join on `cgroup`. */
static void write_names(const struct registry *registry, struct expose *expose)
{
	expose_family(expose, SERIES_CGROUP_INFO);
	for (size_t i = 0; i < registry->accounts.count; i++) {
		const struct account *account = registry->accounts.items[i];
		const struct cgroup_names *names = &account->names;
		const struct labels *unit = LABEL(ACCOUNT_LABELS(NULL, account), "unit", names->unit);

		if (account_is_served(account) && account->state != ACCOUNT_ENDED)
			expose_value(expose,
				     LABEL(LABEL(LABEL(unit, "vm", names->vm), "uid", names->uid),
					   "container_id", names->container_id),
				     1);
	}
}

static size_t counted_cpus(const struct cgroup_monitor *monitor)
{
	size_t count = 0;

	for (size_t s = 0; s < monitor->registry.accounts.n_layouts; s++)
		count += monitor->pmus[s].n_open;
	return count;
}

bool cgroup_monitor_counts(const struct cgroup_monitor *monitor)
{
	return counted_cpus(monitor) > 0 && !monitor->is_dormant;
}

static void write_health(const struct cgroup_monitor *monitor, struct expose *expose)
{
	static const char *const reasons[N_UNATTRIBUTED] = { [UNATTRIBUTED_LOST] = "lost",
							     [UNATTRIBUTED_UNSEEN] = "unseen",
							     [UNATTRIBUTED_UNKNOWN] = "unknown" };
	const struct registry *registry = &monitor->registry;

	expose_family(expose, SERIES_CGROUPS);
	expose_value(expose, LABEL(NULL, "state", "served"), (double)registry_served(registry));
	expose_value(expose, LABEL(NULL, "state", "over_limit"), (double)registry->n_over_limit);
	if (registry->options->is_kubernetes)
		expose_value(expose, LABEL(NULL, "state", "unnamed"),
			     (double)registry->accounts.in_state[ACCOUNT_UNNAMED]);
	expose_family(expose, SERIES_CGROUP_CPUS);
	for (size_t s = 0; s < registry->accounts.n_layouts; s++)
		expose_value(expose, PMU_LABELS(&monitor->pmus[s]), (double)monitor->pmus[s].n_open);
	expose_single(expose, SERIES_CGROUP_SWITCHES, (double)monitor->stats.switches);
	expose_single(expose, SERIES_CGROUP_LOST, (double)monitor->stats.lost_samples);
	expose_single(expose, SERIES_CGROUP_EXTRAPOLATED, floor(monitor->stats.extrapolated_ns / 1e3) / 1e6);
	expose_family(expose, SERIES_CGROUP_UNATTRIBUTED);
	for (size_t i = 0; i < N_UNATTRIBUTED; i++)
		expose_value(expose, LABEL(NULL, "reason", reasons[i]),
			     floor(monitor->stats.unattributed_ns[i] / 1e3) / 1e6);
}

void cgroup_monitor_expose(const struct cgroup_monitor *monitor, struct expose *expose)
{
	expose_single(expose, SERIES_CGROUPS_AVAILABLE, cgroup_monitor_counts(monitor));
	if (!monitor->root || monitor->is_dormant || expose->excluded & COLLECT_CGROUP)
		return;
	write_totals(monitor, expose);
	write_names(&monitor->registry, expose);
	write_health(monitor, expose);
}

void cgroup_monitor_describe(const struct cgroup_monitor *monitor, struct buf *out)
{
	const struct registry *registry = &monitor->registry;

	if (monitor->why_not) {
		buf_printf(out, "Not counted: %s", monitor->why_not);
	} else if (monitor->is_dormant) {
		buf_add_text(out, "Not counted: " CGROUP_DORMANT_CAUSE ". " CGROUP_DORMANT_FIX);
	} else if (counted_cpus(monitor) == 0) {
		buf_add_text(
			out,
			"Not counted: no hardware events are, or their rings cannot be opened. See the log.");
	} else {
		buf_printf(out, "%zu served, from %zu CPUs; %zu over --cgroups.max; %ju of %ju samples lost.",
			   registry_served(registry), counted_cpus(monitor), registry->n_over_limit,
			   (uintmax_t)monitor->stats.lost_samples, (uintmax_t)monitor->stats.switches);
	}
}
