/*
 * The simulated kernel: it stands in for host/perf.c, writes a sysfs and a procfs tree, and knows the true
 * counts. A process has one at a time. Every function may be called from any thread. A mistake in a test
 * (an unknown name, a CPU that is not there) aborts. kind.h adds other kinds of PMU.
 */
#pragma once

#include "base/parse.h"
#include "host/host.h"

#define SIM_ALL_CPUS (-1)

/* The host. */

enum sim_driver {
	SIM_DRIVER_ARMV8,
	SIM_DRIVER_ARMV7, /* the cycle counter is code 0xff, and there is no midr_el1 */
	SIM_DRIVER_APPLE, /* ten counters, taken first-fit by mask; needs exclude_guest */
	SIM_DRIVER_X86,   /* "cpu", with generic events */
	SIM_DRIVER_NONE,  /* software events only */
};

/* A run of like CPUs. Runs that name the same PMU share it. */
struct sim_cores {
	int cpus;
	enum sim_driver driver;
	const char *pmu;
	uint32_t midr;
	unsigned counters;         /* with the cycle counter */
	bool hides_slots;          /* caps/slots reads 0, as in cloud guests */
	const char *lacks;         /* names of events that this core would otherwise have, between spaces */
	const char *only;          /* if not NULL, it has no events but these */
	const char *unlisted;      /* events that count, though sysfs leaves them out */
	const char *filtered;      /* events that sysfs may list, and that count nothing */
	bool avoids_cycle_counter; /* as the driver does on SMT cores */
	bool fake_counters;        /* they run, and count next to nothing */
};

enum sim_privilege { SIM_CAP_SYS_ADMIN, SIM_CAP_PERFMON, SIM_UNPRIVILEGED };

struct sim_machine {
	struct sim_cores cores[4]; /* numbered from CPU 0; the first with no CPUs ends them */
	const char *isolated, *nohz_full;
	const char *vendor, *product; /* DMI */
	size_t page_size;             /* 0 is this machine's */
	int64_t trap_ns;              /* for each counter that is read while it runs */
	int paranoid;
	enum sim_privilege privilege;
	const char *root; /* where to write sys/ and proc/; NULL for a temporary folder */
};

/*
 * "n1", "v1", "n2", "n2-r0p0", "v2", "n3", "v3", "big-little" (A55 and A76, half each), "guest" (V2 with two
 * counters), "qemu" (N1 with four events), "armv7" (A15), "m1", "x86" or "no-pmu".
 * docs/simulation.md has those of clouds.
 */
struct sim_machine sim_preset(const char *name, int cpus);

/* Starts a kernel on virtual time, with every CPU steady on sim_typical_profile(). */
struct host sim_boot(const struct sim_machine *machine);
struct host sim_boot_preset(const char *name, int cpus);

/* Closes what is open, and removes a temporary tree. Does nothing if no kernel runs. */
void sim_shutdown(void);

/* Change the tree. Paths start with "sys/" or "proc/"; folders are made as needed. */
void sim_write_file(const char *path, const char *format, ...) PRINTF(2, 3);
void sim_remove(const char *path);

/* Time: perf_now_ns() reads it, and perf_poll() advances it too. It never goes back. */

void sim_advance(int64_t ns);
void sim_advance_to(int64_t time_ns);

/* Calls `function` once, with the clock at `time_ns`. */
void sim_at(int64_t time_ns, void (*function)(void *context), void *context);

/* Work. */

/* What a CPU does while it runs. Zeroed, it is idle. Shares run from 0 to 1. */
struct sim_profile {
	double ghz, ipc;
	double kernel_share, guest_share;
	double retiring, bad_speculation, frontend_bound;   /* of slots; the backend has the rest */
	double frontend_stall, backend_stall, memory_stall; /* of cycles */
	double branch_mpki, l1i_mpki, l1d_mpki, l2_mpki, llc_read_mpki, itlb_mpki, dtlb_mpki;
};

/*
 * 2.5 GHz, IPC 1.6, kernel 0.2; top-down 0.25, 0.1, 0.2 and 0.45; stalls 0.15, 0.4 and 0.25; MPKIs 3, 6, 12,
 * 4, 1.5, 0.2 and 0.8, in the order above.
 */
