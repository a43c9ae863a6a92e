#include "sim/cgroups.h"

#include <ftw.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/random.h"
#include "sim/kernel.h"
#include "sim/scenario.h"

#define MOUNT "sys/fs/cgroup"
#define LOGS "var/log/containers"

struct turn {
	uint64_t id;
	int64_t length_ns;
	struct sim_profile profile;
};

struct runqueue {
	int cpu;
	struct turn *turns;
	size_t n_turns, next;
	bool has_profiles;
	uint64_t running; /* the cgroup's id */
	int64_t switch_ns;
	struct sim_event *clock;
	int64_t sample_ns;
};

static struct {
	char *mount, *logs;
	uint64_t root, random;
	struct runqueue *runqueues;
	struct strings wanted; /* the paths that a sweep leaves, sorted */
	bool is_old;
} state;

static struct runqueue *runqueue_of(int cpu)
{
	if (!state.runqueues)
		state.runqueues = xcalloc((size_t)kernel.n_cpus, sizeof(*state.runqueues));
	state.runqueues[cpu].cpu = cpu;
	return &state.runqueues[cpu];
}

/* Events. */

static void write_sample(struct sim_event *event)
{
	uint64_t words[5 + 3 * SIM_MAX_GROUP_SIZE];
	size_t n = 1 + (size_t)sim_read_event(event, words + 1, sizeof(words) - 16) / sizeof(words[0]);

	/* perf_output_read() takes the times from the event that samples, and not from its leader. */
	if (event->attr.read_format & PERF_FORMAT_TOTAL_TIME_ENABLED) {
		words[2] = (uint64_t)event->enabled_ns;
		words[3] = (uint64_t)event->running_ns;
	}
	words[n++] = runqueue_of(event->cpu)->running ?: state.root;
	memcpy(words, &(struct perf_event_header){ PERF_RECORD_SAMPLE, 0, (uint16_t)(n * sizeof(words[0])) },
	       sizeof(words[0]));
	sim_write_record(event, (const void *)words);
}

/* A group that takes turns with another user's misses the switches of its time off. */
static void count_switch(int cpu)
{
	for (struct sim_event *leader = kernel.cpus[cpu].active; leader; leader = leader->next_active) {
		if (leader->share < 1 && random_fraction(&state.random) >= leader->share)
			continue;
		for (struct sim_event *event = leader; event; event = event->next) {
			if (!event->active || event->attr.type != PERF_TYPE_SOFTWARE ||
			    event->attr.config != PERF_COUNT_SW_CGROUP_SWITCHES)
				continue;
			event->count++;
			if (!event->attr.sample_period)
				continue;
			write_sample(event);
			kernel.stats.sampling_ns += driver_read_ns(leader);
			/* __perf_event_overflow() */
			if (event->sample_limit && --event->sample_limit == 0) {
				event->enabled = false;
				schedule_update_group(leader);
			}
		}
	}
}

/* Timers cannot be taken back, so one that is no longer due does nothing. */
static void clock_fires(void *context)
{
	struct runqueue *queue = context;

	if (!queue->clock || queue->sample_ns != kernel.now_ns)
		return;
	write_sample(queue->clock);
	queue->sample_ns += (int64_t)queue->clock->attr.sample_period;
	sim_at(queue->sample_ns, clock_fires, queue);
}

static bool claims(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_CGROUP_SWITCHES ||
		(attr->config == PERF_COUNT_SW_CPU_CLOCK && attr->sample_type & PERF_SAMPLE_CGROUP &&
		 attr->sample_type & PERF_SAMPLE_READ));
}

static int open_event(struct sim_event *event)
{
	if (event->attr.sample_period && event->attr.sample_type != (PERF_SAMPLE_READ | PERF_SAMPLE_CGROUP))
		sim_abort("only samples of the group and the cgroup are simulated");
	return state.is_old && event->attr.config == PERF_COUNT_SW_CGROUP_SWITCHES ? -ENOENT : 0;
}

static void enable(struct sim_event *event)
{
	struct runqueue *queue = runqueue_of(event->cpu);

	if (event->attr.config != PERF_COUNT_SW_CPU_CLOCK)
		return;
	queue->clock = event;
	queue->sample_ns = kernel.now_ns + (int64_t)event->attr.sample_period;
	sim_at(queue->sample_ns, clock_fires, queue);
}

