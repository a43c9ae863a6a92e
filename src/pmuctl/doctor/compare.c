/*
 * The two tools cannot have the counters at once, so they take turns under a steady load: perf, the sampler,
 * and perf again. perf's two figures show how steady each event really was.
 */
#include "pmuctl/doctor/compare.h"

#include <inttypes.h>
#include <math.h>

#include "base/file.h"
#include "base/log.h"
#include "base/mem.h"
#include "collect/collector.h"
#include "host/sharing.h"
#include "pmu/local.h"
#include "pmuctl/doctor/load.h"
#include "pmuctl/doctor/stock_perf.h"
#include "pmuctl/table_report.h"
#include "sample/describe.h"

#define TOLERANCE 0.05

/* Below this many in a cycle, the host's own interrupts decide an event's rate, and not the load. */
#define RARE_PER_CYCLE 1e-4

enum { ROTATIONS = 4 };

enum outcome { AGREES, DIFFERS, RARE, UNSTEADY, N_OUTCOMES };

/* Events a second. */
struct rates {
	double *before, *ours, *after;
};

static void rates_release(struct rates *rates)
{
	free(rates->before);
	free(rates->ours);
	free(rates->after);
}

/* In runs small enough that perf has no need to multiplex. */
static int count_with_perf(const struct comparison *comparison, struct collector *collector, double *rates,
			   struct error *error)
{
	const struct rotation *rotation = collector->sampler->rotations.items[0];
	const struct domain *domain = rotation->domain;
	size_t n_events = domain->selection->n_events, at_once = MAX(rotation->budget.runs, 2) - 1;
	int r = 0;

	collector_set_paused(collector, true);
	for (size_t first = 0; r == 0 && first < n_events; first += at_once) {
		const struct perf_request request = { .program = comparison->perf,
						      .pmu = domain->pmu->name,
						      .cpu = cpulist_next(&domain->cpus, 0),
						      .duration_ns = comparison->duration_ns,
						      .attrs = domain->attrs + first,
						      .n_events = MIN(at_once, n_events - first) };

		r = stock_perf_rates(&request, rates + first, error);
	}
	return r;
}

static void run_slices(struct collector *collector, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		int64_t deadline_ns = collector_tick(collector, INT64_MIN);

		while (perf_now_ns() < deadline_ns)
			perf_poll(NULL, 0, deadline_ns);
		collector_tick(collector, perf_now_ns());
	}
}

/* The growth of the totals that the daemon serves as pmu_events_total. */
static int count_with_sampler(struct collector *collector, double *rates, struct error *error)
{
	const struct sampler *sampler = collector->sampler;
	const struct rotation *rotation = sampler->rotations.items[0];
	size_t n_events = rotation->domain->selection->n_events, n_turns = rotation->plan->n_turns;
	unsigned generation = sampler->generation;

	collector_set_paused(collector, false);
	/* Past the short first rotation, and past the ratios that it left. */
	run_slices(collector, 2 * n_turns);

	const struct totals *totals = sampler->generation == generation ? rotation_totals(rotation) : NULL;
	int64_t start_ns = totals ? totals->reached_ns : 0;

	for (size_t e = 0; totals && e < n_events; e++)
		rates[e] = totals->events[e].total;
	run_slices(collector, ROTATIONS * n_turns);
	if (!totals || sampler->generation != generation)
		return error_set(error, -EAGAIN, "the CPUs changed during the comparison. Run it again.");
	for (size_t e = 0; e < n_events; e++)
		rates[e] = totals_count_event(totals, e) || totals_why_withheld(totals, e)
				   ? (totals->events[e].total - rates[e]) /
					     ns_to_seconds(totals->reached_ns - start_ns)
				   : NAN;
	return 0;
}

static enum outcome judge(double before, double ours, double after, double rare)
{
	double low = fmin(before, after), high = fmax(before, after);

	if (isnan(before) || isnan(after) || isnan(ours))
		return DIFFERS;
	if (fmax(high, ours) < rare)
		return RARE;

	double allowed = fmax(TOLERANCE * high, high - low);

