#include "sample/domain.h"

#include "base/mem.h"
#include "sample/group.h"
#include "sample/probe.h"
#include "table/vocabulary.h"
#include "table/write.h"

enum { FEWEST_COUNTERS_TO_SPARE_ONE = 6 };

struct event_check {
	struct domain *domain;
	struct error reason;
	struct error *error;
	int fault; /* one that is no property of the event, and fails the whole domain */
};

static int first_online_cpu(const struct domain *domain)
{
	cpulist_foreach(cpu, &domain->cpus)
		if (cpulist_has(&domain->context->online, cpu))
			return cpu;
	return cpulist_next(&domain->cpus, 0);
}

static bool happens_in_kernel(const struct domain *domain, const struct perf_event_attr *attr)
{
	return attr->exclude_user ||
	       (domain->kind == DOMAIN_SOFTWARE && (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
						    attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
						    attr->config == PERF_COUNT_SW_CGROUP_SWITCHES));
}

static const char *why_missing(void *context, const struct event *event)
{
	struct event_check *check = context;
	const struct domain *domain = check->domain;
	struct perf_event_attr attr;
	int r = pmu_encode_event(domain->pmu, event, &attr, &check->reason);

	if (r == -ERANGE && !check->fault)
		check->fault = error_set(check->error, r, "table '%s', event '%s': %s. Correct its code.",
					 domain->table->name, event->name, check->reason.message);
	if (r < 0 || check->fault)
		return check->reason.message;

	const char *unlisted = core_pmu_why_missing(domain->pmu, event);

	if (unlisted)
		return unlisted;
	if (domain->context->options->user_only && happens_in_kernel(domain, &attr))
		return "only user time may be counted";

	int fd = group_open_event(domain->context->host, &attr, first_online_cpu(domain), -1);

	perf_close(fd);
	if (fd >= 0)
		return NULL;
	if (fd == -EPERM && domain->kind == DOMAIN_UNCORE)
		return "it may not be opened; the daemon opens no probes and no traces";
	if (fd != -ENOENT && fd != -EINVAL && fd != -EOPNOTSUPP)
		check->fault = host_explain_open_error(domain->context->host, fd, true, check->error);
	error_format(&check->reason, "the kernel refuses it (%s)", strerror(-fd));
	return check->reason.message;
}

static void allocate_channels(struct domain *domain)
{
	const struct selection *selection = domain->selection;

	domain->n_channels = selection->n_events + 2 * selection->n_metrics;
	domain->totals = xcalloc(domain->n_channels, sizeof(*domain->totals));
	domain->measured = xcalloc(domain->n_channels, sizeof(*domain->measured));
	domain->counted_seconds = xcalloc(selection->n_events, sizeof(*domain->counted_seconds));
	domain->scratch = xcalloc(selection->n_events, sizeof(*domain->scratch));
	domain->clamps = xcalloc(selection->n_metrics, sizeof(*domain->clamps));
	domain->metric_of_word = xcalloc(vocabulary_size, sizeof(*domain->metric_of_word));
	for (size_t word = 0; word < vocabulary_size; word++)
		domain->metric_of_word[word] = -1;
	for (size_t m = 0; m < selection->n_metrics; m++) {
		int word = vocabulary_find(selection->metrics[m].metric->name);

		if (word >= 0)
			domain->metric_of_word[word] = (int)m;
	}
}

int domain_select(struct domain *domain, struct domain_context *context, struct error *error)
{
	struct event_check check = { .domain = domain, .error = error };
	struct selection_request request = {
		.table = domain->table,
		.core = domain->identity,
		.sets = context->options->sets,
		.pmu = domain->kind == DOMAIN_CORE ? NULL : domain->pmu->name,
		.identifier = domain->pmu->identifier,
		.why_missing = why_missing,
		.context = &check,
	};

	domain->context = context;

	int r = selection_new(&request, &domain->selection, error);

	if (r < 0 || check.fault)
		return r < 0 ? r : check.fault;
	domain->attrs = xcalloc(domain->selection->n_events, sizeof(*domain->attrs));
	for (size_t i = 0; r == 0 && i < domain->selection->n_events; i++)
		r = pmu_encode_event(domain->pmu, domain->selection->events[i], &domain->attrs[i], error);
	allocate_channels(domain);
	return r;
}

static void free_plan(struct domain *domain)
{
	for (size_t g = 0; domain->turns && g < domain_groups(domain); g++)
		free(domain->turns[g].metrics);
	free(TAKE_PTR(domain->turns));
	plan_free(TAKE_PTR(domain->plan));
	domain->fds_per_lane = 0;
}

