#include "config/layers.h"

#include <strings.h>

#include "base/mem.h"
#include "config/standard_names.h"
#include "formats/import/import.h"
#include "formats/import/spelling.h"
#include "table/builtin.h"
#include "table/cores.h"
#include "table/read.h"
#include "table/scope.h"
#include "table/vocabulary.h"

enum { CYCLES_CODE = 0x11, INSTRUCTIONS_CODE = 0x08 };

struct resolver {
	const struct core_identity *core;
	enum resolve_checks checks;
	struct findings *findings;
	struct layer *layers; /* those that apply; borrowed from the config */
	size_t n_layers;
	struct document trees; /* owns the tables that were read or changed for this core */
	struct table *builtin, *table;
	struct table *all_builtins; /* parsed only when a name is not found */
	struct strings slips;       /* the unknown names of the formula that is being checked */
	bool as_written, extends_auto;
	bool has_gaps; /* a tree was not read, so unknown names prove nothing */
};

int layer_import(const char *path, const struct buf *bytes, const struct core_identity *core,
		 struct table **table, struct findings *findings)
{
	CLEANUP(strings_release) struct strings warnings = { 0 };
	struct error error;
	int r = import_table(path, bytes, core, table, &warnings, &error);

	for (size_t i = 0; i < warnings.count; i++)
		findings_add(findings, false, NULL, 0, "", warnings.items[i]);
	if (r < 0)
		findings_add(findings, true, NULL, 0, "", error.message);
	for (size_t i = 0; r == 0 && i < (*table)->n_metrics; i++) {
		struct metric *metric = &(*table)->metrics[i];

		metric->from_config = true;
		if (!metric_in_set(metric, SET_DEFAULT))
			strings_add(&metric->sets, SET_DEFAULT);
	}
	return r;
}

static void choose_layers(struct resolver *resolver, const struct config *config)
{
	for (size_t i = 0; i < config->n_layers; i++) {
		struct layer layer = config->layers[i];

		if (!layer.table) {
			bool is_guess = resolver->checks == RESOLVE_FOR_LOAD ||
					(resolver->checks == RESOLVE_FOR_VERIFY && !resolver->core->midr);

			if (is_guess || layer_import(layer.path, NULL, resolver->core, &layer.table,
						     resolver->findings) != 0) {
				resolver->has_gaps = true;
				continue;
			}
			*ARRAY_APPEND(resolver->trees.tables, resolver->trees.count) = layer.table;
		}
		if (layer_applies(&layer, core_midr(resolver->core)))
			*ARRAY_APPEND(resolver->layers, resolver->n_layers) = layer;
	}
}

static void report(struct resolver *resolver, const struct layer *layer, bool is_error, unsigned line,
		   const char *section, const char *name, const char *message)
{
	CLEANUP(freep) char *place = xasprintf("%s.%s", section, name);

	findings_add(resolver->findings, is_error, layer->path, line, place, message);
}

/* Whether a name that this core lacks is no slip, but one that "auto" gives to other cores of a fleet. */
static bool is_of_other_cores(struct resolver *resolver, const char *name)
{
	if (!resolver->extends_auto)
		return resolver->has_gaps;
	if (!resolver->all_builtins)
		resolver->all_builtins = builtin_union();
	return resolver->has_gaps || table_find_event(resolver->all_builtins, name) ||
	       table_find_metric(resolver->all_builtins, name);
}

static const char *nearest_entry(const struct table *table, const char *name, bool is_metric)
{
	const char *nearest = "";

	for (size_t i = 0; i < (is_metric ? table->n_metrics : table->n_events); i++) {
		const char *candidate = is_metric ? table->metrics[i].name : table->events[i].name;

		if (!is_metric && !table->events[i].has_code && !table->events[i].terms)
			continue;
		if (!*nearest || text_distance(name, candidate) < text_distance(name, nearest))
			nearest = candidate;
	}
	return nearest;
}

static void check_removals(struct resolver *resolver, const struct layer *layer, bool of_metrics)
{
	const struct strings *names =
		of_metrics ? &layer->table->removed_metrics : &layer->table->removed_events;

	for (size_t i = 0; i < names->count; i++) {
		const char *name = names->items[i];
		struct error error;

		if (of_metrics ? !!table_find_metric(resolver->table, name)
			       : !!table_find_event(resolver->table, name))
			continue;
		if (is_of_other_cores(resolver, name))
			continue;
		error_format(&error, "there is no '%.255s' to remove; the nearest is '%s'", name,
			     nearest_entry(resolver->table, name, of_metrics));
		report(resolver, layer, true, 0, "remove", of_metrics ? "metrics" : "events", error.message);
	}
}

