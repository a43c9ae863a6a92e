/* Whose a delta is, for orders of samples and readings that are rare on a host. One cycle is one nanosecond.
 */
#include "unit.h"

#include "base/parse.h"
#include "cgroup/meter.h"

enum { A = 1, B, C };

static struct cgroup_stats stats;
static double charged_ms[C + 1];
static struct meter *meter;
static struct {
	uint64_t enabled_ns, running_ns, sampled_switches, all_switches;
} cpu;

static void charge(void *context, cgroup_id owner, const struct count_delta *delta)
{
	(void)context;
	charged_ms[owner] += (double)delta->counts[0] * delta->scale / NS_PER_MS;
}

static int set_up(void **state)
{
	static struct plan_group group = { .n_events = 1 };
	static const struct plan plan = { .groups = &group, .n_groups = 1 };
	static const struct meter_sink sink = { .stats = &stats, .charge = charge };

	(void)state;
	memset(&stats, 0, sizeof(stats));
	memset(&cpu, 0, sizeof(cpu));
	memset(charged_ms, 0, sizeof(charged_ms));
	meter = meter_new(&plan, &sink);
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	meter_free(meter);
	return 0;
}

static void run(uint64_t ms)
{
	cpu.enabled_ns += ms * NS_PER_MS;
	cpu.running_ns += ms * NS_PER_MS;
}

static void wait_for_counters(uint64_t ms)
{
	cpu.enabled_ns += ms * NS_PER_MS;
}

static void sample(uint64_t *words, size_t size)
{
	memcpy(words, &(struct perf_event_header){ PERF_RECORD_SAMPLE, 0, (uint16_t)size }, sizeof(words[0]));
	meter_take_record(meter, (const void *)words);
}

static void lose_switch(void)
{
	cpu.sampled_switches++;
	cpu.all_switches++;
}

static void leave(cgroup_id id)
{
	lose_switch();

	uint64_t words[] = { 0, 2, cpu.enabled_ns, cpu.running_ns, cpu.running_ns, cpu.sampled_switches, id };

	sample(words, sizeof(words));
}

static void witness(cgroup_id id)
{
	uint64_t words[] = { 0, 2, 0, cpu.all_switches, id };

	sample(words, sizeof(words));
}

static struct group_reading reading(void)
{
	return (struct group_reading){
		2, cpu.enabled_ns, cpu.running_ns, { cpu.running_ns, cpu.sampled_switches }
	};
}

static void end_turn(int64_t turn_ms)
{
	struct group_reading now = reading();

	meter_take_reading(meter, &now);
	meter_end_turn(meter, turn_ms * NS_PER_MS, NS_PER_SECOND);
}

#define expect_charged(a, b, c)                                                                              \
	do {                                                                                                 \
		assert_near(charged_ms[A], a, 1e-6);                                                         \
		assert_near(charged_ms[B], b, 1e-6);                                                         \
		assert_near(charged_ms[C], c, 1e-6);                                                         \
	} while (0)

static void test_a_tail_waits_for_its_name_and_the_proof(void **state)
{
	(void)state;
	run(10), leave(A), run(30), end_turn(0);
	run(5), leave(B), run(1);
	expect_charged(10, 5, 0);
	witness(C);
	expect_charged(10, 35, 0);
}

static void test_a_switch_between_turns_count_unattributeds_the_tail(void **state)
{
	(void)state;
	run(30), end_turn(0);
	cpu.all_switches++;
	run(5), leave(B), witness(C);
	expect_charged(0, 5, 0);
	assert_near(stats.unattributed_ns[UNATTRIBUTED_UNSEEN], 30e6, 1);
}

static void test_lost_samples_go_to_nobody(void **state)
{
	(void)state;
	run(7), end_turn(0);
	run(10), lose_switch(), run(20), lose_switch(), run(5), leave(C);
	run(3), leave(A), witness(B);
	run(2), lose_switch(), run(9), end_turn(0), witness(C);
	expect_charged(3, 0, 0);
	assert_int_equal(stats.lost_samples, 3);
	assert_int_equal(stats.switches, 5);
	assert_near(stats.unattributed_ns[UNATTRIBUTED_LOST], 46e6, 1);
}

static void test_a_reading_that_a_sample_overtook_is_passed_over(void **state)
{
	(void)state;
	run(10);

	struct group_reading early = reading();

	run(1), leave(A), run(1), witness(B);
	meter_take_reading(meter, &early);
	run(4), leave(B);
	expect_charged(11, 5, 0);
	assert_int_equal(stats.lost_samples, 0);
}

static void test_time_off_goes_to_a_cgroup_only_if_it_stayed(void **state)
{
	(void)state;
	run(10), wait_for_counters(30), witness(A), end_turn(0), witness(A);
	expect_charged(40, 0, 0);

	/* B comes and goes while the group is off, and the clock finds A both before and after. */
	run(4), wait_for_counters(4), cpu.all_switches++, run(4), wait_for_counters(4), cpu.all_switches++;
	witness(A), end_turn(0), witness(A);
	expect_charged(40, 0, 0);
	assert_near(stats.unattributed_ns[UNATTRIBUTED_UNSEEN], 16e6, 1);
}

static void test_quick_switches_make_up_for_time_off_and_no_more(void **state)
{
	(void)state;
	for (int round = 0; round < 500; round++) {
		for (int i = 0; i < 10; i++)
			run(3), leave(A), run(1), leave(B);
		wait_for_counters(40), witness(A);
	}
	end_turn(0), witness(A);
	assert_near(charged_ms[A], 30000, 300);
	assert_near(charged_ms[B], 10000, 100);
	assert_true(charged_ms[A] + charged_ms[B] <= 40000);
}

static void test_the_change_of_groups_is_made_up(void **state)
{
	(void)state;
	run(990), witness(A), end_turn(1000);
	run(1000), witness(A), end_turn(1000);
	expect_charged(2000, 0, 0);
}

static void test_a_task_that_moves_takes_no_counts_with_it(void **state)
{
	(void)state;
	run(300), witness(A), run(10), leave(B);
	expect_charged(0, 0, 0);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_a_tail_waits_for_its_name_and_the_proof),
		TEST(test_a_switch_between_turns_count_unattributeds_the_tail),
		TEST(test_lost_samples_go_to_nobody),
		TEST(test_a_reading_that_a_sample_overtook_is_passed_over),
		TEST(test_time_off_goes_to_a_cgroup_only_if_it_stayed),
		TEST(test_quick_switches_make_up_for_time_off_and_no_more),
		TEST(test_the_change_of_groups_is_made_up),
		TEST(test_a_task_that_moves_takes_no_counts_with_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
