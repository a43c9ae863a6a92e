#include "pmu/probe.h"

#include <stdlib.h>

#include "base/parse.h"
#include "perf/group.h"
#include "plan/counters.h"
#include "plan/planner.h"

/* The kernel rotates unpinned groups every 1 to 10 ms, and a new one queues behind all the others. */
#define LONGEST_WAIT_FOR_A_TURN_NS (200 * NS_PER_MS)
#define WAITING_STEP_NS (10 * NS_PER_MS)

enum {
	MOST_PROBED_CPUS = 9,
	FEWEST_CYCLES_TO_TELL = 100,
	TIMED_READS = 4,
	SETTLING_INSTRUCTIONS = 2000,
	KNOWN_LOOP_INSTRUCTIONS = 200000,
	KNOWN_LOOP_MISSES = 2,
	KNOWN_LOOP_TRIES = 10,
};

/* No event twice, since some have a counter of their own; and none that the table says cannot join. */
static struct plan_group largest_uncore_group(const struct selection *selection)
{
	struct plan_group group = { .n_events = 0 };

	for (size_t e = 0; e < selection->n_events && group.n_events < PLAN_MAX_GROUP_SIZE; e++) {
		group.events[group.n_events++] = e;
		if (!counters_arrange(selection, &group))
			group.n_events--;
	}
	return group;
}

/* Cycles, instructions, and then an event that any ordinary counter takes. */
static struct plan_group largest_group(const struct domain *domain)
{
	const struct selection *selection = domain->selection;
	struct plan_group group = { .n_events = PLAN_MAX_GROUP_SIZE };
	int cycles = selection->cycles, instructions = selection->instructions;

	if (domain->kind == DOMAIN_UNCORE)
		return largest_uncore_group(selection);
	for (size_t i = 0; i < group.n_events; i++) {
		if (cycles < 0)
			group.events[i] = i % selection->n_events;
		else if (i == 0 || instructions < 0 || (i > 1 && pmu_is_apple(domain->pmu)))
			group.events[i] = (size_t)cycles;
		else
			group.events[i] = (size_t)instructions;
	}
	return group;
}

static int run_briefly(int leader_fd, size_t n_events, uint64_t instructions, struct group_reading *reading)
{
	int r = perf_enable(leader_fd);

	if (r < 0)
		return r;
	perf_spin(instructions);
	r = perf_disable(leader_fd);
	if (r == 0)
		r = group_read(leader_fd, n_events, reading);
	if (r != -EBUSY)
		return r;
	*reading = (struct group_reading){ 0 };
	return 0;
}

static bool group_runs(int leader_fd, size_t n_events)
{
	struct group_reading reading = { 0 };

	return run_briefly(leader_fd, n_events, SETTLING_INSTRUCTIONS, &reading) < 0 ||
	       reading.running_ns > 0;
}

/* Opens members until the driver refuses one. */
static int open_largest(const struct domain *domain, int cpu, int *fds, unsigned *count)
{
	struct plan_group group = largest_group(domain);

	for (*count = 0; *count < group.n_events; ++*count) {
		struct perf_event_attr attr = domain->attrs[group.events[*count]];

		/* The driver counts a disabled leader only with this flag. On SMT cores it needs a general
		 * counter. */
		attr.enable_on_exec = *count == 0 && domain->kind == DOMAIN_CORE;

		int fd = group_open_event(domain->context->host, &attr, cpu, *count ? fds[0] : -1);

		if (fd < 0)
			return *count && (fd == -EINVAL || fd == -ENOSPC) ? 0 : fd;
		fds[*count] = fd;
	}
	return 0;
}

static int wait_for_a_turn(int leader_fd, size_t n_events, struct group_reading *reading)
{
	int r = perf_enable(leader_fd);

	for (int64_t ns = 0; r == 0 && !reading->running_ns && ns < LONGEST_WAIT_FOR_A_TURN_NS;
	     ns += WAITING_STEP_NS) {
		perf_poll(NULL, 0, perf_now_ns() + WAITING_STEP_NS);
		r = group_read(leader_fd, n_events, reading);
	}

	int disabled = perf_disable(leader_fd);

	return r < 0 && r != -EBUSY ? r : disabled;
}