/* All that the files extend lies below all of the files. */
static void lay_builtins(struct resolver *resolver)
{
	bool is_replaced = false;

	for (size_t i = 0; i < resolver->n_layers; i++)
		is_replaced |= !resolver->layers[i].is_addition &&
			       (!resolver->layers[i].table->imported ||
				(resolver->as_written && resolver->layers[i].table->n_metrics));
	if (!is_replaced)
		table_overlay(resolver->table, resolver->builtin);
	for (size_t i = 0; i < resolver->n_layers; i++) {
		const char *name = resolver->layers[i].table->extends;
		CLEANUP(table_freep) struct table *named = NULL;

		/* To extend a system PMU's table is not to give up the core's. */
		if (text_equal(name, EXTENDS_AUTO) || (name && builtin_is_uncore(name))) {
			resolver->extends_auto = true;
			table_overlay(resolver->table, resolver->builtin);
		}
		if (name && !text_equal(name, EXTENDS_AUTO) && table_builtin(name, &named, NULL) == 0)
			table_overlay(resolver->table, named);
	}
}

/* Even a file that replaces the built-in table can count on these. */
static void add_essentials(struct resolver *resolver)
{
	static const char *const names[] = { EVENT_CYCLES, EVENT_INSTRUCTIONS };
	const struct constant *slots = table_find_constant(resolver->builtin, CONSTANT_SLOTS);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!table_find_event(resolver->table, names[i]))
			table_put_event(resolver->table, table_find_event(resolver->builtin, names[i]));
	if (slots && !table_find_constant(resolver->table, CONSTANT_SLOTS))
		table_set_constant(resolver->table, CONSTANT_SLOTS, slots->value);
}

static void keep_ipc(struct resolver *resolver, size_t n_laid)
{
	const struct metric *ipc = table_find_metric(resolver->builtin, METRIC_IPC);

	if (!ipc || resolver->as_written || table_find_metric(resolver->table, METRIC_IPC))
		return;
	for (size_t i = 0; i < n_laid; i++)
		if (names_contain(&resolver->layers[i].table->removed_metrics, METRIC_IPC))
			return;
	table_put_metric(resolver->table, ipc);
}

/* Another tool may give the name of one of our events to something else, which our formulas must not use. */
static void remove_users_of_redefined(struct resolver *resolver, const struct table *imported)
{
	CLEANUP(strings_release) struct strings redefined = { 0 };

	for (size_t i = 0; !resolver->as_written && i < resolver->builtin->n_events; i++) {
		const struct event *ours = &resolver->builtin->events[i];
		const struct event *theirs = table_find_event(imported, ours->name);

		if (theirs && !theirs->generic && !ours->generic && !event_same_encoding(ours, theirs) &&
		    !text_equal(ours->name, EVENT_CYCLES) && !text_equal(ours->name, EVENT_INSTRUCTIONS))
			strings_add(&redefined, ours->name);
	}
	table_remove_users(resolver->table, &redefined);
}

static void share_counters(struct resolver *resolver, const struct table *imported)
{
	struct event *cycles = table_find_event(resolver->table, EVENT_CYCLES);
	struct event *instructions = table_find_event(resolver->table, EVENT_INSTRUCTIONS);

	/* Linux's ARMv7 driver gives the cycle counter only to a code of its own. */
	if (resolver->core->pmu && core_driver(resolver->core) == DRIVER_ARMV7 && cycles->code == CYCLES_CODE)
		cycles->code = table_find_event(resolver->builtin, EVENT_CYCLES)->code;
	/* Arm lists 0x08 for Cortex-A9, which never counts it. */
	if (core_driver(resolver->core) == DRIVER_ARMV7 && instructions->code == INSTRUCTIONS_CODE)
		instructions->code = table_find_event(resolver->builtin, EVENT_INSTRUCTIONS)->code;
	for (size_t i = 0; i < imported->n_events; i++) {
		const struct event *defined = &imported->events[i];

		if (event_same_encoding(defined, cycles) || event_same_encoding(defined, instructions)) {
			struct event *event = table_find_event(resolver->table, defined->name);

			event->shared = event != cycles && event != instructions;
		}
	}
}

