/* What the files of the simulated kernel share. Tests use sim.h, and other kinds of PMU kind.h. */
#pragma once

#include "sim/kind.h"
#include "sim/work.h"

enum {
	FIRST_FD = 1 << 24, /* above any real descriptor */
	MAX_KINDS = 16,
	MAX_CORE_RUNS = 4,
	QUANTITY_CLOCK = -2, /* nanoseconds */
};

struct sim_cpu {
	const struct sim_cores *cores;
	struct sim_pmu *pmu; /* NULL if it has none */
	bool online;
	struct work work;
	struct sim_event *active; /* the leaders that are on, by next_active */
	int64_t settled_ns;
	unsigned pinned, flexible, host_room;
	bool cycle_counter_pinned;
	struct sim_stats stats;
};

struct sim_timer {
	int64_t time_ns;
	void (*function)(void *context);
	void *context;
};

struct kernel {
	bool booted, owns_root;
	pid_t owner;
	char *root, *sysfs, *procfs;
	struct sim_cores cores[MAX_CORE_RUNS];
	size_t page_size;
	int64_t trap_ns;
	int paranoid;
	enum sim_privilege privilege;
	struct sim_cpu *cpus;
	int n_cpus, current_cpu, home_cpu;
	struct sim_pmu **pmus, *software;
	size_t n_pmus;

	int64_t now_ns;
	double speed; /* of the clock against the real one; 0 for virtual time */
	int64_t real_origin_ns, origin_ns;
	struct sim_timer *timers; /* the latest first */
	size_t n_timers, timer_room;

	/* perf_poll() also watches this descriptor, and calls on_command() when it can be read. */
	int command_fd;
	void (*on_command)(void);

	struct sim_event **events; /* by descriptor, less FIRST_FD */
	size_t n_slots, first_free_slot, n_events_of_kinds;
	uint64_t last_id;
	struct sim_mapping *mappings;

	struct {
		unsigned calls;
		uint64_t skip, count;
		int code;
	} failure;
	unsigned costly_calls;
	int64_t call_cost_ns;
	struct sim_stats stats;
};

extern struct kernel kernel;
extern const struct sim_kind *sim_kinds[MAX_KINDS + 1]; /* NULL ends them */

/* Holds the kernel's lock to the end of the block, with a real clock brought up to date. */
#define LOCKED CLEANUP(kernel_unlock) __attribute__((unused)) const int locked_ = kernel_lock()
int kernel_lock(void);
void kernel_unlock(const int *locked);

/* Whether this thread runs the kernel's code, and not the program's. */
bool kernel_is_entered(void);

/* Right after boot: the clock follows the real one, `speed` times as fast. */
void clock_follow_real(double speed);
void clock_advance(int64_t ns);

struct sim_cpu *kernel_cpu(int cpu);
struct sim_event *kernel_find_event(int fd);

/* Counts the call and takes its time. Returns 0, or the failure that was ordered. */
int kernel_enter(enum sim_call call);

/* kernel_enter(), and the event of a descriptor. */
int kernel_enter_event(enum sim_call call, int fd, struct sim_event **event);

/* Breaks up the groups of a CPU that has gone offline, and stops them for good. */
void kernel_kill_events(int cpu);

short mapping_poll(struct sim_event *event);

/* Adds to the CPU's active events what has happened since the last time. Do it before any change. */
void schedule_settle(struct sim_cpu *cpu);

/* After a change to `enabled` or `dead` in the group: starts and stops its events. */
void schedule_update_group(struct sim_event *leader);

/* Works out the share of time that each of the CPU's groups gets. */
void schedule_share(struct sim_cpu *cpu);

/* Finds the event's PMU and what it counts, or refuses it as the driver would. */
int driver_init_event(struct sim_event *event);

/* What reading the group costs a guest. */
int64_t driver_read_ns(const struct sim_event *leader);

/* Bit 0 is the cycle counter. */
uint32_t driver_ordinary_counters(const struct sim_cores *cores);

/* Gives the event the lowest of its counters that is not taken. */
bool driver_take_counter(const struct sim_event *event, uint32_t *taken);
void driver_write_files(const struct sim_pmu *pmu, const struct sim_cores *cores);

void tree_create(const struct sim_machine *machine);
void tree_update_cpu(int cpu);
void tree_update_online(void);
void tree_destroy(void);
