#include "unit.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/cpulist.h"
#include "base/file.h"
#include "base/flags.h"
#include "base/mem.h"
#include "base/parse.h"

static void test_whole_numbers(void **state)
{
	static const char *const seventeen[] = { "17", "0x11", "0X11", " 017 " };
	static const char *const faults[] = { "", "-1", "0x", "1.5", "17 1", "18446744073709551616" };
	uint64_t value;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(seventeen); i++)
		if (!parse_u64(seventeen[i], &value) || value != 17)
			fail_msg("'%s' is not 17", seventeen[i]);
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		if (parse_u64(faults[i], &value))
			fail_msg("'%s' was accepted", faults[i]);
}

static void test_durations(void **state)
{
	static const struct {
		const char *text;
		int64_t ms; /* -1: refused */
	} cases[] = { { "250ms", 250 }, { "1.5s", 1500 }, { "1m30s", 90000 }, { "2H", 7200000 }, { "15", -1 },
		      { "-1s", -1 },    { "s", -1 },      { "1e3s", -1 },     { "infs", -1 },    { "", -1 } };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int64_t ns = 0;

		if ((parse_duration(cases[i].text, &ns) ? ns / NS_PER_MS : -1) != cases[i].ms)
			fail_msg("'%s' gave %jd ns", cases[i].text, (intmax_t)ns);
	}
}

static void test_cpu_lists(void **state)
{
	static const struct {
		const char *text, *want;
	} cases[] = { { "0-3,8\n", "0-3,8" }, { "3, 1,2", "1-3" }, { "63-64,4095", "63-64,4095" },
		      { " (null)\n", "" },    { "3-1", NULL },     { "4096", NULL },
		      { "1-", NULL },         { "a", NULL },       { "1,,2", NULL } };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(buf_release) struct buf got = { 0 };
		struct cpulist cpus;
		bool parsed = cpulist_parse(cases[i].text, &cpus);

		if (parsed)
			cpulist_format(&cpus, &got);
		if (!text_equal(parsed ? buf_text(&got) : NULL, cases[i].want))
			fail_msg("'%s' gave '%s'", cases[i].text, buf_text(&got));
	}
}

static void test_text_as_editors_save_it(void **state)
{
#define BYTES(text) text, sizeof(text) - 1
	static const struct {
		const char *why, *bytes;
		size_t size;
	} cases[] = {
		{ "BOM and CRLF", BYTES("\xef\xbb\xbfz\r\n\xf0\x9f\x98\x80") },
		{ "CR alone", BYTES("z\r\xf0\x9f\x98\x80") },
		{ "UTF-16LE", BYTES("\xff\xfez\0\r\0\n\0\x3d\xd8\x00\xde") },
		{ "UTF-16BE", BYTES("\xfe\xff\0z\0\n\xd8\x3d\xde\x00") },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(buf_release) struct buf text = { 0 };

		buf_add(&text, cases[i].bytes, cases[i].size);
		assert_int_equal(file_decode_text("text", &text, NULL), 0);
		if (strcmp(text.data, "z\n\xf0\x9f\x98\x80") != 0)
			fail_msg("%s gave '%s'", cases[i].why, text.data);
	}
}

static void test_users_text_stays_text(void **state)
{
	CLEANUP(buf_release) struct buf html = { 0 }, json = { 0 };

	(void)state;
	text_add_html(&html, "<b>\x1b\xff");
	text_add_json(&json, "</\"\n\xff");
	assert_string_equal(html.data, "&#60;b&#62;\\x1b\\xff");
	assert_string_equal(json.data, "\"\\u003c/\\\"\\u000a\\\\xff\"");
	assert_int_equal(text_distance("Kitten", "sitting"), 3);
}

static void test_a_file_is_replaced_whole_or_not_at_all(void **state)
{
	char folder[] = "/tmp/pmu-test-XXXXXX";
	CLEANUP(freep) char *path = xasprintf("%s/file", mkdtemp(folder));
	CLEANUP(buf_release) struct buf text = { 0 };
	struct outfile abandoned = { 0 };
	struct error error;
	struct stat status;

	(void)state;
	assert_int_equal(file_write(path, "old", 3, &error), 0);
	assert_int_equal(chmod(path, 0640), 0);
	assert_int_equal(outfile_open(&abandoned, path, &error), 0);
	fputs("half", abandoned.stream);
	outfile_release(&abandoned);
	assert_int_equal(file_read(path, 3, &text, &error), 0);
	assert_string_equal(text.data, "old");

	assert_int_equal(file_write(path, "newer", 5, &error), 0);
	assert_int_equal(stat(path, &status), 0);
	assert_int_equal(status.st_mode & 0777, 0640);
	assert_int_equal(file_read(path, 4, &text, &error), -EFBIG);
	assert_int_equal(file_write("/dev/full", "x", 1, &error), -ENOSPC);
	assert_int_equal(unlink(path), 0);
	assert_int_equal(rmdir(folder), 0); /* so no temporary file was left */
}

static void test_flags(void **state)
{
	char *argv[] = { "x", "a",      "--number=0x10", "-o", "out", "--no-quiet",
			 "b", "--mode", "Two",           "--", "ls",  "-l",
			 NULL };
	const char *output = NULL;
	uint64_t number = 0;
	bool quiet = true;
	int mode = 0;
	const struct flag flags[] = {
		{ "number", 0, FLAG_NUMBER, &number, "N", "" },
		{ "output", 'o', FLAG_TEXT, &output, "FILE", "" },
		{ "quiet", 0, FLAG_SWITCH, &quiet, NULL, "" },
		{ "mode", 0, FLAG_CHOICE, &mode, "one|two", "" },
	};
	const struct usage usage = { "x", "", "", flags, ARRAY_SIZE(flags) };
	struct operands operands;

	(void)state;
	assert_int_equal(flags_parse(&usage, ARRAY_SIZE(argv) - 1, argv, &operands), FLAGS_CONTINUE);
	assert_true(number == 16 && !quiet && mode == 1 && operands.count == 2);
	assert_string_equal(output, "out");
	assert_string_equal(operands.items[1], "b");
	assert_string_equal(operands.command[1], "-l");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_whole_numbers),
		cmocka_unit_test(test_durations),
		cmocka_unit_test(test_cpu_lists),
		cmocka_unit_test(test_text_as_editors_save_it),
		cmocka_unit_test(test_users_text_stays_text),
		cmocka_unit_test(test_a_file_is_replaced_whole_or_not_at_all),
		cmocka_unit_test(test_flags),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
