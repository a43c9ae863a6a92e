#include "pmuctl/stat/result.h"

#include <math.h>

#include "analysis/bottleneck.h"
#include "base/json.h"
#include "base/mem.h"
#include "pmuctl/table_report.h"

/* CPU time that was not counted is worth a note from both of these on. */
#define NOTABLE_SHARE 0.1
#define NOTABLE_SECONDS 0.02

#define USE_EXCLUSIVE "Run 'sudo pmuctl exclusive -- pmuctl stat ...' to have every counter."

struct section {
	json_t *events, *metrics, *margins, *estimated, *split, *absent, *weights;
	bool has[CERTAINTY_UNPROVEN + 1];
};

static const char *const why_absent[] = {
	[CERTAINTY_TOO_SHORT] = "the run was too short",
	[CERTAINTY_UNEVEN] = "it was not counted evenly over the run",
	[CERTAINTY_UNPLANNED] = "too few counters were free",
	[CERTAINTY_NO_DIVISOR] = "its divisor counted 0",
	[CERTAINTY_UNPROVEN] = "an event counted nothing, and this PMU may lack it",
};

static void add_value(struct section *section, const char *name, bool is_metric, struct estimated found)
{
	section->has[found.certainty] = true;
	if (found.certainty > CERTAINTY_ESTIMATED) {
		json_object_set_new(section->absent, name, json_string(why_absent[found.certainty]));
		return;
	}
	json_object_set_new(is_metric ? section->metrics : section->events, name,
			    is_metric ? json_real(found.value) : json_integer(llround(found.value)));
	if (found.certainty == CERTAINTY_ESTIMATED)
		json_object_set_new(section->estimated, name, json_real(found.coverage));
	if (is_metric && !isnan(found.weight))
		json_object_set_new(section->weights, name, json_real(found.weight));
	if (found.margin > 0)
		json_object_set_new(section->margins, name, json_real(found.margin));
	if (found.is_split)
		json_array_append_new(section->split, json_string(name));
}

static void add_part_notes(const struct task_part *part, const struct section *section, json_t *notes)
{
	const struct domain *domain = part->domain;
	const char *only = part->is_reduced ? ", so only cycles and instructions were tried" : "";

	if (part->rival_counters)
		json_array_append_new(notes, report_text("%s: another program, such as pmu-exporter, holds "
							 "%u of %u counters%s. " USE_EXCLUSIVE,
							 domain->core, part->rival_counters,
							 part->budget.opens, only));
	else if (part->is_reduced)
		json_array_append_new(notes,
				      report_text("%s: %u of %u counters are free%s. Run 'pmuctl "
						  "doctor' to find who holds them.",
						  domain->core, part->budget.runs, part->budget.opens, only));
	if (section->has[CERTAINTY_TOO_SHORT])
		json_array_append_new(
			notes,
			report_text(
				"%s: multiplexing %zu groups needs %.0f ms of CPU time, and there "
				"were %.1f. Run the work for longer, or name fewer metrics with --metrics.",
				domain->core, part->n_distinct_groups,
				ESTIMATE_FEWEST_TURNS * estimate_rotation_ns(&part->estimate) / NS_PER_MS,
				estimate_time_ns(&part->estimate) / NS_PER_MS));
	if (section->has[CERTAINTY_UNEVEN] && !part->is_reduced)
		json_array_append_new(
			notes,
			report_text("%s: the multiplexed groups did not get equal time. If the work is in "
				    "very short threads, choose fewer metrics. Otherwise "
				    "another program took the counters. " USE_EXCLUSIVE,
				    domain->core));
}

static struct estimated withhold_unproven(const struct task_part *part, struct estimated found,
					  const size_t *events, size_t n_events)
{
	for (size_t i = 0; i < n_events && found.certainty <= CERTAINTY_ESTIMATED; i++)
		if (!part->domain->is_proven[events[i]] &&
		    estimate_event(&part->estimate, events[i]).value == 0)
			found.certainty = CERTAINTY_UNPROVEN;
	return found;
}

static json_t *part_result(const struct task_part *part, double seconds, json_t *notes)
{
	const struct domain *domain = part->domain;
	const struct selection *selection = domain->selection;
	struct section section = { json_object(), json_object(), json_object(), json_object(),
				   json_array(),  json_object(), json_object(), { 0 } };

	for (size_t m = 0; m < selection->n_metrics; m++)
		add_value(&section, selection->metrics[m].metric->name, true,
			  withhold_unproven(part, estimate_metric(&part->estimate, m, seconds),
					    selection->metrics[m].events, selection->metrics[m].n_events));
	for (size_t e = 0; e < selection->n_events; e++)
		add_value(&section, selection->events[e]->name, false,
			  withhold_unproven(part, estimate_event(&part->estimate, e), &e, 1));
	for (size_t i = 0; i < selection->n_omissions; i++)
		if (!selection->omissions[i].is_undefined)
			json_object_set_new(section.absent, selection->omissions[i].name,
					    report_text("%s", selection->omissions[i].reason));
	if (domain->kind == DOMAIN_CORE)
		add_part_notes(part, &section, notes);
	return json_pack("{ss ss* so* sf si so so so so so so so}", "pmu", domain->pmu->name, "core",
			 domain->core, "midr",
			 domain->identity.midr ? json_sprintf("0x%08x", domain->identity.midr) : NULL,
			 "cpu_seconds", estimate_time_ns(&part->estimate) / NS_PER_SECOND, "groups",
			 (int)part->n_distinct_groups, "metrics", section.metrics, "events", section.events,
			 "margins", section.margins, "estimated", section.estimated, "split", section.split,
			 "absent", section.absent, "weights", section.weights);
}

