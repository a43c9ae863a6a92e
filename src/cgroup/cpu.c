#include "cgroup/cpu.h"

#include "base/mem.h"
#include "cgroup/events.h"
#include "plan/accuracy.h"

#define LONGEST_WITNESS_PERIOD_NS (2500 * NS_PER_MS)

enum {
	RING_SIZE = 256 * 1024, /* about 2,500 switches */
	LARGEST_PAGE = 64 * 1024,
	WITNESS_SAMPLES_PER_SLICE = 4,
};

/* With SPE's rings it fits in what kernel.perf_event_mlock_kb gives each CPU. */
static size_t ring_size(void)
{
	return ring_round_size(perf_page_size() < LARGEST_PAGE ? RING_SIZE : RING_SIZE / 2);
}

static int add_event(struct cgroup_cpu *cpu, int fd)
{
	if (fd < 0)
		return fd;
	cpu->fds[cpu->n_fds++] = fd;
	return 0;
}

static int open_witness(struct cgroup_cpu *cpu, const struct domain_context *context, int number)
{
	int64_t period_ns = (context->options->slice_ns ?: LONGEST_AUTO_SLICE_NS) / WITNESS_SAMPLES_PER_SLICE;
	struct perf_event_attr clock =
		witness_clock_attr(MIN(period_ns, LONGEST_WITNESS_PERIOD_NS), (uint32_t)(ring_size() / 4));
	struct perf_event_attr counter = witness_counter_attr();
	int r = add_event(cpu, host_open_event(context->host, &clock, number, -1));

	return r < 0 ? r
		     : add_event(cpu,
				 host_open_event(context->host, &counter, number, cpu->fds[WITNESS_CLOCK]));
}

static int join_groups(struct cgroup_cpu *cpu, const struct domain_context *context,
		       const struct cpu_counters *counters)
{
	struct perf_event_attr sampler = switch_sampler_attr();
	int r = 0;

	for (size_t g = 0; r == 0 && g < counters->plan->n_groups; g++) {
		r = add_event(cpu, group_open_event(context->host, &sampler, counters->cpu,
						    counters->fds[counters->plan->groups[g].first_fd]));
		if (r == 0)
			r = perf_set_output(cpu->fds[cpu->n_fds - 1], cpu->fds[WITNESS_CLOCK]);
	}
	return r;
}

static int open_events(struct cgroup_cpu *cpu, const struct domain_context *context,
		       const struct cpu_counters *counters, struct error *error)
{
	int r = open_witness(cpu, context, counters->cpu);

	if (r == 0) {
		r = ring_map(&cpu->ring, cpu->fds[WITNESS_CLOCK], ring_size());
		if (r == -EPERM)
			return error_set(error, r,
					 "the limit on locked memory is reached. Raise "
					 "kernel.perf_event_mlock_kb or LimitMEMLOCK=.");
	}
	if (r == 0)
		r = join_groups(cpu, context, counters);
	if (r == 0)
		r = perf_enable(cpu->fds[WITNESS_CLOCK]);
	return r < 0 ? host_explain_open_error(context->host, r, true, error) : 0;
}

int cgroup_cpu_open(struct cgroup_cpu *cpu, const struct domain_context *context,
		    const struct cpu_counters *counters, const struct meter_sink *sink, struct error *error)
{
	*cpu = (struct cgroup_cpu){ .counters = counters,
				    .fds = xcalloc(WITNESS_DESCRIPTORS + counters->plan->n_groups,
						   sizeof(*cpu->fds)) };

	int r = open_events(cpu, context, counters, error);

	if (r < 0)
		cgroup_cpu_close(cpu);
	else
		cpu->meter = meter_new(counters->plan, sink);
	return r;
}

void cgroup_cpu_close(struct cgroup_cpu *cpu)
{
	meter_free(cpu->meter);
	ring_unmap(&cpu->ring);
	group_close(cpu->fds, cpu->n_fds);
	free(cpu->fds);
	*cpu = (struct cgroup_cpu){ 0 };
}

void cgroup_cpu_drain(struct cgroup_cpu *cpu)
{
	meter_set_turn(cpu->meter, cpu_counters_group(cpu->counters));
	ring_drain(&cpu->ring, meter_take_record, cpu->meter);
}

void cgroup_cpu_allow_samples(struct cgroup_cpu *cpu, size_t group, int wanted)
{
	int more = meter_allow_samples(cpu->meter, group, wanted);

	if (more > 0)
		perf_allow_samples(cpu->fds[WITNESS_DESCRIPTORS + group], more);
}
