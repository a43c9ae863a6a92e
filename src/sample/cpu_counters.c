#include "sample/cpu_counters.h"

#include "base/mem.h"

/* About 2% of a CPU. */
#define BUSY_CYCLES_PER_SECOND 4e7

#define FEWEST_EXPECTED_EVENTS 1000

#define LONGEST_DWELL_NS (4 * NS_PER_SECOND)
#define LEAST_SHARE_OF_USUAL_WORK 0.5
#define KEPT_OF_USUAL_WORK 0.97

/* A group's clocks at its last reading. */
struct group_times {
	uint64_t enabled_ns, running_ns;
	unsigned missed_turns;
	double last_member_ratio; /* to cycles */
};

int cpu_counters_open(struct cpu_counters *counters, const struct domain *domain)
{
	const struct plan *plan = counters->plan;
	CLEANUP(freep) int *fds = xcalloc(plan->n_fds, sizeof(*fds));

	for (const struct plan_group *group = plan->groups; group < plan->groups + plan->n_groups; group++) {
		int r = group_open(domain->context->host, domain->attrs, group, counters->cpu,
				   fds + group->first_fd);

		if (r < 0) {
			group_close(fds, group->first_fd);
			return r;
		}
	}
	counters->fds = TAKE_PTR(fds);
	counters->counts = xcalloc(plan->n_fds, sizeof(*counters->counts));
	counters->times = xcalloc(plan->n_groups, sizeof(*counters->times));
	counters->is_open = true;
	counters->is_starved = counters->has_read_group = false;
	counters->missed_turns = 0;
	counters->busy_ns = perf_now_ns();
	return 0;
}

void cpu_counters_close(struct cpu_counters *counters)
{
	group_close(counters->fds, counters->plan->n_fds);
	free(TAKE_PTR(counters->fds));
	free(TAKE_PTR(counters->counts));
	free(TAKE_PTR(counters->times));
	counters->is_open = counters->is_running = counters->has_switch_sampler = false;
}

static int leader_fd(const struct cpu_counters *counters)
{
	return counters->fds[counters->plan->groups[cpu_counters_group(counters)].first_fd];
}

static void begin_turn(struct cpu_counters *counters, bool has_gap)
{
	counters->turn_start_ns = counters->read_ns;
	counters->turn_start_enabled_ns = counters->times[cpu_counters_group(counters)].enabled_ns;
	counters->covered_ns = 0;
	counters->turn_has_gap = has_gap;
}

int cpu_counters_start(struct cpu_counters *counters, const struct domain *domain)
{
	counters->read_ns = counters->read_ns ?: perf_now_ns();
	begin_turn(counters, domain->kind != DOMAIN_SOFTWARE);

	int r = perf_enable(leader_fd(counters));

	counters->is_running = r == 0;
	return r;
}

int cpu_counters_stop(struct cpu_counters *counters)
{
	counters->is_running = false;
	return perf_disable(leader_fd(counters));
}

/* `enabled_ns` and `length_ns` are of the turn so far. */
static bool has_lost_its_cpu(const struct cpu_counters *counters, const struct domain *domain,
			     const struct group_reading *raw, double enabled_ns, double length_ns)
{
	/* A group of one cannot fall apart: only its stopped clock shows that the CPU went offline. */
	if (!counters->turn_has_gap)
		return enabled_ns == 0 && raw->n_events == 1 && length_ns > NS_PER_MS;
	/* When a driver moves its events to another CPU, the kernel turns on even the groups that were off.
	 */
	return domain->kind == DOMAIN_UNCORE && enabled_ns > 1.01 * length_ns + NS_PER_MS;
}

static void take_counts(struct cpu_counters *counters, const struct group_reading *raw, double scale,
			struct reading *reading)
{
	const struct plan_group *group = &counters->plan->groups[reading->group];
	uint64_t *counts = counters->counts + group->first_fd;

	for (size_t i = 0; i < group->n_events; i++) {
		reading->counts[i] =
			raw->counts[i] > counts[i] ? (double)(raw->counts[i] - counts[i]) * scale : 0;
		counts[i] = raw->counts[i];
	}
	counters->times[reading->group].enabled_ns = raw->enabled_ns;
	counters->times[reading->group].running_ns = raw->running_ns;
}

