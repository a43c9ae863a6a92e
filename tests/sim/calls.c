/* The calls of host/perf.h that open, switch and read events. */
#include <sys/resource.h>
#include <unistd.h>

#include "base/mem.h"
#include "sim/kernel.h"

/* So that time passes between any two calls. */
enum { LEAST_CALL_NS = 100 };

struct sim_event *kernel_find_event(int fd)
{
	struct sim_event *event = fd >= FIRST_FD && (size_t)(fd - FIRST_FD) < kernel.n_slots
					  ? kernel.events[fd - FIRST_FD]
					  : NULL;

	kernel.stats.bad_descriptors += !event;
	return event;
}

int kernel_enter(enum sim_call call)
{
	kernel.stats.calls++;
	kernel.stats.opens += call == SIM_CALL_OPEN;
	kernel.stats.enables += call == SIM_CALL_ENABLE;
	kernel.stats.disables += call == SIM_CALL_DISABLE;
	kernel.stats.reads += call == SIM_CALL_READ;
	clock_advance(kernel.costly_calls & call ? MAX(kernel.call_cost_ns, LEAST_CALL_NS) : LEAST_CALL_NS);
	if (!(kernel.failure.calls & call) || kernel.failure.count == 0)
		return 0;
	if (kernel.failure.skip > 0) {
		kernel.failure.skip--;
		return 0;
	}
	kernel.failure.count--;
	kernel.stats.injected_failures++;
	return -kernel.failure.code;
}

int kernel_enter_event(enum sim_call call, int fd, struct sim_event **event)
{
	int r = kernel_enter(call);

	*event = kernel_find_event(fd);
	return *event ? r : -EBADF;
}

static void interrupt(const struct sim_event *event)
{
	kernel.cpus[event->cpu].stats.interrupts++;
}

/* Above 2, as Debian has it, only CAP_SYS_ADMIN will do. */
static bool is_allowed(const struct perf_event_attr *attr, pid_t pid)
{
	if (kernel.privilege == SIM_CAP_SYS_ADMIN)
		return true;
	if (kernel.paranoid > 2)
		return false;
	return kernel.privilege == SIM_CAP_PERFMON || kernel.paranoid <= (pid == -1              ? 0
									  : attr->exclude_kernel ? 2
												 : 1);
}

/* Unit tests open more than the usual limit, so it binds only the programs that run a scenario. */
static bool has_descriptor_left(void)
{
	struct rlimit limit;

	return kernel.speed == 0 || getrlimit(RLIMIT_NOFILE, &limit) < 0 ||
	       kernel.stats.descriptors < limit.rlim_cur;
}

static int join(struct sim_event *event, int leader_fd)
{
	size_t size = 1;

	event->leader = leader_fd == -1 ? event : kernel_find_event(leader_fd);
	if (!event->leader)
		return -EBADF;
	if (event->leader == event)
		return 0;
	if (event->leader->leader != event->leader || event->leader->pid != event->pid ||
	    event->attr.pinned || event->attr.exclusive)
		return -EINVAL;
	for (const struct sim_event *member = event->leader; member; member = member->next)
		size++;
	return size > SIM_MAX_GROUP_SIZE ? -E2BIG : 0;
}

static int init_event(struct sim_event *event, int leader_fd)
{
	int r = join(event, leader_fd);

	if (r == 0)
		r = driver_init_event(event);
	if (r == 0 && event->kind && event->kind->open)
		r = event->kind->open(event);
	if (r < 0)
		return r;
	if (!kernel_cpu(event->cpu)->online && event->pid == -1)
		r = -ENODEV;
	else if (event->leader->cpu != event->cpu)
		r = -EINVAL;
	if (r < 0 && event->kind && event->kind->close)
		event->kind->close(event);
	return r;
}

static void install(struct sim_event *event)
{
	struct sim_cpu *cpu = &kernel.cpus[event->cpu];
	struct sim_event *last = event->leader;
	size_t slot = kernel.first_free_slot;

	while (slot < kernel.n_slots && kernel.events[slot])
		slot++;
	if (slot == kernel.n_slots)
		(void)ARRAY_APPEND(kernel.events, kernel.n_slots);
	kernel.events[slot] = event;
	kernel.first_free_slot = slot + 1;
	event->fd = FIRST_FD + (int)slot;
	kernel.stats.descriptors++;
	cpu->stats.descriptors++;
	kernel.n_events_of_kinds += event->kind && event->kind->advance;

	schedule_settle(cpu);
	while (last->next)
		last = last->next;
	if (last != event)
		last->next = event;
	if (event->enabled)
		interrupt(event);
	schedule_update_group(event->leader);
}