/* Whether those who fill the PMU share it in turns, as `perf stat -a` does, or have pinned their events. */
static bool others_take_turns(const struct domain *domain, int cpu)
{
	struct group_reading reading = { 0 };
	struct plan_group group = largest_group(domain);
	int fd = group_open_event(domain->context->host, &domain->attrs[group.events[0]], cpu, -1);

	if (fd < 0)
		return false;
	wait_for_a_turn(fd, 1, &reading);
	group_close(&fd, 1);
	return reading.running_ns > 0;
}

/* A guest's counter for which the host has no room stays at 0, while the guest's running time goes on. */
static bool has_dead_counter(const struct domain *domain, const struct group_reading *reading)
{
	int instructions = domain->selection->instructions;

	if (!domain->context->is_guest || domain->selection->cycles < 0 ||
	    reading->counts[0] < FEWEST_CYCLES_TO_TELL ||
	    (instructions >= 0 && domain->selection->events[instructions]->mode != EVENT_MODE_ALL))
		return false;
	for (size_t i = 1; i < reading->n_events; i++)
		if (reading->counts[i] == 0)
			return true;
	return false;
}

static int find_budget(const struct domain *domain, int cpu, bool waits, struct budget *budget)
{
	int fds[PLAN_MAX_GROUP_SIZE];
	int r = open_largest(domain, cpu, fds, &budget->opens);

	for (budget->runs = budget->opens; r == 0 && budget->runs > 0;) {
		struct group_reading reading = { 0 };

		r = waits ? wait_for_a_turn(fds[0], budget->runs, &reading)
			  : run_briefly(fds[0], budget->runs, SETTLING_INSTRUCTIONS, &reading);
		if (r < 0 || (reading.running_ns > 0 && !has_dead_counter(domain, &reading)))
			break;
		group_close(&fds[--budget->runs], 1);
	}
	group_close(fds, budget->runs);
	return r;
}

static int compare_runs(const void *a, const void *b)
{
	return (int)((const struct budget *)a)->runs - (int)((const struct budget *)b)->runs;
}

static int find_usual_budget(const struct domain *domain, struct budget *budget)
{
	struct budget found[MOST_PROBED_CPUS] = { { 0 } };
	struct cpulist cpus = domain->cpus;
	int position = 0, n_found = 0, full_cpu = -1;

	cpulist_intersect(&cpus, &domain->context->online);

	int n_cpus = cpulist_count(&cpus), n_probes = MIN(n_cpus, MOST_PROBED_CPUS);

	cpulist_foreach(cpu, &cpus) {
		if (n_found == n_probes || position++ < (2 * n_found + 1) * n_cpus / (2 * n_probes))
			continue;

		int r = find_budget(domain, cpu, false, &found[n_found]);

		if (r < 0 && r != -ENODEV)
			return r;
		if (r == 0 && found[n_found].runs == 0)
			full_cpu = cpu;
		n_found += r == 0;
	}
	if (n_found == 0)
		return -ENODEV;
	qsort(found, (size_t)n_found, sizeof(*found), compare_runs);
	*budget = found[n_found / 2];
	/* Waiting holds up the slices, so it is only for one CPU, and when nothing else could be counted. */
	if (budget->runs == 0 && !domain->context->is_on_thread && others_take_turns(domain, full_cpu))
		return find_budget(domain, full_cpu, true, budget);
	return 0;
}

int probe_count_loop(const struct domain *domain, const struct budget *budget, int cpu, uint64_t instructions,
		     struct group_reading *reading)
{
	struct plan_group group = largest_group(domain);
	struct perf_event_attr attrs[2];
	int fds[ARRAY_SIZE(attrs)];

	group.n_events = MIN(budget->runs, ARRAY_SIZE(attrs));
	for (size_t i = 0; i < group.n_events; i++) {
		/* The loop runs in the host's user mode, whatever mode the table asks for. */
		attrs[i] = domain->attrs[group.events[i]];
		attrs[i].exclude_user = attrs[i].exclude_host = false;
		group.events[i] = i;
	}

	int r = group_open(domain->context->host, attrs, &group, cpu, fds);

