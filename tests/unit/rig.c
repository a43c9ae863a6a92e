#include "rig.h"

#include <limits.h>
#include <stdio.h>

#include "base/log.h"
#include "base/mem.h"
#include "config/config.h"
#include "unit.h"

struct rig rig;

const struct true_metric true_metrics[N_TRUE_METRICS] = {
	{ "ipc", "inst_retired", "cpu_cycles", 1 },
	{ "kernel_cycles_ratio", "cpu_cycles:k", "cpu_cycles", 1 },
	{ "frontend_stall_ratio", "stall_frontend", "cpu_cycles", 1 },
	{ "backend_stall_ratio", "stall_backend", "cpu_cycles", 1 },
	{ "backend_memory_stall_ratio", "stall_backend_mem", "cpu_cycles", 1 },
	{ "topdown_retiring_ratio", "topdown_retiring", "cpu_cycles", 1 },
	{ "topdown_bad_speculation_ratio", "topdown_bad_speculation", "cpu_cycles", 1 },
	{ "topdown_frontend_bound_ratio", "topdown_frontend_bound", "cpu_cycles", 1 },
	{ "topdown_backend_bound_ratio", "topdown_backend_bound", "cpu_cycles", 1 },
	{ "branch_mpki", "br_mis_pred_retired", "inst_retired", 1000 },
	{ "l1i_mpki", "l1i_cache_refill", "inst_retired", 1000 },
	{ "l1d_mpki", "l1d_cache_refill", "inst_retired", 1000 },
	{ "l2_mpki", "l2_misses", "inst_retired", 1000 },
	{ "llc_read_mpki", "ll_cache_miss_rd", "inst_retired", 1000 },
	{ "itlb_mpki", "itlb_walk", "inst_retired", 1000 },
	{ "dtlb_mpki", "dtlb_walk", "inst_retired", 1000 },
};

static void release(void)
{
	collector_free(TAKE_PTR(rig.collector));
	globs_release(&rig.cgroup_options.globs);
	scrape_release(&rig.now);
	scrape_release(&rig.before);
	scrape_release(&rig.highest);
	rig.sampler = NULL;
}

void rig_boot_machine(const struct sim_machine *machine)
{
	release();
	log_configure(getenv("RIG_LOG") ? LOG_LEVEL_DEBUG : LOG_LEVEL_ERROR, LOG_FORMAT_LOGFMT, false);
	rig = (struct rig){ .host = sim_boot(machine),
			    .options = COUNTING_DEFAULTS,
			    .cgroup_options = CGROUP_DEFAULTS };
	rig.options.slice_ns = NS_PER_SECOND;
}

void rig_boot(const char *preset, int cpus)
{
	struct sim_machine machine = sim_preset(preset, cpus);

	rig_boot_machine(&machine);
}

static int load_config(const char *text, struct config **config)
{
	CLEANUP(strings_release) struct strings paths = { 0 }, warnings = { 0 };

	if (text) {
		sim_write_file("sys/config.json", "%s", text);
		strings_addf(&paths, "%s/config.json", rig.host.sysfs);
	}
	return config_load(&paths, config, &warnings, &rig.error);
}

void rig_add_cgroups(const char *glob)
{
	assert_int_equal(globs_add(&rig.cgroup_options.globs, glob, NULL), 0);
}

void rig_use_kubernetes(void)
{
	static char logs[PATH_MAX];

	snprintf(logs, sizeof(logs), "%s/../var/log/containers", rig.host.sysfs);
	rig.cgroup_options.is_kubernetes = true;
	rig.cgroup_options.container_logs = logs;
	rig.cgroup_options.node = "node-1";
}

int rig_try_start(const char *config)
{
	struct config *loaded;
	int r = load_config(config, &loaded);

	rig.all_options =
		(struct collector_options){ rig.options, rig.cgroup_options, rig.has_spe, SPE_OPTIONS_INIT };
	r = r ?: collector_new(&rig.host, &rig.all_options, loaded, &rig.collector, &rig.error);
	rig.sampler = r == 0 ? rig.collector->sampler : NULL;
	return r;
}

int rig_reload(const char *config)
{
	struct config *loaded;
	int r = load_config(config, &loaded);

	return r < 0 ? r : sampler_reload(rig.sampler, loaded, &rig.error);
}

void rig_start(const char *config)
{
	if (rig_try_start(config) < 0)
		fail_msg("the sampler did not start: %s", rig.error.message);
	rig_run(ns_to_seconds(2 * rig.options.window_ns));
	rig_scrape();
}

void rig_stop(void)
{
	release();
	assert_int_equal(sim_stats(SIM_ALL_CPUS).descriptors, 0);
	assert_int_equal(sim_stats(SIM_ALL_CPUS).mappings, 0);
	assert_int_equal(sim_stats(SIM_ALL_CPUS).bad_descriptors, 0);
}

void rig_run(double seconds)
{
	int64_t end_ns = perf_now_ns() + llround(seconds * 1e9);

	for (int64_t now_ns; (now_ns = perf_now_ns()) < end_ns;) {
		int64_t deadline_ns = collector_tick(rig.collector, now_ns);

		assert_true(deadline_ns > now_ns || rig.has_spe);
		sim_advance_to(MIN(deadline_ns, end_ns));
	}
}

void rig_scrape(void)
{
	CLEANUP(buf_release) struct buf text = { 0 };
	struct expose expose = { .out = &text, .format = EXPOSE_TEXT };
	struct scrape oldest = rig.before;
	int64_t now_ns = perf_now_ns();

	collector_refresh(rig.collector, now_ns);
	collector_expose(rig.collector, &expose);
	expose_finish(&expose);
	rig.seconds = ns_to_seconds(now_ns - rig.scraped_ns);
	rig.scraped_ns = now_ns;
	rig.before = rig.now;
	rig.now = oldest;
	scrape_parse(&rig.now, buf_text(&text));
	scrape_forget_gone_cgroups(&rig.highest, &rig.now);
	scrape_check_counters(&rig.now, &rig.highest);
}

void rig_measure(double seconds)
{
	rig_scrape();
	rig_run(seconds);
	rig_scrape();
}

double rig_metric(const char *metric)
{
	return rig_increase("pmu_metric_numerator_total metric=%s", metric) /
	       rig_increase("pmu_metric_denominator_total metric=%s", metric);
}

size_t rig_check_gauges(void)
{
	size_t n_served = 0;

	for (const struct true_metric *metric = true_metrics; metric < true_metrics + N_TRUE_METRICS;
	     metric++) {
		size_t count = rig_count("pmu_%s", metric->name);
		double got = rig_value("pmu_%s", metric->name) / (double)count;
		double want = metric->scale * sim_truth(metric->numerator, SIM_ALL_CPUS) /
			      sim_truth(metric->denominator, SIM_ALL_CPUS);

		if (count > 0 && !(fabs(got / want - 1) <= 0.01))
			fail_msg("at %.1f s pmu_%s is %g, not %g", ns_to_seconds(rig.scraped_ns),
				 metric->name, got, want);
		n_served += count > 0;
	}
	return n_served;
}
