#include <locale.h>

#include "pmuctl/top/view.h"
#include "scrape/span.h"
#include "unit.h"

static struct exposition *parse(const char *text)
{
	struct exposition *exposition;
	struct error error;

	if (exposition_parse(text, strlen(text), &exposition, &error) < 0)
		fail_msg("%s: %s", text, error.message);
	return exposition;
}

static void test_the_text_format_is_read(void **state)
{
	static const struct {
		const char *why, *text, *cgroup;
		double want;
	} cases[] = {
		{ "no label", "# TYPE pmu_a gauge\n\npmu_a 1.5e3\n", NULL, 1500 },
		{ "escapes", "pmu_a{cgroup=\"\\\\x2d\\\"\\n\"} 2\n", "\\x2d\"\n", 2 },
		{ "syntax in a value", "pmu_a{cgroup=\"},# =\"} 3\n", "},# =", 3 },
		{ "blanks, a last comma, a time and CRLF", " pmu_a { cgroup = \"a\" , } 4 17\r\n", "a", 4 },
		{ "a proxy's label, and an empty one", "pmu_a{job=\"j\",cgroup=\"\"} 5\n", NULL, 5 },
		{ "among others", "pmu_b 1\nx NaN\npmu_a{cgroup=\"b\"} 1\npmu_a{cgroup=\"a\"} 6\n", "a", 6 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(exposition_freep) struct exposition *exposition = parse(cases[i].text);
		double got = exposition_value(exposition,
					      &(struct series){ .name = "pmu_a", .cgroup = cases[i].cgroup });

		if (got != cases[i].want)
			fail_msg("%s: got %g", cases[i].why, got);
	}
}

static void test_a_bad_line_is_named(void **state)
{
	static const char *const second_lines[] = {
		"<html>\n",
		"pmu_a\n",
		"pmu_a 1x\n",
		"pmu_a{a} 1\n",
		"pmu_a{a=\"1\n",
		"pmu_a{a=\"1\" b=\"2\"} 1\n",
		"pmu_a{a=\"\xff\"} 1\n",
		"pmu_a 12",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(second_lines); i++) {
		CLEANUP(buf_release) struct buf text = { 0 };
		struct exposition *exposition;
		struct error error = { "accepted" };

		buf_printf(&text, "pmu_ok 1\n%s", second_lines[i]);
		if (exposition_parse(text.data, text.length, &exposition, &error) == 0 ||
		    !text_after(error.message, "line 2 "))
			fail_msg("%s: %s", second_lines[i], error.message);
	}
}

/* One cgroup on two core types, of which only one counts stalls; a controller, and a mesh above it. */
static struct exposition *scrape_at(double seconds, int started)
{
	static const struct {
		const char *series;
		double per_second;
	} counters[] = {
		{ "pmu_exporter_read_time_seconds{events=\"hardware\"}", 1 },
		{ "pmu_cgroup_events_total{pmu=\"big\",cgroup=\"/a\",event=\"cpu_cycles\"}", 300 },
		{ "pmu_cgroup_events_total{pmu=\"big\",cgroup=\"/a\",event=\"inst_retired\"}", 750 },
		{ "pmu_cgroup_events_total{pmu=\"big\",cgroup=\"/a\",event=\"stall_backend\"}", 150 },
		{ "pmu_cgroup_events_total{pmu=\"big\",cgroup=\"/a\",event=\"ll_cache_miss_rd\"}", 3 },
		{ "pmu_cgroup_events_total{pmu=\"little\",cgroup=\"/a\",event=\"cpu_cycles\"}", 100 },
		{ "pmu_cgroup_events_total{pmu=\"little\",cgroup=\"/a\",event=\"inst_retired\"}", 50 },
		{ "pmu_cgroup_events_total{pmu=\"little\",cgroup=\"/a\",event=\"l2d_cache_refill\"}", 1 },
		{ "pmu_cgroup_events_total{pmu=\"big\",cgroup=\"/b\",event=\"cpu_cycles\"}", 500 },
		{ "pmu_memory_read_bytes_total{pmu=\"ddr0\"}", 20 },
		{ "pmu_memory_read_bytes_total{pmu=\"ddr1\"}", 30 },
		{ "pmu_memory_written_bytes_total{pmu=\"ddr0\"}", 10 },
		{ "pmu_memory_transferred_bytes_total{pmu=\"mesh\"}", 61 },
	};
	CLEANUP(buf_release) struct buf text = { 0 };

	buf_printf(&text, "process_start_time_seconds %d\n", started);
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		buf_printf(&text, "%s %g\n", counters[i].series, counters[i].per_second * seconds);
	return parse(text.data);
}

static void test_rates_add_up_and_count_nothing_twice(void **state)
{
	CLEANUP(exposition_freep) struct exposition *older = scrape_at(10, 1), *newer = scrape_at(14, 1);
	CLEANUP(summary_release) struct summary summary = { 0 };

	(void)state;
	summary_make(&summary, older, newer);
	assert_near(summary.memory_total, 60, 1e-9);
	assert_int_equal(summary.n_cgroups, 2);
	assert_string_equal(summary.cgroups[0].path, "/b");
	assert_true(isnan(summary.cgroups[0].backend_stall_ratio));
	assert_near(summary.cgroups[1].rates.cycles, 400, 1e-9);
	assert_near(activity_ipc(&summary.cgroups[1].rates), 2, 1e-9);
	assert_near(summary.cgroups[1].backend_stall_ratio, 0.5, 1e-9);
	assert_near(summary.cgroups[1].mpki, 5, 1e-9);
	assert_false(span_is_too_soon(older, newer));
	assert_true(span_is_too_soon(newer, newer));
}

static void test_no_rate_reaches_across_a_restart(void **state)
{
	CLEANUP(exposition_freep) struct exposition *older = scrape_at(10, 1), *newer = scrape_at(14, 2);
	CLEANUP(summary_release) struct summary summary = { 0 };

	(void)state;
	summary_make(&summary, older, newer);
	assert_true(isnan(summary.memory_total) && isnan(summary.cgroups[0].rates.cycles));
}

static void test_text_stays_text_and_fits(void **state)
{
	static const struct {
		const char *why, *text;
		bool unicode;
		const char *want;
	} cases[] = {
		{ "an escape", "\033[2J\a", true, "\\x1b[2J\\x07" },
		{ "CSI in one character", "\xc2\x9b", true, "\\u009b" },
		{ "CSI as a byte", "\x9b", true, "\\x9b" },
		{ "right to left", "a\xe2\x80\xae", true, "a\\u202e" },
		{ "an accent", "é", true, "é" },
		{ "0x9b inside UTF-8, on an 8-bit terminal", "Û", false, "\\u00db" },
		{ "wide characters", "a日本語日本語", true, "a日本語日本" },
	};

	(void)state;
	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(screen_release)
		struct screen screen = { .options = {
						 .width = 12, .clips = true, .unicode = cases[i].unicode } };

		screen_text(&screen, STYLE_BOLD, cases[i].text);
		if (!text_equal(screen.line.data, cases[i].want))
			fail_msg("%s: got %s", cases[i].why, screen.line.data);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_text_format_is_read),
		cmocka_unit_test(test_a_bad_line_is_named),
		cmocka_unit_test(test_rates_add_up_and_count_nothing_twice),
		cmocka_unit_test(test_no_rate_reaches_across_a_restart),
		cmocka_unit_test(test_text_stays_text_and_fits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
