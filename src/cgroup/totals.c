#include "cgroup/totals.h"

#include <math.h>

#include "base/mem.h"

static void use_event(struct cgroup_layout *layout, size_t *count, int event)
{
	if (event < 0 || layout->columns[event] >= 0)
		return;
	layout->columns[event] = (int)*count;
	layout->events[(*count)++] = (size_t)event;
}

void cgroup_layout_start(struct cgroup_layout *layout, const struct domain *domain, bool has_metrics)
{
	static const char *const last_level[] = { "ll_cache_miss_rd", "l3d_cache_refill",
						  "l2d_cache_refill" };
	const struct selection *selection = domain->selection;
	size_t count = 0;
	int misses = -1;

	layout->domain = domain;
	layout->events = xcalloc(selection->n_events, sizeof(*layout->events));
	layout->columns = xcalloc(selection->n_events, sizeof(*layout->columns));
	layout->counts = xcalloc(selection->n_events, sizeof(*layout->counts));
	for (size_t e = 0; e < selection->n_events; e++)
		layout->columns[e] = -1;
	for (size_t i = 0; misses < 0 && i < ARRAY_SIZE(last_level); i++)
		misses = selection_find_event(selection, last_level[i]);
	use_event(layout, &count, selection->cycles);
	use_event(layout, &count, selection->instructions);
	use_event(layout, &count, selection_find_event(selection, "stall_backend"));
	use_event(layout, &count, misses);
	layout->n_served = count;
	for (size_t e = 0; has_metrics && e < selection->n_events; e++)
		use_event(layout, &count, (int)e);
	columns_take_events(&layout->event_columns, domain, layout->events, count);
	columns_take_metrics(&layout->metric_columns, domain, has_metrics ? selection->n_metrics : 0);
}

void cgroup_layout_stop(struct cgroup_layout *layout)
{
	layout->domain = NULL;
	free(TAKE_PTR(layout->events));
	free(TAKE_PTR(layout->columns));
	free(TAKE_PTR(layout->counts));
}

void cgroup_layout_release(struct cgroup_layout *layout)
{
	columns_release(&layout->event_columns);
	columns_release(&layout->metric_columns);
}

void cgroup_totals_fit(struct cgroup_totals *totals, const struct cgroup_layout *layout)
{
	COLUMNS_MOVE(&layout->event_columns, totals->events);
	COLUMNS_MOVE(&layout->metric_columns, totals->metrics);
	for (size_t c = 0; c < layout->event_columns.count; c++)
		if (!layout->event_columns.items[c].is_same)
			totals->events[c] =
				(struct cgroup_event){ .estimate.total = totals->events[c].estimate.total,
						       .scraped = totals->events[c].scraped };
}

void cgroup_totals_release(struct cgroup_totals *totals)
{
	free(totals->events);
	free(totals->metrics);
	*totals = (struct cgroup_totals){ 0 };
}

void cgroup_totals_add(struct cgroup_totals *totals, const struct cgroup_layout *layout,
		       const struct count_delta *delta)
{
	int cycles = plan_group_find(delta->group, (size_t)layout->domain->selection->cycles);
	double work = cycles < 0 ? delta->ns : (double)delta->counts[cycles] * delta->scale;

	totals->work += work;
	for (size_t i = 0; i < delta->group->n_events; i++) {
		int column = layout->columns[delta->group->events[i]];

		if (column >= 0) {
			totals->events[column].count += (double)delta->counts[i] * delta->scale;
			totals->events[column].work += work;
		}
	}
}

/* Leaves each event's growth in layout->counts; NaN if it has had no turn yet. */
static void settle_events(struct cgroup_totals *totals, const struct cgroup_layout *layout, int64_t now_ns,
			  int64_t slice_ns)
{
	bool has_cycles = layout->domain->selection->cycles >= 0;

	for (size_t c = 0; c < layout->event_columns.n_current; c++) {
		struct cgroup_event *event = &totals->events[c];
		double weight =
			turn_weight(event->work, has_cycles, slice_ns, now_ns - event->estimate.learned_ns);

		event_estimate_begin_turn(&event->estimate);
		event_estimate_learn(&event->estimate, event->count, event->work, weight, now_ns);
		event->count += event_estimate_guess(&event->estimate, MAX(totals->work - event->work, 0));
		layout->counts[layout->events[c]] = event->estimate.work_sum > 0 ? event->count : NAN;
		event->count = event->work = 0;
	}
}

void cgroup_totals_settle(struct cgroup_totals *totals, const struct cgroup_layout *layout, double seconds,
			  int64_t now_ns, int64_t slice_ns)
{
	bool has_run = totals->work > 0;

	if (has_run)
		settle_events(totals, layout, now_ns, slice_ns);
	totals->work = 0;
	for (size_t m = 0; m < layout->metric_columns.n_current; m++) {
		const struct selected_metric *metric = &layout->domain->selection->metrics[m];
		double weight = has_run ? metric_weight(metric, layout->counts, seconds) : 0, value;

		if (weight > 0 && formula_eval(metric->value, layout->counts, seconds, &value) &&
		    isfinite(value * weight))
			metric_total_add(&totals->metrics[m].total, metric, value * weight, weight);
		if (has_run)
			metric_total_settle(&totals->metrics[m].total, seconds);
	}
}

void cgroup_totals_mark_scraped(struct cgroup_totals *totals, const struct cgroup_layout *layout)
{
	for (size_t c = 0; c < layout->event_columns.count; c++)
		totals->events[c].scraped = totals->events[c].estimate.total;
	for (size_t m = 0; m < layout->metric_columns.count; m++) {
		const struct metric_total *total = &totals->metrics[m].total;

		totals->metrics[m] = (struct cgroup_metric){ *total, total->positive, total->negative,
							     total->denominator };
	}
}

void cgroup_totals_add_unscraped(struct cgroup_totals *totals, const struct cgroup_layout *layout,
				 const struct cgroup_totals *other)
{
	totals->work += other->work;
	for (size_t c = 0; c < layout->event_columns.count; c++) {
		struct cgroup_event *event = &totals->events[c];
		const struct cgroup_event *added = &other->events[c];
		/* Its own ratio fits its unsettled work better than that of a mixture. */
		double guessed_work = added->estimate.work_sum > 0 ? MAX(other->work - added->work, 0) : 0;

		event->count += added->count + added->estimate.ratio * guessed_work;
		event->work += added->work + guessed_work;
		event->estimate.total += added->estimate.total - added->scraped;
		event_estimate_guess(&event->estimate, added->estimate.owed_work);
	}
	for (size_t m = 0; m < layout->metric_columns.count; m++) {
		struct metric_total *total = &totals->metrics[m].total;
		const struct cgroup_metric *added = &other->metrics[m];

		total->positive += added->total.positive - added->scraped_positive;
		total->negative += added->total.negative - added->scraped_negative;
		total->denominator += added->total.denominator - added->scraped_denominator;
		metric_total_settle(total, 0);
	}
}
