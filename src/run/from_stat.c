#include "base/json.h"
#include "run/inputs.h"
#include "run/recording.h"

bool is_stat_result(const json_t *root)
{
	return json_is_array(json_object_get(root, "cores")) && json_object_get(root, "elapsed_seconds");
}

/* A sum that lacks a kind of core would be too low. One on which the command hardly ran may be missing. */
static bool is_on_all_cores(const json_t *result, const char *kind, const char *name)
{
	const json_t *core;
	size_t i;

	json_array_foreach(json_object_get(result, "cores"), i, core)
		if (!json_object_get(json_object_get(core, kind), name) &&
		    json_number_at(core, "cpu_seconds") > 0.001 * json_number_at(result, "cpu_seconds"))
			return false;
	return true;
}

static void add_section(struct run *run, const json_t *result, const json_t *section)
{
	const json_t *weights = json_object_get(section, "weights");
	bool is_alone =
		!json_text_at(section, "core") || json_array_size(json_object_get(result, "cores")) == 1;
	const char *name;
	json_t *value;

	json_object_foreach(json_object_get(section, "events"), name, value)
		if (is_alone || is_on_all_cores(result, "events", name))
			run_add(run, run_measure(run, name, MEASURE_EVENT), json_number_value(value), 0, 0);
	json_object_foreach(json_object_get(section, "metrics"), name, value) {
		bool is_rate = weights && !json_object_get(weights, name);
		double weight = is_rate   ? json_number_at(result, "elapsed_seconds")
				: weights ? json_number_at(weights, name)
					  : 1;

		if (is_alone || (weights && is_on_all_cores(result, "metrics", name)))
			run_add(run, run_measure(run, name, is_rate ? MEASURE_RATE : MEASURE_RATIO),
				json_number_value(value) * weight, weight, 0);
	}
}

/* The name of a value that is not a number, and would be taken for 0; or NULL. */
static const char *find_non_number(const json_t *section)
{
	static const char *const kinds[] = { "events", "metrics", "weights" };
	const char *name;
	json_t *value;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		json_object_foreach(json_object_get(section, kinds[i]), name, value)
			if (!json_is_number(value))
				return name;
	return NULL;
}

static int add_result(struct run *run, const json_t *result, struct error *error)
{
	const char *wrong = isnan(json_number_at(result, "elapsed_seconds"))
				    ? "elapsed_seconds"
				    : find_non_number(json_object_get(result, "software"));
	const json_t *core;
	size_t i;

	json_array_foreach(json_object_get(result, "cores"), i, core)
		wrong = wrong ?: find_non_number(core);
	if (wrong)
		return error_set(
			error, -EINVAL,
			"%s: \"%.64s\" is not a number. Give the file as 'pmuctl stat --json' wrote it.",
			run->name, wrong);
	if (!run_add_row(run, 0, json_number_at(result, "elapsed_seconds")))
		return 0;
	json_array_foreach(json_object_get(result, "cores"), i, core)
		add_section(run, result, core);
	add_section(run, result, json_object_get(result, "software"));
	if (run->is_whole)
		run_add(run, run_measure(run, ELAPSED_METRIC, MEASURE_RATIO),
			json_number_at(result, "elapsed_seconds"), 1, 0);
	run->exit_status = run->exit_status ?: (int)fmax(json_number_at(result, "exit_status"), 0);
	return 0;
}

int run_take_stat(struct run *run, const json_t *result, struct error *error)
{
	const json_t *repeats = json_object_get(result, "runs"), *repeat;
	const json_t *first_core = json_array_get(json_object_get(result, "cores"), 0);
	const char *name;
	json_t *fact;
	size_t i;

	run->has_repeats = true;
	run->has_command = json_object_get(result, "command") != NULL;
	run->is_whole = run->has_command && !json_is_true(json_object_get(result, "stopped"));
	run_set_fact(run, "core", json_text_at(first_core, "core"));
	run_set_fact(run, "midr", json_text_at(first_core, "midr"));
	json_object_foreach(json_object_get(result, "host"), name, fact)
		run_set_fact(run, name, json_string_value(fact));
	run_set_fact(run, "counts",
		     run->has_command                    ? "a command"
		     : json_object_get(result, "cgroup") ? "a cgroup"
							 : "a process");
	run_set_fact(run, "modes", json_is_true(json_object_get(result, "user_only")) ? "user" : "all");

	int r = json_array_size(repeats) ? 0 : add_result(run, result, error);

	json_array_foreach(repeats, i, repeat)
		r = r ?: add_result(run, repeat, error);
	return r;
}
