#include "pmuctl/table_options.h"

#include "base/log.h"
#include "base/mem.h"
#include "host/topology.h"
#include "pmuctl/command.h"
#include "table/cores.h"

void table_options_release(struct table_options *options)
{
	strings_release(&options->paths);
	metric_choice_release(&options->choice);
	config_free(options->config);
	table_free(options->table);
	topology_free(options->topology);
}

void table_options_add_paths(struct table_options *options, char *const *paths, size_t count)
{
	for (size_t i = 0; i < count; i++)
		strings_add(&options->paths, paths[i]);
}

int table_options_load_config(struct table_options *options)
{
	CLEANUP(strings_release) struct strings warnings = { 0 };
	struct error error;

	if (config_load(&options->paths, &options->config, &warnings, &error) < 0)
		return command_fail(&error);
	for (size_t i = 0; i < warnings.count; i++)
		log_warn("%s", warnings.items[i]);
	if (options->as_written)
		config_take_as_written(options->config);
	return EXIT_SUCCESS;
}

static void choose_default_core(struct table_options *options)
{
	const struct host host = options->host.sysfs ? options->host : (struct host)HOST_INIT;

	if (topology_load(&host, &options->topology, NULL) == 0 && options->topology->n_types > 0) {
		struct core_type *first = &options->topology->types[0];

		if (!first->identity.generic || options->paths.count == 0) {
			options->core_type = first;
			options->core = first->identity;
			return;
		}
	}
	options->core.midr = topology_read_midr(&host, 0);
	if (!options->core.midr)
		options->core.midr = config_first_midr(options->config);
}

int table_options_load(struct table_options *options)
{
	CLEANUP(strings_release) struct strings unmatched = { 0 };
	struct error error;

	if (options->cpu && core_parse(options->cpu, &options->core, &error) < 0) {
		log_error("--cpu: %s", error.message);
		return EXIT_USAGE;
	}
	if (table_options_load_config(options) != EXIT_SUCCESS)
		return EXIT_FAILURE;
	if (!options->cpu)
		choose_default_core(options);
	if (config_table_for_core(options->config, &options->core, &options->table, &error) < 0)
		return command_fail(&error);

	CLEANUP(freep) char *name = core_name(&options->core);

	config_unmatched_paths(options->config, &options->core, &unmatched);
	for (size_t i = 0; i < unmatched.count; i++)
		log_warn("%s is not used: it is for other cores than %s. Choose another with --cpu.",
			 unmatched.items[i], name);
	return EXIT_SUCCESS;
}

int table_options_select(const struct table_options *options, struct selection **selection)
{
	const struct selection_request request = {
		.table = options->table,
		.core = options->core,
		.choice = &options->choice,
		.why_missing = options->core_type ? core_type_why_missing : NULL,
		.context = options->core_type,
	};
	struct error error;

	if (selection_new(&request, selection, &error) < 0) {
		log_error("%s", error.message);
		return EXIT_USAGE;
	}
	return EXIT_SUCCESS;
}