/* The host takes a guest's counters from the last one on. */
static void watch_last_member(struct cpu_counters *counters, const struct reading *reading)
{
	double *ratio = &counters->times[reading->group].last_member_ratio;
	double count = reading->counts[counters->plan->groups[reading->group].n_events - 1];

	counters->has_silent_counter |= count == 0 && *ratio * reading->cycles > FEWEST_EXPECTED_EVENTS;
	*ratio = count / reading->cycles;
}

static void end_turn(struct cpu_counters *counters, struct reading *reading)
{
	struct group_times *times = &counters->times[reading->group];
	bool is_missed = counters->covered_ns == 0;

	times->missed_turns = is_missed ? times->missed_turns + 1 : 0;
	counters->missed_turns = is_missed ? counters->missed_turns + 1 : 0;
	counters->is_starved = MAX(times->missed_turns, counters->missed_turns) >= TURNS_TO_STARVE;
	reading->switched_turn_ns = counters->turn_has_gap ? reading->end_ns - counters->turn_start_ns : 0;
	begin_turn(counters, false);
}

int cpu_counters_read(struct cpu_counters *counters, const struct domain *domain, struct group_reading *raw,
		      struct reading *reading)
{
	size_t index = cpu_counters_group(counters);
	const struct plan_group *group = &counters->plan->groups[index];
	int r = group_read(leader_fd(counters), group->n_events + counters->has_switch_sampler, raw);

	if (r < 0)
		return r;

	int64_t now_ns = perf_now_ns();
	double length_ns = (double)(now_ns - counters->turn_start_ns);
	double enabled_ns = (double)(raw->enabled_ns - counters->turn_start_enabled_ns);
	double running_ns = (double)(raw->running_ns - counters->times[index].running_ns);

	if (has_lost_its_cpu(counters, domain, raw, enabled_ns, length_ns))
		return -ENODEV;

	/* A group that was never off needs no clock but the kernel's, and so its counts stay exact. */
	double covers_ns = MAX(counters->turn_has_gap ? length_ns : 0, enabled_ns) - counters->covered_ns;

	reading->cpu = counters->cpu;
	reading->plan = counters->plan;
	reading->group = index;
	reading->end_ns = counters->read_ns = now_ns;
	reading->raw = raw;
	reading->is_first = !counters->has_read_group || counters->plan->n_turns == 1;
	reading->switched_turn_ns = 0;
	reading->cycles = 0;
	reading->is_measured = running_ns > 0 && covers_ns > 0 && running_ns * MOST_SCALING >= covers_ns;
	reading->seconds = reading->is_measured ? covers_ns * 1e-9 : 0;
	reading->counted_seconds = reading->is_measured ? running_ns * 1e-9 : 0;
	if (reading->is_measured || reading->ends_turn)
		take_counts(counters, raw, reading->is_measured ? covers_ns / running_ns : 0, reading);
	if (reading->is_measured) {
		int cycles = plan_group_find(group, (size_t)domain->selection->cycles);

		counters->has_read_group = true;
		counters->covered_ns += covers_ns;
		reading->cycles = cycles < 0 ? covers_ns : reading->counts[cycles];
		counters->turn_cycles += reading->cycles;
		if (reading->cycles > BUSY_CYCLES_PER_SECOND * reading->seconds)
			counters->busy_ns = now_ns;
		if (domain->context->is_guest && cycles >= 0 && reading->cycles > 0)
			watch_last_member(counters, reading);
	}
	if (reading->ends_turn)
		end_turn(counters, reading);
	return 0;
}

void cpu_counters_advance(struct cpu_counters *counters, bool by_work)
{
	double cycles = counters->turn_cycles;

	/* Squares over sums give the size of the turn in which a cycle typically falls. */
	counters->cycles_sum = KEPT_OF_USUAL_WORK * counters->cycles_sum + cycles;
	counters->squares_sum = KEPT_OF_USUAL_WORK * counters->squares_sum + cycles * cycles;
	counters->dwell_cycles += cycles;
	counters->turn_cycles = 0;
	if (by_work && counters->missed_turns == 0 &&
	    counters->read_ns - counters->dwell_start_ns < LONGEST_DWELL_NS &&
	    counters->dwell_cycles * counters->cycles_sum < LEAST_SHARE_OF_USUAL_WORK * counters->squares_sum)
		return;
	counters->turn = (counters->turn + 1) % counters->plan->n_turns;
	counters->has_read_group = false;
	counters->dwell_cycles = 0;
	counters->dwell_start_ns = counters->read_ns;
}
