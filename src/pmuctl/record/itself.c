/* The daemon's own collector, in this process. */
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "collect/series.h"
#include "host/sharing.h"
#include "pmu/local.h"
#include "pmuctl/record/record.h"
#include "sample/describe.h"

enum { OTHER_DESCRIPTORS = 64 };

static int scrape_collector(void *context, struct exposition **scrape, struct error *error)
{
	struct collector *collector = context;
	CLEANUP(buf_release) struct buf text = { 0 };

	sampler_read(collector->sampler, perf_now_ns());
	collector_refresh(collector, perf_now_ns());
	collector_expose(collector, &(struct expose){ .out = &text });
	return exposition_parse(text.data, text.length, scrape, error);
}

static int64_t tick_collector(void *context, int64_t now_ns, struct buf *fds)
{
	struct collector *collector = context;
	int64_t due_ns = collector_tick(collector, now_ns);

	if (collector->cgroups)
		cgroup_monitor_watch(collector->cgroups, fds);
	return due_ns;
}

int record_itself(struct record_options *options, struct error *error)
{
	struct counting_options *counting = &options->collector.counting;
	CLEANUP(closep) int lock_fd = -1;
	CLEANUP(collector_freep) struct collector *collector = NULL;
	CLEANUP(buf_release) struct buf config = { 0 };
	struct cpulist online = { 0 };
	int r = topology_read_online(&options->host, &online) < 0
			? 0
			: local_may_count_cpu(&options->host, cpulist_next(&online, 0), error);

	if (r < 0) {
		error_prefix(error, "without --url the whole host is counted here");
		return r;
	}
	lock_fd = sharing_borrow(options->runtime_directory);
	counting->choice = &options->tables.choice;
	counting->spare_counters = 0;
	counting->other_descriptors = OTHER_DESCRIPTORS;
	counting->seed = (uint64_t)perf_now_ns() ^ (uint64_t)getpid() << 32;
	r = collector_new(&options->host, &options->collector, TAKE_PTR(options->tables.config), &collector,
			  error);
	if (r < 0)
		return r;
	collector_run_first_rotation(collector);
	if (sampler_why_no_hardware(collector->sampler))
		log_warn("only the kernel's events are recorded: %s",
			 sampler_why_no_hardware(collector->sampler));
	sampler_write_config(collector->sampler, &config);
	return record_live(
		options,
		&(struct live_source){ NULL, config.data, collector, scrape_collector, tick_collector },
		error);
}
