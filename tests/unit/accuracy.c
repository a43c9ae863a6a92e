#include "accuracy.h"

#include "base/mem.h"
#include "unit.h"

enum { MOST_SEEDS = 400, N_SCRAPES = 20, SCRAPE_SECONDS = 15 };

const char *const work_names[N_WORK_KINDS] = { "bursty", "phased", "periodic", "replayed" };

static const char *const totals[] = {
	"cpu_cycles",        "inst_retired",     "stall_frontend",      "stall_backend",
	"stall_backend_mem", "stall_slot",       "stall_slot_frontend", "stall_slot_backend",
	"op_retired",        "op_spec",          "br_mis_pred",         "br_mis_pred_retired",
	"l1i_cache_refill",  "l1d_cache_refill", "l2d_cache_refill",    "ll_cache_miss_rd",
	"itlb_walk",         "dtlb_walk",
};

struct errors {
	double metrics[N_TRUE_METRICS][MOST_SEEDS], totals[ARRAY_SIZE(totals)][MOST_SEEDS];
	double in_margins[N_TRUE_METRICS *
			  MOST_SEEDS]; /* each error, divided by the margin that was served */
	size_t n_margins;
};

struct truth {
	double numerators[N_TRUE_METRICS], denominators[N_TRUE_METRICS], totals[ARRAY_SIZE(totals)];
};

static struct truth read_truth(void)
{
	struct truth truth;

	for (size_t m = 0; m < N_TRUE_METRICS; m++) {
		truth.numerators[m] =
			true_metrics[m].scale * sim_truth(true_metrics[m].numerator, SIM_ALL_CPUS);
		truth.denominators[m] = sim_truth(true_metrics[m].denominator, SIM_ALL_CPUS);
	}
	for (size_t t = 0; t < ARRAY_SIZE(totals); t++)
		truth.totals[t] = sim_truth(totals[t], SIM_ALL_CPUS);
	return truth;
}

static double true_value(const struct truth *first, const struct truth *last, size_t m)
{
	return (last->numerators[m] - first->numerators[m]) /
	       (last->denominators[m] - first->denominators[m]);
}

static bool is_share(size_t metric)
{
	return strstr(true_metrics[metric].name, "_ratio") != NULL;
}

static const struct sim_trace *load_traces(size_t *count)
{
	static const char *const names[] = { "compiler", "database", "compressor", "interpreter", "sort" };
	static struct sim_trace traces[ARRAY_SIZE(names)];

	*count = ARRAY_SIZE(names);
	for (size_t i = 0; i < ARRAY_SIZE(names) && !traces[i].intervals; i++) {
		CLEANUP(freep) char *path = xasprintf("tests/fixtures/traces/%s.txt", names[i]);

		sim_load_trace(path, &traces[i]);
	}
	return traces;
}

/* What a CPU does between bursts: 0.5% of the cycles, with cold caches. */
static struct sim_profile housekeeping(void)
{
	struct sim_profile profile = sim_typical_profile();

	profile.ghz *= 0.005;
	profile.ipc = 0.5;
	profile.kernel_share = 0.9;
	profile.retiring = 0.08;
	profile.frontend_bound = 0.5;
	profile.branch_mpki = profile.l2_mpki = 15;
	profile.l1i_mpki = profile.l1d_mpki = 40;
	profile.llc_read_mpki = profile.itlb_mpki = profile.dtlb_mpki = 20;
	return profile;
}

static void start_trial(const struct trial *trial, size_t seed)
{
	static const enum sim_rhythm rhythms[N_WORK_KINDS] = { SIM_BURSTY, SIM_STEADY, SIM_PERIODIC,
							       SIM_STEADY };
	struct sim_machine machine = sim_preset("v2", trial->cpus);

	machine.cores[0].counters = trial->counters;
	rig_boot_machine(&machine);
	rig.options.slice_ns = SLICE_AUTO;
	rig.options.seed = seed;
	assert_int_equal(rig_try_start(NULL), 0);

	double rotation_seconds = (double)rig.sampler->rotations.items[0]->plan->n_turns *
				  ns_to_seconds(rig.sampler->context.slice_ns);
	double period = trial->work == WORK_PERIODIC ? rotation_seconds : 1;
	struct sim_workload workload = { rhythms[trial->work], sim_typical_profile(), housekeeping(),
					 0.3 * period,         0.7 * period,          .phase_seconds = 20,
					 .seed = seed };

	if (trial->work == WORK_REPLAYED)
		workload.traces = load_traces(&workload.n_traces);
	sim_set_workload(SIM_ALL_CPUS, &workload);
}

static void run_seed(const struct trial *trial, size_t seed, struct errors *errors, struct accuracy *accuracy)
{
	start_trial(trial, seed);
	rig_run(2 * SCRAPE_SECONDS + (double)(seed % 40) / 8);
	rig_scrape();

	struct truth first = read_truth();
	uint64_t interrupts = sim_stats(0).interrupts;

	for (int scrape = 0; scrape < N_SCRAPES; scrape++) {
		collector_refresh(rig.collector, perf_now_ns());
		rig_run(SCRAPE_SECONDS);
	}
	rig_scrape();

	struct truth last = read_truth();

	accuracy->slice_seconds = rig_value("pmu_exporter_slice_seconds");
	accuracy->interrupts_per_second = fmax(accuracy->interrupts_per_second,
					       (double)(sim_stats(0).interrupts - interrupts) / rig.seconds);
	for (size_t m = 0; m < N_TRUE_METRICS; m++) {
		const char *name = true_metrics[m].name;
		double want = true_value(&first, &last, m), error = rig_metric(name) - want;
		double margin = 1.96 * sqrt(rig_increase("pmu_metric_variance_total metric=%s", name)) /
				rig_increase("pmu_metric_denominator_total metric=%s", name);

		errors->metrics[m][seed] = is_share(m) ? error : error / want;
		if (margin > 0)
			errors->in_margins[errors->n_margins++] = error / margin;
	}
	for (size_t t = 0; t < ARRAY_SIZE(totals); t++)
		errors->totals[t][seed] = rig_increase("pmu_events_total event=%s", totals[t]) /
						  (last.totals[t] - first.totals[t]) -
					  1;
	rig_stop();
}

