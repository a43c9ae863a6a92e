#include "pmuctl/stat/repeats.h"

#include "analysis/statistics.h"
#include "base/json.h"
#include "base/mem.h"
#include "pmuctl/stat/result.h"
#include "totals/metric_total.h"

/* With fewer turns than this many times the fewest, an estimate adds more noise than it saves runs. */
enum { AMPLE_TURNS = 5 };

void repeats_release(struct repeats *repeats)
{
	json_decref(repeats->results);
}

void repeats_prepare(const struct repeats *repeats, struct task *task)
{
	size_t done = json_array_size(repeats->results);

	task_restart(task, done == 0 || repeats->is_short ? (int)done : TASK_ALL_GROUPS);
}

static json_t *section_of(const json_t *result, const struct domain *domain)
{
	json_t *core;
	size_t i;

	if (domain->kind == DOMAIN_SOFTWARE)
		return json_object_get(result, "software");
	json_array_foreach(json_object_get(result, "cores"), i, core)
		if (text_equal(json_text_at(core, "core"), domain->core) &&
		    text_equal(json_text_at(core, "pmu"), domain->pmu->name))
			return core;
	return NULL;
}

/* A metric whose events fit no one group gets a value once each group has had its run. */
static void add_split_metrics(const json_t *results, const struct task_part *part)
{
	const struct selection *selection = part->domain->selection;
	size_t count = json_array_size(results);
	const json_t *last = json_array_get(results, count - 1);
	json_t *section = section_of(last, part->domain);
	CLEANUP(freep) double *counts = xcalloc(selection->n_events, sizeof(*counts));
	double seconds = json_number_at(last, "elapsed_seconds"), value;

	for (size_t e = 0; e < selection->n_events; e++) {
		counts[e] = NAN;
		for (size_t run = count; isnan(counts[e]) && run-- > count - part->n_distinct_groups;)
			counts[e] = json_number_at(
				json_object_get(section_of(json_array_get(results, run), part->domain),
						"events"),
				selection->events[e]->name);
	}
	for (const struct selected_metric *metric = selection->metrics;
	     metric < selection->metrics + selection->n_metrics; metric++) {
		if (task_part_has_together(part, metric) ||
		    !formula_eval(metric->value, counts, seconds, &value))
			continue;
		json_object_set_new(json_object_get(section, "metrics"), metric->metric->name,
				    json_real(metric->keeps_sign ? value : MAX(value, 0)));
		json_array_append_new(json_object_get(section, "split"), json_string(metric->metric->name));
		if (!metric->is_rate)
			json_object_set_new(json_object_get(section, "weights"), metric->metric->name,
					    json_real(metric_weight(metric, counts, seconds)));
	}
}

void repeats_add(struct repeats *repeats, const struct task *task, json_t *result)
{
	repeats->results = repeats->results ?: json_array();
	json_array_append_new(repeats->results, result);

	size_t done = json_array_size(repeats->results);

	for (const struct task_part *part = task->parts; part < task->parts + task->n_parts; part++) {
		if (done == 1 && part->n_distinct_groups > 1)
			repeats->is_short |= task_cpu_ns(task) < AMPLE_TURNS * ESTIMATE_FEWEST_TURNS *
									 part->estimate.turn_ns *
									 (double)part->n_distinct_groups;
		if (repeats->is_short && part->n_distinct_groups > 1 && done % part->n_distinct_groups == 0)
			add_split_metrics(repeats->results, part);
	}
}

/* Of `key` in each object, or in its member `kind`. */
static struct spread spread_of(const json_t *objects, const char *kind, const char *key)
{
	struct spread spread = { 0 };
	const json_t *object;
	size_t i;

	json_array_foreach(objects, i, object)
		spread_add(&spread, json_number_at(kind ? json_object_get(object, kind) : object, key));
	return spread;
}

