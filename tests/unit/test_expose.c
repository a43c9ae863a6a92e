#include "unit.h"

#include <stdio.h>

#include "expose/expose.h"

#define WRITER(name, chosen_format)                                                                          \
	CLEANUP(buf_release) struct buf out = { 0 };                                                         \
	struct expose name = { .out = &out, .format = (chosen_format) }

static const char *last_line(const struct buf *out)
{
	const char *end = memrchr(out->data, '\n', out->length - 1);

	return end + 1;
}

static void test_numbers(void **state)
{
	static const struct {
		double value;
		const char *want;
	} cases[] = {
		{ 0, "x 0\n" },
		{ 0.5, "x 0.5\n" },
		{ -2.25, "x -2.25\n" },
		{ 1.000000001, "x 1.000000001\n" },
		{ 0.9999999999, "x 1\n" },
		{ 1234567890123456, "x 1234567890123456\n" },
		{ 0x1p64, "x 18446744073709551616\n" },
		{ 0x1.fffffffffffffp63, "x 18446744073709549568\n" },
		{ 1.5e-7, "x 1.5e-07\n" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		WRITER(expose, EXPOSE_TEXT);

		expose_own_family(&expose,
				  &(const struct series_family){ "x", EXPOSE_GAUGE, COLLECT_CORE, "Help." });
		expose_value(&expose, NULL, cases[i].value);
		assert_string_equal(last_line(&out), cases[i].want);
	}
}

static void test_label_values(void **state)
{
	static const struct {
		const char *value, *want;
	} cases[] = {
		{ "a\\x2db.slice", "x{a=\"a\\\\x2db.slice\"} 1\n" },
		{ "\"\n", "x{a=\"\\\"\\n\"} 1\n" },
		{ "caf\xc3\xa9", "x{a=\"caf\xc3\xa9\"} 1\n" },
		{ "caf\xe9\r", "x{a=\"caf%E9%0D\"} 1\n" },
		{ "\xed\xa0\x80", "x{a=\"%ED%A0%80\"} 1\n" },
		{ "", "x 1\n" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		WRITER(expose, EXPOSE_TEXT);

		expose_own_family(&expose,
				  &(const struct series_family){ "x", EXPOSE_GAUGE, COLLECT_CORE, "Help." });
		expose_value(&expose, LABEL(LABEL(NULL, "absent", NULL), "a", cases[i].value), 1);
		assert_string_equal(last_line(&out), cases[i].want);
	}
}

static void test_whole_numbers_of_every_length(void **state)
{
	(void)state;
	for (uint64_t power = 1, digits = 1; digits <= 20; digits++, power *= 10)
		for (uint64_t value = power - 1; value <= power + 1; value++) {
			CLEANUP(buf_release) struct buf ours = { 0 }, libc = { 0 };

			buf_add_u64(&ours, value);
			buf_printf(&libc, "%llu", (unsigned long long)value);
			assert_string_equal(ours.data, libc.data);
		}
}

static void test_every_byte_at_every_place(void **state)
{
	(void)state;
	for (int byte = 1; byte < 256; byte++)
		for (int place = 0; place < 17; place++) {
			WRITER(expose, EXPOSE_TEXT);
			char value[] = "aaaaaaaaaaaaaaaaa", escaped[4], want[64];

			if (byte == '\n' || byte == '"' || byte == '\\')
				sprintf(escaped, "\\%c", byte == '\n' ? 'n' : byte);
			else
				sprintf(escaped, byte < ' ' || byte > 0x7f ? "%%%02X" : "%c", byte);
			sprintf(want, "x{a=\"%.*s%s%s\"} 1\n", place, value, escaped, value + place + 1);
			value[place] = (char)byte;
			expose_own_family(&expose, &(const struct series_family){ "x", EXPOSE_GAUGE,
										  COLLECT_CORE, "Help." });
			expose_value(&expose, LABEL(NULL, "a", value), 1);
			assert_string_equal(last_line(&out), want);
		}
}

static void test_shared_labels_of_any_length(void **state)
{
	(void)state;
	for (size_t length = 0; length < 300; length++) {
		WRITER(expose, EXPOSE_TEXT);
		char value[300] = "", want[400] = "x{b=\"c\"} 1\n";
		const struct labels *labels = LABEL(NULL, "a", memset(value, 'v', length));

		if (length)
			sprintf(want, "x{a=\"%s\",b=\"c\"} 1\n", value);
		expose_own_family(&expose,
				  &(const struct series_family){ "x", EXPOSE_GAUGE, COLLECT_CORE, "Help." });
		labels = expose_share(&expose, labels);
		assert_int_equal(out.length, 0);
		expose_value(&expose, LABEL(labels, "b", "c"), 1);
		assert_string_equal(last_line(&out), want);
	}
}

static void write_sample_document(struct expose *expose)
{
	expose_own_family(expose,
			  &(const struct series_family){ "nan", EXPOSE_GAUGE, COLLECT_CORE, "Left out." });
	expose_value(expose, NULL, NAN);
	expose_own_family(
		expose, &(const struct series_family){ "a_total", EXPOSE_COUNTER, COLLECT_CORE, "A \"b\"." });
	expose_value(expose, NULL, 3);
	expose_own_family(expose,
			  &(const struct series_family){ "b_info", EXPOSE_GAUGE, COLLECT_CORE, "B." });
	expose_value(expose, NULL, 1);
	expose_finish(expose);
}

static void test_text_format(void **state)
{
	WRITER(expose, EXPOSE_TEXT);

	(void)state;
	write_sample_document(&expose);
	assert_string_equal(out.data, "# HELP a_total A \"b\".\n# TYPE a_total counter\na_total 3\n"
				      "# HELP b_info B.\n# TYPE b_info gauge\nb_info 1\n");
}

static void test_openmetrics_format(void **state)
{
	WRITER(expose, EXPOSE_OPENMETRICS);

	(void)state;
	write_sample_document(&expose);
	assert_string_equal(out.data, "# HELP a A \\\"b\\\".\n# TYPE a counter\na_total 3\n"
				      "# HELP b_info B.\n# TYPE b_info gauge\nb_info 1\n# EOF\n");
}

static void test_histogram_is_cumulative(void **state)
{
	WRITER(expose, EXPOSE_TEXT);

	(void)state;
	expose_own_family(&expose,
			  &(const struct series_family){ "h", EXPOSE_HISTOGRAM, COLLECT_CORE, "H." });
	expose_histogram(&expose, NULL, (double[]){ 0.5, 8 }, (uint64_t[]){ 1, 2, 4 }, 2, 99);
	assert_string_equal(
		out.data, "# HELP h H.\n# TYPE h histogram\nh_bucket{le=\"0.5\"} 1\nh_bucket{le=\"8.0\"} 3\n"
			  "h_bucket{le=\"+Inf\"} 7\nh_count 7\nh_sum 99\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_numbers),
		cmocka_unit_test(test_label_values),
		cmocka_unit_test(test_whole_numbers_of_every_length),
		cmocka_unit_test(test_every_byte_at_every_place),
		cmocka_unit_test(test_shared_labels_of_any_length),
		cmocka_unit_test(test_text_format),
		cmocka_unit_test(test_openmetrics_format),
		cmocka_unit_test(test_histogram_is_cumulative),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
