/*
 * Counters that take samples. Every CPU runs the scenario's functions in turn, each with a profile of its
 * own. They are the kernel's, so /proc/kallsyms names them. An overflow has no skid.
 */
#include <inttypes.h>
#include <math.h>

#include "base/keymap.h"
#include "base/mem.h"
#include "base/random.h"
#include "sim/kernel.h"
#include "sim/scenario.h"

#define KERNEL_TEXT UINT64_C(0xffff800008000000)
#define FUNCTION_SIZE 0x100
#define SAMPLE_TYPE                                                                                          \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | \
	 PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_CGROUP)

struct sim_function {
	struct sim_profile profile;
	int64_t length_ns;
};

struct overflow {
	double sampled; /* the count at the last sample */
	double period;
};

static struct {
	struct sim_function *functions;
	size_t count, running;
	uint64_t random;
	struct keymap ids;
	struct overflow *overflows;
	size_t n_overflows;
} state;

/* The first symbol is the caller of all the others. */
static uint64_t address_of(size_t symbol)
{
	return KERNEL_TEXT + symbol * FUNCTION_SIZE + 8;
}

/* In the order of perf_output_sample(). */
static void write_sample(struct sim_event *event, uint64_t period)
{
	uint64_t type = event->attr.sample_type, words[16], *word = words + 1;

	if (type & ~SAMPLE_TYPE)
		sim_abort("samples of the type %#" PRIx64 " are not simulated", type);
	if (type & PERF_SAMPLE_IDENTIFIER)
		*word++ = event->id;
	*word++ = address_of(state.running + 1);
	*word++ = 0;
	*word++ = (uint64_t)kernel.now_ns;
	if (type & PERF_SAMPLE_PERIOD)
		*word++ = period;
	if (type & PERF_SAMPLE_CALLCHAIN)
		word = mempcpy(
			word,
			(uint64_t[]){ 3, PERF_CONTEXT_KERNEL, address_of(state.running + 1), address_of(0) },
			4 * sizeof(*word));
	if (type & PERF_SAMPLE_REGS_USER)
		*word++ = PERF_SAMPLE_REGS_ABI_NONE;
	if (type & PERF_SAMPLE_CGROUP)
		*word++ = 1;
	memcpy(words,
	       &(struct perf_event_header){ PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL,
					    (uint16_t)((size_t)(word - words) * sizeof(*word)) },
	       sizeof(*word));
	sim_write_record(event, (const void *)words);
}

/* As perf_adjust_period(), a frequency sets the period from the rate so far. */
static void take_samples(struct sim_event *event)
{
	uint32_t number = keymap_number(&state.ids, event->id, 0);
	struct overflow *overflow = number < state.n_overflows
					    ? &state.overflows[number]
					    : ARRAY_APPEND(state.overflows, state.n_overflows);

	overflow->period = event->attr.freq ? event->count / ns_to_seconds(event->running_ns) /
						      (double)event->attr.sample_freq
					    : (double)event->attr.sample_period;
	overflow->period = ceil(overflow->period);
	while (overflow->period > 0 && event->count - overflow->sampled >= overflow->period) {
		overflow->sampled += overflow->period;
		write_sample(event, (uint64_t)overflow->period);
	}
}

static void run_next(void *context)
{
	for (struct sim_event *event = NULL; (event = sim_next_event(event)) != NULL;)
		if (event->active && event->attr.sample_period && event->attr.sample_type & PERF_SAMPLE_IP) {
			schedule_settle(kernel_cpu(event->cpu));
			take_samples(event);
		}
	state.running = (state.running + 1) % state.count;
	sim_set_workload(SIM_ALL_CPUS,
			 &(struct sim_workload){ .busy = state.functions[state.running].profile });
	/* Turns of exact lengths would beat with the samples. */
	sim_at(kernel.now_ns + llround((double)state.functions[state.running].length_ns *
				       (0.5 + random_fraction(&state.random))),
	       run_next, context);
}

static void configure(json_t *list)
{
	CLEANUP(buf_release) struct buf symbols = { 0 };
	json_t *item, *profile;
	size_t i;

	buf_printf(&symbols, "%" PRIx64 " T worker\n", KERNEL_TEXT);
	json_array_foreach(list, i, item) {
		struct sim_function *function = ARRAY_APPEND(state.functions, state.count);
		const char *name;
		double seconds;

		UNPACK(item, "{ss sF so}", "name", &name, "seconds", &seconds, "busy", &profile);
		*function = (struct sim_function){ sim_typical_profile(), llround(seconds * 1e9) };
		scenario_read_profile(profile, &function->profile);
		buf_printf(&symbols, "%" PRIx64 " T %s\n", KERNEL_TEXT + (i + 1) * FUNCTION_SIZE, name);
	}
	sim_write_file("proc/kallsyms", "%s%" PRIx64 " T _etext", symbols.data,
		       KERNEL_TEXT + (i + 1) * FUNCTION_SIZE);
	run_next(NULL);
}

static void shutdown_functions(void)
{
	free(state.functions);
	free(state.overflows);
	keymap_release(&state.ids);
	memset(&state, 0, sizeof(state));
}

static const struct sim_kind functions_kind = { .name = "functions",
						.configure = configure,
						.shutdown = shutdown_functions };

SIM_KIND(functions_kind)
