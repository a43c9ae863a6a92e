/*
 * A meter cuts one CPU's counts into deltas, and finds whose each is. It is pure: it gets the ring's records
 * and the sampler's readings, in order.
 *
 * A switch sample holds the group's counts and names the cgroup that leaves, so the delta since the last cut
 * is that cgroup's. Two things need more:
 *
 * - A reading cuts a delta and names nobody. A cgroup that never leaves would never be named.
 * - While the group is off, between turns or because another user has the counters, switches go unseen.
 *
 * So a witness is always on: a slow clock that samples the running cgroup, and the count of all switches. A
 * doubtful delta waits as a claim until the next clock sample, and is charged only if every switch in between
 * was seen. What cannot be proved goes to no cgroup.
 *
 * Each turn is allowed only so many samples. What it counts after the last is shared among the cgroups as
 * its samples were.
 */
#pragma once

#include "cgroup/tree.h"
#include "perf/group.h"

enum { METER_MOST_CLAIMS = 16 };

enum unattributed {
	UNATTRIBUTED_LOST,    /* the ring was full */
	UNATTRIBUTED_UNSEEN,  /* a switch happened while the group was off */
	UNATTRIBUTED_UNKNOWN, /* the cgroup's path was never found */
	N_UNATTRIBUTED,
};

struct cgroup_stats {
	uint64_t switches, lost_samples;
	double unattributed_ns[N_UNATTRIBUTED];
	double extrapolated_ns;
};

/* What one group counted while one cgroup ran. */
struct count_delta {
	const struct plan_group *group;
	double scale; /* makes up for the time that no group of ours was on */
	double ns;    /* scaled */
	uint64_t counts[PLAN_MAX_GROUP_SIZE];
};

struct meter_sink {
	void *context;
	struct cgroup_stats *stats;
	void (*charge)(void *context, cgroup_id owner, const struct count_delta *delta);
	void (*cgroup_made)(void *context, cgroup_id id, const char *path);
};

struct meter;

/* The groups have counted nothing yet. `plan` and `sink` must outlive the meter. */
struct meter *meter_new(const struct plan *plan, const struct meter_sink *sink);

/* Claims that still wait go to no cgroup. */
void meter_free(struct meter *meter);

/* Says which group the records and readings that follow are of. */
void meter_set_turn(struct meter *meter, size_t group);

/* Returns how many more samples the kernel is to allow the group, so that about `wanted` are left. */
int meter_allow_samples(struct meter *meter, size_t group, int wanted);

/* A ring_record_fn. */
void meter_take_record(void *meter, const struct perf_event_header *record);

/* The reading includes the switch sampler. Hand over the ring's records first. */
void meter_take_reading(struct meter *meter, const struct group_reading *reading);

/* After the turn's last reading. What of `turn_ns` the group was off for is made up over the next slice. */
void meter_end_turn(struct meter *meter, int64_t turn_ns, int64_t slice_ns);
