/*
 * Boots the host that a JSON file describes, on the real clock, before main() runs: this is what makes
 * build/sim/pmu-exporter and build/sim/pmuctl. docs/simulation.md describes the file.
 */
#include "sim/scenario.h"

#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"
#include "sim/kernel.h"

#define SCENARIO_VARIABLE "PMU_SIM_SCENARIO"

static json_t *scenario;
static struct buf command;
static json_int_t n_commands;

/* The position of `word` among `choices`, which NULL ends. */
static int choose(const char *word, const char *const *choices)
{
	for (int i = 0; choices[i]; i++)
		if (text_equal(word, choices[i]))
			return i;
	sim_abort("bad scenario: %s is not one of %s, %s...", word ? word : "that", choices[0], choices[1]);
}

#define CHOOSE(word, ...) choose((word), (const char *const[]){ __VA_ARGS__, NULL })

void scenario_read_profile(json_t *value, struct sim_profile *p)
{
	UNPACK(value, "{s?F s?F s?F s?F s?F s?F s?F s?F s?F s?F s?F s?F s?F s?F s?F s?F s?F}", "ghz", &p->ghz,
	       "ipc", &p->ipc, "kernel_share", &p->kernel_share, "guest_share", &p->guest_share, "retiring",
	       &p->retiring, "bad_speculation", &p->bad_speculation, "frontend_bound", &p->frontend_bound,
	       "frontend_stall", &p->frontend_stall, "backend_stall", &p->backend_stall, "memory_stall",
	       &p->memory_stall, "branch_mpki", &p->branch_mpki, "l1i_mpki", &p->l1i_mpki, "l1d_mpki",
	       &p->l1d_mpki, "l2_mpki", &p->l2_mpki, "llc_read_mpki", &p->llc_read_mpki, "itlb_mpki",
	       &p->itlb_mpki, "dtlb_mpki", &p->dtlb_mpki);
}

static void set_workload(json_t *value, int cpu)
{
	struct sim_workload workload = { .busy = sim_typical_profile() };
	const char *rhythm = "steady";
	json_t *busy = NULL, *rest = NULL;
	json_int_t seed = 0;

	UNPACK(value, "{s?s s?o s?o s?F s?F s?F s?I}", "rhythm", &rhythm, "busy", &busy, "rest", &rest,
	       "busy_seconds", &workload.busy_seconds, "rest_seconds", &workload.rest_seconds,
	       "phase_seconds", &workload.phase_seconds, "seed", &seed);
	workload.rhythm = (enum sim_rhythm)CHOOSE(rhythm, "steady", "bursty", "periodic");
	workload.seed = (uint64_t)seed;
	if (busy)
		scenario_read_profile(busy, &workload.busy);
	if (rest) {
		workload.rest = sim_typical_profile();
		scenario_read_profile(rest, &workload.rest);
	}
	sim_set_workload(cpu, &workload);
}

static void order_failure(json_t *value)
{
	const char *call = "any";
	json_int_t skip = 0, count = -1;
	int code;

	UNPACK(value, "{s?s s?I s?I si}", "call", &call, "skip", &skip, "count", &count, "errno", &code);

	int bit = CHOOSE(call, "open", "enable", "disable", "read", "control", "map", "any");

	sim_fail(text_equal(call, "any") ? SIM_CALL_ANY : 1U << bit, (uint64_t)skip, (uint64_t)count, code);
}

static void write_files(json_t *files)
{
	const char *path;
	json_t *text;

	json_object_foreach(files, path, text)
		if (json_is_string(text))
			sim_write_file(path, "%s", json_string_value(text));
		else
			sim_remove(path);
}

static const struct sim_kind *find_kind(const char *name)
{
	for (size_t i = 0; sim_kinds[i]; i++)
		if (text_equal(sim_kinds[i]->name, name))
			return sim_kinds[i];
	return NULL;
}

