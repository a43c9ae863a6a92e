#include "totals/totals.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>

#include "analysis/readings.h"
#include "base/mem.h"

static bool has_cpu_gauges(const struct domain *domain)
{
	return domain->kind == DOMAIN_CORE && domain->context->options->per_cpu == PER_CPU_ALL;
}

static struct metric_sums sums_of(const struct host_metric *metric)
{
	return (struct metric_sums){ metric_total_numerator(&metric->total), metric->total.denominator,
				     metric->variance };
}

static void forget_past(struct metric_sums past[WINDOW_COPIES], struct metric_sums now)
{
	for (size_t i = 0; i < WINDOW_COPIES; i++)
		past[i] = now;
}

/* A name that has a new meaning keeps its total, and nothing else. */
static void move_cpu(const struct totals *totals, struct cpu_totals *cpu)
{
	COLUMNS_MOVE(&totals->event_columns, cpu->events);
	COLUMNS_MOVE(&totals->metric_columns, cpu->metrics);
	if (has_cpu_gauges(totals->domain))
		COLUMNS_MOVE(&totals->metric_columns, cpu->past);
	for (size_t e = 0; e < totals->event_columns.count; e++)
		if (!totals->event_columns.items[e].is_same)
			cpu->events[e] =
				(struct cpu_event){ .estimate.total = cpu->events[e].estimate.total };
	for (size_t m = 0; cpu->past && m < totals->metric_columns.count; m++)
		if (!totals->metric_columns.items[m].is_same)
			forget_past(cpu->past[m], cpu->metrics[m].sums);
	free(cpu->errors);
	cpu->errors =
		xcalloc(totals->first_error[totals->domain->selection->n_metrics], sizeof(*cpu->errors));
}

static void move_host(struct totals *totals)
{
	COLUMNS_MOVE(&totals->event_columns, totals->events);
	COLUMNS_MOVE(&totals->metric_columns, totals->metrics);
	for (size_t e = 0; e < totals->event_columns.count; e++) {
		struct host_event *event = &totals->events[e];
		bool is_same = totals->event_columns.items[e].is_same;

		event->is_ready &= is_same;
		event->repeats_l2 &= is_same;
		event->is_proven = (event->is_proven && is_same) ||
				   (e < totals->event_columns.n_current && totals->domain->is_proven[e]);
	}
	for (size_t m = 0; m < totals->metric_columns.count; m++)
		if (!totals->metric_columns.items[m].is_same)
			forget_past(totals->metrics[m].past, sums_of(&totals->metrics[m]));
}

void totals_start(struct totals *totals, const struct domain *domain, int64_t since_ns)
{
	const struct selection *selection = domain->selection;

	assert(!totals->domain);
	totals->domain = domain;
	totals->last_level_misses = selection_find_event(selection, "ll_cache_miss_rd");
	totals->last_level_reads = selection_find_event(selection, "ll_cache_rd");
	totals->l2_misses = selection_find_event(selection, "l2d_cache_refill");
	totals->counts = xcalloc(selection->n_events, sizeof(double));
	totals->smoothed = xcalloc(selection->n_events, sizeof(double));
	totals->first_error = xcalloc(selection->n_metrics + 1, sizeof(size_t));
	for (size_t m = 0; m < selection->n_metrics; m++)
		totals->first_error[m + 1] = totals->first_error[m] + selection->metrics[m].n_events;
	columns_take_events(&totals->event_columns, domain, NULL, selection->n_events);
	columns_take_metrics(&totals->metric_columns, domain, selection->n_metrics);
	move_host(totals);
	for (size_t i = 0; i < totals->n_cpus; i++)
		if (totals->cpus[i].events)
			move_cpu(totals, &totals->cpus[i]);
	/* No window and no ratio spans a pause. */
	if (since_ns > totals->reached_ns) {
		for (size_t i = 0; i < totals->n_cpus; i++)
			for (size_t e = 0; totals->cpus[i].events && e < selection->n_events; e++)
				totals->cpus[i].events[e].estimate = (struct event_estimate){
					.total = totals->cpus[i].events[e].estimate.total
				};
		totals->window.count = 0;
		totals->reached_ns = since_ns;
		totals_advance(totals, since_ns, 0, false);
	}
}

void totals_stop(struct totals *totals)
{
	totals->domain = NULL;
	free(TAKE_PTR(totals->counts));
	free(TAKE_PTR(totals->smoothed));
	free(TAKE_PTR(totals->first_error));
}

void totals_release(struct totals *totals)
{
	for (struct cpu_totals *cpu = totals->cpus; cpu && cpu < totals->cpus + totals->n_cpus; cpu++) {
		free(cpu->events);
		free(cpu->metrics);
		free(cpu->errors);
		free(cpu->past);
	}
	free(totals->cpus);
	free(totals->events);
	free(totals->metrics);
	columns_release(&totals->event_columns);
	columns_release(&totals->metric_columns);
}

