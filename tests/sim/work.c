#include "sim/work.h"

#include <math.h>

#include "base/file.h"
#include "base/mem.h"
#include "base/random.h"

static double between(struct work *work, double low, double high)
{
	return low + (high - low) * random_fraction(&work->random);
}

static int64_t ends_after(struct work *work, double seconds, bool at_random)
{
	if (at_random)
		seconds *= -log(1 - random_fraction(&work->random));
	return work->now_ns + MAX(llround(seconds * 1e9), 1);
}

static void set_profile(struct work *work, struct activity *activity, const struct sim_profile *profile)
{
	const double shares[N_LEVELS] = { 1 - profile->kernel_share - profile->guest_share,
					  profile->kernel_share, profile->guest_share };

	for (int basis = 0; basis < N_BASES; basis++)
		for (int level = 0; level < N_LEVELS; level++)
			work->totals[basis][level] += activity->rates[basis] * activity->shares[1 << level] *
						      ns_to_seconds(activity->spent_ns);
	*activity = (struct activity){ .spent_ns = 0 };
	model_rates(work->midr, profile, activity->rates);
	for (int levels = 0; levels <= LEVEL_ALL; levels++)
		for (int level = 0; level < N_LEVELS; level++)
			activity->shares[levels] += levels >> level & 1 ? shares[level] : 0;
}

void sim_load_trace(const char *path, struct sim_trace *trace)
{
	CLEANUP(buf_release) struct buf text = { 0 };

	if (file_read(path, 1 << 20, &text, NULL) < 0)
		abort();
	for (char *at = text.data; at[0] && at[1];) {
		struct sim_interval *interval = ARRAY_APPEND(trace->intervals, trace->count);
		double *fields[] = { &interval->instructions, &interval->l1i_misses, &interval->l1d_misses,
				     &interval->l2_misses, &interval->branch_misses };

		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			*fields[i] = strtod(at, &at);
	}
}

/* A trace has no cycles, so each miss is given a cost. The traced inputs are small, so time is stretched. */
static void replay_interval(struct work *work)
{
	enum { STRETCH = 50 };
	const struct sim_workload *workload = &work->workload;

	if (!work->trace || ++work->interval == work->trace->count) {
		work->trace = &workload->traces[random_next(&work->random) % workload->n_traces];
		work->interval = 0;
	}

	const struct sim_interval *now = &work->trace->intervals[work->interval];
	double useful = now->instructions / 5, wasted = 10 * now->branch_misses,
	       fetching = 8 * now->l1i_misses;
	double memory = 40 * now->l2_misses, backend = now->instructions / 10 + 4 * now->l1d_misses + memory;
	double cycles = useful + wasted + fetching + backend, thousands = now->instructions / 1000;
	struct sim_profile profile = {
		.ghz = workload->busy.ghz,
		.ipc = now->instructions / cycles,
		.kernel_share = workload->busy.kernel_share,
		.retiring = useful / cycles,
		.bad_speculation = wasted / cycles,
		.frontend_bound = fetching / cycles,
		.frontend_stall = 0.8 * fetching / cycles,
		.backend_stall = 0.8 * backend / cycles,
		.memory_stall = 0.8 * memory / cycles,
		.branch_mpki = now->branch_misses / thousands,
		.l1i_mpki = now->l1i_misses / thousands,
		.l1d_mpki = now->l1d_misses / thousands,
		.l2_mpki = now->l2_misses / thousands,
		.llc_read_mpki = 0.4 * now->l2_misses / thousands,
		.itlb_mpki = now->l1i_misses / thousands / 30,
		.dtlb_mpki = now->l2_misses / thousands / 5,
	};

	set_profile(work, &work->activities[0], &profile);
	work->phase_ends_ns = ends_after(work, STRETCH * cycles / (profile.ghz * 1e9), false);
}

