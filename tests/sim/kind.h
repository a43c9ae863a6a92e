/*
 * Adds a kind of PMU to the simulated kernel. The kernel keeps descriptors, groups, times, mappings and
 * failures; a kind adds what its driver does. Hooks run under the kernel's lock, which is recursive, so they
 * may call sim.h and perf_now_ns(). Any hook may be NULL.
 */
#pragma once

#include <jansson.h>

#include "sim/sim.h"

enum { SIM_MAX_GROUP_SIZE = 64 };

struct sim_pmu {
	char *name;
	uint32_t type;
	const struct sim_kind *kind;
	void *state; /* the kind's */
};

struct sim_mapping {
	void *address; /* zeroed memory; NULL while it is not mapped */
	size_t size;
};

struct sim_event {
	struct perf_event_attr attr;
	struct sim_pmu *pmu;
	const struct sim_kind *kind; /* its PMU's, or the one that claimed it */
	void *state;                 /* the kind's */
	int fd, cpu;                 /* a task's event is on the CPU that was current when it was opened */
	pid_t pid;
	uint64_t id;
	struct sim_event *leader; /* itself, for a leader */
	struct sim_event *next;   /* the group's next member */
	struct sim_event *output; /* from perf_set_output(), or NULL */
	struct sim_mapping ring, aux;
	bool active; /* it and its leader are enabled, and its CPU has not been offline since it was opened */

	/* The rest is the kernel's own. */
	bool enabled, dead, is_output;
	uint64_t lost;
	int sample_limit; /* 0 is none */
	uint32_t counter; /* the bit of the one that it was last given */
	int quantity;
	unsigned levels;
	uint32_t counter_mask;
	double count, mark, share;
	int64_t enabled_ns, running_ns;
	struct sim_event *next_active;
};

struct sim_kind {
	const char *name;

	/* A scenario has a member called `name`: add its PMUs. */
	void (*configure)(json_t *value);

	/* A scenario's timed event, or a command, has a member called `name`. */
	void (*act)(json_t *value);

	/* Takes over an event of another PMU, such as one software event. */
	bool (*claims)(const struct perf_event_attr *attr);

	/* Returns 0 or -errno. `leader` is set, but the event is not yet on the leader's list. It may set
	 * `cpu`. */
	int (*open)(struct sim_event *event);
	void (*close)(struct sim_event *event);

	/* Whether a group that is on gets time. Without it, every group does. */
	bool (*runs)(const struct sim_event *leader);

	/* `active` has just changed. */
	void (*enable)(struct sim_event *event);
	void (*disable)(struct sim_event *event);

	/* How often it has happened up to now, from any origin. The kernel counts what is added while it is
	 * active. */
	double (*truth)(const struct sim_event *event);

	/* Returns 0 or -errno; after 0 the kernel stores it in attr.sample_period. */
	int (*period)(struct sim_event *event, uint64_t period);

	/* `ring` (offset 0, with its header filled in) or `aux` has been mapped. -errno undoes that. */
	int (*map)(struct sim_event *event, uint64_t offset);

	/* Returns revents. Without it, POLLIN means that the ring has records. */
	short (*poll)(struct sim_event *event);

	/* The clock has moved, while a kind with this hook has an event open. For exact moments there is
	 * sim_at(). */
	void (*advance)(int64_t from_ns, int64_t to_ns);

	/* Called before the events of a CPU that goes offline die, so sim_move_event() can save them. */
	void (*hotplug)(int cpu, bool online);

	/* Every event has been closed: free the kind's state. Called whether or not it has PMUs. */
	void (*shutdown)(void);
};

void sim_register_kind(const struct sim_kind *kind);

/* At file scope: SIM_KIND(spe_kind) */
#define SIM_KIND(kind)                                                                                       \
	__attribute__((constructor(200))) static void register_##kind(void)                                  \
	{                                                                                                    \
		sim_register_kind(&(kind));                                                                  \
	}

/* Makes its folder in sysfs, with `type`. The kernel owns the result. */
struct sim_pmu *sim_add_pmu(const char *name, const struct sim_kind *kind, void *state);

/* Writes a file of the PMU's folder, such as "format/event" or "cpumask". Like sim_write_file(), adds "\n".
 */
void sim_write_pmu_file(const struct sim_pmu *pmu, const char *file, const char *format, ...) PRINTF(3, 4);

int sim_cpu_count(void);
bool sim_is_online(int cpu);

/* The open event with the next higher descriptor; NULL gives the first. */
struct sim_event *sim_next_event(const struct sim_event *event);

/* Moves a leader and its members to another CPU, as uncore drivers do. */
void sim_move_event(struct sim_event *leader, int cpu);

/* What perf_read() would give, without being a call: for PERF_SAMPLE_READ. */
ssize_t sim_read_event(struct sim_event *event, void *values, size_t size);

/* Adds a record to the ring of the event or of its output. False if there is no ring or no room. */
bool sim_write_record(struct sim_event *event, const struct perf_event_header *record);

/* Ends the process: a test or a scenario is wrong. */
_Noreturn void sim_abort(const char *format, ...) PRINTF(1, 2);
