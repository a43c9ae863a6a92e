#include "unit.h"

#include "formats/counts/counts.h"

static int parse(const char *text, struct counts **counts, struct strings *warnings, struct error *error)
{
	CLEANUP(lines_release) struct lines lines = { 0 };
	CLEANUP(table_freep) struct table *table = table_new();

	lines_open_memory(&lines, "saved", text, strlen(text));

	int r = counts_read(&lines, counts, warnings, error);

	if (r == 0)
		counts_bind(*counts, table);
	return r;
}

static const struct event cycles = { .name = (char *)EVENT_CYCLES, .code = 0x11, .has_code = true };

#define JSON_ROW(where, count, event)                                                                        \
	"{" where "\"counter-value\" : \"" count "\", \"unit\" : \"\", \"event\" : \"" event "\"}\n"

static void test_every_shape_gives_the_same_count(void **state)
{
	static const struct {
		const char *why, *text;
		double seconds;
	} cases[] = {
		{ "plain", "# started on Monday\n\n70,,cycles,215,100.00,3.9,GHz\n", NAN },
		{ "raw code", "70,,r11,215,100.00,,", NAN },
		{ "terms across fields", "70,,armv8_pmuv3_0/long=0,event=17/,215,100.00,,\n", NAN },
		{ "a 64-bit counter", "70,,armv8_pmuv3_0/event=0x11,long=1/,215,100.00,,\n", NAN },
		{ "bare long and rdpmc", "70,,armv8_pmuv3_0/long,cpu_cycles,rdpmc/,215,100.00,,\n", NAN },
		{ "named on a PMU", "70,,armv8_pmuv3_0/CPU_CYCLES/,215,100.00,,\n", NAN },
		{ "a precise event", "70,,cpu-cycles:pp,215,100.00,,\n", NAN },
		{ "semicolons, a decimal comma", "70,00;;cycles;215;100,00;3,9;GHz\n", NAN },
		{ "tabs", "70\t\tcycles\t215\t100.00\n", NAN },
		{ "quoted", "\"70\",\"\",\"cpu/a=0,event=17/\",\"215\",\"100.00\"\n", NAN },
		{ "-r", "70,,cycles,2.70%,215,100.00,,\n", NAN },
		{ "a further metric", "70,,cycles,215,100.00,,\n,,,,,0.5,stalled cycles per insn\n", NAN },
		{ "-A",
		  "CPU0,30,,cycles,1,100.00\nCPU1,40,,cycles,1,100.00\nCPU2,<not counted>,,cycles,0,100.00\n"
		  "CPU0,2000000000,ns,duration_time,1,100.00\nCPU1,2000000000,ns,duration_time,1,100.00\n",
		  2 },
		{ "--per-core", "S0-D0-C0,1,30,,cycles,1,100.00\nS0-D0-C1,1,40,,cycles,1,100.00\n", NAN },
		{ "--per-thread", "a-1,30,,cycles,1,100.00\nb-2,40,,cycles,1,100.00\n", NAN },
		{ "-G", "30,,cycles,a.slice,1,100.00\n40,,cycles,b.slice,1,100.00\n", NAN },
		{ "-I", "     1.000000000,30,,cycles,1,100.00\n     2.500000000,40,,cycles,1,100.00\n", 2.5 },
		{ "-I --per-socket --summary",
		  "  1.0,S0,4,30,,cycles,1,100.00\n  2.0,S0,4,40,,cycles,1,100.00\n"
		  "  summary,S0,4,70,,cycles,2,100.00\n",
		  2 },
		{ "--no-csv-summary",
		  "1.0,30,,cycles,1,100.00\n2.0,40,,cycles,1,100.00\n70,,cycles,2,100.00\n", 2 },
		{ "-I --append",
		  "# started on Monday\n1.0,10,,cycles,1,100.00\n1.5,20,,cycles,1,100.00\n"
		  "# started on Monday\n1.0,15,,cycles,1,100.00\n1.25,25,,cycles,1,100.00\n",
		  2.75 },
		{ "-I --summary --append, the later run longer",
		  "# started on Monday\n0.25,30,,cycles,1,100.00\nsummary,30,,cycles,1,100.00\n"
		  "# started on Monday\n0.5,40,,cycles,1,100.00\nsummary,40,,cycles,1,100.00\n",
		  0.75 },
		{ "-I, sorted by event",
		  "1.0,30,,cycles,1,100.00\n2.0,40,,cycles,1,100.00\n1.0,1,,r8,1,100.00\n2.0,1,,r8,1,100."
		  "00\n",
		  2 },
		{ "in two groups", "60,,cycles,1,50.00\n80,,cycles,1,50.00\n", NAN },
		{ "under two spellings", "70,,cycles,1,100.00\n70,,r11,1,100.00\n", NAN },
		{ "big.LITTLE",
		  "30,,armv8_cortex_a55/cycles/,1,100.00\n40,,armv8_cortex_a76/cycles/,1,100.00\n", NAN },
		{ "--no-merge", "30,,cycles [armv8_a],1,100.00\n40,,cycles [armv8_b],1,100.00\n", NAN },
		{ "an uncore namesake", "70,,cycles,1,100.00\n5,,arm_dsu_0/cycles/,1,100.00\n", NAN },
		{ "-j", JSON_ROW("", "70.000000", "cycles") JSON_ROW("", "500000000.0", "duration_time:u"),
		  0.5 },
		{ "-j -I -A",
		  JSON_ROW("\"interval\" : 1.5, \"cpu\" : \"0\", ", "30", "cycles")
			  JSON_ROW("\"interval\" : 1.5, \"cpu\" : \"1\", ", "40", "cycles"),
		  1.5 },
		{ "-j, broken at the end",
		  "{\"counter-value\" : \"70\", \"event\" : \"cycles\", \"metric-value\" : -nan", NAN },
		{ "an object", "{\n\"Cpu_Cycles\": 70, \"duration_time\": 2, \"big\": 18446744073709551615}",
		  2 },
		{ "-j, as an array", "[" JSON_ROW("", "70", "cycles") "," JSON_ROW("", "1", "r8") "]", NAN },
		{ "-j, indented", JSON_ROW("\n", "1", "r8") JSON_ROW("\n", "70", "cycles"), NAN },
		{ "text",
		  " Performance counter stats for 'a':\n\n  0.52 msec task-clock  # 0.5 CPUs\n"
		  "  70      cycles   #  3.1 GHz  ( +-  1.2% )  (49.9%)\n   #  0.5 stalled cycles per insn\n"
		  "  <not supported>      branches\n\n  1.500000000 seconds time elapsed\n\n  0.001 seconds "
		  "user\n",
		  1.5 },
		{ "text, -r",
		  " Performance counter stats for 'a' (5 runs):\n70 cycles ( +- 1% )\n"
		  "0,250 +- 0,001 seconds time elapsed  ( +-  0,40% )\n",
		  0.25 },
		{ "text, -I -A --summary",
		  "#  time CPU  counts unit events\n  1.000000000 CPU0  30   cycles\n"
		  "  2.000000000 CPU1  40   cycles\n Performance counter stats for 'system wide':\nCPU0  30  "
		  " cycles\n",
		  2 },
		{ "text, --per-core -G",
		  " Performance counter stats:\nS0-D0-C0   2   30   cycles   a.slice\n"
		  "S0-D0-C1   2   40   cycles   a.slice\n",
		  NAN },
		{ "text, --per-thread",
		  " Performance counter stats:\n  #1 worker-7   30   cycles\n  app-8   40   cycles\n", NAN },
		{ "text, --no-merge",
		  " Performance counter stats:\n 30  cycles [armv8_a]\n 40  cycles [armv8_b]\n", NAN },
		{ "text, pasted without its heading", "     70      cycles    #  3.1 GHz\n", NAN },
		{ "a thread that starts as a comment",
		  "#1 worker-7,30,,cycles,1,100.00\napp-8,40,,cycles,1,100.00\n", NAN },
		{ "a row that was commented out", "#CPU0,30,,cycles,1,100.00\nCPU1,70,,cycles,1,100.00\n",
		  NAN },
		{ "-j with decimal commas",
		  "{\"interval\" : 1.5, \"counter-value\" : \"70,000000\", \"event\" : \"cycles\", "
		  "\"pcnt-running\" : 100,00, \"metric-value\" : 0,000000}\n",
		  1.5 },
		{ "a task on two kinds of core",
		  "100,,armv8_cortex_a55/cycles/,25,25.00\n60,,armv8_cortex_a76/cycles/,75,75.00\n", NAN },
		{ "an object by code", "{\"0x11\": \"70\"}", NAN },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(counts_freep) struct counts *counts = NULL;
		CLEANUP(strings_release) struct strings warnings = { 0 };
		struct error error;
		double value = 0;

		if (parse(cases[i].text, &counts, &warnings, &error) < 0)
			fail_msg("%s: %s", cases[i].why, error.message);
		else if (!counts_find(counts, &cycles, EVENT_MODE_ALL, &value) || value != 70 ||
			 warnings.count ||
			 (isnan(cases[i].seconds) ? !isnan(counts->seconds)
						  : counts->seconds != cases[i].seconds))
			fail_msg("%s: %g in %g s, with %zu warnings", cases[i].why, value, counts->seconds,
				 warnings.count);
	}
}

