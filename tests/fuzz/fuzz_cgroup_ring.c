/* The input is a ring's records. Two types that the kernel does not have stand for a reading and a turn's
 * end. */
#include <assert.h>
#include <math.h>

#include "base/mem.h"
#include "cgroup/meter.h"
#include "cgroup/registry.h"
#include "host/ring.h"

enum { RECORD_READING = 100, RECORD_TURN_END, RING_SIZE = 4096 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct plan_group groups[] = { { .n_events = 1 }, { .n_events = 3 } };
static const struct plan plan = { .groups = groups, .n_groups = ARRAY_SIZE(groups) };
static size_t group;

static void charge(void *registry, cgroup_id owner, const struct count_delta *delta)
{
	(void)registry, (void)owner;
	assert(delta->group >= groups && delta->group < groups + ARRAY_SIZE(groups));
	assert(delta->scale >= 1 && delta->scale <= 100 && isfinite(delta->ns));
}

static void cgroup_made(void *registry, cgroup_id id, const char *path)
{
	registry_learn(registry, id, path);
}

static void take(void *meter, const struct perf_event_header *record)
{
	/* A copy of the exact size, so that a read past its end shows. */
	CLEANUP(freep) void *copy = memcpy(xmalloc(record->size), record, record->size);
	struct group_reading reading = { 0 };

	if (record->type == RECORD_READING) {
		memcpy(&reading, record + 1, MIN(sizeof(reading), record->size - sizeof(*record)));
		reading.n_events = groups[group].n_events + 1;
		meter_take_reading(meter, &reading);
	} else if (record->type == RECORD_TURN_END) {
		meter_end_turn(meter, record->misc * NS_PER_MS, NS_PER_SECOND);
		group = (group + 1) % plan.n_groups;
		meter_set_turn(meter, group);
		if (record->misc % 2)
			meter_allow_samples(meter, group, 2);
	} else {
		meter_take_record(meter, copy);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static uint64_t words[RING_SIZE / sizeof(uint64_t)];
	struct perf_event_mmap_page control = { .data_head = MIN(size, RING_SIZE) };
	struct ring ring = { .control = &control, .data = (uint8_t *)words, .data_size = RING_SIZE };
	struct cgroup_options options = { .max = 2, .is_kubernetes = true };
	struct cgroup_stats stats = { 0 };
	struct registry registry;
	struct meter_sink sink = { &registry, &stats, charge, cgroup_made };
	struct meter *meter = meter_new(&plan, &sink);

	group = 0;
	registry_init(&registry, &options, &stats);
	globs_add(&options.globs, "/*", NULL);
	memcpy(words, data, control.data_head);
	ring_drain(&ring, take, meter);
	meter_free(meter);
	for (size_t i = 0; i < N_UNATTRIBUTED; i++)
		assert(stats.unattributed_ns[i] >= 0 && isfinite(stats.unattributed_ns[i]));
	assert(registry_served(&registry) <= options.max);
	registry_follow(&registry, &(struct cgroup_tree){ 0 }, 0);
	assert(registry.accounts.count == 1); /* `ended` */
	registry_release(&registry);
	globs_release(&options.globs);
	return 0;
}