int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader_fd)
{
	LOCKED;
	int r = kernel.booted ? kernel_enter(SIM_CALL_OPEN) : -ENOSYS;

	if (r < 0)
		return r;
	if (!is_allowed(attr, pid))
		return -EACCES;
	if (cpu < -1 || cpu >= kernel.n_cpus || (cpu == -1 && pid == -1))
		return -EINVAL;
	if (!has_descriptor_left())
		return -EMFILE;

	CLEANUP(freep) struct sim_event *event = xmalloc(sizeof(*event));

	/* There is no exec to wait for. */
	*event = (struct sim_event){
		.attr = *attr,
		.pid = pid,
		.cpu = cpu == -1 ? kernel.current_cpu : cpu,
		.id = ++kernel.last_id,
		.enabled = !attr->disabled || (attr->enable_on_exec && pid > 0),
	};
	r = init_event(event, leader_fd);
	if (r < 0)
		return r;
	install(event);
	return TAKE_PTR(event)->fd;
}

/* As a kernel without CONFIG_CGROUP_PERF answers. The real one in QEMU covers the rest. */
int perf_open_in_cgroup(const struct perf_event_attr *attr, int cgroup_fd, int cpu, int leader_fd)
{
	(void)attr, (void)cgroup_fd, (void)cpu, (void)leader_fd;
	return -EINVAL;
}

/* Makes each member a group of its own. */
static void break_up(struct sim_event *leader)
{
	while (leader->next) {
		struct sim_event *member = leader->next;

		leader->next = member->next;
		member->next = NULL;
		member->leader = member;
		member->dead = leader->dead;
		schedule_update_group(member);
	}
}

void kernel_kill_events(int cpu)
{
	schedule_settle(&kernel.cpus[cpu]);
	for (struct sim_event *event = NULL; (event = sim_next_event(event)) != NULL;)
		if (event->cpu == cpu && event->leader == event && event->pid == -1) {
			event->dead = true;
			schedule_update_group(event);
			break_up(event);
		}
}

void perf_close(int fd)
{
	LOCKED;
	struct sim_event *event = fd >= 0 ? kernel_find_event(fd) : NULL;

	if (!event)
		return;
	schedule_settle(&kernel.cpus[event->cpu]);
	if (!event->dead)
		interrupt(event);
	event->enabled = false;
	schedule_update_group(event->leader);
	if (event->leader == event)
		break_up(event);
	for (struct sim_event *member = event->leader; member; member = member->next)
		if (member->next == event)
			member->next = event->next;
	if (event->kind && event->kind->close)
		event->kind->close(event);
	for (struct sim_event *other = NULL; event->is_output && (other = sim_next_event(other)) != NULL;)
		if (other->output == event)
			other->output = NULL;

	kernel.events[fd - FIRST_FD] = NULL;
	kernel.first_free_slot = MIN(kernel.first_free_slot, (size_t)(fd - FIRST_FD));
	kernel.stats.descriptors--;
	kernel.cpus[event->cpu].stats.descriptors--;
	kernel.n_events_of_kinds -= event->kind && event->kind->advance;
	free(event);
}

static void change_state(struct sim_event *event, bool enabled)
{
	if (event->dead || event->enabled == enabled)
		return;
	schedule_settle(&kernel.cpus[event->cpu]);
	event->enabled = enabled;
	interrupt(event);
	schedule_update_group(event->leader);
}

static int set_enabled(int fd, bool enabled)
{
	LOCKED;
	struct sim_event *event;
	int r = kernel_enter_event(enabled ? SIM_CALL_ENABLE : SIM_CALL_DISABLE, fd, &event);

	if (r == 0)
		change_state(event, enabled);
	return r;
}

int perf_enable(int fd)
{
	return set_enabled(fd, true);
}

int perf_disable(int fd)
{
	return set_enabled(fd, false);
}