/* Does what one member of `action` says. Returns false if it is not known. */
static bool act_on(const char *key, json_t *value, const json_t *action)
{
	const json_t *which = json_object_get(action, "cpu");
	int cpu = which ? (int)json_integer_value(which) : SIM_ALL_CPUS,
	    number = (int)json_integer_value(value);
	int64_t ns = llround(json_number_value(value) * 1e9);

	if (text_equal(key, "offline") || text_equal(key, "online"))
		sim_set_online(number, text_equal(key, "online"));
	else if (text_equal(key, "suspend"))
		sim_suspend();
	else if (text_equal(key, "pinned"))
		sim_set_pinned(cpu, (unsigned)number, json_is_true(json_object_get(action, "cycle_counter")));
	else if (text_equal(key, "host_room"))
		sim_set_host_room(cpu, (unsigned)number);
	else if (text_equal(key, "flexible"))
		sim_set_flexible(cpu, (unsigned)number);
	else if (text_equal(key, "workload"))
		set_workload(value, cpu);
	else if (text_equal(key, "fail"))
		order_failure(value);
	else if (text_equal(key, "call_seconds"))
		sim_set_call_cost(SIM_CALL_ANY, ns);
	else if (text_equal(key, "advance"))
		sim_advance(ns);
	else if (text_equal(key, "files"))
		write_files(value);
	else
		return text_equal(key, "at") || text_equal(key, "cpu") || text_equal(key, "cycle_counter");
	return true;
}

static void act(void *action)
{
	const char *key;
	json_t *value;

	json_object_foreach((json_t *)action, key, value) {
		const struct sim_kind *kind = find_kind(key);

		if (kind && kind->act)
			kind->act(value);
		else if (!act_on(key, value, action))
			sim_abort("bad scenario: there is no action called %s", key);
	}
}

static void write_reply(void)
{
	CLEANUP(freep) char *path = xasprintf("%s/reply.json", kernel.root);
	struct sim_stats stats = sim_stats(SIM_ALL_CPUS);
	json_t *truth = json_object();

	for (int i = 0; i < model_n_events; i++)
		json_object_set_new(truth, model_events[i].name,
				    json_real(sim_truth(model_events[i].name, SIM_ALL_CPUS)));

	json_t *reply = json_pack(
		"{sf sI sf so sI sI sI sI sI si si}", "sampling_seconds", ns_to_seconds(stats.sampling_ns),
		"commands", ++n_commands, "seconds", ns_to_seconds(kernel.now_ns), "truth", truth, "calls",
		(json_int_t)stats.calls, "interrupts", (json_int_t)stats.interrupts, "bad_descriptors",
		(json_int_t)stats.bad_descriptors, "descriptors", (json_int_t)stats.descriptors, "mappings",
		(json_int_t)stats.mappings, "enabled_groups", (int)stats.enabled_groups,
		"most_enabled_groups", (int)stats.most_enabled_groups);
	CLEANUP(freep) char *text = json_dumps(reply, 0);
	struct error error;

	json_decref(reply);
	if (file_write(path, text, strlen(text), &error) < 0)
		sim_abort("%s", error.message);
}

/* A command is an action on one line. The next is sent only after the reply. */
static void read_command(void)
{
	enum { CHUNK = 4096 };
	ssize_t size = read(kernel.command_fd, buf_reserve(&command, CHUNK), CHUNK);
	json_error_t fault;

	buf_commit(&command, size > 0 ? (size_t)size : 0);
	if (!strchr(buf_text(&command), '\n'))
		return;

	json_t *action = json_loads(command.data, 0, &fault);

	if (!action)
		sim_abort("bad command: %s", fault.text);
	buf_release(&command);
	act(action);
	json_decref(action);
	write_reply();
}

static void listen_for_commands(void)
{
	CLEANUP(freep) char *path = xasprintf("%s/commands", kernel.root);

	mkfifo(path, 0600);
	kernel.command_fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (kernel.command_fd < 0)
		sim_abort("cannot open %s: %s", path, strerror(errno));
	kernel.on_command = read_command;
}

