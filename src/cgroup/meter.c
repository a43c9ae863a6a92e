#include "cgroup/meter.h"

#include "base/mem.h"
#include "base/parse.h"

/* The kernel's own bookkeeping takes a group off for less, and then nothing can switch. */
#define SHORTEST_OUTAGE_NS (100 * NS_PER_US)

/* A longer gap between turns is a probe or a new plan, and says nothing of the next. */
#define LARGEST_GAP_SHARE 0.05

enum { NOBODY = 0 };

/* A group at its last cut. */
struct mark {
	uint64_t enabled_ns, running_ns, switches;
	uint64_t allowed_switches; /* in all, since it was opened; 0 is no limit */
	uint64_t turn_start_enabled_ns, turn_start_running_ns;

	/* A sample has the sampler's own clocks, which stand still while its allowance is spent. */
	uint64_t sampled_enabled_ns, sampled_running_ns, enabled_lag_ns, running_lag_ns;
	uint64_t counts[PLAN_MAX_GROUP_SIZE];
};

struct claim {
	cgroup_id owner;
	struct count_delta delta;
};

struct clock_sample {
	struct perf_event_header header;
	uint64_t n_events, clock_ns, switches, cgroup;
};

struct cgroup_record {
	struct perf_event_header header;
	uint64_t id;
	char path[];
};

struct meter {
	const struct plan *plan;
	const struct meter_sink *sink;
	struct mark *marks; /* for each group */
	size_t group;
	double gap_share; /* of a slice: the last change of groups took this long */
	double owed_ns;   /* the turn's time off that no scale has yet made up for */

	/* Of the delta that is not yet cut. */
	cgroup_id owner;        /* from a clock sample */
	bool has_two_owners;    /* as when a running task is moved */
	bool had_unseen_switch; /* then or just before */
	bool follows_switch;

	uint64_t witnessed_switches; /* at the last clock sample */
	uint64_t seen_switches;      /* since then */
	struct claim claims[METER_MOST_CLAIMS];
	size_t n_claims;

	/* What each cgroup was charged in this turn. Only a CPU that comes near its allowance keeps them. */
	struct claim *shares;
	size_t n_shares, share_room;
	int allowance;
	bool keeps_shares;
};

struct meter *meter_new(const struct plan *plan, const struct meter_sink *sink)
{
	struct meter *meter = xcalloc(1, sizeof(*meter));

	meter->plan = plan;
	meter->sink = sink;
	meter->marks = xcalloc(plan->n_groups, sizeof(*meter->marks));
	return meter;
}

static void count_unattributed(const struct meter *meter, const struct count_delta *delta,
			       enum unattributed reason)
{
	meter->sink->stats->unattributed_ns[reason] += delta->ns;
}

static void settle_claims(struct meter *meter, bool are_proved)
{
	for (const struct claim *claim = meter->claims; claim < meter->claims + meter->n_claims; claim++)
		if (are_proved)
			meter->sink->charge(meter->sink->context, claim->owner, &claim->delta);
		else
			count_unattributed(meter, &claim->delta, UNATTRIBUTED_UNSEEN);
	meter->n_claims = 0;
}

void meter_free(struct meter *meter)
{
	if (!meter)
		return;
	settle_claims(meter, false);
	free(meter->marks);
	free(meter->shares);
	free(meter);
}

void meter_set_turn(struct meter *meter, size_t group)
{
	meter->group = group;
}

static void learn_who_runs(struct meter *meter, cgroup_id id)
{
	for (size_t i = meter->n_claims; i > 0 && meter->claims[i - 1].owner == NOBODY; i--)
		meter->claims[i - 1].owner = id;
	meter->has_two_owners |= meter->owner != NOBODY && meter->owner != id;
	meter->owner = id;
}

/*
 * Time off is shared among the deltas as the turn has gone so far, and never more than there was. A delta
 * that is all that ran between two readings takes all of it.
 */
static double make_up_for_time_off(struct meter *meter, const struct group_reading *point, double running_ns,
				   bool is_alone)
{
	const struct mark *mark = &meter->marks[meter->group];
	double turn_running_ns = (double)(point->running_ns - mark->turn_start_running_ns);
	double turn_off_ns = (double)(point->enabled_ns - mark->turn_start_enabled_ns) - turn_running_ns;
	double more = meter->owed_ns / running_ns;

	if (!is_alone && turn_running_ns > 0)
		more = MIN(more, MAX(turn_off_ns, 0) / turn_running_ns);
	meter->owed_ns -= more * running_ns;
	return 1 + more;
}

