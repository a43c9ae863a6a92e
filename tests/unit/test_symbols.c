#include "unit.h"

#include <unistd.h>

#include "base/mem.h"
#include "base/random.h"
#include "symbols/demangle.h"
#include "symbols/symbolizer.h"
#include "symbols/symtab.h"

static const struct host host = HOST_INIT;
static char zeroed_table[1 << 20];

static void test_the_highest_rank_owns_an_address(void **state)
{
	CLEANUP(symtab_release) struct symtab symtab = { 0 };
	uint64_t seed = 1;

	(void)state;
	for (uint64_t i = 0; i < 300; i++) {
		uint64_t start = random_next(&seed) % 5000;

		symtab_add(&symtab, start, random_next(&seed) % (i % 10 ? 20 : 400), "", i);
	}
	symtab_index(&symtab);
	for (uint64_t address = 0; address < 5500; address++) {
		const struct symbol *want = NULL;

		for (const struct symbol *each = symtab.symbols; each < symtab.symbols + symtab.n_symbols;
		     each++)
			if (address - each->start < each->size && (!want || each->rank > want->rank))
				want = each;
		assert_ptr_equal(symtab_find(&symtab, address), want);
	}
}

static void test_kernel_symbols_run_to_the_next(void **state)
{
	CLEANUP(symtab_release) struct symtab symtab = { 0 };
	char text[] = "0000000000000000 T hidden\nc0001000 T _stext\nc0001000 T start\nc0001100 t f\t[mod]\n"
		      "c0001200 T _etext\n";

	(void)state;
	symtab_add_kallsyms(&symtab, text);
	symtab_index(&symtab);
	assert_null(symtab_find(&symtab, 0x10));
	assert_string_equal(symtab_find(&symtab, 0xc00010ff)->name, "start");
	assert_string_equal(symtab_find(&symtab, 0xc0001100)->name, "f");
	assert_null(symtab_find(&symtab, 0xc0001300));
}

static void test_this_process(void **state)
{
	CLEANUP(symbolizer_freep) struct symbolizer *symbolizer = symbolizer_new(&host);

	(void)state;
	assert_int_equal(symbolizer_add_process(symbolizer, getpid()), 0);

	struct location code = symbolizer_resolve(symbolizer, getpid(), (uintptr_t)test_this_process + 4);
	struct location data = symbolizer_resolve(symbolizer, getpid(), (uintptr_t)&zeroed_table[900000]);

	assert_string_equal(code.name, "test_this_process");
	assert_string_equal(basename(code.module), "test_symbols");
	assert_string_equal(data.name, "zeroed_table");
	assert_int_equal(data.start, (uintptr_t)zeroed_table);
	assert_null(symbolizer_resolve(symbolizer, getpid(), 16).module);
}

static void add_task_record(struct symbolizer *symbolizer, uint32_t type, uint16_t misc, int32_t pid,
			    int32_t parent)
{
	struct {
		struct perf_event_header header;
		int32_t pid, parent;
	} record = { { type, misc, sizeof(record) }, pid, parent };

	symbolizer_add_record(symbolizer, &record.header);
}

static void test_address_spaces_follow_mmap_fork_and_exec(void **state)
{
	CLEANUP(symbolizer_freep) struct symbolizer *symbolizer = symbolizer_new(&host);

	(void)state;
	symbolizer_add_mapping(symbolizer, -5, 0x1000, 0x3000, 0, "[old]");
	add_task_record(symbolizer, PERF_RECORD_FORK, 0, -6, -5);
	symbolizer_add_mapping(symbolizer, -5, 0x2000, 0x1000, 0, "//anon");
	assert_string_equal(symbolizer_resolve(symbolizer, -5, 0x1fff).module, "[old]");
	assert_string_equal(symbolizer_resolve(symbolizer, -5, 0x2000).module, "[anon]");
	assert_string_equal(symbolizer_resolve(symbolizer, -5, 0x3000).module, "[old]");
	add_task_record(symbolizer, PERF_RECORD_COMM, 0, -6, -6);
	assert_string_equal(symbolizer_resolve(symbolizer, -6, 0x2000).module, "[old]");
	add_task_record(symbolizer, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, -6, -6);
	assert_null(symbolizer_resolve(symbolizer, -6, 0x2000).module);
}

static void test_demangling(void **state)
{
	CLEANUP(freep) char *name = xstrdup("_ZN4Heap5sweepEi");
	const char *rust[] = { "_ZN4heap5sweep17h0123456789abcdefE", "_RNvCs1234_4heap5sweep" };

	(void)state;
	demangle(&name);
	assert_string_equal(name, "Heap::sweep(int)");
	for (size_t i = 0; i < ARRAY_SIZE(rust); i++) {
		free(name);
		name = xstrdup(rust[i]);
		demangle(&name);
		assert_string_equal(name, "heap::sweep");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_highest_rank_owns_an_address),
		cmocka_unit_test(test_kernel_symbols_run_to_the_next),
		cmocka_unit_test(test_this_process),
		cmocka_unit_test(test_address_spaces_follow_mmap_fork_and_exec),
		cmocka_unit_test(test_demangling),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