ssize_t sim_read_event(struct sim_event *event, void *values, size_t size)
{
	LOCKED;
	uint64_t format = event->attr.read_format, words[3 + 3 * SIM_MAX_GROUP_SIZE];
	bool whole_group = format & PERF_FORMAT_GROUP;
	const struct sim_event *first = whole_group ? event->leader : event;
	size_t n = 1;

	if (event->leader->active)
		schedule_settle(&kernel.cpus[event->cpu]);
	words[0] = whole_group ? 0 : (uint64_t)event->count;
	if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		words[n++] = (uint64_t)first->enabled_ns;
	if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		words[n++] = (uint64_t)first->running_ns;
	for (const struct sim_event *member = first; member; member = whole_group ? member->next : NULL) {
		if (whole_group) {
			words[0]++;
			words[n++] = (uint64_t)member->count;
		}
		if (format & PERF_FORMAT_ID)
			words[n++] = member->id;
		if (format & PERF_FORMAT_LOST)
			words[n++] = member->lost;
	}
	if (size < n * sizeof(words[0]))
		return -ENOSPC;
	memcpy(values, words, n * sizeof(words[0]));
	return (ssize_t)(n * sizeof(words[0]));
}

ssize_t perf_read(int fd, void *values, size_t size)
{
	LOCKED;
	struct sim_event *event;
	int r = kernel_enter_event(SIM_CALL_READ, fd, &event);

	if (r < 0)
		return r;
	if (event->active && event->leader->share > 0) {
		interrupt(event);
		clock_advance(driver_read_ns(event->leader));
	}
	return sim_read_event(event, values, size);
}

int perf_allow_samples(int fd, int count)
{
	LOCKED;
	struct sim_event *event;
	int r = kernel_enter_event(SIM_CALL_CONTROL, fd, &event);

	if (r < 0 || event->attr.inherit || !event->attr.sample_period)
		return r ?: -EINVAL;
	event->sample_limit += count;
	change_state(event, true);
	return 0;
}

size_t perf_page_size(void)
{
	return kernel.page_size ?: (size_t)sysconf(_SC_PAGESIZE);
}

int perf_set_period(int fd, uint64_t period)
{
	LOCKED;
	struct sim_event *event;
	int r = kernel_enter_event(SIM_CALL_CONTROL, fd, &event);

	if (r == 0 && (period == 0 || event->attr.sample_period == 0))
		r = -EINVAL;
	if (r == 0 && event->kind && event->kind->period)
		r = event->kind->period(event, period);
	if (r == 0)
		event->attr.sample_period = period;
	return r;
}

int perf_get_id(int fd, uint64_t *id)
{
	LOCKED;
	struct sim_event *event;
	int r = kernel_enter_event(SIM_CALL_CONTROL, fd, &event);

	if (r == 0)
		*id = event->id;
	return r;
}

int perf_current_cpu(void)
{
	LOCKED;

	return kernel.current_cpu;
}

/* No cpuset binds the thread, and it goes back to its own CPU whenever it may. */
int perf_get_affinity(struct cpulist *cpus)
{
	LOCKED;

	*cpus = (struct cpulist){ 0 };
	for (int cpu = 0; cpu < kernel.n_cpus; cpu++)
		if (kernel.cpus[cpu].online)
			cpulist_add(cpus, cpu);
	return 0;
}

int perf_set_affinity(const struct cpulist *cpus)
{
	LOCKED;
	struct cpulist allowed;

	perf_get_affinity(&allowed);
	cpulist_intersect(&allowed, cpus);
	if (cpulist_count(&allowed) == 0)
		return -EINVAL;
	kernel.current_cpu =
		cpulist_has(&allowed, kernel.home_cpu) ? kernel.home_cpu : cpulist_next(&allowed, 0);
	return 0;
}

void perf_spin(uint64_t instructions)
{
	LOCKED;

	if (!kernel.booted)
		return;
	work_spin(&kernel.cpus[kernel.current_cpu].work, instructions);
	clock_advance((int64_t)(instructions / 2));
}

void perf_provoke(void)
{
	enum { LOOP_NS = 10000 };
	LOCKED;

	if (!kernel.booted)
		return;
	work_provoke(&kernel.cpus[kernel.current_cpu].work, LOOP_NS);
	clock_advance(LOOP_NS);
}

struct sim_event *sim_next_event(const struct sim_event *event)
{
	LOCKED;

	for (size_t slot = event ? (size_t)(event->fd - FIRST_FD) + 1 : 0; slot < kernel.n_slots; slot++)
		if (kernel.events[slot])
			return kernel.events[slot];
	return NULL;
}
