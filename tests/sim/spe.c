/* The SPE PMU: its sysfs files, what it refuses, and when it samples. */
#include "sim/spe.h"

#include <unistd.h>

#include "base/mem.h"
#include "sim/kernel.h"

#define FILTERABLE_EVENTS UINT64_C(0x8aa)

static const struct {
	const char *name, *word;
	unsigned first, last;
} fields[] = {
	{ "ts_enable", "config", 0, 0 },       { "pa_enable", "config", 1, 1 },
	{ "pct_enable", "config", 2, 2 },      { "jitter", "config", 16, 16 },
	{ "branch_filter", "config", 32, 32 }, { "load_filter", "config", 33, 33 },
	{ "store_filter", "config", 34, 34 },  { "event_filter", "config1", 0, 63 },
	{ "min_latency", "config2", 0, 11 },
};

struct unit {
	struct sim_spe spe;
	struct cpulist cpus;
};

static const struct sim_kind spe_kind;
static struct unit units[4];
static size_t n_units;
static bool busy;

struct sim_spe_truth sim_spe_totals;

uint64_t sim_spe_field(const struct perf_event_attr *attr, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (text_equal(fields[i].name, name)) {
			char digit = fields[i].word[strlen("config")];
			uint64_t word = digit == '1'   ? attr->config1
					: digit == '2' ? attr->config2
						       : attr->config;

			return word >> fields[i].first &
			       UINT64_MAX >> (63 - (fields[i].last - fields[i].first));
		}
	sim_abort("SPE has no field %s", name);
}

void sim_add_spe(const struct sim_spe *spe)
{
	LOCKED;
	CLEANUP(freep) char *name = xasprintf("arm_spe_%zu", n_units);
	CLEANUP(freep) char *cpus = spe->cpus ? xstrdup(spe->cpus) : xasprintf("0-%d", sim_cpu_count() - 1);

	if (n_units == ARRAY_SIZE(units) || spe->n_operations == 0 ||
	    !cpulist_parse(cpus, &units[n_units].cpus))
		sim_abort("an SPE PMU needs operations and a list of CPUs, and there is room for four");
	units[n_units].spe = *spe;

	const struct sim_pmu *pmu = sim_add_pmu(name, &spe_kind, &units[n_units++]);

	sim_write_pmu_file(pmu, "cpumask", "%s", cpus);
	if (spe->min_interval)
		sim_write_pmu_file(pmu, "caps/min_interval", "%d", spe->min_interval);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		CLEANUP(freep) char *file = xasprintf("format/%s", fields[i].name);

		if (fields[i].first == fields[i].last)
			sim_write_pmu_file(pmu, file, "%s:%u", fields[i].word, fields[i].first);
		else
			sim_write_pmu_file(pmu, file, "%s:%u-%u", fields[i].word, fields[i].first,
					   fields[i].last);
	}
	sim_spe_write_process(spe);
}

void sim_spe_set_rate(double operations_per_second)
{
	LOCKED;

	for (size_t i = 0; i < n_units; i++)
		units[i].spe.operations_per_second = operations_per_second;
}

void sim_spe_set_busy(bool is_busy)
{
	LOCKED;

	busy = is_busy;
}

struct sim_spe_truth sim_spe_truth(void)
{
	LOCKED;

	return sim_spe_totals;
}

#define for_spe_events(event)                                                                                \
	for (struct sim_event *event = NULL; (event = sim_next_event(event)) != NULL;)                       \
		if (event->kind == &spe_kind)

static int set_period(struct sim_event *event, uint64_t period)
{
	struct sim_spe_event *state = event->state;
	uint64_t least = (uint64_t)state->spe->min_interval ?: 256;
	bool was_writing = state->writing;

	sim_spe_end_span(state, 0);
	state->period = (uint32_t)(period < least ? least : MIN(period, UINT32_MAX) / 256 * 256);
	state->progress = 0;
	if (was_writing)
		sim_spe_begin_span(state);
	return 0;
}

static int open_event(struct sim_event *event)
{
	const struct unit *unit = event->pmu->state;
	const struct perf_event_attr *attr = &event->attr;

	if (!cpulist_has(&unit->cpus, event->cpu))
		return -ENOENT;
	if (attr->exclude_idle || (sim_spe_field(attr, "event_filter") & ~FILTERABLE_EVENTS))
		return -EOPNOTSUPP;
	if (attr->freq)
		return -EINVAL;
	if (kernel.privilege == SIM_UNPRIVILEGED &&
	    (sim_spe_field(attr, "pa_enable") || sim_spe_field(attr, "pct_enable")))
		return -EACCES;
	if (busy)
		return -EBUSY;
	for_spe_events(other)
	{
		if (other->cpu == event->cpu || (other->pid == -1) != (event->pid == -1))
			return -EBUSY;
	}

	struct sim_spe_event *state = xmalloc(sizeof(*state));

	*state = (struct sim_spe_event){ .event = event, .spe = &unit->spe, .running_tid = -1 };
	event->state = state;
	return set_period(event, attr->sample_period);
}