static int compare_sizes(const void *left, const void *right)
{
	double a = fabs(*(const double *)left), b = fabs(*(const double *)right);

	return (a > b) - (a < b);
}

static void take_worse(struct spread *spread, double *errors, size_t count)
{
	double sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += errors[i];
	assert_true(isfinite(sum));
	qsort(errors, count, sizeof(*errors), compare_sizes);
	spread->bias = fmax(spread->bias, fabs(sum) / (double)count);
	spread->p95 = fmax(spread->p95, fabs(errors[count * 95 / 100 - 1]));
}

struct accuracy accuracy_measure(const struct trial *trial)
{
	CLEANUP(freep) struct errors *errors = xcalloc(1, sizeof(*errors));
	struct accuracy accuracy = { .coverage = 0 };
	struct spread in_margins = { 0 };

	for (size_t seed = 0; seed < trial->n_seeds; seed++)
		run_seed(trial, seed, errors, &accuracy);
	for (size_t m = 0; m < N_TRUE_METRICS; m++) {
		const char *name = true_metrics[m].name;

		if (text_after(name, "topdown_"))
			take_worse(&accuracy.topdown, errors->metrics[m], trial->n_seeds);
		else if (!is_share(m))
			take_worse(text_equal(name, "ipc") ? &accuracy.ipc : &accuracy.mpki,
				   errors->metrics[m], trial->n_seeds);
		if (text_equal(name, "l2_mpki"))
			take_worse(&accuracy.l2_mpki, errors->metrics[m], trial->n_seeds);
	}
	for (size_t t = 0; t < ARRAY_SIZE(totals); t++)
		take_worse(&accuracy.total, errors->totals[t], trial->n_seeds);
	take_worse(&in_margins, errors->in_margins, errors->n_margins);
	for (size_t i = 0; i < errors->n_margins; i++)
		accuracy.coverage += (fabs(errors->in_margins[i]) <= 1) / (double)errors->n_margins;
	accuracy.width = 1 / in_margins.p95;
	return accuracy;
}

/* Adds what the group counts on the CPU so far, times `factor`. */
static void add_group(const struct selection *selection, const struct plan_group *group, int cpu,
		      double factor, double *counts)
{
	for (size_t i = 0; i < group->n_events; i++)
		if (selection->events[group->events[i]]->mode == EVENT_MODE_ALL &&
		    (int)group->events[i] != selection->cycles)
			counts[i] += factor * sim_truth(selection->events[group->events[i]]->name, cpu);
}

static double scaled_count(const struct rotation *rotation, double (*counts)[PLAN_MAX_GROUP_SIZE],
			   const char *event)
{
	size_t index = (size_t)selection_find_event(
		rotation->domain->selection, text_equal(event, "l2_misses") ? "l2d_cache_refill" : event);
	double sum = 0, n_groups = 0;

	for (size_t g = 0; g < rotation->plan->n_groups; g++) {
		int place = plan_group_find(&rotation->plan->groups[g], index);

		sum += place < 0 ? 0 : counts[g][place];
		n_groups += place >= 0;
	}
	return sum * (double)rotation->plan->n_groups / n_groups;
}

struct spread accuracy_of_perf(const struct trial *trial)
{
	enum { TURN_MS = 4 };
	CLEANUP(freep) struct errors *errors = xcalloc(1, sizeof(*errors));
	struct spread spread = { 0 };

	for (size_t seed = 0; seed < trial->n_seeds; seed++) {
		start_trial(trial, seed);

		const struct rotation *rotation = rig.sampler->rotations.items[0];
		const struct plan *plan = rotation->plan;
		CLEANUP(freep)
		double(*counts)[PLAN_MAX_GROUP_SIZE] = xcalloc(plan->n_groups, sizeof(*counts));
		struct truth first = read_truth();

		for (size_t turn = 0; turn < 1000 * N_SCRAPES * SCRAPE_SECONDS / TURN_MS; turn++) {
			size_t g = turn % plan->n_groups;

			add_group(rotation->domain->selection, &plan->groups[g], SIM_ALL_CPUS, -1, counts[g]);
			sim_advance(TURN_MS * NS_PER_MS);
			add_group(rotation->domain->selection, &plan->groups[g], SIM_ALL_CPUS, 1, counts[g]);
		}

		struct truth last = read_truth();

		for (size_t m = 0; m < N_TRUE_METRICS; m++)
			if (true_metrics[m].scale > 1)
				errors->metrics[m][seed] =
					true_metrics[m].scale *
						scaled_count(rotation, counts, true_metrics[m].numerator) /
						scaled_count(rotation, counts, true_metrics[m].denominator) /
						true_value(&first, &last, m) -
					1;
		rig_stop();
	}
	for (size_t m = 0; m < N_TRUE_METRICS; m++)
		take_worse(&spread, errors->metrics[m], trial->n_seeds);
	return spread;
}