static void add_named_software_events(struct table *table)
{
	CLEANUP(table_freep) struct table *software = NULL;
	CLEANUP(strings_release) struct strings names = { 0 };

	for (size_t i = 0; i < table->n_metrics; i++)
		if (table->metrics[i].from_config)
			metric_names(&table->metrics[i], &names);
	if (!names.count || table_builtin(SOFTWARE_PMU, &software, NULL) < 0)
		return;
	for (const struct event *event = software->events; event < software->events + software->n_events;
	     event++)
		if (names_contain(&names, event->name) && !table_find_event(table, event->name) &&
		    !table_find_metric(table, event->name) && !table_find_constant(table, event->name))
			table_put_event(table, event);
}

static void lay_files(struct resolver *resolver)
{
	table_free(resolver->table);
	resolver->table = table_new();
	lay_builtins(resolver);
	add_essentials(resolver);
	keep_ipc(resolver, 0);
	for (size_t i = 0; i < resolver->n_layers; i++) {
		const struct layer *layer = &resolver->layers[i];

		check_removals(resolver, layer, false);
		check_removals(resolver, layer, true);
		if (layer->table->imported)
			remove_users_of_redefined(resolver, layer->table);
		table_extend(resolver->table, layer->table);
		add_essentials(resolver);
		keep_ipc(resolver, i + 1);
		if (layer->imported)
			share_counters(resolver, layer->table);
	}
	add_named_software_events(resolver->table);
	/* So that a written copy leaves it out too. */
	if (!resolver->as_written && !table_find_metric(resolver->table, METRIC_IPC))
		strings_add(&resolver->table->removed_metrics, METRIC_IPC);
}

/* The file whose definition is in force; NULL for a built-in one. */
static const struct layer *origin(const struct resolver *resolver, const char *name, bool is_metric)
{
	for (size_t i = resolver->n_layers; i-- > 0;) {
		const struct table *table = resolver->layers[i].table;

		if (is_metric ? !!table_find_metric(table, name) : !!table_find_event(table, name))
			return &resolver->layers[i];
	}
	return NULL;
}

/* A standard name goes into a fleet's sums, so only a metric that means the same may have it. */
static void rename_nonstandard_metrics(struct resolver *resolver)
{
	CLEANUP(strings_release) struct strings names = { 0 };

	for (size_t i = 0; i < vocabulary_size; i++) {
		const struct metric *metric = table_find_metric(resolver->table, vocabulary[i].name);
		const struct layer *layer = metric ? origin(resolver, metric->name, true) : NULL;
		struct error warning;

		if (!layer || metric_is_standard(metric, resolver->table, resolver->builtin, resolver->core))
			continue;
		strings_add(&names, metric->name);
		error_format(&warning,
			     "has a standard name but not its formula, so it is served as " CUSTOM_PREFIX
			     "%s. Rename it, or add \"standard\": true if it does mean: %s",
			     metric->name, vocabulary[i].help);
		if (resolver->checks == RESOLVE_FOR_VERIFY)
			report(resolver, layer, false, metric->line, "metrics", metric->name,
			       warning.message);
	}
	if (!names.count)
		return;
	for (size_t i = 0; i < resolver->n_layers; i++) {
		struct table *copy = table_copy(resolver->layers[i].table);

		for (size_t k = 0; k < names.count; k++)
			table_rename_as_custom(copy, names.items[k]);
		*ARRAY_APPEND(resolver->trees.tables, resolver->trees.count) = resolver->layers[i].table =
			copy;
	}
	lay_files(resolver);
}

static void drop(struct table *table, const char *name, bool is_metric, bool is_lack_of_core,
		 const char *reason)
{
	*ARRAY_APPEND(table->dropped, table->n_dropped) =
		(struct omission){ xstrdup(name), is_metric, .reason = xstrdup(reason),
				   .cause = is_lack_of_core ? OMITTED_BY_HARDWARE : OMITTED_BY_CONFIG };
}

static void check_event(struct resolver *resolver, const struct event *event)
{
	const struct layer *layer = origin(resolver, event->name, false);
	struct error error;

	if (!layer)
		return;
	if (event->has_code || event->terms) {
		if (resolver->checks == RESOLVE_FOR_VERIFY &&
		    core_check_code(resolver->core, event, &error) < 0)
			report(resolver, layer, true, event->line, "events", event->name, error.message);
		return;
	}

	bool is_slip = !is_of_other_cores(resolver, event->name);

	if (is_slip)
		error_format(
			&error,
			"\"code\" is missing, and the table below has no such event; the nearest is '%s'",
			nearest_entry(resolver->table, event->name, false));
	else
		error_format(&error, "is not in the table %s", resolver->builtin->name);
	if (is_slip || resolver->checks == RESOLVE_FOR_VERIFY)
		report(resolver, layer, is_slip, event->line, "events", event->name, error.message);
	drop(resolver->table, event->name, false, !is_slip, error.message);
}

