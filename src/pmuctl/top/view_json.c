#include <math.h>

#include "analysis/bottleneck.h"
#include "pmuctl/top/view.h"

static json_t *number(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

static json_t *add_values(json_t *object, const struct named_values *values)
{
	for (size_t i = 0; i < values->count; i++)
		json_object_set_new(object, values->items[i].name, number(values->items[i].value));
	return object;
}

static json_t *add_rates(json_t *object, const struct activity_rates *rates)
{
	json_object_set_new(object, "cycles_per_second", number(rates->cycles));
	json_object_set_new(object, "instructions_per_second", number(rates->instructions));
	return object;
}

static json_t *add_activity(json_t *object, const struct activity_rates *rates)
{
	json_object_set_new(add_rates(object, rates), "ipc", number(activity_ipc(rates)));
	return object;
}

static json_t *bottleneck_json(const struct core_summary *core)
{
	struct bottleneck found = bottleneck_find(&core->readings);

	if (!core_has_values(core))
		return json_null();
	return json_pack("{ss ss ss ss}", "kind", found.kind, "title", found.title, "evidence",
			 found.evidence, "advice", found.advice);
}

static json_t *core_json(const struct core_summary *core)
{
	json_t *metrics = json_object(), *margins = json_object(), *cpus = json_array();

	for (size_t word = 0; word < vocabulary_size; word++)
		if (core->readings.known[word])
			json_object_set_new(metrics, vocabulary[word].name,
					    number(core->readings.values[word]));
	for (size_t word = 0; word < vocabulary_size; word++)
		if (core->readings.margins[word] > 0)
			json_object_set_new(margins, vocabulary[word].name,
					    number(core->readings.margins[word]));
	for (size_t i = 0; i < core->n_cpus; i++)
		json_array_append_new(cpus, add_activity(json_pack("{si}", "cpu", (int)core->cpus[i].number),
							 &core->cpus[i].rates));
	return add_rates(json_pack("{ss ss si so so so so}", "pmu", core->pmu, "core", core->core,
				   "counted_cpus", (int)core->n_counted_cpus, "bottleneck",
				   bottleneck_json(core), "metrics", add_values(metrics, &core->own_metrics),
				   "margins", margins, "cpus", cpus),
			 &core->rates);
}

static json_t *cgroup_json(const struct cgroup_summary *cgroup)
{
	return add_activity(json_pack("{ss ss* ss* ss* ss* so so so}", "cgroup", cgroup->path, "namespace",
				      cgroup->namespace, "pod", cgroup->pod, "container", cgroup->container,
				      "workload", cgroup->workload, "backend_stall_ratio",
				      number(cgroup->backend_stall_ratio), "last_level_mpki",
				      number(cgroup->mpki), "last_level_misses_per_second",
				      number(cgroup->misses_per_second)),
			    &cgroup->rates);
}

json_t *view_json(const struct summary *summary, const char *address)
{
	json_t *cores = json_array(), *cgroups = json_array();
	json_t *memory = json_pack("{so so so}", "bytes_per_second", number(summary->memory_total),
				   "read_bytes_per_second", number(summary->memory_read),
				   "written_bytes_per_second", number(summary->memory_written));

	for (size_t i = 0; i < summary->n_cores; i++)
		json_array_append_new(cores, core_json(&summary->cores[i]));
	for (size_t i = 0; i < summary->n_cgroups; i++)
		json_array_append_new(cgroups, cgroup_json(&summary->cgroups[i]));
	return json_pack("{so? ss? sb sb sb so so so so so}", "url", json_string(address), "platform",
			 summary->platform, "hardware_available", summary->has_hardware, "paused",
			 summary->is_paused, "reload_failed", summary->reload_failed, "seconds",
			 number(summary->seconds), "cores", cores, "memory",
			 add_values(memory, &summary->hit_ratios), "software_events_per_second",
			 add_values(json_object(), &summary->software), "cgroups", cgroups);
}