static void start_phase(struct work *work)
{
	if (work->workload.n_traces) {
		replay_interval(work);
		return;
	}

	struct sim_profile profile = work->workload.busy;
	double *mpkis[] = { &profile.branch_mpki,   &profile.l1i_mpki,  &profile.l1d_mpki, &profile.l2_mpki,
			    &profile.llc_read_mpki, &profile.itlb_mpki, &profile.dtlb_mpki };

	profile.ipc = between(work, 0.5, 3);
	for (size_t i = 0; i < ARRAY_SIZE(mpkis); i++)
		*mpkis[i] = between(work, 0.5, 15);
	profile.kernel_share = between(work, 0.05, 0.5) * (1 - profile.guest_share);

	/* A mispredicted branch costs four empty cycles, and some work on the wrong path. */
	profile.retiring = profile.ipc * 0.15;
	profile.bad_speculation = profile.ipc * profile.branch_mpki / 1000 * between(work, 4.5, 7);

	double stalled = 1 - profile.retiring - profile.bad_speculation;

	profile.frontend_bound = stalled * between(work, 0.1, 0.6);
	profile.frontend_stall = 0.8 * profile.frontend_bound;
	profile.backend_stall = 0.8 * (stalled - profile.frontend_bound);
	profile.memory_stall = profile.backend_stall * between(work, 0.2, 0.7);
	set_profile(work, &work->activities[0], &profile);
	work->phase_ends_ns = ends_after(work, work->workload.phase_seconds, true);
}

static void start_turn(struct work *work, bool resting)
{
	const struct sim_workload *workload = &work->workload;

	work->resting = resting;
	work->turn_ends_ns =
		workload->rhythm == SIM_STEADY
			? INT64_MAX
			: ends_after(work, resting ? workload->rest_seconds : workload->busy_seconds,
				     workload->rhythm == SIM_BURSTY);
}

void work_set(struct work *work, const struct sim_workload *workload, int cpu)
{
	uint64_t seed = workload->seed * CPULIST_MAX + (uint64_t)cpu;

	work->workload = *workload;
	work->random = random_next(&seed);
	work->phase_ends_ns = INT64_MAX;
	work->trace = NULL;
	set_profile(work, &work->activities[0], &workload->busy);
	set_profile(work, &work->activities[1], &workload->rest);
	if (workload->phase_seconds > 0)
		start_phase(work);
	start_turn(work, workload->rhythm == SIM_BURSTY &&
				 between(work, -workload->busy_seconds, workload->rest_seconds) > 0);
}

void work_run_until(struct work *work, int64_t time_ns)
{
	while (work->now_ns < time_ns) {
		int64_t change_ns = MIN(work->turn_ends_ns, work->phase_ends_ns),
			next_ns = MIN(change_ns, time_ns);

		if (!work->halted)
			work->activities[work->resting].spent_ns += next_ns - work->now_ns;
		work->now_ns = next_ns;
		if (next_ns == work->turn_ends_ns)
			start_turn(work, !work->resting);
		if (next_ns == work->phase_ends_ns)
			start_phase(work);
	}
}

void work_spin(struct work *work, uint64_t instructions)
{
	work->totals[BASIS_CYCLES][0] += (double)instructions;
	work->totals[BASIS_INSTRUCTIONS][0] += (double)instructions;
}

void work_provoke(struct work *work, int64_t ns)
{
	struct sim_profile profile = sim_typical_profile();
	double rates[N_BASES];

	profile.l1i_mpki = profile.itlb_mpki = profile.dtlb_mpki = profile.llc_read_mpki = 0;
	model_rates(work->midr, &profile, rates);
	for (int basis = BASIS_CYCLES; basis < N_BASES; basis++)
		work->totals[basis][0] += rates[basis] * ns_to_seconds(ns);
}

double work_count(const struct work *work, int quantity, unsigned levels)
{
	const struct model_event *event = &model_events[quantity];
	const struct activity *busy = &work->activities[0], *rest = &work->activities[1];
	const double *totals = work->totals[event->basis];

	return event->factor *
	       ((levels & LEVEL_USER ? totals[0] : 0) + (levels & LEVEL_KERNEL ? totals[1] : 0) +
		(levels & LEVEL_GUEST ? totals[2] : 0) +
		busy->rates[event->basis] * busy->shares[levels] * ns_to_seconds(busy->spent_ns) +
		rest->rates[event->basis] * rest->shares[levels] * ns_to_seconds(rest->spent_ns));
}