static void disable(struct sim_event *event)
{
	if (runqueue_of(event->cpu)->clock == event)
		runqueue_of(event->cpu)->clock = NULL;
}

static short poll_ring(struct sim_event *event)
{
	const struct perf_event_mmap_page *ring = event->ring.address;

	if (!ring)
		return POLLHUP;

	uint64_t waiting = ring->data_head - __atomic_load_n(&ring->data_tail, __ATOMIC_ACQUIRE);

	return waiting > event->attr.wakeup_watermark ? POLLIN : 0;
}

/* The scheduler. */

static void switch_turns(void *context)
{
	struct runqueue *queue = context;

	if (queue->switch_ns != kernel.now_ns)
		return;

	const struct turn *turn = &queue->turns[queue->next++ % queue->n_turns];

	if (turn->id != queue->running)
		count_switch(queue->cpu);
	queue->running = turn->id;
	if (queue->has_profiles)
		sim_set_workload(queue->cpu, &(struct sim_workload){ .busy = turn->profile });
	queue->switch_ns = queue->n_turns > 1 ? kernel.now_ns + turn->length_ns : -1;
	if (queue->n_turns > 1)
		sim_at(queue->switch_ns, switch_turns, queue);
}

static void add_turns(const struct sim_cgroup *cgroup, uint64_t id, int64_t period_ns)
{
	struct cpulist cpus;

	if (!cpulist_parse(cgroup->cpus, &cpus) || !(cgroup->share > 0))
		sim_abort("the cgroup %s needs a list of CPUs, and a share above 0", cgroup->path);
	cpulist_foreach(cpu, &cpus) {
		kernel_cpu(cpu);

		struct runqueue *queue = runqueue_of(cpu);

		queue->has_profiles |= cgroup->busy != NULL;
		*ARRAY_APPEND(queue->turns, queue->n_turns) =
			(struct turn){ id, MAX(llround(cgroup->share * (double)period_ns), 1),
				       cgroup->busy ? *cgroup->busy : sim_typical_profile() };
	}
}

/* The idle task is in the root cgroup. */
static void start_queue(struct runqueue *queue, int64_t period_ns)
{
	int64_t idle_ns = period_ns, rounding_ns = (int64_t)queue->n_turns;

	for (size_t i = 0; i < queue->n_turns; i++)
		idle_ns -= queue->turns[i].length_ns;
	if (idle_ns < -rounding_ns)
		sim_abort("the cgroups of CPU %d have shares of more than 1", queue->cpu);
	if (idle_ns > rounding_ns)
		*ARRAY_APPEND(queue->turns, queue->n_turns) =
			(struct turn){ .id = state.root, .length_ns = idle_ns };
	queue->next = 0;
	queue->running = queue->running ?: state.root;
	queue->switch_ns = kernel.now_ns;
	switch_turns(queue);
}

/* The tree. A cgroup's id is its folder's inode. */

static uint64_t inode_of(const char *folder)
{
	struct stat status;

	if (stat(folder, &status) < 0)
		sim_abort("cannot make %s: %s", folder, strerror(errno));
	return status.st_ino;
}

static void announce(uint64_t id, const char *path)
{
	struct sim_event *clock = runqueue_of(kernel.current_cpu)->clock;
	size_t size = (2 + strlen(path) / 8 + 1) * 8;
	CLEANUP(freep) char *record = xcalloc(1, size);

	memcpy(record, &(struct perf_event_header){ PERF_RECORD_CGROUP, 0, (uint16_t)size }, 8);
	memcpy(record + 8, &id, 8);
	memcpy(record + 16, path, strlen(path) + 1);
	/* As in Linux, asking for these records alone brings none. */
	if (clock && clock->attr.cgroup && clock->attr.bpf_event)
		sim_write_record(clock, (const void *)record);
}

