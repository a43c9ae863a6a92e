/* Booting the simulated host, and what a test does to it. */
#include <stdarg.h>
#include <unistd.h>

#include "base/mem.h"
#include "sim/kernel.h"

/* The CPUs that `which` names: one, or SIM_ALL_CPUS. */
#define for_cpus(cpu, which)                                                                                 \
	for (struct sim_cpu *cpu = kernel_cpu((which) == SIM_ALL_CPUS ? 0 : (which)),                        \
			    *end_ = cpu + ((which) == SIM_ALL_CPUS ? kernel.n_cpus : 1);                     \
	     cpu < end_; cpu++)

enum { FIRST_DYNAMIC_TYPE = 8 };

struct kernel kernel;
const struct sim_kind *sim_kinds[MAX_KINDS + 1];

void sim_abort(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fputs("simulated kernel: ", stderr);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
	va_end(arguments);
	abort();
}

void sim_register_kind(const struct sim_kind *kind)
{
	size_t i = 0;

	while (sim_kinds[i])
		i++;
	if (i == MAX_KINDS)
		sim_abort("there are too many kinds of PMU");
	sim_kinds[i] = kind;
}

static struct sim_pmu *add_pmu(const char *name, uint32_t type, const struct sim_kind *kind, void *state)
{
	struct sim_pmu *pmu = xmalloc(sizeof(*pmu));

	*pmu = (struct sim_pmu){ xstrdup(name), type, kind, state };
	*ARRAY_APPEND(kernel.pmus, kernel.n_pmus) = pmu;
	sim_write_pmu_file(pmu, "type", "%u", type);
	return pmu;
}

struct sim_pmu *sim_add_pmu(const char *name, const struct sim_kind *kind, void *state)
{
	LOCKED;

	return add_pmu(name, FIRST_DYNAMIC_TYPE + (uint32_t)kernel.n_pmus, kind, state);
}

/* Gives it to every CPU whose run names it. Its state is the first such run. */
static void add_core_pmu(struct sim_cores *cores)
{
	bool is_x86 = cores->driver == SIM_DRIVER_X86 && text_equal(cores->pmu, "cpu");
	struct sim_pmu *pmu =
		is_x86 ? add_pmu("cpu", PERF_TYPE_RAW, NULL, cores) : sim_add_pmu(cores->pmu, NULL, cores);
	CLEANUP(buf_release) struct buf list = { 0 };
	struct cpulist cpus = { 0 };

	for (int cpu = 0; cpu < kernel.n_cpus; cpu++)
		if (kernel.cpus[cpu].cores->driver != SIM_DRIVER_NONE &&
		    text_equal(kernel.cpus[cpu].cores->pmu, cores->pmu)) {
			kernel.cpus[cpu].pmu = pmu;
			cpulist_add(&cpus, cpu);
		}
	cpulist_format(&cpus, &list);
	if (!is_x86)
		sim_write_pmu_file(pmu, "cpus", "%s", buf_text(&list));
	driver_write_files(pmu, cores);
}

static void add_cpus(const struct sim_machine *machine)
{
	for (size_t run = 0; run < MAX_CORE_RUNS && machine->cores[run].cpus > 0; run++) {
		struct sim_cores *cores = &kernel.cores[run];

		*cores = machine->cores[run];
		if (cores->counters > 32 ||
		    (cores->driver != SIM_DRIVER_NONE && (!cores->pmu || cores->counters == 0)))
			sim_abort("a core's PMU needs a name and from 1 to 32 counters");
		cores->pmu = xstrdup(cores->pmu);
		cores->lacks = xstrdup(cores->lacks);
		cores->only = xstrdup(cores->only);
		cores->unlisted = xstrdup(cores->unlisted);
		cores->filtered = xstrdup(cores->filtered);
		for (int i = 0; i < cores->cpus; i++)
			*ARRAY_APPEND(kernel.cpus, kernel.n_cpus) = (struct sim_cpu){
				.cores = cores,
				.online = true,
				.host_room = cores->counters,
				.work = { .midr = cores->midr, .now_ns = kernel.now_ns },
			};
	}
	if (kernel.n_cpus == 0 || kernel.n_cpus > CPULIST_MAX)
		sim_abort("a host needs from 1 to %d CPUs", CPULIST_MAX);
}

struct host sim_boot(const struct sim_machine *machine)
{
	LOCKED;

	sim_shutdown();
	kernel = (struct kernel){
		.booted = true,
		.owner = getpid(),
		.page_size = machine->page_size,
		.trap_ns = machine->trap_ns,
		.paranoid = machine->paranoid,
		.privilege = machine->privilege,
		.now_ns = NS_PER_SECOND,
	};
	add_cpus(machine);
	tree_create(machine);
	kernel.software = add_pmu("software", PERF_TYPE_SOFTWARE, NULL, NULL);
	for_cpus(cpu, SIM_ALL_CPUS)
		if (!cpu->pmu && cpu->cores->driver != SIM_DRIVER_NONE)
			add_core_pmu(&kernel.cores[cpu->cores - kernel.cores]);
	sim_set_workload(SIM_ALL_CPUS, &(struct sim_workload){ .busy = sim_typical_profile() });
	return (struct host){ .sysfs = kernel.sysfs, .procfs = kernel.procfs };
}

