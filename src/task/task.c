#include "task/task.h"

#include "base/mem.h"

#define SLOWEST_READ_NS (100 * NS_PER_US)

enum {
	QUICK_READ_TRIES = 3,
	USUAL_TURN_MS = 4,
	TURNS_PER_IPC_TURN = 4,
	ATTACH_TRIES = 5,
	READ_TRIES = 1000,
	SPARE_DESCRIPTORS = 16,
	CLOCK = -1
};

/* An open group of one thread. */
struct task_group {
	int index; /* in the plan, or CLOCK */
	size_t n_events;
	int fds[PLAN_MAX_GROUP_SIZE];
};

static struct plan_group *copy_groups(const struct plan_group *groups, size_t count)
{
	struct plan_group *copy = xcalloc(count + 1, sizeof(*copy));

	for (size_t g = 0; g < count; g++)
		copy[g] = groups[g];
	return copy;
}

/* Call it once part->plan is laid out. */
static void note_groups(struct task_part *part, const struct plan *distinct)
{
	part->turns = copy_groups(part->plan.groups, part->plan.n_groups);
	part->n_turns = part->plan.n_groups;
	part->distinct_groups = copy_groups(distinct->groups, distinct->n_groups);
	part->n_distinct_groups = distinct->n_groups;
}

/*
 * The daemon's groups differ in size, so a group that fits beside one may get nothing beside the next. Single
 * events always fit its spare counter.
 */
static void reduce_plan(struct task_part *part)
{
	const int events[] = { part->domain->selection->instructions, part->domain->selection->cycles };

	part->is_reduced = true;
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		if (events[i] < 0)
			continue;
		if (!part->is_crowded || part->plan.n_groups == 0)
			(void)ARRAY_APPEND(part->plan.groups, part->plan.n_groups);

		struct plan_group *group = &part->plan.groups[part->plan.n_groups - 1];

		group->events[group->n_events++] = (size_t)events[i];
	}
	note_groups(part, &part->plan);
}

/* The kernel gives each group one turn, so one that is to have more is opened as often. */
static void lay_out_turns(struct task_part *part, const struct plan *plan)
{
	/* Only the group with instructions comes more than once. A short command needs it more often still.
	 */
	const struct plan_group *repeated =
		plan->n_turns > plan->n_groups ? &plan->groups[plan->turns[0]] : NULL;

	for (const struct plan_group *group = plan->groups; group < plan->groups + plan->n_groups; group++) {
		if (group == repeated)
			continue;
		if (repeated && part->plan.n_groups % TURNS_PER_IPC_TURN == 0)
			*ARRAY_APPEND(part->plan.groups, part->plan.n_groups) = *repeated;
		*ARRAY_APPEND(part->plan.groups, part->plan.n_groups) = *group;
	}
}

static int plan_part(struct local *local, struct task_part *part, struct error *error)
{
	const struct domain *domain = part->domain;
	struct budget *budget = &part->budget, unpinned;
	int r = local_probe(local, domain, false, budget, error);

	if (r == 0 && domain->kind == DOMAIN_CORE && budget->runs < budget->opens) {
		r = local_probe(local, domain, true, &unpinned, error);
		part->rival_counters = unpinned.runs - MIN(unpinned.runs, budget->runs);
		part->is_crowded = part->rival_counters > 0 && unpinned.runs > 1 &&
				   (budget->runs == 0 || unpinned.runs < FEWEST_COUNTERS_TO_SPARE_ONE);
	}
	if (r < 0 || budget->counts_nothing)
		return r;
	if (domain->kind == DOMAIN_CORE &&
	    (part->is_crowded || budget->runs <= MAX(part->rival_counters, 1))) {
		reduce_plan(part);
		return 0;
	}

	CLEANUP(plan_freep) struct plan *plan = local_plan(local, domain, budget);

	if (plan) {
		lay_out_turns(part, plan);
		note_groups(part, plan);
	}
	return 0;
}

static void start_part(struct task_part *part, const struct host *host, const struct topology *topology)
{
	const struct domain *domain = part->domain;
	uint64_t turn_ms = 0;

	host_read_u64(&turn_ms, host->sysfs, PMU_FOLDER "/%s/perf_event_mux_interval_ms", domain->pmu->name);
	estimate_init(&part->estimate, &part->plan, domain->selection,
		      (double)(turn_ms ?: USUAL_TURN_MS) * NS_PER_MS);
	if (domain->kind != DOMAIN_CORE)
		return;
	part->needs_clocks = !cpulist_equal(&domain->cpus, &topology->online);
	for (size_t i = 0; i < topology->n_types; i++)
		part->binds_groups |= topology->types[i].pmu->type == domain->pmu->type &&
				      !text_equal(topology->types[i].name, domain->core);
}

static void release_part(struct task_part *part)
{
	free(part->groups);
	free(part->plan.groups);
	free(part->turns);
	free(part->distinct_groups);
}

