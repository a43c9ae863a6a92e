/* Prints what five minutes of sampling and scraping cost on a simulated host: CPU seconds, then heap bytes.
 */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/mem.h"
#include "sim/cgroups.h"
#include "sim/kind.h"
#include "unit/rig.h"

enum { SCRAPES = 20, SCRAPE_SECONDS = 15, EVICTED_BYTES = 64 << 20, LINE_BYTES = 64 };

static double cpu_seconds(void)
{
	return (double)clock() / CLOCKS_PER_SEC;
}

/* Without the simulated kernel's record of each open event. */
static double heap_bytes(void)
{
	struct mallinfo2 info = mallinfo2();

	return (double)(info.uordblks + info.hblkhd) -
	       (double)(sim_stats(SIM_ALL_CPUS).descriptors * sizeof(struct sim_event));
}

/* What a second of other work does to the caches. Returns the time that it took. */
static double empty_caches(void)
{
	static volatile char other_work[EVICTED_BYTES];
	double began = cpu_seconds();

	for (size_t i = 0; i < sizeof(other_work); i += LINE_BYTES)
		other_work[i]++;
	return cpu_seconds() - began;
}

/* Each runs on one CPU, ten times a second, so the switches grow with the cgroups. */
static void add_cgroups(size_t count, int cpus)
{
	CLEANUP(strings_release) struct strings texts = { 0 };
	CLEANUP(freep) struct sim_cgroup *cgroups = xcalloc(count, sizeof(*cgroups));

	for (size_t i = 0; i < count; i++) {
		strings_addf(&texts, "/system.slice/unit-%04zu.service", i);
		strings_addf(&texts, "%zu", i % (size_t)cpus);
		cgroups[i] = (struct sim_cgroup){ texts.items[2 * i], texts.items[2 * i + 1],
						  1.0 / (double)count, .busy = NULL };
	}
	sim_set_cgroups(cgroups, count, 0.1);
	rig_add_cgroups("/system.slice/*");
}

int main(int argc, char **argv)
{
	CLEANUP(buf_release) struct buf text = { 0 };
	uint64_t cpus, cgroups;

	if (argc < 4 || !parse_u64(argv[1], &cpus) || !parse_u64(argv[2], &cgroups)) {
		fprintf(stderr, "usage: %s CPUS CGROUPS basic|all [cold]\n", argv[0]);
		return 2;
	}
	rig_boot("v2", (int)cpus);
	rig.cgroup_options.has_metrics = text_equal(argv[3], "all");
	if (cgroups)
		add_cgroups((size_t)cgroups, (int)cpus);
	else if (text_equal(argv[3], "all"))
		rig.options.per_cpu = PER_CPU_ALL;

	double bytes = heap_bytes(), seconds = cpu_seconds();

	if (rig_try_start(NULL) < 0) {
		fprintf(stderr, "%s\n", rig.error.message);
		return 1;
	}
	for (int scrape = 0; scrape < SCRAPES; scrape++) {
		struct expose expose = { .out = &text };

		for (int second = 0; second < SCRAPE_SECONDS; second++) {
			if (argc > 4)
				seconds += empty_caches();
			rig_run(1);
		}
		buf_clear(&text);
		collector_refresh(rig.collector, perf_now_ns());
		collector_expose(rig.collector, &expose);
	}
	printf("%f %.0f\n", cpu_seconds() - seconds, heap_bytes() - bytes);
	rig_stop();
	return 0;
}
