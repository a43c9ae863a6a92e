/* The drivers of core PMUs and of software events: what they accept, and on which counters. */
#include "sim/kernel.h"

enum { CYCLE_COUNTER = 1 << 0, X86_INSTRUCTION_COUNTER = 1 << 1, APPLE_ANY = 0x3fc };

struct alias {
	uint64_t code;
	const char *name; /* in the model */
};

/* Each list ends with a NULL name. */
static const struct alias generic_events[] = {
	{ PERF_COUNT_HW_CPU_CYCLES, "cpu_cycles" },
	{ PERF_COUNT_HW_INSTRUCTIONS, "inst_retired" },
	{ PERF_COUNT_HW_CACHE_REFERENCES, "l1d_cache" },
	{ PERF_COUNT_HW_CACHE_MISSES, "l1d_cache_refill" },
	{ PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "br_retired" },
	{ PERF_COUNT_HW_BRANCH_MISSES, "br_mis_pred" },
	{ PERF_COUNT_HW_BUS_CYCLES, "bus_cycles" },
	{ PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, "stall_frontend" },
	{ PERF_COUNT_HW_STALLED_CYCLES_BACKEND, "stall_backend" },
	{ 0, NULL },
};

/* As on Intel's cores, there are no generic stall events. */
static const struct alias x86_generic_events[] = {
	{ PERF_COUNT_HW_CPU_CYCLES, "cpu_cycles" },
	{ PERF_COUNT_HW_INSTRUCTIONS, "inst_retired" },
	{ PERF_COUNT_HW_CACHE_REFERENCES, "ll_cache_rd" },
	{ PERF_COUNT_HW_CACHE_MISSES, "ll_cache_miss_rd" },
	{ PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "br_retired" },
	{ PERF_COUNT_HW_BRANCH_MISSES, "br_mis_pred" },
	{ 0, NULL },
};

static const struct alias x86_events[] = {
	{ 0x3c, "cpu_cycles" },
	{ 0xc0, "inst_retired" },
	{ 0x4f2e, "ll_cache_rd" },
	{ 0x412e, "ll_cache_miss_rd" },
	{ 0xc4, "br_retired" },
	{ 0xc5, "br_mis_pred" },
	{ 0, NULL },
};

static const struct alias apple_events[] = {
	{ 0x02, "cpu_cycles" },  { 0x8c, "inst_retired" },     { 0x07, "itlb_walk" },
	{ 0x08, "dtlb_walk" },   { 0x8d, "br_retired" },       { 0xa3, "l1d_cache_refill" },
	{ 0xcb, "br_mis_pred" }, { 0xdb, "l1i_cache_refill" }, { 0, NULL },
};

static const struct alias software_events[] = {
	{ PERF_COUNT_SW_PAGE_FAULTS, "page_faults" },
	{ PERF_COUNT_SW_CONTEXT_SWITCHES, "context_switches" },
	{ PERF_COUNT_SW_CPU_MIGRATIONS, "cpu_migrations" },
	{ PERF_COUNT_SW_PAGE_FAULTS_MIN, "minor_faults" },
	{ PERF_COUNT_SW_PAGE_FAULTS_MAJ, "major_faults" },
	{ 0, NULL },
};

static int find_alias(const struct alias *aliases, uint64_t code)
{
	for (; aliases->name; aliases++)
		if (aliases->code == code)
			return model_find_name(aliases->name, strlen(aliases->name));
	return MODEL_NOTHING;
}

static uint32_t apple_counters(uint64_t code)
{
	static const struct {
		uint8_t first, last;
		uint32_t mask;
	} tied[] = {
		{ 0x02, 0x02, 0x3fd }, { 0x8c, 0x8c, 0x82 }, { 0x01, 0x01, 0x80 }, { 0x96, 0x97, 0x80 },
		{ 0x9a, 0x9b, 0x80 },  { 0x9f, 0x9f, 0x80 }, { 0x8d, 0x90, 0xe0 }, { 0x93, 0x95, 0xe0 },
		{ 0x98, 0x99, 0xe0 },  { 0x9c, 0x9c, 0xe0 }, { 0xbf, 0xc1, 0xe0 }, { 0xc4, 0xc6, 0xe0 },
		{ 0xc8, 0xc8, 0xe0 },  { 0xca, 0xcb, 0xe0 }, { 0xf5, 0xf7, 0x54 }, { 0xfd, 0xfd, 0x54 },
		{ 0xf8, 0xf8, 0xfc },
	};

	for (size_t i = 0; i < ARRAY_SIZE(tied); i++)
		if (code >= tied[i].first && code <= tied[i].last)
			return tied[i].mask;
	return APPLE_ANY;
}