static uint64_t make_cgroup(const char *path)
{
	uint64_t id = state.root;

	for (const char *end = path; *end && end[1];) {
		end = strchrnul(end + 1, '/');

		CLEANUP(freep) char *folder = xasprintf("%s%.*s", state.mount, (int)(end - path), path);
		bool is_new = mkdir(folder, 0755) == 0;

		id = inode_of(folder);
		strings_add(&state.wanted, folder);
		if (is_new)
			announce(id, folder + strlen(state.mount));
	}
	return id;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static int sweep(const char *folder, const struct stat *status, int type, struct FTW *place)
{
	(void)status;
	if ((type == FTW_DP || type == FTW_SL) && place->level > 0 &&
	    !bsearch(&folder, state.wanted.items, state.wanted.count, sizeof(folder), compare_paths))
		remove(folder);
	return 0;
}

static void link_log(const char *name)
{
	if (!state.logs) {
		sim_write_file(LOGS "/.keep", "%s", "");
		state.logs = xasprintf("%s/" LOGS, kernel.root);
	}
	strings_addf(&state.wanted, "%s/%s", state.logs, name);
	if (symlink("/var/log/pods/0.log", state.wanted.items[state.wanted.count - 1]) < 0 && errno != EEXIST)
		sim_abort("cannot link %s: %s", name, strerror(errno));
}

void sim_set_cgroups(const struct sim_cgroup *cgroups, size_t count, double period_seconds)
{
	LOCKED;
	int64_t period_ns = llround(period_seconds * 1e9);

	if (!state.mount) {
		sim_write_file(MOUNT "/cgroup.controllers", "cpu memory");
		state.mount = xasprintf("%s/" MOUNT, kernel.root);
		state.root = inode_of(state.mount);
	}
	for (int cpu = 0; cpu < kernel.n_cpus; cpu++)
		runqueue_of(cpu)->n_turns = 0;
	strings_add(&state.wanted, state.mount);
	for (size_t i = 0; i < count; i++) {
		uint64_t id = make_cgroup(cgroups[i].path);

		if (cgroups[i].cpus)
			add_turns(&cgroups[i], id, period_ns);
		if (cgroups[i].log)
			link_log(cgroups[i].log);
	}
	for (int cpu = 0; cpu < kernel.n_cpus; cpu++)
		start_queue(runqueue_of(cpu), period_ns);
	qsort(state.wanted.items, state.wanted.count, sizeof(*state.wanted.items), compare_paths);
	nftw(state.mount, sweep, 8, FTW_DEPTH | FTW_PHYS);
	if (state.logs)
		nftw(state.logs, sweep, 8, FTW_DEPTH | FTW_PHYS);
	strings_release(&state.wanted);
}

void sim_refuse_cgroup_switches(void)
{
	LOCKED;

	state.is_old = true;
}

static void configure(json_t *value)
{
	json_t *groups = NULL, *item;
	double period_seconds = 0.1;
	int is_old = false;
	size_t i;

	UNPACK(value, "{s?o s?F s?b}", "groups", &groups, "period_seconds", &period_seconds, "old_kernel",
	       &is_old);

	CLEANUP(freep) struct sim_cgroup *cgroups = xcalloc(json_array_size(groups), sizeof(*cgroups));
	CLEANUP(freep) struct sim_profile *profiles = xcalloc(json_array_size(groups), sizeof(*profiles));

	json_array_foreach(groups, i, item) {
		json_t *busy = NULL;

		cgroups[i].share = 1;
		UNPACK(item, "{ss s?s s?F s?o s?s}", "path", &cgroups[i].path, "cpus", &cgroups[i].cpus,
		       "share", &cgroups[i].share, "busy", &busy, "log", &cgroups[i].log);
		profiles[i] = sim_typical_profile();
		if (busy)
			scenario_read_profile(busy, &profiles[i]);
		cgroups[i].busy = &profiles[i];
	}
	state.is_old = is_old;
	sim_set_cgroups(cgroups, json_array_size(groups), period_seconds);
}

static void release(void)
{
	for (int cpu = 0; state.runqueues && cpu < kernel.n_cpus; cpu++)
		free(state.runqueues[cpu].turns);
	free(state.runqueues);
	free(state.mount);
	free(state.logs);
	memset(&state, 0, sizeof(state));
}

static const struct sim_kind cgroups_kind = {
	.name = "cgroups",
	.configure = configure,
	.act = configure,
	.claims = claims,
	.open = open_event,
	.enable = enable,
	.disable = disable,
	.poll = poll_ring,
	.shutdown = release,
};

SIM_KIND(cgroups_kind)
