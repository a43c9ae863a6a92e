/* Which groups get a CPU's counters, and what they count while they have them. */
#include "sim/kernel.h"

enum { MAX_RIVALS = 128 };

/* The kernel serves these in order, and rotates the groups within each of the last two. */
enum rank { RANK_PINNED, RANK_TASK_PINNED, RANK_CPU, RANK_TASK, N_RANKS };

struct queue {
	struct sim_event *leaders[MAX_RIVALS]; /* NULL stands for the flexible competitor */
	size_t count;
};

static double truth(const struct sim_cpu *cpu, const struct sim_event *event)
{
	if (event->kind)
		return event->kind->truth ? event->kind->truth(event) : 0;
	if (event->quantity == QUANTITY_CLOCK)
		return (double)kernel.now_ns;
	if (event->quantity == MODEL_NOTHING)
		return 0;
	return work_count(&cpu->work, event->quantity, event->levels) *
	       (event->counter_mask && cpu->cores->fake_counters ? 1e-5 : 1);
}

void schedule_settle(struct sim_cpu *cpu)
{
	int64_t elapsed_ns = kernel.now_ns - cpu->settled_ns;

	cpu->settled_ns = kernel.now_ns;
	work_run_until(&cpu->work, kernel.now_ns);
	for (struct sim_event *leader = cpu->active; leader; leader = leader->next_active) {
		int64_t running_ns =
			leader->share == 1 ? elapsed_ns : (int64_t)((double)elapsed_ns * leader->share);

		for (struct sim_event *event = leader; event; event = event->next) {
			if (!event->active)
				continue;

			double now = truth(cpu, event);

			event->enabled_ns += elapsed_ns;
			event->running_ns += running_ns;
			if (now > event->mark) {
				/* kvm_pmu_create_perf_event(): each is a pinned event of the host. */
				bool has_room = event->counter <= UINT64_C(1) << cpu->host_room;

				event->count += (now - event->mark) * leader->share * has_room;
				event->mark = now;
			}
		}
	}
}

static bool take_ordinary(const struct sim_cpu *cpu, unsigned count, uint32_t *taken)
{
	const struct sim_event ordinary = { .counter_mask = driver_ordinary_counters(cpu->cores) };

	while (count > 0 && driver_take_counter(&ordinary, taken))
		count--;
	return count == 0;
}

static bool take_group(const struct sim_cpu *cpu, struct sim_event *leader, uint32_t *taken)
{
	uint32_t tried = *taken;

	if (!leader && !take_ordinary(cpu, cpu->flexible, &tried))
		return false;
	for (struct sim_event *event = leader; event; event = event->next) {
		uint32_t before = tried;

		if (event->active && event->counter_mask &&
		    (event->pmu != cpu->pmu || !driver_take_counter(event, &tried)))
			return false;
		event->counter = tried & ~before;
	}
	*taken = tried;
	return true;
}

/* Tries each rotation of one rank. A flexible group that does not fit ends the turn of those behind it. */
static void serve(const struct sim_cpu *cpu, const struct queue *queues, enum rank rank, uint32_t taken,
		  double share)
{
	while (rank < N_RANKS && queues[rank].count == 0)
		rank++;
	if (rank == N_RANKS)
		return;

	const struct queue *queue = &queues[rank];
	size_t rotations = rank < RANK_CPU ? 1 : queue->count;

	for (size_t first = 0; first < rotations; first++) {
		uint32_t now_taken = taken;

		for (size_t i = 0; i < queue->count; i++) {
			struct sim_event *leader = queue->leaders[(first + i) % queue->count];
			bool fits = take_group(cpu, leader, &now_taken);

			if (!fits && rank >= RANK_CPU)
				break;
			if (fits && leader)
				leader->share += share / (double)rotations;
		}
		serve(cpu, queues, rank + 1, now_taken, share / (double)rotations);
	}
}

static bool needs_counters(const struct sim_event *leader)
{
	for (const struct sim_event *event = leader; event; event = event->next)
		if (event->counter_mask)
			return true;
	return false;
}

/* The kernel passes over a task's group that is bound to another CPU, or to another core's PMU. */
static bool applies_here(const struct sim_cpu *cpu, const struct sim_event *leader)
{
	return leader->pid == -1 || leader->kind ||
	       (leader->cpu == kernel.current_cpu && (!leader->counter_mask || leader->pmu == cpu->pmu));
}

static enum rank rank_of(const struct sim_event *leader)
{
	if (leader->pid == -1)
		return leader->attr.pinned ? RANK_PINNED : RANK_CPU;
	return leader->attr.pinned ? RANK_TASK_PINNED : RANK_TASK;
}

void schedule_share(struct sim_cpu *cpu)
{
	struct queue queues[N_RANKS];
	uint32_t taken = cpu->cycle_counter_pinned;
	unsigned n_groups = 0;

	for (int rank = 0; rank < N_RANKS; rank++)
		queues[rank].count = 0;
	if (cpu->flexible > 0)
		queues[RANK_CPU].leaders[queues[RANK_CPU].count++] = NULL;
	for (struct sim_event *leader = cpu->active; leader; leader = leader->next_active) {
		struct queue *queue = &queues[rank_of(leader)];
		bool is_here = applies_here(cpu, leader);
		bool competes = is_here && needs_counters(leader);

		leader->share = is_here && !competes &&
				(!leader->kind || !leader->kind->runs || leader->kind->runs(leader));
		n_groups += competes;
		if (competes && queue->count < MAX_RIVALS)
			queue->leaders[queue->count++] = leader;
	}
	if (n_groups > 0) {
		take_ordinary(cpu, cpu->pinned, &taken);
		serve(cpu, queues, RANK_PINNED, taken, 1);
	}
	for (struct sim_event *leader = cpu->active; leader; leader = leader->next_active)
		if (leader->share > 1 - 1e-9)
			leader->share = 1;
	cpu->stats.enabled_groups = n_groups;
	cpu->stats.most_enabled_groups = MAX(cpu->stats.most_enabled_groups, n_groups);
}

void schedule_update_group(struct sim_event *leader)
{
	struct sim_cpu *cpu = &kernel.cpus[leader->cpu];
	bool is_on = leader->enabled && !leader->dead;
	struct sim_event **link = &cpu->active;

	while (*link && *link != leader)
		link = &(*link)->next_active;
	if (*link && !is_on)
		*link = leader->next_active;
	else if (!*link && is_on)
		(*link = leader)->next_active = NULL;

	for (struct sim_event *event = leader; event; event = event->next) {
		bool active = is_on && event->enabled;

		if (active == event->active)
			continue;
		event->active = active;
		if (event->kind && active && event->kind->enable)
			event->kind->enable(event);
		if (event->kind && !active && event->kind->disable)
			event->kind->disable(event);
		if (active)
			event->mark = truth(cpu, event);
	}
	schedule_share(cpu);
}

void sim_move_event(struct sim_event *leader, int cpu)
{
	LOCKED;
	struct sim_cpu *from = kernel_cpu(leader->cpu), *to = kernel_cpu(cpu);
	bool enabled = leader->enabled;

	schedule_settle(from);
	schedule_settle(to);
	leader->enabled = false;
	schedule_update_group(leader);
	for (struct sim_event *event = leader; event; event = event->next) {
		event->cpu = cpu;
		from->stats.descriptors--;
		to->stats.descriptors++;
	}
	leader->enabled = enabled;
	schedule_update_group(leader);
}