static void read_cores(json_t *value, struct sim_cores *cores)
{
	const char *driver = NULL;
	int hides_slots = cores->hides_slots, fake = cores->fake_counters,
	    avoids = cores->avoids_cycle_counter;
	json_int_t midr = cores->midr;

	UNPACK(value, "{s?i s?s s?s s?I s?i s?b s?s s?s s?b s?s s?s s?b}", "cpus", &cores->cpus, "driver",
	       &driver, "pmu", &cores->pmu, "midr", &midr, "counters", &cores->counters, "hides_slots",
	       &hides_slots, "lacks", &cores->lacks, "only", &cores->only, "fake_counters", &fake, "unlisted",
	       &cores->unlisted, "filtered", &cores->filtered, "avoids_cycle_counter", &avoids);
	if (driver)
		cores->driver = (enum sim_driver)CHOOSE(driver, "armv8", "armv7", "apple", "x86", "none");
	cores->midr = (uint32_t)midr;
	cores->hides_slots = hides_slots;
	cores->fake_counters = fake;
	cores->avoids_cycle_counter = avoids;
}

/* Returns the members that are not about the machine. */
static json_t *boot(void)
{
	static const char *const keys[] = { "preset", "cpus",    "cores",     "isolated",    "nohz_full",
					    "vendor", "product", "paranoid",  "privilege",   "root",
					    "speed",  "events",  "page_size", "trap_seconds" };
	json_t *own = json_object(), *others = json_copy(scenario), *runs = NULL, *events = NULL, *item;
	const char *preset = "v2", *privilege = "admin";
	int cpus = 4;
	double speed = 1;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(keys); i++) {
		json_object_set(own, keys[i], json_object_get(scenario, keys[i]));
		json_object_del(others, keys[i]);
	}
	json_unpack(own, "{s?s s?i}", "preset", &preset, "cpus", &cpus);

	struct sim_machine machine = sim_preset(preset, cpus);
	int page_size = (int)machine.page_size;
	double trap_seconds = ns_to_seconds(machine.trap_ns);

	UNPACK(own, "{s?s s?i s?o s?s s?s s?s s?s s?i s?s s?s s?F s?o s?i s?F}", "preset", &preset, "cpus",
	       &cpus, "cores", &runs, "isolated", &machine.isolated, "nohz_full", &machine.nohz_full,
	       "vendor", &machine.vendor, "product", &machine.product, "paranoid", &machine.paranoid,
	       "privilege", &privilege, "root", &machine.root, "speed", &speed, "events", &events,
	       "page_size", &page_size, "trap_seconds", &trap_seconds);
	machine.page_size = (size_t)page_size;
	machine.trap_ns = llround(trap_seconds * 1e9);
	json_decref(own);
	if (json_array_size(runs) > MAX_CORE_RUNS || !(speed >= 0))
		sim_abort("bad scenario: at most %d runs of cores, and a speed of 0 or more", MAX_CORE_RUNS);
	machine.privilege = (enum sim_privilege)CHOOSE(privilege, "admin", "perfmon", "none");
	json_array_foreach(runs, i, item)
		read_cores(item, &machine.cores[i]);
	sim_boot(&machine);
	clock_follow_real(speed);
	json_array_foreach(events, i, item)
		sim_at(kernel.now_ns + llround(json_number_value(json_object_get(item, "at")) * 1e9), act,
		       item);
	return others;
}

/* After the kinds have registered. */
__attribute__((constructor(300))) static void start_scenario(void)
{
	const char *path = getenv(SCENARIO_VARIABLE);
	json_error_t fault;

	if (!path)
		return;
	scenario = json_load_file(path, JSON_REJECT_DUPLICATES, &fault);
	if (!json_is_object(scenario))
		sim_abort("%s:%d: %s", path, fault.line, scenario ? "not an object" : fault.text);

	LOCKED;
	json_t *others = boot();

	for (size_t i = 0; sim_kinds[i]; i++) {
		json_t *value = json_object_get(others, sim_kinds[i]->name);

		if (value && sim_kinds[i]->configure) {
			sim_kinds[i]->configure(value);
			json_object_del(others, sim_kinds[i]->name);
		}
	}
	act(others);
	json_decref(others);
	listen_for_commands();
}