static void close_event(struct sim_event *event)
{
	free(event->state);
}

static void disable_event(struct sim_event *event)
{
	sim_spe_end_span(event->state, 0);
}

static int map_ring(struct sim_event *event, uint64_t offset)
{
	const struct sim_spe_event *state = event->state;
	struct perf_event_mmap_page *control = event->ring.address;
	size_t locked = 0;

	if (offset != 0 && event->aux.size < 2 * perf_page_size())
		return -ENOMEM;
	for_spe_events(other)
	{
		locked += other->ring.size + other->aux.size;
	}
	if (state->spe->locked_kib && locked > (size_t)state->spe->locked_kib * 1024)
		return -EPERM;
	sim_spe_totals.most_locked_bytes = MAX(sim_spe_totals.most_locked_bytes, locked);
	control->cap_user_time_zero = true;
	control->time_shift = 10;
	control->time_mult = SIM_SPE_TICK_NS << 10;
	control->time_zero = SIM_SPE_ZERO_NS;
	return 0;
}

static short poll_event(struct sim_event *event)
{
	struct sim_spe_event *state = event->state;
	const struct perf_event_mmap_page *control = event->ring.address;
	bool ready = state->wants_wakeup ||
		     (control && control->data_head - control->data_tail > control->data_size / 2);

	state->wants_wakeup = false;
	return ready ? POLLIN : 0;
}

static void run(struct sim_spe_event *state, int64_t from_ns, int64_t to_ns)
{
	double per_ns = state->spe->operations_per_second * 1e-9;

	state->progress += per_ns * (double)(to_ns - from_ns);
	while (state->progress >= state->period && state->event->active &&
	       (!state->spe->records || state->written < (uint64_t)state->spe->records)) {
		state->progress -= state->period;
		sim_spe_sample(state, to_ns - (int64_t)(state->progress / per_ns));
	}
	if (state->progress >= state->period)
		state->progress = 0;
}

/* An event that waits for an exec is enabled from its opening here, so it waits for its tracking event. */
static void advance(int64_t from_ns, int64_t to_ns)
{
	for_spe_events(event)
	{
		struct sim_spe_event *state = event->state;

		if (event->active && event->aux.address && (event->pid == -1 || event->is_output))
			run(state, from_ns, to_ns);
	}
}

static void configure(json_t *value)
{
	struct sim_spe spe = { .min_interval = 1024, .operations_per_second = 4e9 };
	json_t *operations, *item;
	json_int_t base = 0;
	json_error_t fault;
	int context_packets = 0;
	size_t i;

	if (json_unpack_ex(value, &fault, JSON_STRICT, "{s?s s?i s?i s?b so s?F s?i s?i s?i s?s s?I}", "cpus",
			   &spe.cpus, "min_interval", &spe.min_interval, "locked_kib", &spe.locked_kib,
			   "context_packets", &context_packets, "operations", &operations,
			   "operations_per_second", &spe.operations_per_second, "records", &spe.records,
			   "collide_every", &spe.collide_every, "fault_after", &spe.fault_after, "program",
			   &spe.program, "base", &base) < 0 ||
	    json_array_size(operations) > SIM_SPE_MOST_OPERATIONS)
		sim_abort("bad scenario: spe: %s", fault.text);
	json_array_foreach(operations, i, item) {
		struct sim_spe_operation *operation = &spe.operations[spe.n_operations++];
		json_int_t pc = 0;

		if (json_unpack_ex(item, &fault, JSON_STRICT, "{s?I s?i si si s?i s?i s?i s?i}", "pc", &pc,
				   "tid", &operation->tid, "type", &operation->type, "total",
				   &operation->total, "issue", &operation->issue, "translation",
				   &operation->translation, "events", &operation->events, "source",
				   &operation->source) < 0)
			sim_abort("bad scenario: spe: %s", fault.text);
		operation->pc = (uint64_t)pc;
	}
	spe.base = (uint64_t)base;
	spe.context_packets = context_packets;
	sim_add_spe(&spe);
}

static void act(json_t *value)
{
	sim_spe_set_busy(json_is_true(json_object_get(value, "busy")));
}

static void forget(void)
{
	memset(units, 0, sizeof(units));
	sim_spe_totals = (struct sim_spe_truth){ 0 };
	n_units = 0;
	busy = false;
}

static const struct sim_kind spe_kind = {
	.name = "spe",
	.configure = configure,
	.act = act,
	.open = open_event,
	.close = close_event,
	.disable = disable_event,
	.period = set_period,
	.map = map_ring,
	.poll = poll_event,
	.advance = advance,
	.shutdown = forget,
};

SIM_KIND(spe_kind)
