#include "table/builtin.h"

#include "base/mem.h"
#include "table/cores.h"
#include "table/read.h"
#include "table/vocabulary.h"

static void inherit(struct event *event, const struct event *below)
{
	event->code = below->code;
	event->has_code = below->has_code;
	event->generic = below->generic;
	event->terms = xstrdup(below->terms);
	if (!event->pmu)
		event->pmu = xstrdup(below->pmu);
	if (!event->identifier)
		event->identifier = xstrdup(below->identifier);
	if (!event->help)
		event->help = xstrdup(below->help);
	if (!event->counter_mask)
		event->counter_mask = below->counter_mask;
	if (event->mode == EVENT_MODE_ALL)
		event->mode = below->mode;
}

void table_extend(struct table *table, const struct table *top)
{
	CLEANUP(table_freep) struct table *completed = table_copy(top);
	CLEANUP(strings_release) struct strings gone = { 0 };

	for (size_t i = 0; i < completed->n_events; i++) {
		struct event *event = &completed->events[i];
		const struct event *below =
			event->has_code || event->terms ? NULL : table_find_event(table, event->name);

		if (below)
			inherit(event, below);
	}
	for (size_t i = 0; i < top->removed_events.count; i++)
		if (!table_find_event(top, top->removed_events.items[i]))
			strings_add(&gone, top->removed_events.items[i]);
	for (size_t i = 0; i < top->removed_metrics.count; i++)
		if (!table_find_metric(top, top->removed_metrics.items[i]) &&
		    !table_find_event(table, top->removed_metrics.items[i]))
			strings_add(&gone, top->removed_metrics.items[i]);
	table_remove_users(table, &gone);
	table_overlay(table, completed);
}

static struct table *load(const struct builtin_file *file)
{
	CLEANUP(table_freep) struct table *top = table_read_builtin(file->text);
	const struct builtin_file *parent = top->extends ? builtin_find_file(top->extends) : NULL;
	struct table *table = parent ? load(parent) : table_new();

	table_extend(table, top);
	for (size_t i = 0; i < table->n_metrics; i++) {
		int word = vocabulary_find(table->metrics[i].name);

		if (word >= 0 && !table->metrics[i].help)
			table->metrics[i].help = xstrdup(vocabulary[word].help);
	}
	free(table->name);
	free(table->help);
	free(table->matches);
	table->name = xstrdup(file->name);
	table->help = TAKE_PTR(top->help);
	table->matches = TAKE_PTR(top->matches);
	table->n_matches = top->n_matches;
	return table;
}

int table_builtin(const char *name, struct table **table, struct error *error)
{
	CLEANUP(strings_release) struct strings names = { 0 };
	const struct builtin_file *file = builtin_find_file(name);

	if (file) {
		*table = load(file);
		return 0;
	}
	table_builtin_names(false, &names);
	table_builtin_names(true, &names);
	return error_set(error, -ENOENT, "'%.64s' is no built-in table; the nearest is '%s'", name,
			 names_nearest(&names, name));
}

const char *builtin_name_for_midr(uint32_t midr)
{
	for (const struct builtin_file *file = builtin_files; file->name; file++) {
		CLEANUP(table_freep) struct table *head = table_new();

		table_read_builtin_matches(file->text, head);
		if (table_matches(head, midr))
			return file->name;
	}
	return NULL;
}

const char *builtin_name_for_core(const struct core_identity *core)
{
	static const char *const fallbacks[] = { [DRIVER_ARMV8] = "armv8",
						 [DRIVER_ARMV7] = "armv7",
						 [DRIVER_APPLE] = "apple-m1",
						 [DRIVER_GENERIC] = "generic" };
	uint32_t midr = core_midr(core);
	enum core_driver driver = core_driver(core);

	/* A core's own table is wrong under another driver: a Cortex-A53 with a 32-bit kernel, a guest on a
	 * Mac. */
	const char *name = driver == core_driver(&(struct core_identity){ .midr = midr })
				   ? builtin_name_for_midr(midr)
				   : NULL;

	return name ? name : fallbacks[driver];
}

struct table *builtin_for_core(const struct core_identity *core)
{
	struct table *table = load(builtin_find_file(builtin_name_for_core(core)));

	/* The architecture's top-down formulas are wrong on many cores, each in its own way. */
	for (size_t i = 0; i < vocabulary_size && table->n_matches == 0 && (core->midr || core->pmu); i++)
		if (text_after(vocabulary[i].name, "topdown_"))
			table_remove_metric(table, vocabulary[i].name);
	if (core->slots)
		table_set_constant(table, CONSTANT_SLOTS, core->slots);
	return table;
}

struct table *builtin_union(void)
{
	struct table *all = table_new();

	for (const struct builtin_file *file = builtin_files; file->name; file++) {
		if (file->is_uncore || text_equal(file->name, "software"))
			continue;

		CLEANUP(table_freep) struct table *table = table_read_builtin(file->text);

		strings_release(&table->removed_events);
		strings_release(&table->removed_metrics);
		table_overlay(all, table);
	}
	return all;
}