	if (r < 0)
		return r;
	r = run_briefly(fds[0], group.n_events, instructions, reading);
	group_close(fds, group.n_events);
	if (r < 0 || perf_current_cpu() != cpu || reading->running_ns == 0 ||
	    reading->running_ns < reading->enabled_ns)
		return -EAGAIN;
	return 0;
}

/* Returns 1 if the counters saw the loop, 0 if they ran and did not, or -errno if it cannot tell. */
static int count_known_loop(const struct domain *domain, const struct budget *budget)
{
	struct group_reading reading = { 0 };
	int cpu = perf_current_cpu();

	if (domain->pmu->lists_cpus && !cpulist_has(&domain->pmu->cpus, cpu))
		return -ENODEV;

	int r = probe_count_loop(domain, budget, cpu, KNOWN_LOOP_INSTRUCTIONS, &reading);

	if (r < 0)
		return r;
	/* No core retires 20 instructions in a cycle. */
	for (size_t i = 0; i < reading.n_events; i++)
		if (reading.counts[i] < KNOWN_LOOP_INSTRUCTIONS / 20)
			return 0;
	return 1;
}

/* Whether a known loop shows counters that run and count next to nothing. False if it cannot tell. */
static bool counts_nothing(const struct domain *domain, const struct budget *budget)
{
	int misses = 0;

	if (domain->selection->cycles < 0 || budget->runs == 0)
		return false;
	/* On a busy host, many tries end on another CPU and tell nothing. */
	for (int i = 0; i < KNOWN_LOOP_TRIES && misses < KNOWN_LOOP_MISSES; i++) {
		int seen = count_known_loop(domain, budget);

		if (seen > 0)
			return false;
		misses += seen == 0;
	}
	return misses == KNOWN_LOOP_MISSES;
}

int64_t probe_read_ns(const struct domain *domain, unsigned counters)
{
	struct plan_group group = largest_group(domain);
	struct group_reading reading;
	int fds[PLAN_MAX_GROUP_SIZE];
	int64_t quickest_ns = INT64_MAX;

	group.n_events = counters;
	if (group_open(domain->context->host, domain->attrs, &group, domain_nearest_cpu(domain), fds) < 0)
		return 0;
	for (int i = 0; i < TIMED_READS && perf_enable(fds[0]) == 0; i++) {
		int64_t began_ns = perf_now_ns();

		if (group_read(fds[0], counters, &reading) == 0)
			quickest_ns = MIN(quickest_ns, perf_now_ns() - began_ns);
	}
	group_close(fds, counters);
	return quickest_ns == INT64_MAX ? 0 : quickest_ns;
}

int probe_cpu(const struct domain *domain, int cpu, struct budget *budget)
{
	return find_budget(domain, cpu, false, budget);
}

int probe_domain(const struct domain *domain, struct budget *budget, struct error *error)
{
	unsigned all = domain->selection->n_events ? PLAN_MAX_GROUP_SIZE : 0;

	*budget = (struct budget){ .opens = all, .runs = all };
	if (domain->kind == DOMAIN_SOFTWARE || !all)
		return 0;

	int r = find_usual_budget(domain, budget);

	if (r < 0)
		return host_explain_open_error(domain->context->host, r, true, error);
	budget->counts_nothing = domain->kind == DOMAIN_CORE && counts_nothing(domain, budget);
	return 0;
}

/* A driver may have limits that the probe's events did not meet. */
static bool driver_refuses(const struct domain *domain, const struct plan *plan, int cpu)
{
	for (const struct plan_group *group = plan->groups; group < plan->groups + plan->n_groups; group++) {
		int fds[PLAN_MAX_GROUP_SIZE];
		int r = group_open(domain->context->host, domain->attrs, group, cpu, fds);

		if (r < 0)
			return r == -EINVAL || r == -ENOSPC;

		/* Some system PMUs open any group, and find out only later that it does not fit. */
		bool runs = domain->kind != DOMAIN_UNCORE || group_runs(fds[0], group->n_events);

		group_close(fds, group->n_events);
		if (!runs)
			return true;
	}
	return false;
}

struct plan *probe_plan(const struct domain *domain, unsigned counters, int cpu)
{
	for (;; counters--) {
		struct plan *plan = plan_new(domain->selection, counters);

		if (counters <= 1 || !driver_refuses(domain, plan, cpu))
			return plan;
		plan_free(plan);
	}
}