static bool may_be_known_elsewhere(void *resolver, const char *name)
{
	return name[0] == '#' || strcasecmp(name, CONSTANT_SLOTS) == 0 || is_of_other_cores(resolver, name);
}

/* Compiling stops at the first name that this core lacks, which would hide a misspelt one after it. */
static bool find_later_slip(struct resolver *resolver, struct scope *scope, const char *text,
			    struct error *error)
{
	CLEANUP(formula_freep) struct formula *formula = NULL;
	struct error slip;

	scope->stands_in = may_be_known_elsewhere;
	scope->context = resolver;

	bool found = scope_compile(scope, text, &formula, &slip) == -ENOENT;

	scope->stands_in = NULL;
	if (found)
		*error = slip;
	return found;
}

static void suggest_extends(const struct resolver *resolver, const struct layer *layer, const char *name,
			    struct error *error)
{
	if (!layer->imported && !resolver->extends_auto && table_find_event(resolver->builtin, name))
		error_format(
			error,
			"unknown name '%s'; define it, or add \"extends\": \"auto\" for the built-in one",
			name);
}

static bool note_slip(void *context, const char *name)
{
	struct resolver *resolver = context;

	if (!may_be_known_elsewhere(resolver, name) && !names_contain(&resolver->slips, name))
		strings_add(&resolver->slips, name);
	return true;
}

/* Adds the messages of the faults that follow the first unknown name, at which compiling stopped. */
static void find_further_faults(struct resolver *resolver, struct scope *scope, const struct layer *layer,
				const char *text, struct strings *messages)
{
	CLEANUP(formula_freep) struct formula *formula = NULL;
	CLEANUP(strings_release) struct strings own_names = { 0 };
	struct error error;

	scope->stands_in = note_slip;
	scope->context = resolver;
	if (scope_compile(scope, text, &formula, &error) < 0)
		strings_add(messages, error.message);
	scope->stands_in = NULL;
	formula_names(text, &own_names, NULL);
	for (size_t i = 1; i < resolver->slips.count; i++) {
		const char *name = resolver->slips.items[i];
		CLEANUP(buf_release) struct buf alone = { 0 };
		CLEANUP(formula_freep) struct formula *none = NULL;

		formula_add_name(&alone, name);
		/* A name in a metric that this one uses is reported there. */
		if (!names_contain(&own_names, name) || scope_compile(scope, alone.data, &none, &error) == 0)
			continue;
		suggest_extends(resolver, layer, name, &error);
		strings_add(messages, error.message);
	}
	strings_release(&resolver->slips);
}

/* On any other PMU it is served as a count a second. */
static bool is_plain_count_of_core(const struct table *table, const struct formula *formula)
{
	CLEANUP(freep) size_t *events = NULL;
	size_t n_events = 0;

	formula_add_events(formula, &events, &n_events);
	return formula_dimension(formula) == FORMULA_COUNT &&
	       (n_events == 0 || pmu_name_is_core(table->events[events[0]].pmu));
}

