/* A rotation: one domain's CPUs, taken through their turns, and brought back after hotplug and faults. */
#pragma once

#include "sample/cpu_counters.h"
#include "sample/cycle_check.h"

struct rotation;

/* Where readings go. */
struct reading_sink {
	void *context;
	bool adds_switch_samplers;
	size_t descriptors_per_cpu; /* that it opens beside those */

	void *(*started)(void *context,
			 const struct rotation *rotation); /* gives the rotation's `consumer` */
	bool (*cpu_opened)(const struct rotation *rotation,
			   const struct cpu_counters *counters); /* true: it added them */
	void (*take)(const struct rotation *rotation, const struct reading *reading);
	void (*all_taken)(const struct rotation *rotation); /* of a slice, a scrape or a stop */
	bool (*wants_reopening)(const struct rotation *rotation, const struct cpu_counters *counters);
	void (*cpu_closes)(const struct rotation *rotation, const struct cpu_counters *counters);
	void (*stopped)(const struct rotation *rotation);
};

struct sampler_stats {
	uint64_t open_errors, read_errors, switch_errors, reopens, replans, pauses;
	uint64_t switches;
	int64_t switch_ns;
};

/* What all rotations share. */
struct rotation_context {
	struct domain_context domains;
	struct reading_sink sink;
	struct sampler_stats stats;
	int64_t slice_ns; /* the mean on a busy CPU */
};

struct rotation {
	struct domain *domain;
	struct rotation_context *context;
	bool read_on_demand; /* one group that no metric needs: only a scrape reads it */

	/* From rotation_plan(). */
	bool is_planned;
	struct budget budget; /* of most CPUs */
	const struct plan
		*plan; /* of most CPUs; NULL if there is nothing to count, or nothing to count it with */
	struct plan *plans[PLAN_MAX_GROUP_SIZE + 1]; /* by the usable counters */

	/* From rotation_start(). */
	struct cpu_counters *cpus;
	size_t n_cpus, n_open;
	uint64_t n_slices;
	int64_t read_ns;      /* of the latest reading */
	int64_t last_busy_ns; /* of any CPU */
	struct cycle_check cycle_check;
	size_t next_probed;
	bool has_logged_open_error;
	void *consumer;
};

/* It takes the domain. */
struct rotation *rotation_new(struct domain *domain, struct rotation_context *context);
void rotation_free(struct rotation *rotation);

/* Probes the counters and plans for them. It must be stopped, and nothing else of ours may be on the PMU. */
int rotation_plan(struct rotation *rotation, struct error *error);

/* How many its CPUs need on the usual plan. */
size_t rotation_descriptors(const struct rotation *rotation);

/* The first readings also cover the time from `since_ns`, unless that is 0. */
void rotation_start(struct rotation *rotation, int64_t since_ns);
void rotation_stop(struct rotation *rotation);

/* Whether some group has not yet had a turn. */
bool rotation_is_new(const struct rotation *rotation);

/* Switches the CPUs that were busy after `busy_since_ns`. Returns the time of the quickest switch, or 0. */
int64_t rotation_switch(struct rotation *rotation, int64_t busy_since_ns);

/* Reads the groups that are on. */
void rotation_read(struct rotation *rotation);

/* Ends the turns and starts none. The next turns are scaled to cover the time between. */
void rotation_hold(struct rotation *rotation);

/* Starts a turn on each CPU that has none, and opens those that are back. */
void rotation_continue(struct rotation *rotation);

/* Call it each minute: CPUs that lack counters look for more. */
void rotation_review(struct rotation *rotation);