static void test_thousands_may_be_set_apart(void **state)
{
	static const char *const texts[] = {
		"\"12,345,678\",,cycles,\"2,150,294\",100.00,,\n",
		"12.345.678;;cycles;2.150.294;100,00;;\n",
		"12 345 678,00;;cycles;2 150 294;100,00;;\n",
		"12\u202f345\u202f678\t\tcycles\t1\t100\n",
		"  12,345,678      cycles\n",
		"  12.345.678      cycles\n",
		"  12 345 678      cycles\n",
		"  1,23,45,678      cycles\n",
		"12'345'678;;cycles;1;100\n",
		"1.5,CPU0,\"12,340,000\",,cycles,1,100.00\n1.5,CPU1,\"5,678\",,cycles,1,100.00\n",
		"S0,12,12345000,,cycles,1,100.00\nS1,12,678,,cycles,1,100.00\n",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		CLEANUP(counts_freep) struct counts *counts = NULL;
		double value = 0;

		if (parse(texts[i], &counts, NULL, NULL) < 0 ||
		    !counts_find(counts, &cycles, EVENT_MODE_ALL, &value) || value != 12345678)
			fail_msg("%s gave %g", texts[i], value);
	}
}

static void test_what_is_not_a_count_of_all_cycles(void **state)
{
	static const char *const texts[] = {
		"<not supported>,,cycles,0,100.00,,\n",
		"70,,cycles:k,1,100.00\n",
		"70,,cycles:h,1,100.00\n",
		"70,,cycles:I,1,100.00\n",
		"70,,arm_cmn_0/event=0x11/,1,100.00\n",
		"70,,cpu/event=0x11,umask=1/,1,100.00\n",
		"70,,armv8_pmuv3_0/event=0x11,long,threshold=2/,1,100.00\n",
		"{\"cycles\": null}",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		CLEANUP(counts_freep) struct counts *counts = NULL;
		double value;

		assert_int_equal(parse(texts[i], &counts, NULL, NULL), 0);
		if (counts_find(counts, &cycles, EVENT_MODE_ALL, &value))
			fail_msg("%s gave %g", texts[i], value);
	}
}

