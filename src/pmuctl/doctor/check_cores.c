#include <inttypes.h>
#include <unistd.h>

#include "base/mem.h"
#include "host/process.h"
#include "pmu/local.h"
#include "pmuctl/doctor/checkup.h"
#include "pmuctl/table_report.h"
#include "table/cores.h"

#define DAEMON_NAME "pmu-exporter"

enum { LOOP_INSTRUCTIONS = 2000000, LOOP_TRIES = 3, MOST_NAMED_USERS = 8 };

/* Who may be using counters. */
struct users {
	pid_t daemon;
	struct strings others;
	bool has_watchdog;
};

static void users_release(struct users *users)
{
	strings_release(&users->others);
}

static void find_users(const struct host *host, struct users *users)
{
	CLEANUP(processes_release) struct processes all = { 0 };
	uint64_t watchdog = 0;

	host_read_u64(&watchdog, host->procfs, "sys/kernel/nmi_watchdog");
	users->has_watchdog = watchdog;
	processes_list(host, &all);
	for (const struct process *process = all.items; process < all.items + all.count; process++) {
		if (text_equal(process->name, DAEMON_NAME) && !process->is_zombie)
			users->daemon = users->daemon ?: process->pid;
		else if (users->others.count < MOST_NAMED_USERS &&
			 process_has_perf_events(host, process->pid))
			strings_addf(&users->others, "%s (process %d) has perf events open", process->name,
				     (int)process->pid);
	}
}

static void name_users(json_t *finding, const struct users *users)
{
	for (size_t i = 0; i < users->others.count; i++)
		finding_add_detail(finding, report_text("%s", users->others.items[i]));
}

/* Returns whether this user may count its own programs. */
static bool check_permissions(struct checkup *checkup, const struct users *users)
{
	const struct host *host = checkup->host;
	struct error error;
	bool may_count = local_may_count_itself(host, false, &error) == 0;
	json_t *finding;

	if (!may_count) {
		finding = checkup_add_message(checkup, "permissions", VERDICT_FAILURE,
					      "This user may count nothing: ", error.message);
	} else if (local_may_count_cpu(host, cpulist_next(&checkup->topology->online, 0), &error) < 0) {
		finding = checkup_add_message(
			checkup, "permissions", VERDICT_WARNING,
			"This user may run 'pmuctl stat', but not the daemon: ", error.message);
		if (local_may_count_itself(host, true, NULL) < 0)
			finding_add_detail(finding, json_string("'pmuctl stat' will count user time only"));
	} else {
		checkup_add(checkup, "permissions", VERDICT_OK, NULL, "This user may count on every CPU.");
		return true;
	}
	if (users->daemon)
		finding_add_detail(
			finding, report_text("the daemon that is running (process %d) has its own privileges",
					     (int)users->daemon));
	return may_count;
}

static void describe_plan(json_t *finding, struct local *local, const struct domain *domain,
			  const struct budget *budget)
{
	CLEANUP(plan_freep) struct plan *plan = local_plan(local, domain, budget);
	size_t split = 0;

	if (!plan)
		return;
	for (size_t m = 0; m < domain->selection->n_metrics; m++)
		split += plan->grouping[m] != PLAN_TOGETHER;
	if (!domain->context->options->user_only)
		finding_add_detail(finding,
				   report_text("by default the daemon takes %u, for %zu group%s",
					       plan->counters, plan->n_groups, plural_s(plan->n_groups)));
	if (split)
		finding_add_detail(
			finding,
			report_text("metrics that do not fit one group, and are less accurate or absent: %zu",
				    split));
}

static void check_counters(struct checkup *checkup, struct local *local, const struct domain *domain,
			   const struct budget *budget, const struct users *users)
{
	unsigned held = budget->opens - budget->runs;
	CLEANUP(freep) char *lead = xasprintf("%s: ", domain->core);
	CLEANUP(freep) char *why = domain_why_few_counters(domain, budget);
	json_t *finding;

	if (why && (held != users->has_watchdog || !held || budget->runs == 0))
		finding = checkup_add_message(checkup, "counters",
					      budget->runs ? VERDICT_WARNING : VERDICT_FAILURE, lead, why);
	else
		finding = checkup_add(checkup, "counters", VERDICT_OK, NULL,
				      "%s%u of %u counters are usable.", lead, budget->runs, budget->opens);
	if (held > users->has_watchdog)
		name_users(finding, users);
	if (budget->runs > 0 && budget->runs < FEWEST_COUNTERS_TO_SPARE_ONE)
		finding_add_detail(
			finding,
			json_string(
				"the daemon leaves none to perf: run 'sudo pmuctl exclusive -- perf ...'"));
	describe_plan(finding, local, domain, budget);
}

