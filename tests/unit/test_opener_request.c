#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "exporter/opener_channel.h"
#include "exporter/opener_request.h"
#include "unit.h"

#define SWITCHES .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CGROUP_SWITCHES, .sample_period = 1
#define CLOCK                                                                                                \
	.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK,                                       \
	.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_CGROUP

static const struct {
	const char *why, *pmu;
	int want;
	struct perf_event_attr attr;
} cases[] = {
	{ "a core's counter",
	  "armv8_pmuv3",
	  0,
	  { .type = 8, .config = 0x11, .config1 = 1, .disabled = 1, .exclude_user = 1, .read_format = 11 } },
	{ "a memory controller's", "arm_cmn_0", 0, { .type = 9, .config2 = UINT64_MAX } },
	{ "a generic one", NULL, 0, { .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_INSTRUCTIONS } },
	{ "a software one", NULL, 0, { .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS } },
	{ "cgroup switches",
	  NULL,
	  0,
	  { SWITCHES, .sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_CGROUP | PERF_SAMPLE_TIME, .watermark = 1,
	    .wakeup_watermark = 4096, .use_clockid = 1, .clockid = 1 } },
	{ "a clock that names the cgroup",
	  NULL,
	  0,
	  { CLOCK, .sample_period = 2500000, .cgroup = 1, .bpf_event = 1 } },
	{ "a fast one", NULL, -EPERM, { CLOCK, .sample_period = 999999 } },
	{ "a clock that samples code",
	  NULL,
	  -EPERM,
	  { .type = PERF_TYPE_SOFTWARE, .sample_type = PERF_SAMPLE_IP, .sample_period = 2500000 } },
	{ "a counter that reports cgroups", "armv8_pmuv3", -EPERM, { .type = 8, .cgroup = 1 } },
	{ "one that reports BPF programs", "armv8_pmuv3", -EPERM, { .type = 8, .bpf_event = 1 } },
	{ "SPE", "arm_spe_0", 0, { .type = 10, .config = 1, .sample_period = 65536, .aux_watermark = 4096 } },
	{ "SPE with physical addresses",
	  "arm_spe_0",
	  -EPERM,
	  { .type = 10, .config = 3, .sample_period = 1 } },
	{ "SPE with them in samples",
	  "arm_spe_0",
	  -EPERM,
	  { .type = 10, .sample_type = PERF_SAMPLE_PHYS_ADDR } },
	{ "switches with stacks", NULL, -EPERM, { SWITCHES, .sample_type = PERF_SAMPLE_CALLCHAIN } },
	{ "switches with mappings", NULL, -EPERM, { SWITCHES, .mmap = 1 } },
	{ "a sampled counter", "armv8_pmuv3", -EPERM, { .type = 8, .sample_period = 1000 } },
	{ "a pinned one", "armv8_pmuv3", -EPERM, { .type = 8, .pinned = 1 } },
	{ "registers", "armv8_pmuv3", -EPERM, { .type = 8, .sample_regs_user = 1 } },
	{ "a tracepoint", NULL, -EPERM, { .type = PERF_TYPE_TRACEPOINT } },
	{ "a breakpoint", NULL, -EPERM, { .type = PERF_TYPE_BREAKPOINT } },
	{ "a kprobe", "kprobe", -EPERM, { .type = 6 } },
	{ "a uprobe", "uprobe", -EPERM, { .type = 7 } },
	{ "a generic one of a hybrid host's small cores",
	  "cpu_atom",
	  0,
	  { .type = PERF_TYPE_HARDWARE, .config = UINT64_C(8) << 32 | PERF_COUNT_HW_INSTRUCTIONS } },
	{ "an extended type that sysfs lacks", NULL, -EPERM, { .config = UINT64_C(99) << 32 } },
	{ "a kprobe as an extended type",
	  "kprobe",
	  -EPERM,
	  { .type = PERF_TYPE_HARDWARE, .config = UINT64_C(6) << 32 } },
	{ "a trace unit", "cs_etm", -EPERM, { .type = 11 } },
	{ "BPF output", NULL, -EPERM, { .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_BPF_OUTPUT } },
	{ "a type that sysfs lacks", NULL, -ENOENT, { .type = 99 } },
};

static void test_only_our_kinds_of_event_pass(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct opener_request request;
		struct perf_event_attr built;
		int got = opener_request_make(&cases[i].attr, 3, &request)
				  ? opener_request_check(&request, cases[i].pmu,
							 OPENER_GRANT_CGROUPS | OPENER_GRANT_SPE, &built)
				  : -EPERM;

		if (got != cases[i].want)
			fail_msg("%s: got %d, want %d", cases[i].why, got, cases[i].want);
		if (got == 0)
			assert_memory_equal(&built, &cases[i].attr, sizeof(built));
	}
}

static void test_sampling_needs_its_flag(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		bool is_spe = cases[i].pmu && text_after(cases[i].pmu, "arm_spe");
		bool samples = is_spe || cases[i].attr.sample_period || cases[i].attr.sample_type;
		struct opener_request request;
		struct perf_event_attr built;

		if (cases[i].want != 0 || !opener_request_make(&cases[i].attr, 3, &request))
			continue;
		assert_int_equal(opener_request_check(&request, cases[i].pmu, 0, &built),
				 samples ? -EPERM : 0);
		assert_int_equal(opener_request_check(&request, cases[i].pmu,
						      is_spe ? OPENER_GRANT_CGROUPS : OPENER_GRANT_SPE,
						      &built),
				 samples ? -EPERM : 0);
	}
}

static void test_an_event_needs_a_cpu(void **state)
{
	struct opener_request request;
	struct perf_event_attr attr = { 0 };

	(void)state;
	assert_true(opener_request_make(&attr, -1, &request));
	assert_int_equal(opener_request_check(&request, NULL, 0, &attr), -EPERM);
}

static void test_the_channel_carries_whole_messages_and_descriptors(void **state)
{
	int ends[2], fd = 0;
	char text[4];

	(void)state;
	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
	assert_int_equal(channel_send(ends[0], "abc", 4, STDERR_FILENO), 0);
	assert_int_equal(channel_receive(ends[1], text, sizeof(text), &fd), 0);
	assert_string_equal(text, "abc");
	assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
	close(fd);

	assert_int_equal(channel_send(ends[0], "abc", 4, -1), 0);
	assert_int_equal(channel_receive(ends[1], text, sizeof(text), &fd), 0);
	assert_int_equal(fd, -EBADF);

	assert_int_equal(channel_send(ends[0], "too long", 9, -1), 0);
	assert_int_equal(channel_receive(ends[1], text, sizeof(text), &fd), -EPROTO);
	close(ends[0]);
	assert_int_equal(channel_receive(ends[1], text, sizeof(text), &fd), -EPIPE);
	close(ends[1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_only_our_kinds_of_event_pass),
		cmocka_unit_test(test_sampling_needs_its_flag),
		cmocka_unit_test(test_an_event_needs_a_cpu),
		cmocka_unit_test(test_the_channel_carries_whole_messages_and_descriptors),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