int task_plan(struct task *task, struct local *local, const struct topology *topology, struct error *error)
{
	task->local = local;
	task->parts = xcalloc(local->domains.count, sizeof(*task->parts));
	task->why_no_hardware = why_no_core_pmu(topology);
	local->options.spare_counters = 0;
	for (enum domain_kind kind = DOMAIN_CORE; kind <= DOMAIN_SOFTWARE; kind++)
		for (size_t i = 0; i < local->domains.count; i++) {
			struct domain *domain = local->domains.items[i];
			struct task_part *part = &task->parts[task->n_parts];

			if (domain->kind != kind || local_first_cpu(local, domain) < 0)
				continue;
			*part = (struct task_part){ .domain = domain };

			int r = plan_part(local, part, error);

			if (r < 0)
				return r;
			if (kind == DOMAIN_CORE && task->n_parts == 0)
				task->why_no_hardware =
					part->plan.n_groups ? NULL : domain_why_idle(domain, &part->budget);
			if (part->plan.n_groups > 0)
				start_part(&task->parts[task->n_parts++], &local->host, topology);
			else
				release_part(part);
		}
	return 0;
}

static void close_groups(struct task *task)
{
	for (struct task_part *part = task->parts; part < task->parts + task->n_parts; part++)
		for (; part->n_groups > 0; part->n_groups--)
			group_close(part->groups[part->n_groups - 1].fds,
				    part->groups[part->n_groups - 1].n_events);
}

void task_release(struct task *task)
{
	close_groups(task);
	for (size_t i = 0; i < task->n_parts; i++) {
		estimate_release(&task->parts[i].estimate);
		release_part(&task->parts[i]);
	}
	free(task->parts);
	*task = (struct task){ 0 };
}

void task_restart(struct task *task, int group)
{
	for (struct task_part *part = task->parts; part < task->parts + task->n_parts; part++) {
		bool has_all = group == TASK_ALL_GROUPS || part->domain->kind == DOMAIN_SOFTWARE;
		double turn_ns = part->estimate.turn_ns;

		estimate_release(&part->estimate);
		free(part->plan.groups);
		part->plan.n_groups = has_all ? part->n_turns : 1;
		part->plan.groups =
			copy_groups(has_all ? part->turns
					    : &part->distinct_groups[(size_t)group % part->n_distinct_groups],
				    part->plan.n_groups);
		part->estimate = (struct estimate){ 0 };
		estimate_init(&part->estimate, &part->plan, part->domain->selection, turn_ns);
	}
}

bool task_part_has_together(const struct task_part *part, const struct selected_metric *metric)
{
	for (size_t g = 0; g < part->n_distinct_groups; g++)
		if (plan_group_has(&part->distinct_groups[g], metric->events, metric->n_events))
			return true;
	return false;
}

bool task_is_crowded(const struct task *task)
{
	for (size_t i = 0; i < task->n_parts; i++)
		if (task->parts[i].is_crowded || (task->parts[i].domain->kind == DOMAIN_CORE &&
						  task->parts[i].budget.opens < FEWEST_COUNTERS_TO_SPARE_ONE))
			return true;
	return false;
}

static int open_on_thread(void *context, const struct perf_event_attr *event, int cpu, int leader_fd)
{
	const struct task *task = context;
	struct perf_event_attr attr = *event;

	local_restrict(task->local, &attr);
	attr.pinned = task->pins && leader_fd < 0;
	return target_open(task->target, task->thread, &attr, cpu, leader_fd);
}

static int open_group(struct task *task, struct task_part *part, int index, int cpu)
{
	/* It counts nothing, and runs whenever the thread is on its CPU. */
	static const struct perf_event_attr clock = { .type = PERF_TYPE_SOFTWARE,
						      .config = PERF_COUNT_SW_DUMMY };
	static const struct plan_group alone = { .n_events = 1 };
	const struct host host = { .open_event = open_on_thread, .opener = task };
	const struct plan_group *planned = index == CLOCK ? &alone : &part->plan.groups[index];
	struct task_group group = { .index = index, .n_events = planned->n_events };

	task->pins = part->is_crowded;

	int r = group_open(&host, index == CLOCK ? &clock : part->domain->attrs, planned, cpu, group.fds);

	if (r == 0)
		*ARRAY_APPEND(part->groups, part->n_groups) = group;
	return r;
}

static int open_plan(struct task *task, struct task_part *part, int cpu)
{
	int r = 0;

	for (int g = 0; r == 0 && g < (int)part->plan.n_groups; g++)
		r = open_group(task, part, g, cpu);
	return r;
}

static int open_thread(struct task *task, size_t thread)
{
	int r = 0;

	task->thread = thread;
	for (struct task_part *part = task->parts; r == 0 && part < task->parts + task->n_parts; part++) {
		r = part->binds_groups ? 0 : open_plan(task, part, -1);
		cpulist_foreach(cpu, &part->domain->cpus) {
			if (r == 0 && part->binds_groups)
				r = open_plan(task, part, cpu);
			if (r == 0 && part->needs_clocks)
				r = open_group(task, part, CLOCK, cpu);
		}
	}
	return r;
}

