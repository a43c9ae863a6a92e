/* The schedule, and recovery from hotplug and from competitors. */
#include "sample/sampler.h"

#include "base/log.h"
#include "base/mem.h"
#include "plan/accuracy.h"
#include "sample/rebuild.h"

#define REVIEW_INTERVAL_NS (60 * NS_PER_SECOND)
#define RETRY_INTERVAL_NS (5 * NS_PER_SECOND)
#define REFRESH_INTERVAL_NS NS_PER_SECOND

/* The first rotation is short, so that every event soon has a value. */
#define LONGEST_FIRST_SLICE_NS (50 * NS_PER_MS)

/* A CPU is idle after this long without work. Bursty work pauses for less. */
#define IDLE_AFTER_NS (4 * NS_PER_SECOND)

#define NEVER INT64_MAX
#define EVERY_CPU INT64_MIN

bool sampler_is_ready(const struct sampler *sampler)
{
	foreach_rotation(rotation, sampler)
		if (rotation_is_new(rotation))
			return false;
	return true;
}

static bool is_multiplexed_core(const struct rotation *rotation)
{
	return rotation->cpus && rotation->domain->kind == DOMAIN_CORE && rotation->plan->n_turns > 1;
}

/* Follows the plans and the CPUs' work. It sets no deadline that is set already. */
static void schedule(struct sampler *sampler, int64_t now_ns)
{
	int64_t wanted_ns = sampler->usual.wanted_ns;
	size_t n_turns = 0;
	bool has_busy_cpu = false;

	foreach_rotation(rotation, sampler) {
		n_turns = MAX(n_turns, rotation->cpus ? rotation->plan->n_turns : 0);
		if (sampler->options.slice_ns != SLICE_AUTO || !is_multiplexed_core(rotation))
			continue;

		int64_t slice_ns = accuracy_auto_slice_ns(rotation->plan, rotation->n_cpus);

		wanted_ns = MIN(wanted_ns, slice_ns);
		has_busy_cpu |= rotation->last_busy_ns > now_ns - IDLE_AFTER_NS;
	}
	if (wanted_ns != sampler->busy.wanted_ns)
		slice_set_wanted(&sampler->busy, wanted_ns, sampler->options.cpu_budget);

	bool is_faster =
		wanted_ns < sampler->usual.wanted_ns && sampler->busy.mean_ns < sampler->usual.mean_ns;

	sampler->context.slice_ns = is_faster ? sampler->busy.mean_ns : sampler->usual.mean_ns;
	if (!sampler_is_ready(sampler)) {
		sampler->usual.deadline_ns =
			MIN(sampler->usual.deadline_ns,
			    perf_now_ns() + MIN(sampler->usual.mean_ns, LONGEST_FIRST_SLICE_NS));
		has_busy_cpu = false;
	} else if (sampler->usual.deadline_ns == NEVER) {
		sampler->usual.deadline_ns = now_ns + slice_next_length_ns(&sampler->usual, n_turns);
	}
	if (!is_faster || !has_busy_cpu)
		sampler->busy.deadline_ns = NEVER;
	else if (sampler->busy.deadline_ns == NEVER)
		sampler->busy.deadline_ns = now_ns + slice_next_length_ns(&sampler->busy, n_turns);
}

/* While the timer for busy CPUs runs, the other waits for its next tick. */
static int64_t next_deadline_ns(const struct sampler *sampler)
{
	if (sampler->is_paused)
		return NEVER;
	return sampler->busy.deadline_ns != NEVER ? sampler->busy.deadline_ns : sampler->usual.deadline_ns;
}

int sampler_new(const struct host *host, const struct counting_options *options,
		const struct reading_sink *sink, struct config *config, struct sampler **out,
		struct error *error)
{
	CLEANUP(sampler_freep) struct sampler *sampler = xcalloc(1, sizeof(*sampler));
	int64_t slice_ns = options->slice_ns ?: LONGEST_AUTO_SLICE_NS;

	sampler->options = *options;
	sampler->config = config;
	sampler->is_paused = options->start_paused;
	sampler->busy = sampler->usual = (struct slice_timer){
		.wanted_ns = slice_ns, .mean_ns = slice_ns, .deadline_ns = NEVER, .random = options->seed
	};
	sampler->context = (struct rotation_context){
		.domains = { .host = host, .options = &sampler->options, .trials = &sampler->trials },
		.sink = *sink,
		.slice_ns = slice_ns
	};

	int r = rebuild_rotations(sampler, config, error);

	if (r < 0)
		return r;

	int64_t now_ns = perf_now_ns();

	sampler->refreshed_ns = now_ns - REFRESH_INTERVAL_NS;
	sampler->next_review_ns = now_ns + REVIEW_INTERVAL_NS;
	schedule(sampler, now_ns);
	*out = TAKE_PTR(sampler);
	return 0;
}

void sampler_free(struct sampler *sampler)
{
	if (!sampler)
		return;
	foreach_rotation(rotation, sampler)
		rotation_free(rotation);
	free(sampler->rotations.items);
	free(sampler->domains.items);
	topology_free(sampler->topology);
	config_free(sampler->config);
	trials_release(&sampler->trials);
	free(sampler->uncore_fingerprint);
	strings_release(&sampler->uncore_notes);
	free(sampler);
}

int sampler_reload(struct sampler *sampler, struct config *config, struct error *error)
{
	int r = rebuild_rotations(sampler, config, error);

	config_free(r < 0 ? config : sampler->config);
	if (r == 0)
		sampler->config = config;
	schedule(sampler, perf_now_ns());
	return r;
}

