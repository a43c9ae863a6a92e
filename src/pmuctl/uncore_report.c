#include "pmuctl/uncore_report.h"

#include "base/log.h"
#include "base/mem.h"
#include "host/topology.h"
#include "host/uncore.h"
#include "pmuctl/table_report.h"
#include "table/builtin.h"

void uncore_choice_release(struct uncore_choice *choice)
{
	selection_free(choice->selection);
	table_free(choice->table);
	pmu_free(choice->pmu);
	free(choice->name);
}

struct encoding_check {
	const struct pmu *pmu;
	struct error reason;
};

static const char *why_not_encoded(void *context, const struct event *event)
{
	struct encoding_check *check = context;
	struct perf_event_attr attr;

	return pmu_encode_event(check->pmu, event, &attr, &check->reason) < 0 ? check->reason.message : NULL;
}

/* For a PMU of another host, which is taken to have every event. */
static void choose_by_name(const struct uncore_tables *builtins, const struct table *config, const char *name,
			   struct uncore_choice *choice)
{
	CLEANUP(table_freep) struct table *named = NULL;

	if (builtin_is_uncore(name))
		table_builtin(name, &named, NULL);
	choice->name = xstrdup(named ? named->events[0].pmu : name);
	choice->table = uncore_table_new(named ? named : uncore_tables_find(builtins, name, ANY_IDENTIFIER),
					 config, choice->name, ANY_IDENTIFIER);
}

int uncore_choose(struct table_options *options, const char *name, struct uncore_choice *choice)
{
	CLEANUP(uncore_tables_release) struct uncore_tables builtins = uncore_tables_load();
	CLEANUP(strings_release) struct strings names = { 0 };
	CLEANUP(selection_freep) struct selection *of_core = NULL;
	const struct host *host = &options->host;
	int r = 0, status = table_options_load(options);

	if (status == EXIT_SUCCESS) /* to refuse an unknown set */
		status = table_options_select(options, &of_core);
	if (status != EXIT_SUCCESS)
		return status;
	uncore_list(host, &names);
	if (strings_contain(&names, name)) {
		choice->name = xstrdup(name);
		r = uncore_load(host, name, &builtins, options->table, &choice->pmu, &choice->table);
	} else {
		choose_by_name(&builtins, options->table, name, choice);
	}
	if (r < 0) {
		log_error("--pmu: %s cannot be read from sysfs: %s. Check --path.sysfs.", name, strerror(-r));
		return EXIT_FAILURE;
	}
	if (!choice->table) {
		log_error("--pmu: no built-in table and no config has events of '%s'. 'pmuctl list pmus' "
			  "shows this "
			  "host's PMUs, and 'pmuctl list tables' the tables.",
			  name);
		return EXIT_FAILURE;
	}

	struct encoding_check check = { .pmu = choice->pmu };
	const struct selection_request request = {
		.table = choice->table,
		.choice = &options->choice,
		.pmu = choice->name,
		.identifier = choice->pmu ? choice->pmu->identifier : ANY_IDENTIFIER,
		.why_missing = choice->pmu ? why_not_encoded : NULL,
		.context = &check,
	};

	return selection_new(&request, &choice->selection, NULL) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

json_t *uncore_report_start(bool wanted, const struct uncore_choice *choice)
{
	if (wanted)
		return json_pack("{s:o?, s:s}", "pmu", json_string(choice->name), "table",
				 choice->table->name);
	report_line("PMU %s, table %s", choice->name, choice->table->name);
	return NULL;
}

static json_t *survey_to_json(const struct uncore_survey *survey)
{
	json_t *array = json_array();

	for (const struct uncore_pmu *pmu = survey->pmus; pmu < survey->pmus + survey->count; pmu++)
		json_array_append_new(array, json_pack("{s:s, s:s?, s:b}", "name", pmu->name, "table",
						       pmu->table, "bandwidth", pmu->gives_bandwidth));
	return json_pack("{s:o, s:s*, s:s*}", "pmus", array, "why_none", survey->why_none, "fix",
			 survey->fix);
}

json_t *uncore_report_pmus(const struct host *host, bool as_json)
{
	CLEANUP(topology_freep) struct topology *topology = NULL;
	CLEANUP(uncore_survey_release) struct uncore_survey survey = { 0 };

	uncore_survey(host, topology_load(host, &topology, NULL) == 0 && topology->virtualized, &survey);
	if (as_json)
		return survey_to_json(&survey);
	if (survey.count > 0)
		report_line("%-28s  %-10s  %s", "PMU", "TABLE", "BANDWIDTH");
	for (size_t i = 0; i < survey.count; i++)
		report_line("%-28s  %-10s  %s", survey.pmus[i].name,
			    survey.pmus[i].table ? survey.pmus[i].table : "-",
			    survey.pmus[i].gives_bandwidth ? "yes" : "no");
	if (survey.why_none)
		report_line("--uncore would count nothing: %s. %s", survey.why_none, survey.fix);
	return NULL;
}