static void add_mean(json_t *mean, const json_t *sections, const char *kind, const char *name)
{
	struct spread spread = spread_of(sections, kind, name),
		      coverage = spread_of(sections, "estimated", name);

	if (spread.n == 0)
		return;
	json_object_del(json_object_get(mean, "absent"), name);
	json_object_set_new(json_object_get(mean, kind), name,
			    *kind == 'e' ? json_integer(llround(spread.mean)) : json_real(spread.mean));
	if (spread.n > 1)
		json_object_set_new(json_object_get(mean, "margins"), name,
				    json_real(student_t_95_exactly(spread.n - 1) * spread_error(&spread)));
	if (coverage.n > 0)
		json_object_set_new(json_object_get(mean, "estimated"), name, json_real(coverage.mean));
}

static json_t *mean_section(const json_t *results, const struct task_part *part)
{
	static const char *const emptied[] = { "metrics", "events", "margins", "estimated" };
	const struct selection *selection = part->domain->selection;
	json_auto_t *sections = json_array();
	const json_t *result;
	size_t i;

	json_array_foreach(results, i, result)
		json_array_append(sections, section_of(result, part->domain));

	json_t *mean = json_deep_copy(json_array_get(sections, json_array_size(sections) - 1));

	if (!mean)
		return NULL;
	for (i = 0; i < ARRAY_SIZE(emptied); i++)
		json_object_clear(json_object_get(mean, emptied[i]));
	json_object_del(mean, "weights");
	json_array_clear(json_object_get(mean, "split"));
	json_object_set_new(mean, "cpu_seconds", json_real(spread_of(sections, NULL, "cpu_seconds").mean));
	for (const struct selected_metric *metric = selection->metrics;
	     metric < selection->metrics + selection->n_metrics; metric++) {
		add_mean(mean, sections, "metrics", metric->metric->name);
		if (!task_part_has_together(part, metric) &&
		    json_object_get(json_object_get(mean, "metrics"), metric->metric->name))
			json_array_append_new(json_object_get(mean, "split"),
					      json_string(metric->metric->name));
	}
	for (size_t e = 0; e < selection->n_events; e++)
		add_mean(mean, sections, "events", selection->events[e]->name);
	return mean;
}

/* What `compare` needs of each. */
static json_t *runs_of(const json_t *results)
{
	json_t *runs = json_array();
	const json_t *result, *core;
	size_t i, k;

	json_array_foreach(results, i, result) {
		json_array_foreach(json_object_get(result, "cores"), k, core)
			json_object_del((json_t *)core, "absent");
		json_array_append_new(runs,
				      json_pack("{sO sO sO sO sO}", "exit_status",
						json_object_get(result, "exit_status"), "elapsed_seconds",
						json_object_get(result, "elapsed_seconds"), "cpu_seconds",
						json_object_get(result, "cpu_seconds"), "cores",
						json_object_get(result, "cores"), "software",
						json_object_get(result, "software")));
	}
	return runs;
}

json_t *repeats_result(const struct repeats *repeats, const struct task *task)
{
	size_t count = json_array_size(repeats->results), most_groups = 0;
	json_t *result = json_deep_copy(json_array_get(repeats->results, count - 1)), *cores = json_array();

	for (const struct task_part *part = task->parts; part < task->parts + task->n_parts; part++) {
		json_t *section = mean_section(repeats->results, part);

		most_groups = MAX(most_groups, part->n_distinct_groups);
		if (part->domain->kind == DOMAIN_SOFTWARE)
			json_object_set_new(result, "software", section);
		else if (section)
			json_array_append_new(cores, section);
	}
	if (repeats->is_short && count < 2 * most_groups)
		json_array_append_new(
			json_object_get(result, "notes"),
			json_sprintf("The command is short, so each run counted one of %zu "
				     "groups. With --repeat %zu or more, every metric gets an interval.",
				     most_groups, 2 * most_groups));
	json_object_update_new(
		result, json_pack("{sf sf so so sI}", "elapsed_seconds",
				  spread_of(repeats->results, NULL, "elapsed_seconds").mean, "cpu_seconds",
				  spread_of(repeats->results, NULL, "cpu_seconds").mean, "cores", cores,
				  "bottleneck", stat_bottleneck(cores), "repeats", (json_int_t)count));
	for (size_t i = 0; i < count; i++)
		if (json_is_true(json_object_get(json_array_get(repeats->results, i), "stopped")))
			json_object_set_new(result, "stopped", json_true());
	json_object_set_new(result, "runs", runs_of(repeats->results));
	return result;
}
