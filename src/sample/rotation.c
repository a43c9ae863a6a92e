#include "sample/rotation.h"

#include "base/log.h"
#include "base/mem.h"
#include "pmu/probe.h"
#include <math.h>

#define LONGEST_RETRY_NS (60 * NS_PER_SECOND)
#define SHORTEST_PROBE_INTERVAL_NS (5 * NS_PER_SECOND)

enum { PROBES_PER_REVIEW = 9 };

#define foreach_cpu(counters, rotation)                                                                      \
	for (struct cpu_counters *counters = (rotation)->cpus;                                               \
	     (counters) && (counters) < (rotation)->cpus + (rotation)->n_cpus; (counters)++)

struct rotation *rotation_new(struct domain *domain, struct rotation_context *context)
{
	struct rotation *rotation = xcalloc(1, sizeof(*rotation));

	rotation->domain = domain;
	rotation->context = context;
	return rotation;
}

void rotation_free(struct rotation *rotation)
{
	if (!rotation)
		return;
	rotation_stop(rotation);
	for (size_t i = 0; i < ARRAY_SIZE(rotation->plans); i++)
		plan_free(rotation->plans[i]);
	domain_free(rotation->domain);
	free(rotation);
}

/* Plans. */

/* `cpu` is -1 for the usual one. */
static const struct plan *plan_for(struct rotation *rotation, unsigned running, int cpu)
{
	const struct domain *domain = rotation->domain;
	unsigned usable = domain_usable_counters(domain, running, cpu);

	if (!rotation->plans[usable])
		rotation->plans[usable] =
			probe_plan(domain, usable, cpu < 0 ? domain_first_online_cpu(domain) : cpu);
	return rotation->plans[usable];
}

int rotation_plan(struct rotation *rotation, struct error *error)
{
	int r = probe_domain(rotation->domain, &rotation->budget, error);

	rotation->is_planned = r == 0;
	rotation->plan = NULL;
	if (r == 0 && rotation->budget.runs > 0 && !rotation->budget.counts_nothing)
		rotation->plan = plan_for(rotation, rotation->budget.runs, -1);
	return r;
}

static size_t descriptors_per_cpu(const struct rotation *rotation, const struct plan *plan)
{
	const struct reading_sink *sink = &rotation->context->sink;
	bool is_joined = sink->adds_switch_samplers && rotation->domain->kind == DOMAIN_CORE;

	return plan->n_fds + (is_joined ? plan->n_groups + sink->descriptors_per_cpu : 0);
}

size_t rotation_descriptors(const struct rotation *rotation)
{
	return rotation->plan ? descriptors_per_cpu(rotation, rotation->plan) *
					(size_t)cpulist_count(&rotation->domain->cpus)
			      : 0;
}

/* One CPU. */

static void close_cpu(struct rotation *rotation, struct cpu_counters *counters)
{
	if (!counters->is_open)
		return;
	rotation->context->sink.cpu_closes(rotation, counters);
	cpu_counters_close(counters);
	rotation->n_open--;
}

static void drop_cpu(struct rotation *rotation, struct cpu_counters *counters, int code)
{
	log_debug("%s stopped counting on CPU %d (%s), and will be opened again", rotation->domain->pmu->name,
		  counters->cpu, strerror(-code));
	close_cpu(rotation, counters);
	counters->read_ns = 0;
	rotation->context->stats.reopens++;
}

static void put_off_opening(struct rotation *rotation, struct cpu_counters *counters, int code)
{
	struct rotation_context *context = rotation->context;
	struct error error;

	counters->read_ns = 0;
	if (code == -ENODEV)
		return;
	context->stats.open_errors++;
	if (!rotation->has_logged_open_error) {
		host_explain_open_error(context->domains.host, code, true, &error);
		log_warn("%s is not counted on CPU %d until it can be opened: %s",
			 rotation->domain->pmu->name, counters->cpu, error.message);
		rotation->has_logged_open_error = true;
	}
	counters->retry_ns = perf_now_ns() + counters->retry_delay_ns;
	counters->retry_delay_ns = MIN(2 * counters->retry_delay_ns + context->slice_ns, LONGEST_RETRY_NS);
}