struct cpu_totals *totals_open_cpu(struct totals *totals, int number)
{
	while (totals->n_cpus <= (size_t)number)
		(void)ARRAY_APPEND(totals->cpus, totals->n_cpus);

	struct cpu_totals *cpu = &totals->cpus[number];

	if (!cpu->events) {
		snprintf(cpu->label, sizeof(cpu->label), "%d", number);
		move_cpu(totals, cpu);
	}
	cpu->is_open = true;
	return cpu;
}

void totals_close_cpu(struct totals *totals, int cpu)
{
	totals->cpus[cpu].is_open = false;
}

void totals_advance(struct totals *totals, int64_t now_ns, int64_t span_ns, bool has_rotated)
{
	const struct selection *selection = totals->domain->selection;
	bool takes_copy = window_advance(&totals->window, now_ns, span_ns);
	size_t copy = totals->window.newest;

	assert(now_ns >= totals->reached_ns);
	for (size_t m = 0; m < selection->n_metrics; m++)
		metric_total_settle(&totals->metrics[m].total, ns_to_seconds(now_ns - totals->reached_ns));
	for (size_t e = 0; has_rotated && e < selection->n_events; e++)
		totals->events[e].is_ready = true;
	totals->reached_ns = now_ns;
	if (!takes_copy)
		return;
	for (size_t e = 0; e < selection->n_events; e++)
		totals->events[e].past[copy] = totals->events[e].total;
	for (size_t m = 0; m < selection->n_metrics; m++)
		totals->metrics[m].past[copy] = sums_of(&totals->metrics[m]);
	for (size_t i = 0; has_cpu_gauges(totals->domain) && i < totals->n_cpus; i++)
		for (size_t m = 0; totals->cpus[i].past && m < selection->n_metrics; m++)
			totals->cpus[i].past[m][copy] = totals->cpus[i].metrics[m].sums;
}

const char *totals_why_withheld(const struct totals *totals, size_t event)
{
	if (totals->events[event].repeats_l2)
		return "the last-level events of this platform only repeat those of L2";
	return totals->events[event].is_proven ? NULL : WHY_UNPROVEN;
}

bool totals_cpu_counts_event(const struct totals *totals, const struct cpu_totals *cpu, size_t event)
{
	return cpu->is_open && totals->events[event].is_ready && cpu->events[event].has_run &&
	       cpu->events[event].missed_turns < TURNS_TO_STARVE && !totals_why_withheld(totals, event);
}

static bool cpu_counts_metric(const struct totals *totals, const struct cpu_totals *cpu, size_t index)
{
	const struct selected_metric *metric = &totals->domain->selection->metrics[index];

	for (size_t i = 0; i < metric->n_events; i++)
		if (!totals_cpu_counts_event(totals, cpu, metric->events[i]))
			return false;
	return cpu->is_open;
}

bool totals_count_event(const struct totals *totals, size_t event)
{
	for (size_t i = 0; i < totals->n_cpus; i++)
		if (totals_cpu_counts_event(totals, &totals->cpus[i], event))
			return true;
	return false;
}

bool totals_count_metric(const struct totals *totals, size_t metric)
{
	for (size_t i = 0; i < totals->n_cpus; i++)
		if (cpu_counts_metric(totals, &totals->cpus[i], metric))
			return true;
	return false;
}

static double divide(double numerator, double denominator)
{
	return denominator > 0 ? numerator / denominator : NAN;
}

double totals_window_seconds(const struct totals *totals)
{
	return ns_to_seconds(totals->reached_ns - totals->window.times_ns[totals->window.start]);
}

double totals_event_rate(const struct totals *totals, size_t index)
{
	const struct host_event *event = &totals->events[index];
	size_t start = totals->window.start;

	if (!totals_count_event(totals, index))
		return NAN;
	return divide(event->total - event->past[start], totals_window_seconds(totals));
}

static double value_since(struct metric_sums then, struct metric_sums now)
{
	return divide(now.numerator - then.numerator, now.denominator - then.denominator);
}

double totals_metric_value(const struct totals *totals, size_t index)
{
	const struct host_metric *metric = &totals->metrics[index];

	return totals_count_metric(totals, index)
		       ? value_since(metric->past[totals->window.start], sums_of(metric))
		       : NAN;
}

double totals_metric_margin(const struct totals *totals, size_t index)
{
	struct metric_sums then = totals->metrics[index].past[totals->window.start],
			   now = sums_of(&totals->metrics[index]);

	return divide(DEVIATIONS_IN_MARGIN * sqrt(now.variance - then.variance),
		      now.denominator - then.denominator);
}

double totals_cpu_metric_value(const struct totals *totals, const struct cpu_totals *cpu, size_t metric)
{
	if (!cpu->past || !cpu_counts_metric(totals, cpu, metric))
		return NAN;
	return value_since(cpu->past[metric][totals->window.start], cpu->metrics[metric].sums);
}
