/*
 * Counts one program: its threads, and the threads and processes that they start. Every group is on from the
 * start, and the kernel takes them through the counters, since only it can follow a thread from CPU to CPU.
 */
#pragma once

#include "perf/target.h"
#include "pmu/local.h"
#include "task/estimate.h"

/* One domain's share of the counting. */
struct task_part {
	const struct domain *domain;
	struct budget budget; /* the counters that were free */
	struct estimate estimate;
	unsigned rival_counters; /* held by CPU-wide groups, such as the daemon's */
	bool is_crowded;         /* they leave none, so one pinned group goes ahead of them */
	bool is_reduced;         /* to cycles and instructions */

	struct plan plan;                           /* only its groups: one for each turn */
	struct plan_group *turns, *distinct_groups; /* from which task_restart() makes it */
	size_t n_turns, n_distinct_groups;
	bool binds_groups; /* to each CPU, as its PMU also serves another kind of core */
	bool needs_clocks; /* on each CPU, as the program may also run elsewhere */
	struct task_group *groups;
	size_t n_groups;
};

/* Start it zeroed, under CLEANUP(task_release). */
struct task {
	struct local *local;
	struct task_part *parts; /* the software domain's is the last */
	size_t n_parts;
	const char *why_no_hardware; /* NULL if some core is counted */
	bool may_miss_threads;       /* some were not ours, or kept starting while the events were opened */

	struct target *target;
	bool pins;     /* the group that is being opened */
	size_t thread; /* the one whose events are being opened */
};

/* Probes and plans. `local` must outlive the task. */
int task_plan(struct task *task, struct local *local, const struct topology *topology, struct error *error);
void task_release(struct task *task);

/* Whether a daemon leaves it no counter, now or as soon as it resumes. */
bool task_is_crowded(const struct task *task);

enum { TASK_ALL_GROUPS = -1 };

/* Forgets what was counted. The next run has all groups in turn, or only this one, modulo their number. */
void task_restart(struct task *task, int group);

/* Whether some group has all of the metric's events. */
bool task_part_has_together(const struct task_part *part, const struct selected_metric *metric);

/* Counts a command from its exec, and anything else from now. `target` must outlive the task. */
int task_attach(struct task *task, struct target *target, struct error *error);

/* Call it several times a second. A reading that fails is made up for by the next. */
void task_update(struct task *task);

/* Takes the last reading. After it, the parts' estimates are the result. */
int task_finish(struct task *task, struct error *error);

/* On all CPUs. */
double task_cpu_ns(const struct task *task);