uint32_t driver_ordinary_counters(const struct sim_cores *cores)
{
	uint32_t all = (uint32_t)((UINT64_C(1) << cores->counters) - 1);

	return all & (cores->driver == SIM_DRIVER_ARMV8 || cores->driver == SIM_DRIVER_ARMV7 ? ~1U : ~3U);
}

int64_t driver_read_ns(const struct sim_event *leader)
{
	int64_t ns = 0;

	for (const struct sim_event *event = leader; event; event = event->next)
		ns += event->counter_mask ? kernel.trap_ns : 0;
	return ns;
}

bool driver_take_counter(const struct sim_event *event, uint32_t *taken)
{
	uint32_t vacant = event->counter_mask & ~*taken;

	*taken |= vacant & -vacant;
	return vacant != 0;
}

static int init_arm(struct sim_event *event, const struct sim_cores *cores, bool generic, uint64_t config)
{
	bool is_v7 = cores->driver == SIM_DRIVER_ARMV7;
	uint64_t cycles_code = is_v7 ? 0xff : 0x11, code = config & (is_v7 ? 0xff : 0xffff);
	bool is_cycles = generic ? config == PERF_COUNT_HW_CPU_CYCLES : code == cycles_code;
	int quantity =
		generic ? find_alias(generic_events, config) : model_find_code(is_cycles ? 0x11 : code);

	if (quantity != MODEL_NOTHING && model_core_has(cores, quantity))
		event->quantity = model_lists(cores->filtered, quantity) ? MODEL_NOTHING : quantity;
	else if (generic)
		return -ENOENT;
	if (event->attr.exclude_idle)
		return -EOPNOTSUPP;
	event->counter_mask = is_cycles && is_v7 ? CYCLE_COUNTER
						 : driver_ordinary_counters(cores) |
							   (is_cycles && !cores->avoids_cycle_counter);

	return event->counter_mask ? 0 : -EINVAL;
}

static int init_apple(struct sim_event *event, bool generic, uint64_t config)
{
	uint64_t code = !generic ? config & 0xff : config == PERF_COUNT_HW_CPU_CYCLES ? 0x02 : 0x8c;

	if (generic && config > PERF_COUNT_HW_INSTRUCTIONS)
		return -ENOENT;
	if (!event->attr.exclude_guest)
		return -EINVAL;
	event->quantity = find_alias(apple_events, code);
	event->counter_mask = apple_counters(code);
	return 0;
}

static int init_x86(struct sim_event *event, const struct sim_cores *cores, bool generic, uint64_t config)
{
	event->quantity = find_alias(generic ? x86_generic_events : x86_events, config);
	event->counter_mask = driver_ordinary_counters(cores);
	if (event->quantity == model_find_code(0x11))
		event->counter_mask |= CYCLE_COUNTER;
	if (event->quantity == model_find_code(0x08))
		event->counter_mask |= X86_INSTRUCTION_COUNTER;
	return generic && event->quantity == MODEL_NOTHING ? -ENOENT : 0;
}

/* Like the real drivers, this passes over members that are disabled, so such a group opens and never runs. */
static int validate_group(const struct sim_event *event)
{
	uint32_t taken = 0;

	for (const struct sim_event *member = event->leader; member && member != event;
	     member = member->next) {
		if (member->pmu != kernel.software && member->pmu != event->pmu)
			return -EINVAL;
		if ((member->enabled || member->attr.enable_on_exec) && member->counter_mask &&
		    !driver_take_counter(member, &taken))
			return -EINVAL;
	}
	return !event->enabled || driver_take_counter(event, &taken) ? 0 : -EINVAL;
}

static int init_core(struct sim_event *event, const struct sim_cores *cores, bool generic, uint64_t config)
{
	int r = cores->driver == SIM_DRIVER_APPLE ? init_apple(event, generic, config)
		: cores->driver == SIM_DRIVER_X86 ? init_x86(event, cores, generic, config)
						  : init_arm(event, cores, generic, config);

	return r < 0 ? r : validate_group(event);
}

static int init_software(struct sim_event *event)
{
	if (event->attr.config > PERF_COUNT_SW_CGROUP_SWITCHES)
		return -ENOENT;
	event->quantity = event->attr.config <= PERF_COUNT_SW_TASK_CLOCK
				  ? QUANTITY_CLOCK
				  : find_alias(software_events, event->attr.config);
	return 0;
}

