/*
 * PMU_SIM_SCENARIO=FILE host-history [--kubernetes | CORE=CPUS...] < MINUTES
 *
 * Runs the collector on a scenario with "speed": 0. Each word of MINUTES says what the daemon does for a
 * minute: run, down, restart, reload, pause, or lend (a pause between two scrapes). After each it prints a
 * scrape, the true counts, and "# EOF".
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "sim/kernel.h"
#include "unit/rig.h"

enum { RESTART_SECONDS = 2, LEND_SECONDS = 20 };

static double truth_on(const char *event, const struct cpulist *cpus)
{
	double sum = 0;

	for (int cpu = 0; cpu < kernel.n_cpus; cpu++)
		sum += cpulist_has(cpus, cpu) ? sim_truth(event, cpu) : 0;
	return sum;
}

static void print_truth(const char *argument)
{
	struct cpulist cpus;
	int length = (int)strcspn(argument, "=");

	if (!argument[length] || !cpulist_parse(argument + length + 1, &cpus))
		sim_abort("%s is not CORE=CPUS", argument);
	for (const struct true_metric *one = true_metrics; one < true_metrics + N_TRUE_METRICS; one++) {
		printf("true_numerator_total{core=\"%.*s\",metric=\"%s\"} %.12g\n", length, argument,
		       one->name, one->scale * truth_on(one->numerator, &cpus));
		printf("true_denominator_total{core=\"%.*s\",metric=\"%s\"} %.12g\n", length, argument,
		       one->name, truth_on(one->denominator, &cpus));
	}
}

static void print_scrape(void)
{
	CLEANUP(buf_release) struct buf text = { 0 };
	struct expose expose = { .out = &text, .format = EXPOSE_TEXT };

	collector_refresh(rig.collector, perf_now_ns());
	collector_expose(rig.collector, &expose);
	expose_finish(&expose);
	fputs(buf_text(&text), stdout);
}

static void live_until(int64_t end_ns, const char *word)
{
	if (text_equal(word, "down") || text_equal(word, "restart")) {
		collector_free(TAKE_PTR(rig.collector));
		sim_advance_to(text_equal(word, "down") ? end_ns
							: perf_now_ns() + RESTART_SECONDS * NS_PER_SECOND);
	}
	if (text_equal(word, "down"))
		return;
	if ((!rig.collector && rig_try_start(NULL) < 0) ||
	    (text_equal(word, "reload") && rig_reload(NULL) < 0))
		sim_abort("%s", rig.error.message);
	if (text_equal(word, "lend")) {
		collector_set_paused(rig.collector, true);
		rig_run(LEND_SECONDS);
	}
	if (rig.sampler->is_paused != text_equal(word, "pause"))
		collector_set_paused(rig.collector, text_equal(word, "pause"));
	rig_run(ns_to_seconds(end_ns - perf_now_ns()));
	print_scrape();
}

int main(int argc, char **argv)
{
	int64_t end_ns = perf_now_ns();

	rig = (struct rig){ .host = { .sysfs = kernel.sysfs, .procfs = kernel.procfs },
			    .options = COUNTING_DEFAULTS,
			    .cgroup_options = CGROUP_DEFAULTS };
	rig.options.uncore = true;
	if (argc == 2 && text_equal(argv[1], "--kubernetes")) {
		rig_use_kubernetes();
		rig_add_cgroups("/system.slice/*");
		rig.options.slice_ns = 5 * NS_PER_SECOND;
		argc--;
	}
	for (char word[16]; scanf("%15s", word) == 1; puts("# EOF")) {
		end_ns += 60 * NS_PER_SECOND;
		live_until(end_ns, word);
		for (int i = 1; i < argc; i++)
			print_truth(argv[i]);
	}
	return EXIT_SUCCESS;
}
