#include "pmu/domain.h"

#include "base/mem.h"
#include "perf/group.h"
#include "table/builtin.h"
#include "table/write.h"
#include <strings.h>

struct event_check {
	struct domain *domain;
	struct error reason;
	struct error *error;
	int fault; /* one that is no property of the event, and fails the whole domain */
};

int domain_first_online_cpu(const struct domain *domain)
{
	cpulist_foreach(cpu, &domain->cpus)
		if (cpulist_has(&domain->context->online, cpu))
			return cpu;
	return cpulist_next(&domain->cpus, 0);
}

int domain_nearest_cpu(const struct domain *domain)
{
	int cpu = perf_current_cpu();
	bool is_ours = cpulist_has(&domain->cpus, cpu) ||
		       topology_read_midr(domain->context->host, cpu) == domain->identity.midr;

	return is_ours && (!domain->pmu->lists_cpus || cpulist_has(&domain->pmu->cpus, cpu))
		       ? cpu
		       : domain_first_online_cpu(domain);
}

/* By sysfs, or else by the table that was made from this core's manual. */
static bool is_documented(const struct domain *domain, const struct event *event,
			  const struct perf_event_attr *attr)
{
	const struct event *known = table_find_event(domain->builtin, event->name);

	return event->generic || pmu_lists_config(domain->pmu, attr->config) ||
	       (domain->builtin->n_matches && known && event_same_encoding(known, event) &&
		!core_pmu_why_missing(domain->pmu, event));
}

/* Only under a hypervisor does a documented event fail to count. */
static enum trial_result try_event(const struct domain *domain, const struct event *event,
				   const struct perf_event_attr *attr)
{
	const struct domain_context *context = domain->context;

	if (domain->kind != DOMAIN_CORE || event_is_software(event) ||
	    strcasecmp(event->name, EVENT_CYCLES) == 0 ||
	    (!context->is_guest && is_documented(domain, event, attr)))
		return TRIAL_COUNTS;
	return trial_run(context->trials, context->host, attr, domain->identity.midr,
			 domain_nearest_cpu(domain));
}

static const char *why_silent(const struct domain *domain, const struct event *event,
			      const struct perf_event_attr *attr)
{
	const char *unlisted = core_pmu_why_missing(domain->pmu, event);
	enum trial_result result = try_event(domain, event, attr);
	bool is_provoked = !event->generic && !attr->config1 &&
			   core_driver(&domain->identity) == DRIVER_ARMV8 && trial_provokes(attr->config);

	if (result == TRIAL_COUNTS || (result == TRIAL_UNKNOWN && domain->context->is_guest && is_provoked))
		return NULL;
	if (unlisted)
		return unlisted;
	return is_provoked && result == TRIAL_SILENT ? WHY_FILTERED : NULL;
}

