#include "run/findings.h"

#include "analysis/bottleneck.h"
#include "base/json.h"
#include "base/mem.h"
#include "run/compare.h"

/* A CPU is hot from this many cycles a second, if it has so many times those of the median CPU. */
#define FEWEST_HOT_CYCLES 1e9
enum { HOT_OVER_MEDIAN = 3 };

/* A phase change moves IPC by this much, and leaves this much of the run on each side. */
#define LEAST_STEP 0.1
#define SHORTEST_PHASE 0.05

static void add_finding(json_t *findings, const char *kind, const char *title, const char *evidence,
			const char *advice)
{
	json_array_append_new(findings, json_pack("{ss ss so ss}", "kind", kind, "title", title, "evidence",
						  json_printable(evidence), "advice", advice));
}

static void find_bottleneck(const struct run *run, json_t *findings)
{
	const struct measure *cycles = run_find(run, "cpu_cycles", true);
	struct readings readings = { 0 };

	if (!cycles && !run_find(run, "ipc", false))
		return;
	for (size_t i = 0; i < run->n_measures; i++) {
		const struct measure *measure = run->measures[i];
		struct cell sum = measure_sum(measure, 0, run->n_rows);

		if (measure->kind == MEASURE_RATIO)
			readings_set(&readings, measure->name, measure_mean(run, measure, false).value,
				     DEVIATIONS_IN_MARGIN * sqrt((double)sum.variance) / sum.denominator);
	}
	if (cycles && text_equal(run_fact(run, "counts"), "the host") && run_fact(run, "cpus")) {
		readings.cpus = (unsigned)strtoul(run_fact(run, "cpus"), NULL, 10);
		readings.cycles_per_second = measure_mean(run, cycles, false).value;
	}

	struct bottleneck found = bottleneck_find(&readings);

	add_finding(findings, "bottleneck", found.title, found.evidence, found.advice);
}

static void find_hot_cpu(const struct run *run, json_t *findings)
{
	size_t count = run->cpus.count;

	if (count < 2)
		return;

	CLEANUP(freep) struct run_part *cpus = run_parts_sorted(&run->cpus, NULL);
	double seconds = run_seconds(run), most = cpus[0].counts[WORK_CYCLES] / seconds,
	       median = cpus[count / 2].counts[WORK_CYCLES] / seconds;
	size_t n_hot = 1;

	if (!(most >= FEWEST_HOT_CYCLES && most >= HOT_OVER_MEDIAN * median))
		return;
	while (cpus[n_hot].counts[WORK_CYCLES] / seconds > most / 2)
		n_hot++;

	CLEANUP(freep) char *title = n_hot == 1 ? xstrdup("One hot CPU") : xasprintf("%zu hot CPUs", n_hot);
	CLEANUP(freep)
	char *evidence = xasprintf("CPU %s runs %.2f billion cycles a second, and the median CPU %.2f",
				   cpus[0].name, most / 1e9, median / 1e9);

	add_finding(findings, "hot-cpu", title, evidence,
		    "One thread or interrupt may be the limit. Spread the work, or check its affinity.");
}

/* The row before which a step in the ratio fits best, or 0. */
static size_t best_split(const struct run *run, const struct measure *measure)
{
	struct cell all = measure_sum(measure, 0, run->n_rows), before = { 0 };
	double seconds = run_seconds(run), so_far = 0, best = 0;
	size_t split = 0;

	for (size_t row = 0; row < measure->n_cells; row++) {
		before.numerator += measure->cells[row].numerator;
		before.denominator += measure->cells[row].denominator;
		so_far += run->rows[row].seconds;

		double rest = all.denominator - before.denominator;
		double step =
			(all.numerator - before.numerator) / rest - before.numerator / before.denominator;
		double fit = step * step * before.denominator * rest;

		if (fit > best && so_far >= SHORTEST_PHASE * seconds &&
		    so_far <= (1 - SHORTEST_PHASE) * seconds) {
			best = fit;
			split = row + 1;
		}
	}
	return split;
}

/* NAN unless the two sides differ by twice their margin: the split was chosen to make them differ. */
static double step_at(const struct run *run, const struct measure *measure, size_t split,
		      struct mean sides[2])
{
	sides[0] = intervals_mean(run, measure, 0, split);
	sides[1] = intervals_mean(run, measure, split, run->n_rows);
	return fabs(sides[1].value - sides[0].value) > 2 * difference_margin(&sides[0], &sides[1])
		       ? sides[1].value / sides[0].value - 1
		       : NAN;
}

static void add_largest_mover(const struct run *run, size_t split, struct buf *evidence)
{
	const char *name = NULL;
	double largest = log1p(LEAST_STEP);
	struct mean sides[2], found[2];

	for (size_t i = 0; i < run->n_measures; i++) {
		const struct measure *measure = run->measures[i];
		double size = measure->kind == MEASURE_RATIO && strstr(measure->name, "mpki")
				      ? fabs(log1p(step_at(run, measure, split, sides)))
				      : 0;

		if (size > largest && isfinite(size)) {
			largest = size;
			name = measure->name;
			memcpy(found, sides, sizeof(found));
		}
	}
	if (name)
		buf_printf(evidence, ", and %s from %.3g to %.3g", name, found[0].value, found[1].value);
}

static void find_phase_change(const struct run *run, json_t *findings)
{
	const struct measure *ipc = run->has_repeats ? NULL : run_find(run, "ipc", false);
	size_t split = ipc ? best_split(run, ipc) : 0;
	CLEANUP(buf_release) struct buf evidence = { 0 };
	struct mean sides[2];

	if (!split || !(fabs(step_at(run, ipc, split, sides)) >= LEAST_STEP))
		return;
	buf_printf(&evidence, "at %.0f s, IPC goes from %.2f to %.2f", run->rows[split - 1].end,
		   sides[0].value, sides[1].value);
	add_largest_mover(run, split, &evidence);
	add_finding(findings, "phase-change", "A change of phase", evidence.data,
		    "The run's mean describes neither phase. Choose one with --from or --to.");
}

json_t *run_findings(const struct run *run)
{
	json_t *findings = json_array();

	find_bottleneck(run, findings);
	find_hot_cpu(run, findings);
	find_phase_change(run, findings);
	return findings;
}

void comparison_findings(const json_t *comparison, json_t *findings)
{
	const char *a = json_text_at(json_object_get(comparison, "a"), "file"),
		   *b = json_text_at(json_object_get(comparison, "b"), "file");
	CLEANUP(freep) char *title = xasprintf("%s (B) against %s (A)", b, a);
	CLEANUP(buf_release) struct buf evidence = { 0 };
	const char *fact;
	json_t *values;

	add_finding(findings, "change", title, json_text_at(comparison, "summary"),
		    "The tables below give each number's change, with its 95% interval.");
	json_object_foreach(json_object_get(comparison, "hosts"), fact, values)
		buf_printf(&evidence, "%s%s is %s in A and %s in B", evidence.length ? "; " : "", fact,
			   json_text_at(values, "a"), json_text_at(values, "b"));
	if (evidence.length)
		add_finding(findings, "unlike-hosts", "Unlike hosts", evidence.data,
			    "Any of these may be the cause. To test one change, keep the rest alike.");
}