static uint64_t growth(uint64_t now, uint64_t before)
{
	return now > before ? now - before : 0;
}

/* Moves the mark to `point`, and gives what lay between. Returns whether the group was off in that time. */
static bool cut(struct meter *meter, const struct group_reading *point, bool is_alone,
		struct count_delta *delta)
{
	struct mark *mark = &meter->marks[meter->group];
	uint64_t running_ns = growth(point->running_ns, mark->running_ns);
	uint64_t off_ns = growth(growth(point->enabled_ns, mark->enabled_ns), running_ns);

	delta->group = &meter->plan->groups[meter->group];
	for (size_t i = 0; i < delta->group->n_events; i++) {
		delta->counts[i] = growth(point->counts[i], mark->counts[i]);
		mark->counts[i] = point->counts[i];
	}
	meter->owed_ns += (double)off_ns;
	delta->scale = 1 + meter->gap_share;
	if (meter->owed_ns > 0 && running_ns > 0)
		delta->scale *= make_up_for_time_off(meter, point, (double)running_ns, is_alone);
	delta->ns = (double)running_ns * delta->scale;
	mark->enabled_ns = point->enabled_ns;
	mark->running_ns = point->running_ns;
	mark->switches = point->counts[delta->group->n_events];
	return off_ns >= SHORTEST_OUTAGE_NS;
}

static uint64_t samples_left(const struct mark *mark)
{
	return mark->allowed_switches ? growth(mark->allowed_switches, mark->switches) : UINT64_MAX;
}

int meter_allow_samples(struct meter *meter, size_t group, int wanted)
{
	struct mark *mark = &meter->marks[group];
	uint64_t more = growth((uint64_t)wanted, growth(mark->allowed_switches, mark->switches));

	meter->allowance = wanted;
	/* That spares a CPU with few switches the call. */
	if (more < (uint64_t)wanted / 4)
		return 0;
	if (samples_left(mark) == 0) {
		mark->enabled_lag_ns = growth(mark->enabled_ns, mark->sampled_enabled_ns);
		mark->running_lag_ns = growth(mark->running_ns, mark->sampled_running_ns);
	}
	mark->allowed_switches = MAX(mark->allowed_switches, mark->switches) + more;
	return (int)more;
}

static void add_delta(struct count_delta *sum, const struct count_delta *delta)
{
	sum->ns += delta->ns;
	for (size_t i = 0; i < delta->group->n_events; i++)
		sum->counts[i] += delta->counts[i];
}

static void keep_share(struct meter *meter, const struct count_delta *delta)
{
	size_t i = 0;

	meter->keeps_shares |= samples_left(&meter->marks[meter->group]) <= (uint64_t)meter->allowance / 2;
	if (!meter->keeps_shares)
		return;
	while (i < meter->n_shares && meter->shares[i].owner != meter->owner)
		i++;
	if (i == meter->share_room)
		(void)ARRAY_APPEND(meter->shares, meter->share_room);
	if (i == meter->n_shares)
		meter->shares[meter->n_shares++] = (struct claim){ meter->owner, *delta };
	else
		add_delta(&meter->shares[i].delta, delta);
}

static void extrapolate(struct meter *meter, const struct count_delta *rest)
{
	struct count_delta sampled = { 0 }, part = *rest;

	for (size_t i = 0; i < meter->n_shares; i++)
		add_delta(&sampled, &meter->shares[i].delta);
	if (sampled.ns == 0) {
		count_unattributed(meter, rest, UNATTRIBUTED_UNSEEN);
		return;
	}
	meter->sink->stats->extrapolated_ns += rest->ns;
	for (const struct claim *share = meter->shares; share < meter->shares + meter->n_shares; share++) {
		double of_time = share->delta.ns / sampled.ns;

		part.ns = rest->ns * of_time;
		for (size_t i = 0; i < rest->group->n_events; i++)
			part.counts[i] = (uint64_t)((double)rest->counts[i] *
						    (sampled.counts[i] ? (double)share->delta.counts[i] /
										 (double)sampled.counts[i]
								       : of_time));
		meter->sink->charge(meter->sink->context, share->owner, &part);
	}
}