static bool happens_in_kernel(const struct perf_event_attr *attr)
{
	return attr->exclude_user ||
	       (attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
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

	if (domain->context->options->user_only && happens_in_kernel(&attr))
		return "only user time may be counted";

	int fd = group_open_event(domain->context->host, &attr, domain_first_online_cpu(domain), -1);

	perf_close(fd);
	if (fd >= 0)
		return why_silent(domain, event, &attr);
	if (fd == -EPERM && domain->kind == DOMAIN_UNCORE)
		return "it may not be opened; the daemon opens no probes and no traces";
	if (fd != -ENOENT && fd != -EINVAL && fd != -EOPNOTSUPP)
		check->fault = host_explain_open_error(domain->context->host, fd, true, check->error);
	error_format(&check->reason, "the kernel refuses it (%s)", strerror(-fd));
	return check->reason.message;
}

int domain_select(struct domain *domain, const struct domain_context *context, struct error *error)
{
	struct event_check check = { .domain = domain, .error = error };
	struct selection_request request = {
		.table = domain->table,
		.core = domain->identity,
		.choice = context->options->choice,
		.pmu = domain->kind == DOMAIN_CORE ? NULL : domain->pmu->name,
		.identifier = domain->pmu->identifier,
		.why_missing = why_missing,
		.context = &check,
	};

	domain->context = context;
	domain->builtin = domain->kind == DOMAIN_CORE ? builtin_for_core(&domain->identity) : NULL;

	int r = selection_new(&request, &domain->selection, error);

	if (r < 0 || check.fault)
		return r < 0 ? r : check.fault;
	domain->attrs = xcalloc(domain->selection->n_events, sizeof(*domain->attrs));
	domain->is_proven = xcalloc(domain->selection->n_events, sizeof(*domain->is_proven));
	for (size_t i = 0; r == 0 && i < domain->selection->n_events; i++) {
		const struct event *event = domain->selection->events[i];

		r = pmu_encode_event(domain->pmu, event, &domain->attrs[i], error);
		domain->is_proven[i] = r == 0 && try_event(domain, event, &domain->attrs[i]) == TRIAL_COUNTS;
	}
	table_free(TAKE_PTR(domain->builtin));
	return r;
}

/* The kernel serves CPU-wide events first, so a full PMU would leave a colleague's `perf stat` with nothing.
 */
unsigned domain_usable_counters(const struct domain *domain, unsigned running, int cpu)
{
	const struct counting_options *options = domain->context->options;
	int spare = options->spare_counters;

	if (domain->kind != DOMAIN_CORE || running == 0)
		return running;
	for (size_t i = 0; cpu >= 0 && i < options->n_spare_rules; i++)
		if (cpulist_has(&options->spare_rules[i].cpus, cpu))
			spare = options->spare_rules[i].counters;
	if (spare == SPARE_COUNTERS_AUTO)
		spare = running >= FEWEST_COUNTERS_TO_SPARE_ONE;
	return (unsigned)MAX((int)running - spare, 1);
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
	free(domain->attrs);
	free(domain->is_proven);
	selection_free(domain->selection);
	table_free(domain->table);
	table_free(domain->builtin);
	pmu_free(domain->pmu);
	free(domain->core);
	free(domain);
}

const char *domain_why_idle(const struct domain *domain, const struct budget *budget)
{
	if (domain->selection->n_events == 0)
		return "the kernel has a PMU driver, but refuses every hardware event. In a virtual machine, "
		       "turn on its virtual PMU.";
	if (budget && budget->counts_nothing)
		return "the hypervisor's counters run but count next to nothing. Use an instance type that "
		       "offers the PMU.";
	if (budget && budget->runs == 0)
		return "another user holds every counter. Stop it; the daemon looks again each minute.";
	return NULL;
}

char *domain_why_few_counters(const struct domain *domain, const struct budget *budget)
{
	unsigned usual = core_usual_counters(&domain->identity);

	if (domain->kind != DOMAIN_CORE || budget->opens == 0)
		return NULL;
	if (budget->runs < budget->opens)
		return xasprintf("%u of %u counters are usable; a pinned user holds %u. Stop the program "
				 "that pins them; 'sudo pmuctl doctor' names the candidates.%s",
				 budget->runs, budget->opens, budget->opens - budget->runs,
				 domain->context->is_guest ? " In a guest, the host may hold them." : "");
	if (domain->context->is_guest && budget->opens < MIN(usual, FEWEST_COUNTERS_TO_SPARE_ONE))
		return xasprintf(
			"%u of %u counters are usable; the hypervisor offers fewer than the core's %u. Use a "
			"larger instance or a bare-metal one, or count fewer metrics with --metrics.",
			budget->runs, budget->opens, usual);
	return NULL;
}

const char *why_no_core_pmu(const struct topology *topology)
{
	if (topology->virtualized)
		return "this virtual machine has no PMU. Turn on its virtual PMU, or use an instance type "
		       "that offers one.";
	return "the kernel has no PMU for these CPUs. In a virtual machine, turn on its virtual PMU; on a "
	       "board, check that the device tree or ACPI describes it.";
}

void domains_release(struct domains *domains)
{
	for (size_t i = 0; i < domains->count; i++)
		domain_free(domains->items[i]);
	free(domains->items);
	*domains = (struct domains){ 0 };
}