static void lay_out_turns(struct domain *domain)
{
	domain->turns = xcalloc(domain_groups(domain), sizeof(*domain->turns));
	for (size_t g = 0; g < domain_groups(domain); g++) {
		const struct plan_group *group = &domain->plan->groups[g];
		struct turn *turn = &domain->turns[g];

		turn->first_fd = domain->fds_per_lane;
		domain->fds_per_lane += group->n_events;
		for (size_t m = 0; m < domain->selection->n_metrics; m++)
			if (domain->plan->grouping[m] == PLAN_TOGETHER &&
			    plan_group_has_metric(group, &domain->selection->metrics[m]))
				*ARRAY_APPEND(turn->metrics, turn->n_metrics) = m;
	}
}

/* A driver may have limits that the probe's events did not meet. */
static bool driver_refuses_plan(const struct domain *domain)
{
	for (size_t g = 0; g < domain_groups(domain); g++) {
		const struct plan_group *group = &domain->plan->groups[g];
		int fds[PLAN_MAX_GROUP_SIZE];
		int r = group_open(domain->context->host, domain->attrs, group, first_online_cpu(domain),
				   fds);

		if (r < 0)
			return r == -EINVAL || r == -ENOSPC;

		/* Some system PMUs open any group, and find out only later that it does not fit. */
		bool runs = domain->kind != DOMAIN_UNCORE || probe_group_runs(fds[0], group->n_events);

		group_close(fds, group->n_events);
		if (!runs)
			return true;
	}
	return false;
}

/* The kernel serves CPU-wide events first, so a full PMU would leave a colleague's `perf stat` with nothing.
 */
static unsigned leave_room(const struct domain *domain)
{
	int spare = domain->context->options->spare_counters;

	if (domain->kind != DOMAIN_CORE)
		return domain->counters;
	if (spare == SPARE_COUNTERS_AUTO)
		spare = domain->counters >= FEWEST_COUNTERS_TO_SPARE_ONE;
	return (unsigned)MAX((int)domain->counters - spare, 1);
}

int domain_plan(struct domain *domain, struct error *error)
{
	struct budget budget = { PLAN_MAX_GROUP_SIZE, PLAN_MAX_GROUP_SIZE };

	free_plan(domain);
	domain->usable_counters = 0;
	domain->is_planned = domain->selection->n_events == 0;
	if (domain->is_planned)
		return 0;
	if (domain->kind != DOMAIN_SOFTWARE) {
		int r = probe_budget(domain, &budget);

		if (r < 0)
			return host_explain_open_error(domain->context->host, r, true, error);
	}
	domain->is_planned = true;
	domain->hardware_counters = budget.opens;
	domain->counters = budget.runs;
	domain->counts_nothing = domain->kind == DOMAIN_CORE && probe_counts_nothing(domain);
	if (domain->counters == 0 || domain->counts_nothing)
		return 0;
	for (domain->usable_counters = leave_room(domain);; domain->usable_counters--) {
		domain->plan = plan_new(domain->selection, domain->usable_counters);
		if (domain->usable_counters == 1 || !driver_refuses_plan(domain))
			break;
		free_plan(domain);
	}
	lay_out_turns(domain);
	return 0;
}

bool domain_covers(const struct domain *domain, const struct domain *wanted)
{
	CLEANUP(buf_release) struct buf ours = { 0 }, theirs = { 0 };
	struct cpulist uncovered = wanted->cpus;

	cpulist_subtract(&uncovered, &domain->cpus);
	if (!text_equal(domain->pmu->name, wanted->pmu->name) || domain->pmu->type != wanted->pmu->type ||
	    !text_equal(domain->core, wanted->core) || cpulist_count(&uncovered) > 0 ||
	    domain->selection->n_events != wanted->selection->n_events ||
	    domain->selection->n_metrics != wanted->selection->n_metrics)
		return false;
	for (size_t m = 0; m < domain->selection->n_metrics; m++)
		if (domain->selection->metrics[m].metric->from_config !=
		    wanted->selection->metrics[m].metric->from_config)
			return false;
	tables_write((const struct table *[]){ domain->table }, 1, &ours);
	tables_write((const struct table *[]){ wanted->table }, 1, &theirs);
	return text_equal(buf_text(&ours), buf_text(&theirs));
}

void domain_free(struct domain *domain)
{
	if (!domain)
		return;
	domain_stop(domain, false);
	free_plan(domain);
	free(domain->attrs);
	free(domain->metric_of_word);
	free(domain->totals);
	free(domain->measured);
	free(domain->counted_seconds);
	free(domain->clamps);
	free(domain->scratch);
	selection_free(domain->selection);
	table_free(domain->table);
	pmu_free(domain->pmu);
	free(domain->core);
	free(domain);
}