	if (ours < low - allowed || ours > high + allowed)
		return DIFFERS;
	return high - low > TOLERANCE * high ? UNSTEADY : AGREES;
}

static json_t *number_or_null(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

static json_t *judge_events(const struct domain *domain, const struct rates *rates, size_t *outcomes)
{
	static const char *const words[] = { "agrees", "differs", "too rare", "unsteady" };
	const struct selection *selection = domain->selection;
	double rare = fmax(RARE_PER_CYCLE * rates->before[MAX(selection->cycles, 0)], 1);
	json_t *events = json_array();

	for (size_t e = 0; e < selection->n_events; e++) {
		enum outcome outcome = judge(rates->before[e], rates->ours[e], rates->after[e], rare);
		double theirs = (rates->before[e] + rates->after[e]) / 2;

		outcomes[outcome]++;
		json_array_append_new(
			events,
			json_pack("{ss sI so so so so ss}", "event", selection->events[e]->name, "config",
				  (json_int_t)domain->attrs[e].config, "perf_before",
				  number_or_null(rates->before[e]), "ours", number_or_null(rates->ours[e]),
				  "perf_after", number_or_null(rates->after[e]), "difference",
				  number_or_null(rates->ours[e] / theirs - 1), "outcome", words[outcome]));
	}
	return events;
}

/* The last one, since the first serves most interrupts. */
static int choose_cpu(const struct topology *topology, const struct core_type *type)
{
	struct cpulist allowed = type->cpus;
	int chosen = cpulist_next(&type->cpus, 0);

	perf_get_affinity(&allowed);
	cpulist_foreach(cpu, &type->cpus)
		if (cpulist_has(&allowed, cpu) && !cpulist_has(&topology->isolated, cpu))
			chosen = cpu;
	return chosen;
}

static int start_sampler(const struct comparison *comparison, const struct cpulist *cpus,
			 struct collector **collector, struct error *error)
{
	CLEANUP(strings_release) struct strings warnings = { 0 };
	struct collector_options options = COLLECTOR_DEFAULTS;
	struct config *config;

	options.counting.choice = &comparison->tables->choice;
	options.counting.cpus = cpus;
	options.counting.slice_ns = comparison->duration_ns / ROTATIONS;

	int r = config_load(&comparison->tables->paths, &config, &warnings, error);

	r = r ?: collector_new(comparison->host, &options, config, collector, error);
	if (r == 0 && sampler_why_no_hardware((*collector)->sampler))
		return error_set(error, -ENODEV, "%s", sampler_why_no_hardware((*collector)->sampler));
	return r;
}

static int compare_core(const struct comparison *comparison, const struct core_type *type, json_t *cores,
			size_t *outcomes, struct error *error)
{
	int cpu = choose_cpu(comparison->tables->topology, type);
	struct cpulist cpus = { 0 };
	CLEANUP(collector_freep) struct collector *collector = NULL;
	CLEANUP(load_stopp) struct load *load = NULL;
	CLEANUP(rates_release) struct rates rates = { 0 };

	cpulist_add(&cpus, cpu);

	int r = start_sampler(comparison, &cpus, &collector, error) ?: load_start(cpu, &load, error);

	if (r < 0)
		return r;

	const struct rotation *rotation = collector->sampler->rotations.items[0];
	const struct domain *domain = rotation->domain;
	size_t n_events = domain->selection->n_events, n_groups = rotation->plan->n_groups;

	rates = (struct rates){ xcalloc(n_events, sizeof(double)), xcalloc(n_events, sizeof(double)),
				xcalloc(n_events, sizeof(double)) };
	log_info("comparing on CPU %d, for about %.0f s", cpu,
		 ceil(3.5 * (double)n_groups * ns_to_seconds(comparison->duration_ns)));
	r = count_with_perf(comparison, collector, rates.before, error);
	r = r ?: count_with_sampler(collector, rates.ours, error);
	r = r ?: count_with_perf(comparison, collector, rates.after, error);
	if (r == 0)
		json_array_append_new(cores,
				      json_pack("{ss ss so ss? si si so}", "core", type->name, "pmu",
						type->pmu->name, "midr",
						report_text("0x%08" PRIx32, type->identity.midr), "table",
						domain->table->name, "cpu", cpu, "groups", (int)n_groups,
						"events", judge_events(domain, &rates, outcomes)));
	return r;
}

static void add_cell(struct buf *row, const json_t *event, const char *key, bool is_share)
{
	const json_t *value = json_object_get(event, key);

	if (json_is_null(value))
		buf_printf(row, " %*s", is_share ? 10 : 14, "-");
	else if (is_share)
		buf_printf(row, " %+9.2f%%", 100 * json_real_value(value));
	else
		buf_printf(row, " %14.0f", json_real_value(value));
}

static void print_core(json_t *core)
{
	const char *name, *pmu, *midr;
	json_t *events, *event;
	int cpu, groups;
	size_t i;

	if (json_unpack(core, "{ss ss ss si si so}", "core", &name, "pmu", &pmu, "midr", &midr, "cpu", &cpu,
			"groups", &groups, "events", &events) < 0)
		return;
	report_line("%s (MIDR %s) on %s, CPU %d, %d group%s: events a second", name, midr, pmu, cpu, groups,
		    plural_s(groups));
	report_line("%-24s %6s %14s %14s %14s %10s", "EVENT", "CODE", "PERF BEFORE", "OURS", "PERF AFTER",
		    "DIFFERENCE");
	json_array_foreach(events, i, event) {
		CLEANUP(buf_release) struct buf row = { 0 };

		add_cell(&row, event, "perf_before", false);
		add_cell(&row, event, "ours", false);
		add_cell(&row, event, "perf_after", false);
		add_cell(&row, event, "difference", true);
		report_line("%-24s %#6llx%s  %s", json_string_value(json_object_get(event, "event")),
			    (unsigned long long)json_integer_value(json_object_get(event, "config")),
			    row.data, json_string_value(json_object_get(event, "outcome")));
	}
	putchar('\n');
}

static int conclude(json_t *cores, const size_t *outcomes, bool as_json)
{
	bool passes = !outcomes[DIFFERS] && outcomes[AGREES] > outcomes[UNSTEADY];
	const char *verdict = passes ? "pass" : outcomes[DIFFERS] ? "fail" : "inconclusive";
	json_t *core;
	size_t i;

	if (as_json) {
		report_finish(
			json_pack("{ss sf sO}", "verdict", verdict, "tolerance", TOLERANCE, "cores", cores));
	} else {
		json_array_foreach(cores, i, core)
			print_core(core);
		report_line("Verdict: %s. Within %.0f%% of perf: %zu; different: %zu; unsteady: %zu; too "
			    "rare to judge: %zu.",
			    verdict, 100 * TOLERANCE, outcomes[AGREES], outcomes[DIFFERS], outcomes[UNSTEADY],
			    outcomes[RARE]);
		if (!passes)
			report_line("Try again on an idle host, with a longer --duration.");
	}
	return passes ? EXIT_SUCCESS : EXIT_FAILURE;
}

int compare_with_perf(const struct comparison *comparison, bool as_json, struct error *error)
{
	const struct topology *topology = comparison->tables->topology;
	json_auto_t *cores = json_array();
	size_t outcomes[N_OUTCOMES] = { 0 };

	if (topology->n_types == 0)
		return error_set(error, -ENODEV, "%s", why_no_core_pmu(topology));
	if (topology->types[0].identity.generic)
		return error_set(error, -ENODEV,
				 "the comparison uses Arm's raw events. Run it on an Arm host.");

	int r = local_may_count_cpu(comparison->host, cpulist_next(&topology->online, 0), error);
	CLEANUP(closep) int lock_fd = r ?: sharing_lock(comparison->runtime_directory, error);

	r = MIN(lock_fd, 0);
	for (size_t i = 0; r == 0 && i < topology->n_types; i++)
		r = compare_core(comparison, &topology->types[i], cores, outcomes, error);
	return r ?: conclude(cores, outcomes, as_json);
}
