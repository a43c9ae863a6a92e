#include "unit.h"

#include "base/file.h"
#include "formats/import/kpep.h"

#define FIXTURES "tests/fixtures/import/"

static struct table *load(const char *path, bool is_folder)
{
	CLEANUP(buf_release) struct buf bytes = { 0 };
	CLEANUP(strings_release) struct strings warnings = { 0 };
	struct table *table = NULL;
	struct error error = { "" };

	if ((!is_folder && file_read(path, TABLE_MAX_FILE_SIZE, &bytes, &error) < 0) ||
	    import_table(path, is_folder ? NULL : &bytes, NULL, &table, &warnings, &error) != 0 ||
	    warnings.count)
		fail_msg("%s: %s", path, warnings.count ? warnings.items[0] : error.message);
	return table;
}

static void test_events_are_encoded(void **state)
{
	static const struct {
		const char *path;
		struct event want;
	} cases[] = {
#define CORE(event, number) { .name = (event), .code = (number), .has_code = true }
		{ FIXTURES "aperf.json", CORE("cycles", 0x11) },
		{ FIXTURES "aperf.json", CORE("front_wait", 35) },
		{ FIXTURES "aperf-legacy.json", CORE("inst_retired", 8) },
		{ FIXTURES "aperf-legacy.json", CORE("r122", 290) },
		{ FIXTURES "telemetry.json", CORE("stall_backend", 0x24) },
		{ FIXTURES "arm-events.json", CORE("odd_thing", 193) },
		{ FIXTURES "arm-events.json", CORE("rc2", 194) },
		{ FIXTURES "arm-events.json", CORE("rc0", 192) },
		{ FIXTURES "perf/acme/one", CORE("stall_slot", 0x3f) },
		{ FIXTURES "perf/acme/one", CORE("r201d", 0x201d) },
		{ FIXTURES "perf/acme/one/metrics.json", CORE("rare_thing", 0x8fff) },
		{ FIXTURES "perf/acme/one",
		  { .name = "cpu_cycles_kernel",
		    .code = 0x11,
		    .has_code = true,
		    .mode = EVENT_MODE_KERNEL } },
		{ FIXTURES "perf/acme/one",
		  { .name = "reads", .pmu = "acme_die*_ddrc*", .terms = "config=0x1" } },
		{ FIXTURES "perf/acme/one",
		  { .name = "reads.acme_die_l3c", .pmu = "acme_die*_l3c*", .terms = "config=0x20" } },
		{ FIXTURES "perf/acme/soc",
		  { .name = "mesh.misses",
		    .pmu = "acme_mesh*",
		    .terms = "type=0x5,eventid=0x1",
		    .identifier = "(43|44).*" } },
		{ FIXTURES "perf/acme/soc",
		  { .name = "lookups", .pmu = "acme_mesh*", .terms = "lookups", .identifier = "(43|44).*" } },
		{ FIXTURES "perf/acme/soc",
		  { .name = "acme_ddr0_id_read_mask_0xf_id_0x0",
		    .pmu = "acme_ddr0",
		    .terms = "id-read,mask=0xf,id=0x0",
		    .identifier = "soc1" } },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(table_freep) struct table *table = load(cases[i].path, !strchr(cases[i].path, '.'));
		const struct event *event = table_find_event(table, cases[i].want.name);

		if (!event || !event_same_encoding(event, &cases[i].want))
			fail_msg("%s: %s is missing or wrong", cases[i].path, cases[i].want.name);
	}
}

static void test_a_standard_entry_yields_to_the_folders_fields(void **state)
{
	CLEANUP(table_freep) struct table *table = load(FIXTURES "perf/acme/one", true);
	const struct metric *metric = table_find_metric(table, "idle_slots");

	(void)state;
	assert_string_equal(table_find_event(table, "inst_retired")->help, "Finished instructions");
	assert_string_equal(table_find_event(table, "stall_slot")->help, "One too many each tick");
	assert_string_equal(metric->help, "Share of empty slots");
	assert_string_equal(metric->unit, "x 100 = %");
	assert_int_equal(metric->sets.count, 2);
	assert_true(strings_contain(&metric->sets, "default") && strings_contain(&metric->sets, "topdownl1"));
}

static int import_text(const char *text, size_t size, struct strings *warnings, struct error *error)
{
	CLEANUP(buf_release) struct buf bytes = { 0 };
	CLEANUP(table_freep) struct table *table = NULL;

	buf_add(&bytes, text, size);
	return import_table("/nonexistent/t", &bytes, NULL, &table, warnings, error);
}