static int reserve_descriptors(const struct task *task, size_t n_threads, struct error *error)
{
	size_t each = 0;

	for (const struct task_part *part = task->parts; part < task->parts + task->n_parts; part++) {
		size_t n_cpus = (size_t)cpulist_count(&part->domain->cpus);

		for (size_t g = 0; g < part->plan.n_groups; g++)
			each += part->plan.groups[g].n_events * (part->binds_groups ? n_cpus : 1);
		each += part->needs_clocks ? n_cpus : 0;
	}
	return host_reserve_descriptors(each * n_threads + SPARE_DESCRIPTORS, error);
}

/* A group's read fails with -ECHILD while a thread that inherited it is ending. */
static int read_patiently(const struct task_group *group, struct group_reading *reading)
{
	int r = group_read(group->fds[0], group->n_events, reading);

	for (int tries = 1; r == -ECHILD && tries < READ_TRIES; tries++) {
		perf_poll(NULL, 0, perf_now_ns() + NS_PER_MS);
		r = group_read(group->fds[0], group->n_events, reading);
	}
	return r;
}

static int read_part(const struct task_part *part, struct task_counts *totals)
{
	for (const struct task_group *group = part->groups; group < part->groups + part->n_groups; group++) {
		struct group_reading reading;
		int r = read_patiently(group, &reading);

		if (r < 0)
			return r;
		if (group->index == CLOCK) {
			totals->time_ns += (double)reading.running_ns;
			continue;
		}
		if (group->index == 0 && !part->needs_clocks)
			totals->time_ns += (double)reading.enabled_ns;
		totals->groups[group->index].running_ns += (double)reading.running_ns;
		for (size_t i = 0; i < group->n_events; i++)
			totals->groups[group->index].counts[i] += (double)reading.counts[i];
	}
	return 0;
}

/* If we were preempted between two groups, they would seem to have had unlike shares of the time. */
static int read_part_at_once(const struct task_part *part, struct task_counts *totals)
{
	int64_t limit_ns = NS_PER_MS + SLOWEST_READ_NS * (int64_t)part->n_groups;

	for (int tries = 1;; tries++) {
		int64_t start_ns = perf_now_ns();

		task_counts_release(totals);
		task_counts_init(totals, &part->plan);

		int r = read_part(part, totals);

		if (r < 0 || perf_now_ns() - start_ns <= limit_ns || tries == QUICK_READ_TRIES)
			return r;
	}
}

static int read_parts(struct task *task, void (*use)(struct estimate *, const struct task_counts *))
{
	for (struct task_part *part = task->parts; part < task->parts + task->n_parts; part++) {
		CLEANUP(task_counts_release) struct task_counts totals = { 0 };
		int r = read_part_at_once(part, &totals);

		if (r < 0)
			return r;
		use(&part->estimate, &totals);
	}
	return 0;
}

static int switch_groups(const struct task *task, int (*change)(int fd))
{
	int r = 0;

	for (const struct task_part *part = task->parts; part < task->parts + task->n_parts; part++)
		for (size_t g = 0; r == 0 && g < part->n_groups; g++)
			r = change(part->groups[g].fds[0]);
	return r;
}

/* Returns 1 if a thread started meanwhile. */
static int open_threads(struct task *task, struct error *error)
{
	int r = reserve_descriptors(task, task->target->n_threads, error);

	task->may_miss_threads = false;
	for (size_t i = 0; r == 0 && i < task->target->n_threads; i++) {
		int code = open_thread(task, i);

		task->may_miss_threads |= code == -EACCES;
		if (code < 0 && !target_can_skip(task->target, i, code))
			r = target_explain(task->target, code, error);
	}
	return r ?: target_relist(task->target, error);
}

static int explain_read_error(int code, struct error *error)
{
	return error_set(error, code, "the counters cannot be read: %s. Try again.", strerror(-code));
}

int task_attach(struct task *task, struct target *target, struct error *error)
{
	int r = 1;

	task->target = target;
	for (size_t i = 0; i < task->n_parts; i++)
		task->parts[i].binds_groups |= target_is_cpu_wide(target);
	/* The kernel gives -EINVAL for a member whose leader has just passed to a new thread. */
	for (int tries = 0; (r > 0 || r == -EINVAL) && tries < ATTACH_TRIES; tries++) {
		close_groups(task);
		r = open_threads(task, error);
	}
	if (r < 0)
		return r;
	task->may_miss_threads |= r > 0;
	r = target->kind == TARGET_COMMAND ? 0 : switch_groups(task, perf_enable);
	r = r ?: read_parts(task, estimate_start);
	return r < 0 ? explain_read_error(r, error) : 0;
}

void task_update(struct task *task)
{
	read_parts(task, estimate_update);
}

int task_finish(struct task *task, struct error *error)
{
	int r = read_parts(task, estimate_update);

	close_groups(task);
	for (size_t i = 0; i < task->n_parts; i++)
		estimate_finish(&task->parts[i].estimate);
	return r < 0 ? explain_read_error(r, error) : 0;
}

double task_cpu_ns(const struct task *task)
{
	return task->n_parts ? estimate_time_ns(&task->parts[task->n_parts - 1].estimate) : 0;
}