static void retry_soon(struct sampler *sampler, const struct error *error)
{
	int64_t retry_ns = perf_now_ns() + RETRY_INTERVAL_NS;

	if (!text_equal(error->message, sampler->last_fault.message))
		log_warn("some events are not counted for now, and will be tried again: %s", error->message);
	sampler->last_fault = *error;
	sampler->context.stats.open_errors++;
	sampler->next_review_ns = MIN(sampler->next_review_ns, retry_ns);
}

static void replan(struct sampler *sampler, struct rotation *rotation)
{
	struct error error;

	if (rebuild_plan(sampler, rotation, &error) < 0)
		retry_soon(sampler, &error);
}

static void rediscover(struct sampler *sampler)
{
	struct error error;

	sampler->must_rediscover = true;
	if (rebuild_rotations(sampler, sampler->config, &error) < 0)
		retry_soon(sampler, &error);
}

static bool has_new_cpu(const struct sampler *sampler)
{
	struct cpulist new = sampler->context.domains.online;

	cpulist_subtract(&new, &sampler->topology->online);
	return cpulist_count(&new) > 0;
}

static void follow_hotplug(struct sampler *sampler)
{
	struct domain_context *context = &sampler->context.domains;
	struct cpulist before = context->online;

	topology_read_online(context->host, &context->online);

	bool changed = !cpulist_equal(&before, &context->online);

	/* Not at every call: a CPU that stays offline brings us here in each slice. */
	if (changed || sampler->context.stats.reopens != sampler->seen_reopens) {
		/* The groups that only a scrape reads may have fallen apart too. */
		foreach_rotation(rotation, sampler)
			if (rotation->read_on_demand)
				rotation_read(rotation);
		rebuild_moved_uncore(sampler);
	}
	sampler->seen_reopens = sampler->context.stats.reopens;
	if (changed && has_new_cpu(sampler))
		rediscover(sampler);
	foreach_rotation(rotation, sampler)
		rotation_continue(rotation);
}

/* Once a minute: what failed is tried again, and a reduced plan looks for more room. */
static void review(struct sampler *sampler, int64_t now_ns)
{
	sampler->next_review_ns = now_ns + REVIEW_INTERVAL_NS;
	follow_hotplug(sampler);
	rebuild_moved_uncore(sampler);
	if (sampler->must_rediscover || has_new_cpu(sampler) || rebuild_has_other_pmus(sampler))
		rediscover(sampler);
	foreach_rotation(rotation, sampler) {
		if (!rotation->is_planned ||
		    (!rotation->cpus && rotation->budget.runs == 0 && rotation->budget.opens > 0))
			replan(sampler, rotation);
		else
			rotation_review(rotation);
	}
}

/* At the end of a usual slice every CPU switches; in between, only the busy ones of cores. */
static void switch_groups(struct sampler *sampler, bool is_usual, int64_t now_ns)
{
	int64_t core_ns = 0, any_ns = 0;
	bool any_cpu_closed = !sampler->all_cpus_known;

	foreach_rotation(rotation, sampler) {
		if (is_usual ? !rotation->read_on_demand || rotation->n_slices == 0
			     : is_multiplexed_core(rotation)) {
			int64_t ns = rotation_switch(rotation, is_usual ? EVERY_CPU : now_ns - IDLE_AFTER_NS);

			core_ns = MAX(core_ns, rotation->domain->kind == DOMAIN_CORE ? ns : 0);
			any_ns = MAX(any_ns, rotation->domain->kind != DOMAIN_SOFTWARE ? ns : 0);
		}
		any_cpu_closed |= rotation->n_open < rotation->n_cpus;
	}
	if (core_ns && sampler->options.slice_ns == SLICE_AUTO)
		slice_note_switch(&sampler->busy, core_ns, sampler->options.cpu_budget);
	if (!is_usual)
		return;
	slice_note_switch(&sampler->usual, any_ns, sampler->options.cpu_budget);
	if (any_cpu_closed)
		follow_hotplug(sampler);
}

int64_t sampler_tick(struct sampler *sampler, int64_t now_ns)
{
	if (now_ns < next_deadline_ns(sampler))
		return next_deadline_ns(sampler);

	bool is_usual = now_ns >= sampler->usual.deadline_ns;

	sampler->busy.deadline_ns = NEVER;
	if (is_usual)
		sampler->usual.deadline_ns = NEVER;
	switch_groups(sampler, is_usual, now_ns);
	if (now_ns >= sampler->next_review_ns)
		review(sampler, now_ns);
	schedule(sampler, now_ns);
	return next_deadline_ns(sampler);
}

void sampler_set_paused(struct sampler *sampler, bool paused)
{
	struct domain_context *context = &sampler->context.domains;

	if (paused == sampler->is_paused)
		return;
	sampler->is_paused = paused;
	sampler->context.stats.pauses += paused;
	if (!paused) {
		topology_read_online(context->host, &context->online);
		rebuild_moved_uncore(sampler);
	}
	foreach_rotation(rotation, sampler) {
		if (paused)
			rotation_stop(rotation);
		else
			replan(sampler, rotation);
	}
	if (!paused && has_new_cpu(sampler))
		rediscover(sampler);
	sampler->busy.deadline_ns = sampler->usual.deadline_ns = NEVER;
	schedule(sampler, perf_now_ns());
}

void sampler_read(struct sampler *sampler, int64_t now_ns)
{
	sampler->refreshed_ns = now_ns;
	foreach_rotation(rotation, sampler)
		rotation_read(rotation);
	schedule(sampler, now_ns);
}

void sampler_refresh(struct sampler *sampler, int64_t now_ns)
{
	if (now_ns - sampler->refreshed_ns >= REFRESH_INTERVAL_NS)
		sampler_read(sampler, now_ns);
}