static void test_each_outcome_has_its_words(void **state)
{
	static const struct {
		const char *text;
		int result;
		const char *words;
	} cases[] = {
		{ "{\"version\": 1}", IMPORT_NOT_FOREIGN, "" },
		{ "{\"events\": {\"a\": {\"code\": 1}}}", IMPORT_NOT_FOREIGN, "" },
		{ "{\"events\": ", IMPORT_NOT_FOREIGN, "" },
		{ "0x410fd0c0,v1,a,core\n", IMPORT_NEEDS_CORE, "" },
		{ "0x410fd0c0,v1,a,core\nGenuineIntel-6-55,v1,b,core\n", -EINVAL, "line 2" },
		{ "{\"$defs\": {}}", -EINVAL, "JSON Schema" },
		{ "{\"_type\": \"CPUs\"}", -EINVAL, "\"CPUs\"" },
		{ "{\"product_configuration\": {}, \"components\": []}", -EINVAL, "CMN" },
		{ "[]", -EINVAL, "empty array" },
		{ "[{\"EventName\": \"a\",\n\"EventName\": \"b\"}]", -EINVAL, "t:2:" },
		{ "{\"events\": {\"a\": \"r1\", \"A\": \"r2\"}}", -EINVAL, "duplicate" },
		{ "[{\"EventName\": \"a\", \"EventCode\": \"0xzz\"}]", -EINVAL,
		  "\"EventCode\" is not a number" },
		{ "{\"events\": {\"a\": \"r1\", \"b\": \"cpu/event=/\"}}", 0, "event 'b' is left out" },
		{ "[{\"ArchStdEvent\": \"CPU_CYCLES\"}, {\"ArchStdEvent\": \"NONE\"}]", 0,
		  "'NONE' is left out" },
		{ "[{\"EventName\": \"a\", \"EventCode\": 1}, {\"MetricName\": \"m\"}]", 0,
		  "'m' is left out" },
		{ "[{\"name\": \"m\", \"nrs\": [{\"config\": 1}], \"drs\": []}]", -EINVAL,
		  "\"drs\" must be" },
		{ "[{\"EventName\": \"a\", \"EventCode\": 17.0}]", 0, "" },
		{ "[{\"EventName\": \"a\", \"EventCode\": 17.5}]", -EINVAL, "not a number" },
		{ "<plist><dict></dict></plist>", -EINVAL, "system.cpu.events" },
		{ "<plist><dict><key>a</key><true/><key>a</key><true/></dict></plist>", -EINVAL,
		  "duplicate key" },
		{ "<plist><dict><key>system</key><dict><key>cpu</key><dict><key>events</key><dict><key>A</"
		  "key><dict>"
		  "<key>number</key><integer>60</integer><key>umask</key><integer>1</integer>"
		  "</dict></dict></dict></dict></dict></plist>",
		  -EINVAL, "Intel Mac" },
		{ "{\"_type\": \" events \", \"events\": [{\"code\": 1}]}", 0, "" },
		{ "<plist><dict><key>a", -EINVAL, "damaged" },
		{ "bplist00", -EINVAL, "damaged" },
	};

	(void)state;
	import_set_plist_reader(kpep_read);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(strings_release) struct strings warnings = { 0 };
		struct error error = { "" };
		int r = import_text(cases[i].text, strlen(cases[i].text), &warnings, &error);
		const char *message = r == 0 && warnings.count ? warnings.items[0] : error.message;

		if (r != cases[i].result || !strstr(message, cases[i].words))
			fail_msg("%s gave %d, '%s'", cases[i].text, r, message);
	}
}

static void test_a_plist_needs_its_reader(void **state)
{
	struct error error;

	(void)state;
	import_set_plist_reader(NULL);
	assert_int_equal(import_text("bplist00", 8, NULL, &error), -EINVAL);
	assert_non_null(strstr(error.message, "pmuctl convert /nonexistent/t --to own"));
}

/* `levels` arrays, each of which holds the next one twice. */
static void write_doubling_plist(struct buf *out, unsigned char levels)
{
	unsigned char trailer[32] = { [6] = 1, [7] = 1, [15] = levels + 1, [31] = 8 + 3 * levels + 1 };

	buf_add_text(out, "bplist00");
	for (unsigned char next = 1; next <= levels; next++)
		buf_add(out, (unsigned char[]){ 0xa2, next, next }, 3);
	buf_add_char(out, 0x09);
	for (int i = 0; i <= levels; i++)
		buf_add_char(out, (char)(8 + 3 * i));
	buf_add(out, trailer, sizeof(trailer));
}

static void test_input_past_the_limits_is_refused(void **state)
{
	CLEANUP(buf_release) struct buf text = { 0 };
	struct error error;
	size_t keys;

	(void)state;
	write_doubling_plist(&text, 3);
	assert_true(plist_binary_is_modest(&text));
	buf_clear(&text);
	write_doubling_plist(&text, 50);
	assert_false(plist_binary_is_modest(&text));

	buf_clear(&text);
	for (int i = 0; i < 65; i++)
		buf_add_text(&text, "<array>");
	assert_false(plist_xml_is_modest(text.data, &keys));

	buf_clear(&text);
	for (int i = 0; i <= TABLE_MAX_ENTRIES; i++)
		buf_printf(&text, "%c{\"EventName\": \"e%d\", \"EventCode\": 1}", i ? ',' : '[', i);
	buf_add_char(&text, ']');
	assert_int_equal(import_text(text.data, text.length, NULL, &error), -EINVAL);
	assert_non_null(strstr(error.message, "more than 8192"));
}

static void test_a_nul_in_a_plists_string_is_an_error(void **state)
{
	static const char xml[] = "<plist><dict><key>name</key><string>a\0b</string></dict></plist>";
	static const char binary[] = "bplist00\xd1\x01\x02\x54name\x52\x61\x00\x08\x0b\x10"
				     "\0\0\0\0\0\0\1\1\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x13";

	(void)state;
	import_set_plist_reader(kpep_read);
	assert_int_equal(import_text(xml, sizeof(xml) - 1, NULL, NULL), -EINVAL);
	assert_int_equal(import_text(binary, sizeof(binary) - 1, NULL, NULL), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_events_are_encoded),
		cmocka_unit_test(test_a_standard_entry_yields_to_the_folders_fields),
		cmocka_unit_test(test_each_outcome_has_its_words),
		cmocka_unit_test(test_a_plist_needs_its_reader),
		cmocka_unit_test(test_a_nul_in_a_plists_string_is_an_error),
		cmocka_unit_test(test_input_past_the_limits_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