static void check_sharing(struct checkup *checkup, const struct domain *domain, const struct budget *budget,
			  unsigned free_counters, const struct users *users)
{
	unsigned taken = budget->runs - MIN(free_counters, budget->runs);

	if (taken && users->daemon)
		name_users(
			checkup_add(checkup, "sharing", VERDICT_NOTE,
				    "To give a tool every counter, run it under 'sudo pmuctl exclusive --'.",
				    "%s: " DAEMON_NAME
				    " is running (process %d); %u counters are in use, which leaves %u.",
				    domain->core, (int)users->daemon, taken, free_counters),
			users);
	else if (taken)
		name_users(checkup_add(checkup, "sharing", VERDICT_WARNING,
				       "Stop that program, unless it is " DAEMON_NAME
				       " itself in another container.",
				       "%s: another program uses %u counters on whole CPUs, which leaves %u. "
				       "The kernel would multiplex the daemon's events with that program's.",
				       domain->core, taken, free_counters),
			   users);
}

static void measure(struct checkup *checkup, struct local *local, const struct domain *domain,
		    const struct budget *budget)
{
	CLEANUP(freep) char *lead = xasprintf("%s: ", domain->core);
	struct group_reading reading = { 0 };
	int r = -EAGAIN;

	if (domain_why_idle(domain, budget)) {
		checkup_add_message(checkup, "measurement", VERDICT_FAILURE, lead,
				    domain_why_idle(domain, budget));
		return;
	}
	for (int tries = 0; r < 0 && tries < LOOP_TRIES; tries++)
		r = local_count_loop(local, domain, budget, LOOP_INSTRUCTIONS, &reading);
	if (r < 0 || reading.counts[0] == 0) {
		checkup_add(checkup, "measurement", VERDICT_FAILURE,
			    "Stop other users of the PMU, and try again.",
			    "%sa test loop could not be counted on CPU %d.", lead,
			    local_first_cpu(local, domain));
		return;
	}

	double cycles = (double)reading.counts[0];
	CLEANUP(buf_release) struct buf ipc = { 0 };

	if (reading.n_events > 1)
		buf_printf(&ipc, " for %" PRIu64 " instructions (IPC %.2f)", reading.counts[1],
			   (double)reading.counts[1] / cycles);
	checkup_add(checkup, "measurement", VERDICT_OK, NULL,
		    "%sa test loop on CPU %d took %.0f cycles%s, at %.2f GHz.", lead,
		    local_first_cpu(local, domain), cycles, buf_text(&ipc),
		    cycles / (double)reading.running_ns);
	checkup->counts_hardware = true;
}

/* Returns the number of counters that are pinned by others. */
static unsigned check_core_in_use(struct checkup *checkup, struct local *local, struct domain *domain,
				  const struct users *users)
{
	struct error error;

	if (local_first_cpu(local, domain) < 0) {
		checkup_add(checkup, "counters", VERDICT_NOTE, "Run it outside this container or cpuset.",
			    "%s: not tried, since pmuctl may not run on its CPUs.", domain->core);
		return 0;
	}

	struct budget budget;
	int r = local_probe(local, domain, false, &budget, &error);
	unsigned free_counters = budget.runs;

	if (r == 0 && free_counters < budget.opens)
		r = local_probe(local, domain, true, &budget, &error);
	if (r < 0) {
		checkup_add_message(checkup, "counters", VERDICT_FAILURE, "", error.message);
		return 0;
	}
	if (budget.opens > 0)
		check_counters(checkup, local, domain, &budget, users);
	check_sharing(checkup, domain, &budget, free_counters, users);
	if (budget.runs > 0 || budget.opens == 0)
		measure(checkup, local, domain, &budget);
	return budget.opens - budget.runs;
}

static void check_watchdog(struct checkup *checkup, const struct users *users, bool may_hold_one)
{
	if (!users->has_watchdog)
		checkup_add(checkup, "watchdog", VERDICT_OK, NULL, "The NMI watchdog is off.");
	else if (may_hold_one)
		checkup_add(checkup, "watchdog", VERDICT_NOTE,
			    "To have that counter, at the price of not detecting hard lockups, run 'sysctl "
			    "kernel.nmi_watchdog=0'.",
			    "The NMI watchdog is on, and takes one counter on each CPU.");
	else
		checkup_add(checkup, "watchdog", VERDICT_OK, NULL,
			    "The NMI watchdog is on, and takes no counter.");
}

static struct domain *find_domain(const struct local *local, const struct core_type *type)
{
	for (size_t i = 0; i < local->domains.count; i++) {
		struct domain *domain = local->domains.items[i];

		if (text_equal(domain->pmu->name, type->pmu->name) && text_equal(domain->core, type->name))
			return domain;
	}
	return NULL;
}

int check_cores(struct checkup *checkup, struct error *error)
{
	CLEANUP(users_release) struct users users = { 0 };
	CLEANUP(local_release) struct local local = { 0 };
	const struct topology *topology = checkup->topology;
	unsigned pinned = 0;
	int r = 0;

	find_users(checkup->host, &users);

	bool may_count = check_permissions(checkup, &users);

	if (may_count)
		r = local_discover(&local, checkup->host, topology, checkup->config, checkup->choice, error);
	for (size_t i = 0; r == 0 && i < topology->n_types; i++) {
		struct domain *domain = find_domain(&local, &topology->types[i]);

		r = check_core_table(checkup, &topology->types[i], domain, error);
		if (r == 0 && domain)
			pinned += check_core_in_use(checkup, &local, domain, &users);
	}
	if (topology->n_types > 0)
		check_watchdog(checkup, &users, pinned > 0 || !may_count);
	return r;
}
