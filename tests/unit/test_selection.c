#include "unit.h"

#include "base/mem.h"
#include "config/config.h"
#include "plan/planner.h"
#include "table/builtin.h"
#include "table/cores.h"
#include "table/read.h"
#include "table/uncore.h"
#include "table/vocabulary.h"
#include "table/write.h"

#define V2 0x410fd4f0

/* JSON without any " has ' in its place. */
static struct table *resolve(const char *json, uint32_t midr)
{
	CLEANUP(findings_release) struct findings findings = { 0 };
	CLEANUP(document_release) struct document document = { 0 };
	CLEANUP(buf_release) struct buf text = { 0 };
	struct table *table = NULL;
	struct error error;

	buf_add_text(&text, json);
	for (char *quote = text.data; !strchr(json, '"') && (quote = strchr(quote, '\''));)
		*quote = '"';
	document_read("test", &text, &document, &findings);

	CLEANUP(config_freep)
	struct config *config =
		config_of_tables("test", (const struct table *const *)document.tables, document.count);

	if (findings_to_error(&findings, &error) < 0 ||
	    config_table_for_core(config, &(struct core_identity){ .midr = midr }, &table, &error) < 0)
		fail_msg("%s", error.message);
	return table;
}

static struct selection *must_select(struct selection_request request)
{
	struct selection *selection = NULL;

	assert_int_equal(selection_new(&request, &selection, NULL), 0);
	return selection;
}

static const char *reason_for(const struct selection *selection, const char *name)
{
	for (size_t i = 0; i < selection->n_omissions; i++)
		if (text_equal(selection->omissions[i].name, name))
			return selection->omissions[i].reason;
	return "";
}

