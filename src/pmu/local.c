#include "pmu/local.h"

#include "base/outage.h"
#include "pmu/probe.h"

#define LONGEST_KERNEL_TURN_NS (11 * NS_PER_MS)

static int try_to_open(const struct host *host, pid_t pid, int cpu, bool with_kernel, struct error *error)
{
	const struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_DUMMY,
					      .disabled = true,
					      .exclude_kernel = !with_kernel,
					      .exclude_hv = !with_kernel };
	int fd = perf_open(&attr, pid, cpu, -1);

	perf_close(fd);
	return fd < 0 ? host_explain_open_error(host, fd, pid < 0, error) : 0;
}

int local_may_count_itself(const struct host *host, bool with_kernel, struct error *error)
{
	return try_to_open(host, 0, -1, with_kernel, error);
}

int local_may_count_cpu(const struct host *host, int cpu, struct error *error)
{
	return try_to_open(host, -1, cpu, true, error);
}

void local_restrict(const struct local *local, struct perf_event_attr *attr)
{
	attr->exclude_kernel |= local->options.user_only;
	attr->exclude_hv |= local->options.user_only;
}

static int open_on_this_thread(void *context, const struct perf_event_attr *event, int cpu, int leader_fd)
{
	const struct local *local = context;
	struct perf_event_attr attr = *event;
	struct cpulist only = { 0 };

	/* Outside our cpuset this fails, and the event still shows whether the driver takes it. */
	cpulist_add(&only, cpu);
	if (leader_fd < 0)
		perf_set_affinity(&only);
	local_restrict(local, &attr);
	attr.pinned = local->pinned && leader_fd < 0;
	return perf_open(&attr, 0, cpu, leader_fd);
}

/* Those of our cpuset. Isolated ones are visited only where a kind of core has no others. */
static struct cpulist cpus_to_visit(const struct local *local, const struct topology *topology)
{
	struct cpulist cpus = local->affinity;

	if (perf_set_affinity(&topology->online) == 0)
		perf_get_affinity(&cpus);
	for (size_t i = 0; i < topology->n_types; i++) {
		struct cpulist isolated = topology->types[i].cpus, others = isolated;

		cpulist_intersect(&isolated, &topology->isolated);
		cpulist_intersect(&others, &cpus);
		cpulist_subtract(&others, &isolated);
		if (cpulist_count(&others) > 0)
			cpulist_subtract(&cpus, &isolated);
	}
	return cpus;
}

int local_discover(struct local *local, const struct host *host, const struct topology *topology,
		   const struct config *config, const struct metric_choice *choice, struct error *error)
{
	int r = local_may_count_itself(host, true, error);
	bool user_only = r == -EACCES || r == -EPERM;

	if (user_only)
		r = local_may_count_itself(host, false, error);
	if (r < 0)
		return r;
	r = perf_get_affinity(&local->affinity);
	if (r < 0)
		return error_set(error, r,
				 "sched_getaffinity failed: %s. Check that no seccomp filter blocks it.",
				 strerror(-r));
	local->options = (struct counting_options)COUNTING_DEFAULTS;
	local->options.choice = choice;
	local->options.cpus = &topology->online;
	local->options.user_only = user_only;
	local->host = *host;
	local->host.open_event = open_on_this_thread;
	local->host.opener = local;
	local->context = (struct domain_context){ .host = &local->host,
						  .options = &local->options,
						  .online = cpus_to_visit(local, topology),
						  .is_on_thread = true,
						  .is_guest = topology->virtualized,
						  .trials = &local->trials };
	local->pinned = true;
	WATCH_FOR_OUTAGE(outage);

	r = discover_domains(&local->context, topology, config, &local->domains, error);
	perf_set_affinity(&local->affinity);
	/* A trial pushes the daemon's group off, and the kernel brings that back only at its next rotation.
	 */
	if (local->trials.count > 0)
		perf_poll(NULL, 0, perf_now_ns() + LONGEST_KERNEL_TURN_NS);
	return outage_or(&outage, r, error);
}

void local_release(struct local *local)
{
	domains_release(&local->domains);
	trials_release(&local->trials);
}

int local_first_cpu(const struct local *local, const struct domain *domain)
{
	struct cpulist cpus = domain->cpus;

	cpulist_intersect(&cpus, &local->context.online);
	return cpulist_next(&cpus, 0);
}

int local_probe(struct local *local, const struct domain *domain, bool pinned, struct budget *budget,
		struct error *error)
{
	local->pinned = pinned;

	int r = probe_domain(domain, budget, error);

	perf_set_affinity(&local->affinity);
	return r;
}

struct plan *local_plan(struct local *local, const struct domain *domain, const struct budget *budget)
{
	if (budget->runs == 0 || budget->counts_nothing)
		return NULL;

	struct plan *plan = probe_plan(domain, domain_usable_counters(domain, budget->runs, -1),
				       local_first_cpu(local, domain));

	perf_set_affinity(&local->affinity);
	return plan;
}

int local_count_loop(struct local *local, const struct domain *domain, const struct budget *budget,
		     uint64_t instructions, struct group_reading *reading)
{
	local->pinned = true;

	int r = probe_count_loop(domain, budget, local_first_cpu(local, domain), instructions, reading);

	perf_set_affinity(&local->affinity);
	return r;
}