static bool open_cpu(struct rotation *rotation, struct cpu_counters *counters)
{
	bool is_online = cpulist_has(&rotation->context->domains.online, counters->cpu);
	size_t position = (size_t)(counters - rotation->cpus), n_turns = counters->plan->n_turns;

	if (is_online && perf_now_ns() < counters->retry_ns)
		return false;

	int r = is_online ? cpu_counters_open(counters, rotation->domain) : -ENODEV;

	if (r < 0) {
		put_off_opening(rotation, counters, r);
		return false;
	}
	/* The CPUs are spread over the turns, so a large host counts every group at every moment. */
	counters->turn =
		(position * MAX(n_turns / rotation->n_cpus, 1) + (size_t)(rotation->n_slices % n_turns)) %
		n_turns;
	counters->retry_delay_ns = 0;
	counters->has_switch_sampler = rotation->context->sink.cpu_opened(rotation, counters);
	rotation->last_busy_ns = counters->busy_ns;
	rotation->n_open++;
	return true;
}

static void run_cpu(struct rotation *rotation, struct cpu_counters *counters)
{
	if (counters->is_running || (!counters->is_open && !open_cpu(rotation, counters)))
		return;

	int r = cpu_counters_start(counters, rotation->domain);

	rotation->context->stats.switch_errors += r < 0;
	if (r < 0)
		drop_cpu(rotation, counters, r);
}

static void read_cpu(struct rotation *rotation, struct cpu_counters *counters, bool ends_turn)
{
	struct group_reading raw;
	struct reading reading;

	reading.ends_turn = ends_turn;
	reading.n_cpus = rotation->n_open;
	reading.slice_ns = rotation->context->slice_ns;

	int r = cpu_counters_read(counters, rotation->domain, &raw, &reading);

	if (r < 0) {
		rotation->context->stats.read_errors += r != -ENODEV;
		drop_cpu(rotation, counters, r);
		return;
	}
	rotation->read_ns = reading.end_ns;
	rotation->last_busy_ns = MAX(rotation->last_busy_ns, counters->busy_ns);
	rotation->cycle_check.cycles += reading.cycles;
	rotation->cycle_check.cpu_seconds += reading.seconds;
	reading.is_measured &= !rotation->cycle_check.has_failed;
	rotation->context->sink.take(rotation, &reading);
}

/* Disabled first: reading a group that is off does not interrupt its CPU. */
static void hold_cpu(struct rotation *rotation, struct cpu_counters *counters)
{
	if (!counters->is_running)
		return;

	int r = cpu_counters_stop(counters);

	rotation->context->stats.switch_errors += r < 0;
	if (r < 0)
		drop_cpu(rotation, counters, r);
	else
		read_cpu(rotation, counters, true);
}

static void switch_cpu(struct rotation *rotation, struct cpu_counters *counters)
{
	if (counters->plan->n_turns == 1) {
		read_cpu(rotation, counters, true);
		return;
	}
	hold_cpu(rotation, counters);
	cpu_counters_advance(counters, rotation->context->domains.options->slice_ns == SLICE_AUTO &&
					       rotation->n_slices > rotation->plan->n_turns);
	if (counters->is_open)
		run_cpu(rotation, counters);
}

/* CPUs that differ. */

/* A CPU that could count only cycles keeps its plan and gets no time, so that all totals cover the same CPUs.
 */
static bool is_enough(const struct rotation *rotation, unsigned budget)
{
	return budget > (rotation->domain->kind == DOMAIN_CORE && rotation->plan->counters > 1);
}