static struct sim_pmu *find_pmu(uint32_t type)
{
	for (size_t i = 0; i < kernel.n_pmus; i++)
		if (kernel.pmus[i]->type == type)
			return kernel.pmus[i];
	return NULL;
}

static unsigned counted_levels(const struct perf_event_attr *attr)
{
	unsigned levels = LEVEL_ALL;

	if (attr->exclude_user)
		levels &= ~(unsigned)(LEVEL_USER | LEVEL_GUEST);
	if (attr->exclude_kernel)
		levels &= ~(unsigned)LEVEL_KERNEL;
	if (attr->exclude_guest)
		levels &= ~(unsigned)LEVEL_GUEST;
	return attr->exclude_host ? levels & LEVEL_GUEST : levels;
}

int driver_init_event(struct sim_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	const struct sim_cpu *cpu = &kernel.cpus[event->cpu];
	bool generic = attr->type == PERF_TYPE_HARDWARE;
	uint32_t type = generic ? (uint32_t)(attr->config >> 32) : attr->type;

	event->pmu = type == PERF_TYPE_HARDWARE || type == PERF_TYPE_RAW ? cpu->pmu : find_pmu(type);
	if (!event->pmu)
		return -ENOENT;
	event->quantity = MODEL_NOTHING;
	event->levels = counted_levels(attr);
	event->kind = event->pmu->kind;
	for (size_t i = 0; sim_kinds[i]; i++)
		if (sim_kinds[i]->claims && sim_kinds[i]->claims(attr))
			event->kind = sim_kinds[i];
	if (event->kind)
		return 0;
	if (event->pmu == kernel.software)
		return init_software(event);

	/* A task may move, so it can have events of any core's PMU. */
	if (event->pmu != cpu->pmu && event->pid == -1)
		return -ENOENT;
	return init_core(event, event->pmu == cpu->pmu ? cpu->cores : event->pmu->state, generic,
			 generic ? attr->config & UINT32_MAX : attr->config);
}

static void write_arm_files(const struct sim_pmu *pmu, const struct sim_cores *cores)
{
	bool is_v7 = cores->driver == SIM_DRIVER_ARMV7;

	sim_write_pmu_file(pmu, "format/event", "config:0-%d", is_v7 ? 7 : 15);
	for (int i = 0; i < model_n_events; i++) {
		uint32_t code = model_events[i].code;
		char file[64];

		snprintf(file, sizeof(file), "events/%s", model_events[i].name);
		if ((code & ~0x403fU) == 0 && model_core_has(cores, i) && !model_lists(cores->unlisted, i))
			sim_write_pmu_file(pmu, file, "event=0x%0*x", is_v7 ? 2 : 4, code);
	}
	if (is_v7)
		return;
	sim_write_pmu_file(pmu, "format/long", "config1:0");
	sim_write_pmu_file(pmu, "format/rdpmc", "config1:1");
	sim_write_pmu_file(pmu, "caps/slots", "0x%08x", cores->hides_slots ? 0 : model_slots(cores->midr));
}

void driver_write_files(const struct sim_pmu *pmu, const struct sim_cores *cores)
{
	static const struct {
		enum sim_driver driver;
		const char *file, *text;
	} files[] = {
		{ SIM_DRIVER_APPLE, "format/event", "config:0-7" },
		{ SIM_DRIVER_APPLE, "events/cycles", "event=0x02" },
		{ SIM_DRIVER_APPLE, "events/instructions", "event=0x8c" },
		{ SIM_DRIVER_X86, "format/event", "config:0-7" },
		{ SIM_DRIVER_X86, "format/umask", "config:8-15" },
		{ SIM_DRIVER_X86, "events/cpu-cycles", "event=0x3c" },
		{ SIM_DRIVER_X86, "events/instructions", "event=0xc0" },
		{ SIM_DRIVER_X86, "events/cache-references", "event=0x2e,umask=0x4f" },
		{ SIM_DRIVER_X86, "events/cache-misses", "event=0x2e,umask=0x41" },
		{ SIM_DRIVER_X86, "events/branch-instructions", "event=0xc4" },
		{ SIM_DRIVER_X86, "events/branch-misses", "event=0xc5" },
	};

	if (cores->driver == SIM_DRIVER_ARMV8 || cores->driver == SIM_DRIVER_ARMV7)
		write_arm_files(pmu, cores);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		if (files[i].driver == cores->driver)
			sim_write_pmu_file(pmu, files[i].file, "%s", files[i].text);
}