/* Returns false if the metric has to go. */
static bool check_formula(struct resolver *resolver, struct scope *scope, const struct metric *metric,
			  const char *field, const char *text)
{
	CLEANUP(formula_freep) struct formula *formula = NULL;
	struct error error;
	int r = scope_compile(scope, text, &formula, &error);
	bool is_count = r == 0 && text == metric->formula && is_plain_count_of_core(scope->table, formula);
	const struct layer *layer = r < 0 || is_count ? origin(resolver, metric->name, true) : NULL;

	if (!layer)
		return true;

	CLEANUP(freep) char *place = xasprintf("%s.%s", metric->name, field);
	bool depends_on_core =
		r == -ENODATA || (r == -ENOENT && is_of_other_cores(resolver, scope->unknown_name));

	if (is_count)
		error_format(&error,
			     "a plain count grows with the slice; divide it by duration_time or by an event");
	else if (r == -ENOENT && depends_on_core)
		error_format(&error, "needs %s, which is not in the table %s", scope->unknown_name,
			     resolver->builtin->name);
	if (depends_on_core && find_later_slip(resolver, scope, text, &error)) {
		depends_on_core = false;
		r = -ENOENT;
	}
	if (r == -ENOENT && !depends_on_core)
		suggest_extends(resolver, layer, scope->unknown_name, &error);
	if (is_count || depends_on_core) {
		if (resolver->checks == RESOLVE_FOR_VERIFY && metric->from_config &&
		    !(is_count && layer->imported))
			report(resolver, layer, false, metric->line, "metrics", place, error.message);
	} else {
		CLEANUP(strings_release) struct strings messages = { 0 };

		strings_add(&messages, error.message);
		if (r == -ENOENT && resolver->checks == RESOLVE_FOR_VERIFY)
			find_further_faults(resolver, scope, layer, text, &messages);
		for (size_t i = 0; i < messages.count; i++)
			report(resolver, layer, !layer->imported, metric->line, "metrics",
			       layer->imported ? metric->name : place, messages.items[i]);
	}
	if (r == 0 || r == -ENODATA)
		return true;
	drop(resolver->table, metric->name, true, depends_on_core, error.message);
	return false;
}

/* Takes out what this core cannot use, so that the table, once written, loads without a fault. */
static void check_entries(struct resolver *resolver)
{
	struct table *table = resolver->table;
	CLEANUP(scope_release) struct scope scope = { .table = table, .core = resolver->core };

	for (size_t i = 0; i < table->n_events; i++)
		check_event(resolver, &table->events[i]);
	for (size_t i = 0; i < table->n_dropped; i++)
		table_remove_event(table, table->dropped[i].name);
	for (size_t i = 0; i < table->n_metrics; i++) {
		const struct metric *metric = &table->metrics[i];
		bool is_sound = check_formula(resolver, &scope, metric, "formula", metric->formula);

		if (metric->weight && (is_sound || resolver->checks == RESOLVE_FOR_VERIFY))
			check_formula(resolver, &scope, metric, "weight", metric->weight);
	}
	for (size_t i = 0; i < table->n_dropped; i++)
		if (table->dropped[i].is_metric)
			table_remove_metric(table, table->dropped[i].name);
}

/* Names the table, and ties it to this core, so that a written copy is not used on another. */
static void label(struct resolver *resolver)
{
	struct table *table = resolver->table;
	uint32_t midr = core_midr(resolver->core);
	const struct core_match *match = table_matches(resolver->builtin, midr);
	const char *name = resolver->builtin->name;

	for (size_t i = 0; i < resolver->n_layers; i++) {
		const struct layer *layer = &resolver->layers[i];

		if (!layer->is_addition)
			name = layer->table->name ? layer->table->name : "custom";
	}
	table->name = xstrdup(name);
	if (match)
		*ARRAY_APPEND(table->matches, table->n_matches) = *match;
	else if (midr)
		table_add_match(table, midr_implementer(midr), midr_part(midr));
}

static void collect_sets(const struct config *config, struct strings *sets)
{
	for (size_t i = 0; i < config->n_layers; i++) {
		const struct table *table = config->layers[i].table;

		for (size_t j = 0; table && j < table->n_metrics; j++)
			for (size_t k = 0;
			     k < table->metrics[j].sets.count && sets->count < TABLE_MAX_ENTRIES; k++)
				if (!names_contain(sets, table->metrics[j].sets.items[k]))
					strings_add(sets, table->metrics[j].sets.items[k]);
	}
}

struct table *layers_resolve(const struct config *config, const struct core_identity *core,
			     enum resolve_checks checks, struct findings *findings)
{
	struct resolver resolver = { .core = core,
				     .checks = checks,
				     .findings = findings,
				     .builtin = builtin_for_core(core),
				     .as_written = config->as_written };

	choose_layers(&resolver, config);
	lay_files(&resolver);
	if (!resolver.as_written)
		rename_nonstandard_metrics(&resolver);
	if (resolver.n_layers > 0)
		check_entries(&resolver);
	label(&resolver);
	for (size_t i = 0; i < resolver.builtin->n_metrics; i++)
		if (!table_find_metric(resolver.table, resolver.builtin->metrics[i].name))
			strings_add(&resolver.table->left_out_metrics, resolver.builtin->metrics[i].name);
	collect_sets(config, &resolver.table->config_sets);

	free(resolver.layers);
	document_release(&resolver.trees);
	table_free(resolver.builtin);
	table_free(resolver.all_builtins);
	return resolver.table;
}