__attribute__((destructor)) void sim_shutdown(void)
{
	LOCKED;

	if (!kernel.booted)
		return;
	for (size_t slot = kernel.n_slots; slot-- > 0;)
		if (kernel.events[slot])
			perf_close(kernel.events[slot]->fd);
	while (kernel.stats.mappings > 0)
		perf_unmap(kernel.mappings[0].address, kernel.mappings[0].size);
	for (size_t i = 0; sim_kinds[i]; i++)
		if (sim_kinds[i]->shutdown)
			sim_kinds[i]->shutdown();
	tree_destroy();
	for (size_t i = 0; i < kernel.n_pmus; i++) {
		free(kernel.pmus[i]->name);
		free(kernel.pmus[i]);
	}
	for (size_t run = 0; run < MAX_CORE_RUNS; run++) {
		free((char *)kernel.cores[run].pmu);
		free((char *)kernel.cores[run].lacks);
		free((char *)kernel.cores[run].only);
		free((char *)kernel.cores[run].unlisted);
		free((char *)kernel.cores[run].filtered);
	}
	free(kernel.pmus);
	free(kernel.cpus);
	free(kernel.timers);
	free(kernel.events);
	free(kernel.mappings);
	kernel = (struct kernel){ .booted = false };
}

struct sim_cpu *kernel_cpu(int cpu)
{
	if (cpu < 0 || cpu >= kernel.n_cpus)
		sim_abort("there is no CPU %d", cpu);
	return &kernel.cpus[cpu];
}

int sim_cpu_count(void)
{
	LOCKED;

	return kernel.n_cpus;
}

bool sim_is_online(int cpu)
{
	LOCKED;

	return kernel_cpu(cpu)->online;
}

void sim_set_workload(int which, const struct sim_workload *workload)
{
	LOCKED;

	if (workload->rhythm != SIM_STEADY && !(workload->busy_seconds > 0 && workload->rest_seconds > 0))
		sim_abort("a workload that is not steady needs busy_seconds and rest_seconds");
	for_cpus(cpu, which) {
		schedule_settle(cpu);
		work_set(&cpu->work, workload, (int)(cpu - kernel.cpus));
	}
}

double sim_truth(const char *event, int which)
{
	LOCKED;
	size_t length = strcspn(event, ":");
	const char *modes = event + length;
	int quantity = model_find_name(event, length);
	unsigned levels = (strchr(modes, 'u') ? LEVEL_USER : 0) | (strchr(modes, 'k') ? LEVEL_KERNEL : 0) |
			  (strchr(modes, 'g') ? LEVEL_GUEST : 0);
	double sum = 0;

	if (quantity == MODEL_NOTHING)
		sim_abort("there is no event called %s", event);
	for_cpus(cpu, which) {
		work_run_until(&cpu->work, kernel.now_ns);
		sum += work_count(&cpu->work, quantity, levels ? levels : LEVEL_ALL);
	}
	return sum;
}

static void plug(int number, bool online)
{
	struct sim_cpu *cpu = kernel_cpu(number);

	if (cpu->online == online)
		return;
	schedule_settle(cpu);
	cpu->online = online;
	cpu->work.halted = !online;
	for (size_t i = 0; sim_kinds[i]; i++)
		if (sim_kinds[i]->hotplug)
			sim_kinds[i]->hotplug(number, online);
	if (!online)
		kernel_kill_events(number);
}

void sim_set_online(int cpu, bool online)
{
	LOCKED;

	plug(cpu, online);
	for (int other = 0; other < kernel.n_cpus && !kernel.cpus[kernel.current_cpu].online; other++)
		kernel.current_cpu = kernel.home_cpu = other;
	tree_update_cpu(cpu);
	tree_update_online();
}

void sim_suspend(void)
{
	LOCKED;
	struct cpulist stopped = { 0 };

	for (int cpu = 1; cpu < kernel.n_cpus; cpu++)
		if (kernel.cpus[cpu].online) {
			cpulist_add(&stopped, cpu);
			plug(cpu, false);
		}
	cpulist_foreach(cpu, &stopped)
		plug(cpu, true);
}

void sim_set_pinned(int which, unsigned counters, bool cycle_counter)
{
	LOCKED;

	for_cpus(cpu, which) {
		schedule_settle(cpu);
		cpu->pinned = counters;
		cpu->cycle_counter_pinned = cycle_counter;
		schedule_share(cpu);
	}
}

void sim_set_host_room(int which, unsigned counters)
{
	LOCKED;

	for_cpus(cpu, which) {
		schedule_settle(cpu);
		cpu->host_room = counters;
	}
}

void sim_set_flexible(int which, unsigned counters)
{
	LOCKED;

	for_cpus(cpu, which) {
		schedule_settle(cpu);
		cpu->flexible = counters;
		schedule_share(cpu);
	}
}

void sim_set_current_cpu(int cpu)
{
	LOCKED;

	kernel.current_cpu = (int)(kernel_cpu(cpu) - kernel.cpus);
}

void sim_fail(unsigned calls, uint64_t skip, uint64_t count, int code)
{
	LOCKED;

	kernel.failure.calls = calls;
	kernel.failure.skip = skip;
	kernel.failure.count = count;
	kernel.failure.code = code;
}

void sim_set_call_cost(unsigned calls, int64_t ns)
{
	LOCKED;

	kernel.costly_calls = calls;
	kernel.call_cost_ns = ns;
}

struct sim_stats sim_stats(int which)
{
	LOCKED;
	struct sim_stats stats = which == SIM_ALL_CPUS ? kernel.stats : kernel_cpu(which)->stats;

	for (int cpu = 0; which == SIM_ALL_CPUS && cpu < kernel.n_cpus; cpu++) {
		const struct sim_stats *own = &kernel.cpus[cpu].stats;

		stats.interrupts += own->interrupts;
		stats.enabled_groups += own->enabled_groups;
		stats.most_enabled_groups = MAX(stats.most_enabled_groups, own->most_enabled_groups);
	}
	return stats;
}