/* Gives the CPU the plan that fits the counters which run on it now. Returns whether their number changed. */
static bool fit_cpu(struct rotation *rotation, struct cpu_counters *counters)
{
	size_t other_descriptors = rotation->context->domains.options->other_descriptors;
	unsigned before = counters->budget;
	bool was_starved = counters->is_starved;
	struct budget budget;

	hold_cpu(rotation, counters);
	if (counters->is_open && probe_cpu(rotation->domain, counters->cpu, &budget) == 0) {
		const struct plan *plan = is_enough(rotation, budget.runs)
						  ? plan_for(rotation, budget.runs, counters->cpu)
						  : counters->plan;

		/* Another tool's groups may leave nothing to a probe, and yet take turns with ours. */
		if (is_enough(rotation, budget.runs) || was_starved)
			counters->budget = budget.runs;
		if (plan != counters->plan) {
			close_cpu(rotation, counters);
			counters->plan = plan;
			if (other_descriptors)
				host_reserve_descriptors(
					descriptors_per_cpu(rotation, plan) + other_descriptors, NULL);
		}
	}
	counters->has_silent_counter = false;
	counters->next_probe_ns = perf_now_ns() + SHORTEST_PROBE_INTERVAL_NS;
	run_cpu(rotation, counters);
	return counters->budget != before;
}

/* Whether it gets no time though its last probe found enough counters, or the other way round. */
static bool belies_its_probe(const struct rotation *rotation, const struct cpu_counters *counters)
{
	return counters->is_running &&
	       (counters->has_silent_counter ||
		counters->is_starved == is_enough(rotation, counters->budget)) &&
	       rotation->domain->kind != DOMAIN_SOFTWARE;
}

static void log_budgets(const struct rotation *rotation, unsigned budget)
{
	CLEANUP(buf_release) struct buf list = { 0 };
	struct cpulist cpus = { 0 };
	bool is_counted = is_enough(rotation, budget);

	foreach_cpu(counters, rotation)
		if (counters->budget == budget)
			cpulist_add(&cpus, counters->cpu);
	cpulist_format(&cpus, &list);
	log_message(is_counted ? LOG_LEVEL_INFO : LOG_LEVEL_WARN,
		    "%s: %u of %u counters are free on CPUs %s, which %s", rotation->domain->pmu->name,
		    budget, rotation->budget.opens, buf_text(&list),
		    is_counted ? "have a plan for that many" : "are not counted until more are");
}

/* After some CPUs' budgets have changed. */
static void find_usual_plan(struct rotation *rotation)
{
	size_t n_cpus_with[PLAN_MAX_GROUP_SIZE + 1] = { 0 }, n_below = 0;
	unsigned median = 0;

	foreach_cpu(counters, rotation)
		n_cpus_with[counters->budget]++;
	for (unsigned budget = 0; budget <= PLAN_MAX_GROUP_SIZE; n_below += n_cpus_with[budget++])
		if (n_cpus_with[budget] && n_below <= rotation->n_cpus / 2)
			median = budget;
	rotation->budget.runs = median;
	if (median > 0)
		rotation->plan = plan_for(rotation, median, -1);
	/* Only cycles can be counted now, which the CPUs that wait for more counters must hear of. */
	foreach_cpu(counters, rotation)
		if (median == 1 && counters->budget == 1 && counters->plan != rotation->plan)
			fit_cpu(rotation, counters);
	for (unsigned budget = 0; budget <= PLAN_MAX_GROUP_SIZE; budget++)
		if (n_cpus_with[budget])
			log_budgets(rotation, budget);
}

/* The schedule. */

void rotation_continue(struct rotation *rotation)
{
	foreach_cpu(counters, rotation)
		run_cpu(rotation, counters);
	if (rotation->n_open == rotation->n_cpus)
		rotation->has_logged_open_error = false;
}

void rotation_start(struct rotation *rotation, int64_t since_ns)
{
	const struct reading_sink *sink = &rotation->context->sink;

	if (rotation->cpus || !rotation->plan || rotation->plan->n_groups == 0)
		return;
	rotation->cpus = xcalloc((size_t)cpulist_count(&rotation->domain->cpus), sizeof(*rotation->cpus));
	cpulist_foreach(cpu, &rotation->domain->cpus)
		rotation->cpus[rotation->n_cpus++] = (struct cpu_counters){
			.cpu = cpu,
			.plan = plan_for(rotation, rotation->budget.runs, cpu),
			.budget = rotation->budget.runs,
			.read_ns = since_ns,
		};
	rotation->n_slices = 0;
	rotation->read_ns = since_ns ?: perf_now_ns();
	rotation->cycle_check = (struct cycle_check){ .since_ns = rotation->read_ns, .busy_seconds = NAN };
	rotation->consumer = sink->started(sink->context, rotation);
	rotation_continue(rotation);
}