static void test_each_core_gets_its_table(void **state)
{
	static const struct {
		struct core_identity core;
		const char *name, *table;
	} cases[] = {
		{ { .midr = 0x414fd0c1 }, "neoverse-n1", "neoverse-n1" },
		{ { .midr = 0x410fd492 }, "neoverse-n2", "neoverse-n2-r0p2" },
		{ { .midr = 0x410fd493 }, "neoverse-n2", "neoverse-n2" },
		{ { .midr = 0x411fd490 }, "neoverse-n2", "neoverse-n2" },
		{ { .midr = 0x6d0fd490 }, "cobalt-100", "neoverse-n2-r0p2" },
		{ { .midr = 0x410fd830 }, "neoverse-v3ae", "neoverse-v3" },
		{ { .midr = 0x410fd034, .pmu = "armv8_cortex_a53" }, "cortex-a53", "cortex-a53" },
		{ { .midr = 0x410fd034, .pmu = "armv7_cortex_a7" }, "cortex-a53", "armv7" },
		{ { .midr = 0x410fd083, .pmu = "armv7_cortex_a7" }, "cortex-a72", "armv7" },
		{ { .midr = 0x412fc0f1, .pmu = "armv7_cortex_a15" }, "cortex-a15", "cortex-a15" },
		{ { .pmu = "armv7_cortex_a9" }, "cortex-a9", "cortex-a9" },
		{ { .midr = 0x611f0221, .pmu = "apple_icestorm_pmu" }, "apple-m1-icestorm", "apple-m1" },
		{ { .midr = 0x611f0221, .pmu = "armv8_pmuv3_0" }, "apple-m1-icestorm", "armv8" },
		{ { .midr = 0x510f8000 }, "0x51-0x800", "armv8" },
		{ { .pmu = "cpu", .generic = true }, "generic", "generic" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(freep) char *name = core_name(&cases[i].core);
		CLEANUP(table_freep) struct table *table = builtin_for_core(&cases[i].core);

		assert_string_equal(name, cases[i].name);
		assert_string_equal(table->name, cases[i].table);
		if (cases[i].core.pmu && text_after(cases[i].core.pmu, "armv7"))
			assert_int_equal(table_find_event(table, EVENT_CYCLES)->code, 0xff);
	}
}

static void test_builtin_metrics_all_compile_and_are_in_the_vocabulary(void **state)
{
	CLEANUP(strings_release) struct strings names = { 0 };
	bool *is_defined = xcalloc(vocabulary_size, sizeof(bool));

	(void)state;
	table_builtin_names(false, &names);
	for (size_t i = 0; i < names.count; i++) {
		CLEANUP(table_freep) struct table *table = NULL;

		assert_int_equal(table_builtin(names.items[i], &table, NULL), 0);

		CLEANUP(selection_freep)
		struct selection *selection = must_select((struct selection_request){
			.table = table,
			.core.slots = 4,
			.choice = &(struct metric_choice){ .sets = { (char *[]){ "all" }, 1 } } });

		assert_int_equal(selection->n_metrics, table->n_metrics);
		for (size_t j = 0; j < table->n_metrics; j++) {
			assert_in_range(vocabulary_find(table->metrics[j].name), 0, vocabulary_size - 1);
			is_defined[vocabulary_find(table->metrics[j].name)] = true;
		}
		for (size_t j = 0; j < table->n_events; j++)
			assert_non_null(table->events[j].help);
		for (size_t j = 0; j < table->n_matches; j++)
			assert_string_equal(builtin_name_for_core(&(struct core_identity){
						    .midr = match_first_midr(&table->matches[j]) }),
					    table->name);
	}

	CLEANUP(uncore_tables_release) struct uncore_tables uncore = uncore_tables_load();

	for (size_t i = 0; i < vocabulary_size; i++) {
		for (size_t j = 0; j < uncore.count; j++)
			is_defined[i] |= table_find_metric(uncore.items[j], vocabulary[i].name) != NULL;
		assert_true(is_defined[i]);
	}
	free(is_defined);
}

/* Apple's driver gives each event the lowest free counter of its mask. */
static void check_group(const struct selection *selection, const struct plan_group *group, unsigned counters)
{
	uint32_t taken = 0;

	assert_in_range(group->n_events, 1, counters);
	assert_int_equal(group->events[0], selection->cycles);
	for (size_t i = 0; i < group->n_events; i++) {
		uint32_t mask = selection->events[group->events[i]]->counter_mask, open = mask & ~taken;

		assert_true(mask == 0 || open != 0);
		assert_int_equal(plan_group_find(group, group->events[i]), i);
		taken |= open & -open;
	}
}

static void check_plan(const struct selection *selection, unsigned counters)
{
	CLEANUP(plan_freep) struct plan *plan = plan_new(selection, counters);

	for (size_t g = 0; g < plan->n_groups; g++)
		check_group(selection, &plan->groups[g], counters);
	for (size_t e = 0; e < selection->n_events; e++) {
		bool is_counted = false;

		for (size_t g = 0; g < plan->n_groups; g++)
			is_counted |= plan_group_find(&plan->groups[g], e) >= 0;
		assert_true(is_counted);
	}
	for (size_t m = 0; m < selection->n_metrics; m++) {
		bool is_together = false;

		for (size_t g = 0; g < plan->n_groups; g++)
			is_together |= plan_group_has_metric(&plan->groups[g], &selection->metrics[m]);
		assert_int_equal(plan->grouping[m], is_together ? PLAN_TOGETHER : PLAN_SPLIT);
		assert_true(is_together || counters < MAX(6, selection->metrics[m].n_events + 1));
	}
	/* The top-down of the C1 cores fills a group by itself. */
	for (size_t g = 0; counters == 6 && selection_find_event(selection, "imp_wfx_clock_cycles") < 0 &&
			   g < plan->n_groups;
	     g++) {
		assert_in_range(g, 0, 4);
		assert_true(plan_group_find(&plan->groups[g], (size_t)selection->instructions) >= 0);
	}
}

static void test_default_set_of_each_core_fits_every_budget(void **state)
{
	CLEANUP(strings_release) struct strings names = { 0 };

	(void)state;
	table_builtin_names(false, &names);
	for (size_t i = 0; i < names.count; i++) {
		CLEANUP(table_freep) struct table *table = NULL;

		if (text_equal(names.items[i], "software") || table_builtin(names.items[i], &table, NULL) < 0)
			continue;

		CLEANUP(selection_freep)
		struct selection *selection =
			must_select((struct selection_request){ .table = table, .core.slots = 4 });

		assert_in_range(2 * selection->n_events + 4 * selection->n_metrics + 12, 20, 150);
		for (unsigned counters = 2; counters <= 31; counters++)
			check_plan(selection, counters);
	}
}

static const char *lacks_caches(void *context, const struct event *event)
{
	(void)context;
	return strstr(event->name, "cache") ? "it is not listed" : NULL;
}

static void test_omissions_give_reasons(void **state)
{
	CLEANUP(table_freep)
	struct table *table = resolve("{'version': 1, 'extends': 'auto', 'events': {'l1d_cache': {}},"
				      "'metrics': {'sve': {'formula': 'sve_inst_spec / inst_spec'}}}",
				      0x414fd0c1);
	CLEANUP(selection_freep)
	struct selection *selection =
		must_select((struct selection_request){ .table = table, .why_missing = lacks_caches });

	(void)state;
	assert_string_equal(reason_for(selection, "l1d_mpki"),
			    "needs l1d_cache_refill (0x3): it is not listed");
	assert_string_equal(reason_for(selection, "l1d_cache"), "it is not listed");
	assert_string_equal(reason_for(selection, "sve"),
			    "needs sve_inst_spec, which is not in the table neoverse-n1");
	assert_non_null(strstr(reason_for(selection, "topdown_retiring_ratio"), "core has no events"));
	assert_string_equal(reason_for(selection, "load_ops_ratio"), "");
	for (size_t i = 0; i < selection->n_events; i++)
		assert_null(strstr(selection->events[i]->name, "cache"));
}

static void test_weights(void **state)
{
	static const double counts[] = { 100, 50, 7 }, want[] = { 50, 100, 7, 2, 2 };
	CLEANUP(table_freep)
	struct table *table = resolve(
		"{'version': 1, 'remove': {'metrics': ['ipc']}, 'events': {'x': {'code': 1}}, 'metrics': {"
		"'divisor': {'formula': '1000 * x / inst_retired'}, 'none': {'formula': '1 - x / "
		"inst_retired'},"
		"'given': {'formula': 'x / inst_retired', 'weight': 'x'}, 'rate': {'formula': 'x / "
		"(duration_time * 1e6)'},"
		"'given_rate': {'formula': 'x / duration_time', 'weight': 'duration_time'}}}",
		V2);
	CLEANUP(selection_freep)
	struct selection *selection = must_select((struct selection_request){ .table = table });

	(void)state;
	assert_int_equal(selection->n_metrics, ARRAY_SIZE(want));
	for (size_t i = 0; i < ARRAY_SIZE(want); i++) {
		double weight = 0;

		assert_true(formula_eval(selection->metrics[i].weight, counts, 2, &weight));
		assert_near(weight, want[i], 0);
		assert_int_equal(selection->metrics[i].is_rate, i >= 3);
	}
}

static void test_each_pmu_takes_its_own(void **state)
{
	CLEANUP(table_freep)
	struct table *table =
		resolve("{'version': 1, 'events': {"
			"'hit': {'pmu': 'arm_cmn_*', 'terms': 'type=5', 'identifier': '43[46].*'},"
			"'miss': {'pmu': 'arm_cmn_*', 'code': 1}, 'dsu': {'pmu': 'arm_dsu_*', 'code': 2}}, "
			"'metrics': {"
			"'share': {'formula': '1 - miss / hit'}, 'mixed': {'formula': 'miss / inst_retired'},"
			"'apart': {'formula': 'miss / dsu'}}}",
			V2);
	CLEANUP(selection_freep)
	struct selection *core = must_select((struct selection_request){ .table = table });
	CLEANUP(selection_freep)
	struct selection *mesh = must_select(
		(struct selection_request){ .table = table, .pmu = "arm_cmn_0", .identifier = "43602" });
	CLEANUP(selection_freep)
	struct selection *other = must_select(
		(struct selection_request){ .table = table, .pmu = "arm_cmn_0", .identifier = "143602" });
	double weight = 0;

	(void)state;
	assert_int_equal(core->n_events, 2);
	assert_int_equal(core->n_metrics, 1); /* IPC */
	assert_non_null(strstr(reason_for(core, "mixed"), "different PMUs"));
	assert_non_null(strstr(reason_for(core, "apart"), "different PMUs"));
	assert_string_equal(reason_for(core, "share"), "");
	assert_int_equal(mesh->n_metrics, 1);
	assert_int_equal(mesh->n_events, 2);
	assert_int_equal(mesh->cycles, -1);
	assert_true(formula_eval(mesh->metrics[0].weight, (double[]){ 1, 1 }, 3, &weight));
	assert_near(weight, 3, 0);
	assert_false(mesh->metrics[0].is_rate);
	assert_int_equal(other->n_metrics + other->n_events, 0);
}

static void test_the_kernels_slots_win_over_the_tables(void **state)
{
	CLEANUP(table_freep) struct table *guest = builtin_for_core(&(struct core_identity){ .midr = V2 });
	CLEANUP(table_freep)
	struct table *told = builtin_for_core(&(struct core_identity){ .midr = V2, .slots = 6 });
	CLEANUP(table_freep) struct table *unknown = builtin_for_core(&(struct core_identity){ 0 });
	CLEANUP(selection_freep)
	struct selection *selection = must_select((struct selection_request){ .table = unknown });

	(void)state;
	assert_near(table_find_constant(guest, "slots")->value, 8, 0);
	assert_near(table_find_constant(told, "slots")->value, 6, 0);
	assert_non_null(strstr(reason_for(selection, "topdown_retiring_ratio"), "slots"));
}

static void test_several_tables_load_again_each_for_its_core(void **state)
{
	static const uint32_t midrs[] = { 0x412fd050, 0x414fd0b0 };
	struct table *tables[3];
	CLEANUP(buf_release) struct buf both = { 0 };

	(void)state;
	for (size_t i = 0; i < 2; i++)
		tables[i] = resolve(
			"{'version': 1, 'extends': 'auto', 'constants': {'third': 0.3333333333333333},"
			"'metrics': {'<mine>': {'formula': 'third * ld_spec / inst_spec'}}}",
			midrs[i]);
	assert_int_equal(table_builtin("software", &tables[2], NULL), 0);
	tables_write((const struct table *const *)tables, 3, &both);
	for (size_t i = 0; i < 2; i++) {
		CLEANUP(table_freep) struct table *again = resolve(both.data, midrs[i]);

		assert_int_equal(again->n_events, tables[i]->n_events + tables[2]->n_events);
		assert_int_equal(again->n_metrics, tables[i]->n_metrics);
		assert_near(table_find_constant(again, "third")->value, 1.0 / 3, 0);
		assert_true(table_find_metric(again, "<mine>")->from_config);
		assert_false(table_find_metric(again, "ipc")->from_config);
		assert_false(table_find_event(again, "bus_cycles")->counted);
	}

	CLEANUP(table_freep) struct table *stranger = resolve(both.data, V2);

	assert_string_equal(stranger->name, "neoverse-v2");
	assert_non_null(table_find_metric(stranger, "topdown_retiring_ratio"));
	for (size_t i = 0; i < 3; i++)
		table_free(tables[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_core_gets_its_table),
		cmocka_unit_test(test_builtin_metrics_all_compile_and_are_in_the_vocabulary),
		cmocka_unit_test(test_default_set_of_each_core_fits_every_budget),
		cmocka_unit_test(test_omissions_give_reasons),
		cmocka_unit_test(test_weights),
		cmocka_unit_test(test_each_pmu_takes_its_own),
		cmocka_unit_test(test_the_kernels_slots_win_over_the_tables),
		cmocka_unit_test(test_several_tables_load_again_each_for_its_core),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