static void test_faults_are_named(void **state)
{
	static const struct {
		const char *text, *words;
		bool fatal;
	} cases[] = {
		{ "", "saved: holds no counts", true },
		{ "1.000;;cycles;1;100,00\n", "line 1 has a count that cannot be read", true },
		{ "5,,r8,1,100.00\n12,345,678,,cycles,1,100.00,,\n", "line 2 has a count", true },
		{ "1.5,CPU0,###,,cycles,1,100.00,,\n", "line 1 has a count", true },
		{ "1,234,567,890,123,,cycles,1,100.00,,\n", "line 1 has a count", true },
		{ "CPU0,5,,cycles,1,100.00,,\nCPU1,###,,cycles,1,100.00,,\n", "line 2 has a count", true },
		{ JSON_ROW("", "5", "cycles") JSON_ROW("", "n/a", "cycles"), "line 2 has a count", true },
		{ "{\"cycles\": 1,}", "remove the comma", true },
		{ "5,,cycles,1,100\n5,,r8,1,100\n9,,cycles,1,100\n", "nothing marks where", true },
		{ "{\"cycles\": -1}", "'cycles' is not a count", true },
		{ "{\"cycles\": 1, \"CYCLES\": 2}", "duplicate", true },
		{ "{\"cycles\": 1,\n\"cycles\": 2}", "saved:2:", true },
		{ "70,,cycles,1,100.00\nhello\n", "line 2 is not a count", false },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(counts_freep) struct counts *counts = NULL;
		CLEANUP(strings_release) struct strings warnings = { 0 };
		struct error error = { "" };
		int r = parse(cases[i].text, &counts, &warnings, &error);
		const char *message = warnings.count ? warnings.items[0] : error.message;

		if ((r < 0) != cases[i].fatal || !strstr(message, cases[i].words))
			fail_msg("%s gave %d, '%s'", cases[i].text, r, message);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_shape_gives_the_same_count),
		cmocka_unit_test(test_thousands_may_be_set_apart),
		cmocka_unit_test(test_what_is_not_a_count_of_all_cycles),
		cmocka_unit_test(test_faults_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