static void account(struct meter *meter, const struct group_reading *point, bool is_switch)
{
	uint64_t switches = growth(point->counts[point->n_events - 1], meter->marks[meter->group].switches);
	bool is_spent = !is_switch && samples_left(&meter->marks[meter->group]) == 0;
	struct count_delta delta;
	bool was_off = cut(meter, point, !is_switch && !meter->follows_switch, &delta);
	bool is_mixed = meter->has_two_owners || (was_off && meter->had_unseen_switch);
	bool is_sure = meter->owner != NOBODY && !was_off;

	meter->sink->stats->switches += switches;
	if (switches != is_switch) {
		meter->sink->stats->lost_samples += growth(switches, is_switch);
		count_unattributed(meter, &delta, UNATTRIBUTED_LOST);
	} else if (is_spent && delta.scale <= MOST_SCALING) {
		extrapolate(meter, &delta);
	} else if (is_mixed || delta.scale > MOST_SCALING ||
		   (!is_sure && meter->n_claims == METER_MOST_CLAIMS)) {
		count_unattributed(meter, &delta, UNATTRIBUTED_UNSEEN);
	} else if (is_sure) {
		meter->sink->charge(meter->sink->context, meter->owner, &delta);
		/* What follows a reading is the daemon itself, on its own CPU. */
		if (meter->follows_switch)
			keep_share(meter, &delta);
	} else {
		meter->claims[meter->n_claims++] = (struct claim){ meter->owner, delta };
	}
	if (is_switch || switches > 0 || was_off || is_spent)
		meter->owner = NOBODY;
	meter->has_two_owners = meter->had_unseen_switch = false;
	meter->follows_switch = is_switch;
}

static void take_switch(struct meter *meter, const struct perf_event_header *record)
{
	const struct group_reading *point = (const void *)(record + 1);
	size_t n_counts = meter->plan->groups[meter->group].n_events + 1;
	size_t size =
		sizeof(*record) + offsetof(struct group_reading, counts) + (n_counts + 1) * sizeof(uint64_t);
	struct mark *mark = &meter->marks[meter->group];
	struct group_reading on_group_clock;
	cgroup_id id;

	if (record->size != size || point->n_events != n_counts)
		return;
	id = (cgroup_id)((const uint64_t *)record)[size / sizeof(uint64_t) - 1];
	meter->seen_switches++;
	learn_who_runs(meter, id);
	memcpy(&on_group_clock, point, size - sizeof(*record) - sizeof(uint64_t));
	mark->sampled_enabled_ns = point->enabled_ns;
	mark->sampled_running_ns = point->running_ns;
	on_group_clock.enabled_ns += mark->enabled_lag_ns;
	on_group_clock.running_ns += mark->running_lag_ns;
	account(meter, &on_group_clock, true);
}

static void take_clock(struct meter *meter, const struct clock_sample *sample)
{
	bool saw_all = sample->switches - meter->witnessed_switches == meter->seen_switches;

	learn_who_runs(meter, (cgroup_id)sample->cgroup);
	settle_claims(meter, saw_all);
	meter->had_unseen_switch |= !saw_all;
	meter->witnessed_switches = sample->switches;
	meter->seen_switches = 0;
}

static void take_new_cgroup(const struct meter *meter, const struct cgroup_record *record)
{
	size_t size = record->header.size;

	if (size > sizeof(*record) && memchr(record->path, '\0', size - sizeof(*record)))
		meter->sink->cgroup_made(meter->sink->context, (cgroup_id)record->id, record->path);
}

/* The kernel's own record of a loss comes late, and the sampler's count shows each one anyway. */
void meter_take_record(void *meter, const struct perf_event_header *record)
{
	if (record->type == PERF_RECORD_CGROUP)
		take_new_cgroup(meter, (const void *)record);
	else if (record->type == PERF_RECORD_SAMPLE && record->size == sizeof(struct clock_sample))
		take_clock(meter, (const void *)record);
	else if (record->type == PERF_RECORD_SAMPLE)
		take_switch(meter, record);
}

void meter_take_reading(struct meter *meter, const struct group_reading *reading)
{
	bool is_overtaken = reading->counts[reading->n_events - 1] < meter->marks[meter->group].switches;

	if (!is_overtaken)
		account(meter, reading, false);
}

void meter_end_turn(struct meter *meter, int64_t turn_ns, int64_t slice_ns)
{
	struct mark *mark = &meter->marks[meter->group];
	double gap_ns = (double)turn_ns - (double)growth(mark->enabled_ns, mark->turn_start_enabled_ns);

	meter->gap_share = MIN(MAX(gap_ns, 0) / (double)slice_ns, LARGEST_GAP_SHARE);
	meter->sink->stats->unattributed_ns[UNATTRIBUTED_UNSEEN] += MAX(meter->owed_ns, 0);
	meter->owed_ns = 0;
	meter->keeps_shares = samples_left(mark) == 0;
	meter->n_shares = 0;
	meter->owner = NOBODY;
	mark->turn_start_enabled_ns = mark->enabled_ns;
	mark->turn_start_running_ns = mark->running_ns;
}