void rotation_hold(struct rotation *rotation)
{
	foreach_cpu(counters, rotation)
		hold_cpu(rotation, counters);
	if (rotation->cpus)
		rotation->context->sink.all_taken(rotation);
}

void rotation_stop(struct rotation *rotation)
{
	if (!rotation->cpus)
		return;
	rotation_hold(rotation);
	foreach_cpu(counters, rotation)
		close_cpu(rotation, counters);
	rotation->context->sink.stopped(rotation);
	rotation->consumer = NULL;
	free(TAKE_PTR(rotation->cpus));
	rotation->n_cpus = 0;
}

bool rotation_is_new(const struct rotation *rotation)
{
	return rotation->cpus && rotation->n_slices < rotation->plan->n_turns;
}

static void check_cycles(struct rotation *rotation, int64_t now_ns)
{
	bool had_failed = rotation->cycle_check.has_failed;

	cycle_check_update(&rotation->cycle_check, rotation->domain, rotation->n_open, now_ns);
	if (rotation->cycle_check.has_failed && !had_failed)
		log_warn("%s is not served: " WHY_STOPPED, rotation->domain->pmu->name);
	else if (had_failed && !rotation->cycle_check.has_failed)
		log_info("%s counts again", rotation->domain->pmu->name);
}

int64_t rotation_switch(struct rotation *rotation, int64_t busy_since_ns)
{
	struct sampler_stats *stats = &rotation->context->stats;
	int64_t quickest_ns = INT64_MAX, began_ns = perf_now_ns(), last_ns = began_ns;
	bool has_new_budget = false, has_new_plan = false;

	if (!rotation->cpus)
		return 0;
	rotation->n_slices++;
	foreach_cpu(counters, rotation) {
		const struct plan *plan = counters->plan;

		if (!counters->is_running || counters->busy_ns <= busy_since_ns)
			continue;
		switch_cpu(rotation, counters);

		int64_t now_ns = perf_now_ns();

		if (counters->is_running)
			quickest_ns = MIN(quickest_ns, now_ns - last_ns);
		last_ns = now_ns;
		stats->switches++;
		if (belies_its_probe(rotation, counters) && now_ns >= counters->next_probe_ns)
			has_new_budget |= fit_cpu(rotation, counters);
		has_new_plan |= counters->plan != plan;
	}
	stats->switch_ns += last_ns - began_ns;
	stats->replans += has_new_plan;
	if (has_new_budget)
		find_usual_plan(rotation);
	check_cycles(rotation, last_ns);
	rotation->context->sink.all_taken(rotation);
	return quickest_ns == INT64_MAX ? 0 : quickest_ns;
}

void rotation_read(struct rotation *rotation)
{
	foreach_cpu(counters, rotation)
		if (counters->is_running)
			read_cpu(rotation, counters, rotation->read_on_demand);
	if (rotation->cpus)
		rotation->context->sink.all_taken(rotation);
}

void rotation_review(struct rotation *rotation)
{
	const struct plan *usual = rotation->plan;
	bool has_new_budget = false;
	size_t n_probed = 0;

	/* A probe interrupts its CPU many times, so all are probed only once one of a few has found room. */
	for (size_t i = 0; i < rotation->n_cpus && (n_probed < PROBES_PER_REVIEW || has_new_budget); i++) {
		struct cpu_counters *counters = &rotation->cpus[rotation->next_probed++ % rotation->n_cpus];

		if (counters->is_running && counters->budget < rotation->budget.opens) {
			has_new_budget |= fit_cpu(rotation, counters);
			n_probed++;
		}
	}
	if (has_new_budget)
		find_usual_plan(rotation);
	rotation->context->stats.replans += rotation->plan != usual;

	/* A group of one shows in no other way than by starving that its CPU was offline. */
	foreach_cpu(counters, rotation) {
		bool may_be_broken = counters->is_starved && is_enough(rotation, counters->budget);

		if (counters->is_open &&
		    (may_be_broken || rotation->context->sink.wants_reopening(rotation, counters))) {
			hold_cpu(rotation, counters);
			close_cpu(rotation, counters);
			run_cpu(rotation, counters);
		}
	}
}