struct sim_profile sim_typical_profile(void);

enum sim_rhythm {
	SIM_STEADY,   /* always `busy` */
	SIM_BURSTY,   /* `busy` and `rest` take turns of random (exponential) length */
	SIM_PERIODIC, /* they take turns of exact length, on all CPUs at once */
};

/* A program's run, as scripts/trace_programs.py records it. */
struct sim_trace {
	struct sim_interval {
		double instructions, l1i_misses, l1d_misses, l2_misses, branch_misses;
	} * intervals;
	size_t count;
};

void sim_load_trace(const char *path, struct sim_trace *trace);

struct sim_workload {
	enum sim_rhythm rhythm;
	struct sim_profile busy, rest;
	double busy_seconds, rest_seconds;

	/* If not 0, `busy` is drawn anew about this often: IPC from 0.5 to 3, each MPKI from 0.5 to 15. */
	double phase_seconds;
	uint64_t seed; /* each CPU draws its own sequence from it */

	/* If there are any, the phases are those of these programs, which each CPU runs in a random order. */
	const struct sim_trace *traces;
	size_t n_traces;
};

void sim_set_workload(int cpu, const struct sim_workload *workload);

/*
 * How often an event has happened since boot, counted or not. `event` is Arm's name in lower case, or
 * "topdown_retiring", "topdown_bad_speculation", "topdown_frontend_bound" or "topdown_backend_bound" for
 * cycles times that share, or "context_switches", "cpu_migrations" or "page_faults". ":u", ":k" and ":g"
 * after it select the host's user time, its kernel time and guests.
 */
double sim_truth(const char *event, int cpu);

/* What happens to a host. */

/* Going offline breaks the CPU's groups for good. */
void sim_set_online(int cpu, bool online);

/* Suspends and resumes: the clock stands still, and every CPU but 0 goes offline and comes back. */
void sim_suspend(void);

/* Another user holds this many ordinary counters, and maybe the cycle counter, ahead of every group. */
void sim_set_pinned(int cpu, unsigned counters, bool cycle_counter);

/* The host has room for only so many of a guest's ordinary counters. The others run, and count nothing. */
void sim_set_host_room(int cpu, unsigned counters);

/* Another user's CPU-wide group of this many ordinary counters takes turns with ours. 0 removes it. */
void sim_set_flexible(int cpu, unsigned counters);

/* Where this thread is, and where the tasks run that events are opened on. It starts at 0. */
void sim_set_current_cpu(int cpu);

/* Calls. */

enum sim_call {
	SIM_CALL_OPEN = 1 << 0,
	SIM_CALL_ENABLE = 1 << 1,
	SIM_CALL_DISABLE = 1 << 2,
	SIM_CALL_READ = 1 << 3,
	SIM_CALL_CONTROL = 1 << 4, /* output, period and id */
	SIM_CALL_MAP = 1 << 5,
	SIM_CALL_ANY = (1 << 6) - 1,
};

#define SIM_FOREVER UINT64_MAX

/* Of the `calls` from now on, `skip` pass and then `count` fail with -`code`. It replaces the last order. */
void sim_fail(unsigned calls, uint64_t skip, uint64_t count, int code);

/* Each of the `calls` takes this long, as under a hypervisor that traps them. Others take 100 ns. */
void sim_set_call_cost(unsigned calls, int64_t ns);

struct sim_stats {
	uint64_t calls; /* all that can fail */
	uint64_t opens, enables, disables, reads;
	uint64_t injected_failures;
	uint64_t bad_descriptors; /* uses of one that is not open: always the caller's bug */
	uint64_t interrupts;      /* that the calls would send if made from a CPU that is not counted */
	int64_t sampling_ns;      /* in traps, for the samples of cgroup switches */
	size_t descriptors, mappings;
	unsigned enabled_groups;      /* of core PMUs, now */
	unsigned most_enabled_groups; /* on one CPU at one time, ever */
};

/* For one CPU, only `interrupts`, `descriptors` and the groups are filled in. */
struct sim_stats sim_stats(int cpu);