static bool is_notable(double missed_seconds, double seconds)
{
	return missed_seconds >= NOTABLE_SECONDS && missed_seconds >= NOTABLE_SHARE * seconds;
}

static void add_run_notes(const struct task *task, const struct stat_run *run, double core_seconds,
			  json_t *notes)
{
	const struct domains *domains = &task->local->domains;
	double cpu_seconds = task_cpu_ns(task) / NS_PER_SECOND;

	if (task->local->options.user_only)
		json_array_append_new(notes,
				      json_string("Only user time was counted. To count the kernel's too, "
						  "run as root or set kernel.perf_event_paranoid to 1."));
	if (task->why_no_hardware)
		json_array_append_new(notes, report_text("No hardware events: %s", task->why_no_hardware));
	else if (is_notable(cpu_seconds - core_seconds, cpu_seconds))
		json_array_append_new(notes, report_text("%.3f s of CPU time was on CPUs that could not be "
							 "counted. Run 'pmuctl doctor' to find why.",
							 cpu_seconds - core_seconds));
	if (is_notable(run->waited_cpu_seconds - cpu_seconds, run->waited_cpu_seconds))
		json_array_append_new(notes,
				      report_text("%.3f s more of CPU time was not counted. The kernel stops "
						  "counting while a process exits, and at a set-user-ID "
						  "program such as sudo, which belongs before pmuctl.",
						  run->waited_cpu_seconds - cpu_seconds));
	if (task->may_miss_threads)
		json_array_append_new(notes,
				      json_string("Some threads may be missing: they are another user's, or "
						  "they started while the events were opened."));
	for (size_t i = 0; i < domains->count; i++)
		if (domains->items[i]->kind == DOMAIN_UNCORE)
			json_array_append_new(notes,
					      report_text("%s was left out: it cannot count one program.",
							  domains->items[i]->pmu->name));
}

json_t *stat_bottleneck(const json_t *cores)
{
	struct readings readings = { 0 };
	const json_t *core = NULL;
	const char *name;
	json_t *value;
	size_t i;

	json_array_foreach(cores, i, value)
		if (!(json_number_at(value, "cpu_seconds") <= json_number_at(core, "cpu_seconds")))
			core = value;
	if (!core)
		return json_null();
	json_object_foreach(json_object_get(core, "metrics"), name, value)
		readings_set(&readings, name, json_real_value(value),
			     json_real_value(json_object_get(json_object_get(core, "margins"), name)));

	struct bottleneck found = bottleneck_find(&readings);

	return json_pack("{ss ss ss ss}", "kind", found.kind, "title", found.title, "evidence",
			 found.evidence, "advice", found.advice);
}

static json_t *subject_result(const struct stat_run *run)
{
	if (run->cgroup)
		return json_pack("{so}", "cgroup", json_printable(run->cgroup));
	if (!run->command)
		return json_pack("{si}", "pid", (int)run->pid);

	json_t *words = json_array();

	for (char *const *word = run->command; *word; word++)
		json_array_append_new(words, report_text("%s", *word));
	return json_pack("{so si si sb}", "command", words, "exit_status", run->exit_status, "signal",
			 run->signal, "stopped", run->is_stopped);
}

static json_t *host_result(const struct topology *topology)
{
	CLEANUP(buf_release) struct buf cores = { 0 };

	for (size_t i = 0; i < topology->n_types; i++)
		if (!strstr(buf_text(&cores), topology->types[i].name))
			buf_printf(&cores, "%s%s", cores.length ? ", " : "", topology->types[i].name);
	return json_pack("{ss so so so so so ss}", "core", buf_text(&cores), "model",
			 json_printable(topology->cpu_model), "platform", json_printable(topology->platform),
			 "kernel", json_printable(topology->kernel), "page_size",
			 json_sprintf("%zu", perf_page_size()), "cpus",
			 json_sprintf("%d", cpulist_count(&topology->online)), "virtualized",
			 topology->virtualized ? "true" : "false");
}

json_t *stat_result(const struct task *task, const struct stat_run *run)
{
	json_t *result = subject_result(run), *cores = json_array(), *notes = json_array();
	json_t *software = NULL;
	double core_ns = 0;

	for (const struct task_part *part = task->parts; part < task->parts + task->n_parts; part++) {
		double time_ns = estimate_time_ns(&part->estimate);

		if (part->domain->kind == DOMAIN_SOFTWARE) {
			software = part_result(part, run->seconds, notes);
		} else if (time_ns > 0) {
			json_array_append_new(cores, part_result(part, run->seconds, notes));
			core_ns += time_ns;
		}
	}
	add_run_notes(task, run, core_ns / NS_PER_SECOND, notes);
	json_object_update_new(result,
			       json_pack("{sf sf sb so so? so so so}", "elapsed_seconds", run->seconds,
					 "cpu_seconds", task_cpu_ns(task) / NS_PER_SECOND, "user_only",
					 task->local->options.user_only, "cores", cores, "software", software,
					 "notes", notes, "bottleneck", stat_bottleneck(cores), "host",
					 host_result(run->topology)));
	return result;
}
