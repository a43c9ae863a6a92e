#include "spe/monitor.h"

#include <inttypes.h>
#include <time.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/parse.h"
#include "spe/governor.h"
#include "spe/period.h"
#include "spe/tap.h"

#define PASS_NS (250 * NS_PER_MS)
#define WINDOW_NS NS_PER_SECOND
#define LONGEST_TICK_NS NS_PER_MS
#define BREATHER_NS NS_PER_MS
#define REOPEN_NS (10 * NS_PER_SECOND)
#define SEARCH_NS (60 * NS_PER_SECOND)

/* A quiet CPU keeps its records until its event stops. */
#define FLUSH_NS (5 * NS_PER_SECOND)

/* For the rest of the daemon, whose share must not shrink by ours. */
enum { SPARE_DESCRIPTORS = 1024 };

struct spe_cpu {
	struct spe_tap tap;
	struct perf_event_attr attr;
	int64_t open_ns, flush_ns;
	uint64_t window_bytes, run_bytes; /* since the period was last steered, and since the event started */
	double overflow_rate;             /* in bytes per ns, if its ring filled up in this window */
	bool failed;
};

struct spe_monitor {
	const struct host *host;
	struct spe_options options;
	struct cpulist cpus, online;
	bool paused, misconfigured;

	struct spe_devices devices;
	struct spe_series *series; /* one for each device */
	struct spe_cpu *spe_cpus;
	size_t n_spe_cpus, next_spe_cpu;

	struct spe_governor governor;
	int64_t window_start_ns, decoding_ns;
	uint64_t decoded_bytes;
	bool overflowed;

	int64_t due_ns, pass_start_ns, cpu_ns;
	struct error fault; /* the last one logged */
};

static int64_t thread_cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static void note_fault(struct spe_monitor *monitor, const struct error *error)
{
	if (!text_equal(monitor->fault.message, error->message))
		log_warn("%s The pmu_spe series are missing meanwhile; all others are served.",
			 error->message);
	monitor->fault = *error;
}

static void add_posts(struct spe_monitor *monitor, const struct spe_device *device, struct spe_series *series)
{
	struct perf_event_attr attr;
	struct error error;

	series->pmu = device->pmu->name;
	if (spe_device_encode(device, &monitor->options.filter, monitor->options.period, &attr, &error) < 0) {
		note_fault(monitor, &error);
		monitor->misconfigured = true;
		return;
	}
	cpulist_foreach(cpu, &device->pmu->cpus)
		if (cpulist_has(&monitor->cpus, cpu))
			*ARRAY_APPEND(monitor->spe_cpus, monitor->n_spe_cpus) =
				(struct spe_cpu){ .tap = { .cpu = cpu, .fd = -1, .series = series },
						  .attr = attr };
}

static void search(struct spe_monitor *monitor, int64_t now_ns)
{
	uint32_t period = 0;
	struct error error;

	if (spe_devices_find(monitor->host, &monitor->devices, &error) < 0) {
		note_fault(monitor, &error);
		monitor->due_ns = now_ns + SEARCH_NS;
		return;
	}
	monitor->fault = (struct error){ 0 };
	monitor->series = xcalloc(monitor->devices.count, sizeof(*monitor->series));
	for (size_t i = 0; i < monitor->devices.count; i++) {
		const struct spe_device *device = &monitor->devices.items[i];

		add_posts(monitor, device, &monitor->series[i]);
		period = MAX(period, spe_round_period(monitor->options.period, device->min_interval));
	}

	/* If there is no room, opening says so. */
	host_reserve_descriptors(monitor->n_spe_cpus + SPARE_DESCRIPTORS, NULL);
	monitor->window_start_ns = now_ns;
	monitor->governor = spe_governor_make(monitor->options.cpu_budget, period, now_ns);
}

struct spe_monitor *spe_monitor_new(const struct host *host, const struct cpulist *cpus,
				    const struct spe_options *options)
{
	struct spe_monitor *monitor = xcalloc(1, sizeof(*monitor));

	monitor->host = host;
	monitor->options = *options;
	monitor->options.cpu_clock_ns = options->cpu_clock_ns ?: thread_cpu_ns;
	monitor->cpus = monitor->online = *cpus;
	search(monitor, perf_now_ns());
	return monitor;
}

void spe_monitor_free(struct spe_monitor *monitor)
{
	if (!monitor)
		return;
	spe_monitor_set_paused(monitor, true);
	spe_devices_release(&monitor->devices);
	free(monitor->series);
	free(monitor->spe_cpus);
	free(monitor);
}

/* CPUs take turns, so that the totals of a large host do not grow in steps. */
static int64_t next_flush_ns(const struct spe_cpu *spe_cpu, int64_t after_ns)
{
	return after_ns + FLUSH_NS - (after_ns + spe_cpu->tap.cpu * PASS_NS) % FLUSH_NS;
}

static void open_spe_cpu(struct spe_monitor *monitor, struct spe_cpu *spe_cpu, int64_t now_ns)
{
	struct error error;
	bool first_fault = true;

	spe_cpu->attr.sample_period = monitor->governor.period;
	spe_cpu->flush_ns = next_flush_ns(spe_cpu, now_ns);
	spe_cpu->run_bytes = 0;
	spe_cpu->failed = false;
	if (spe_tap_open(&spe_cpu->tap, monitor->host, &spe_cpu->attr, &error) == 0)
		return;

	/* One message stands for all the CPUs that fail. */
	for (const struct spe_cpu *other = monitor->spe_cpus; other < spe_cpu; other++)
		first_fault &= !other->failed;
	if (first_fault)
		note_fault(monitor, &error);
	spe_cpu->failed = true;
	spe_cpu->open_ns = now_ns + REOPEN_NS;
}

static void drain_spe_cpu(struct spe_monitor *monitor, struct spe_cpu *spe_cpu, int64_t now_ns)
{
	int64_t start_ns = monitor->options.cpu_clock_ns();
	size_t bytes = spe_tap_drain(&spe_cpu->tap);

	monitor->decoding_ns += monitor->options.cpu_clock_ns() - start_ns;
	monitor->decoded_bytes += bytes;
	spe_cpu->run_bytes += bytes;

	/* What was sampled at an earlier period says nothing about this one. */
	if (spe_cpu->tap.period == monitor->governor.period)
		spe_cpu->window_bytes += bytes;
	if (bytes >= spe_tap_aux_size() / 8)
		spe_cpu->flush_ns = next_flush_ns(spe_cpu, now_ns + FLUSH_NS);
}

static void restart_spe_cpu(struct spe_monitor *monitor, struct spe_cpu *spe_cpu, int64_t now_ns)
{
	struct spe_tap *tap = &spe_cpu->tap;
	int64_t running_ns = spe_tap_read_running(tap);

	/* A full ring hides how much was lost, but not how fast it filled. A hardware fault is another
	 * matter. */
	if (tap->stopped && !tap->faulted && running_ns > 0 && tap->period == monitor->governor.period) {
		spe_cpu->overflow_rate = (double)spe_cpu->run_bytes / (double)running_ns;
		monitor->overflowed = true;
	}

	/* Nothing tells that a CPU went offline and came back, but its event never runs again. */
	if (running_ns == 0 || spe_tap_restart(tap, monitor->governor.period) < 0)
		spe_tap_close(tap);
	spe_cpu->run_bytes = 0;
	spe_cpu->flush_ns = next_flush_ns(spe_cpu, now_ns);
}

/* Returns whether there was anything to do. */
static bool visit(struct spe_monitor *monitor, struct spe_cpu *spe_cpu, int64_t now_ns)
{
	struct spe_tap *tap = &spe_cpu->tap;
	bool online = cpulist_has(&monitor->online, tap->cpu);

	if (tap->fd < 0) {
		spe_cpu->failed &= online;
		if (!online || now_ns < spe_cpu->open_ns)
			return false;
		open_spe_cpu(monitor, spe_cpu, now_ns);
		return true;
	}
	if (!online) {
		spe_tap_close(tap);
		return true;
	}

	bool news = spe_tap_has_news(tap);

	if (news)
		drain_spe_cpu(monitor, spe_cpu, now_ns);
	if (!tap->stopped && tap->period == monitor->governor.period && now_ns < spe_cpu->flush_ns)
		return news;
	restart_spe_cpu(monitor, spe_cpu, now_ns);
	return true;
}

static void end_window(struct spe_monitor *monitor, int64_t now_ns)
{
	double window_ns = (double)MAX(now_ns - monitor->window_start_ns, PASS_NS);
	double ns_per_byte = (double)monitor->decoding_ns / (double)MAX(monitor->decoded_bytes, UINT64_C(1));
	struct spe_load load = { .overflowed = monitor->overflowed };
	bool any_failed = false;

	for (struct spe_cpu *spe_cpu = monitor->spe_cpus; spe_cpu < monitor->spe_cpus + monitor->n_spe_cpus;
	     spe_cpu++) {
		double bytes_per_ns = MAX((double)spe_cpu->window_bytes / window_ns, spe_cpu->overflow_rate);

		load.decoding += bytes_per_ns * ns_per_byte;
		load.rings_per_pass =
			MAX(load.rings_per_pass, bytes_per_ns * PASS_NS / (double)spe_tap_aux_size());
		any_failed |= spe_cpu->failed;
		spe_cpu->window_bytes = 0;
		spe_cpu->overflow_rate = 0;
	}
	if (!any_failed && !monitor->misconfigured)
		monitor->fault = (struct error){ 0 };
	spe_governor_steer(&monitor->governor, now_ns, &load);
	monitor->window_start_ns = now_ns;
	monitor->decoding_ns = 0;
	monitor->decoded_bytes = 0;
	monitor->overflowed = false;
}

static void read_online(struct spe_monitor *monitor)
{
	struct cpulist online;

	if (host_read_cpus(&online, monitor->host->sysfs, "devices/system/cpu/online") == 0)
		monitor->online = online;
}

/* Returns when the next spe_cpu is due. */
static int64_t continue_pass(struct spe_monitor *monitor, int64_t now_ns, int64_t cpu_limit_ns)
{
	if (monitor->next_spe_cpu == 0) {
		monitor->pass_start_ns = now_ns;
		read_online(monitor);
	}
	while (monitor->next_spe_cpu < monitor->n_spe_cpus)
		if (visit(monitor, &monitor->spe_cpus[monitor->next_spe_cpu++], now_ns) &&
		    monitor->options.cpu_clock_ns() >= cpu_limit_ns)
			return now_ns + LONGEST_TICK_NS + BREATHER_NS;
	monitor->next_spe_cpu = 0;
	if (monitor->overflowed || now_ns - monitor->window_start_ns >= WINDOW_NS)
		end_window(monitor, now_ns);
	return monitor->pass_start_ns + PASS_NS;
}

int64_t spe_monitor_tick(struct spe_monitor *monitor, int64_t now_ns)
{
	if (monitor->paused)
		return now_ns + SEARCH_NS;
	if (now_ns >= monitor->due_ns && monitor->devices.count == 0)
		search(monitor, now_ns);
	if (now_ns < monitor->due_ns)
		return monitor->due_ns;
	if (monitor->n_spe_cpus == 0)
		return now_ns + SEARCH_NS;

	int64_t start_ns = monitor->options.cpu_clock_ns();
	int64_t wanted_ns = continue_pass(monitor, now_ns, start_ns + LONGEST_TICK_NS);
	int64_t spent_ns = monitor->options.cpu_clock_ns() - start_ns;
	int64_t affordable_ns = spe_governor_charge(&monitor->governor, now_ns, spent_ns);

	monitor->cpu_ns += spent_ns;
	monitor->due_ns = MAX(MAX(wanted_ns, affordable_ns), now_ns + BREATHER_NS);
	return monitor->due_ns;
}

void spe_monitor_set_paused(struct spe_monitor *monitor, bool paused)
{
	if (paused == monitor->paused)
		return;
	monitor->paused = paused;
	monitor->next_spe_cpu = 0;
	monitor->due_ns = 0;
	for (size_t i = 0; i < monitor->n_spe_cpus; i++) {
		spe_tap_close(&monitor->spe_cpus[i].tap);
		monitor->spe_cpus[i].open_ns = 0;
	}
}

/* Of one device, or with NULL of all. */
static size_t count_open(const struct spe_monitor *monitor, const struct spe_series *series)
{
	size_t count = 0;

	for (size_t i = 0; i < monitor->n_spe_cpus; i++)
		count += monitor->spe_cpus[i].tap.fd >= 0 &&
			 (!series || monitor->spe_cpus[i].tap.series == series);
	return count;
}

bool spe_monitor_has_devices(const struct spe_monitor *monitor)
{
	return monitor->devices.count > 0;
}

bool spe_monitor_is_sampling(const struct spe_monitor *monitor)
{
	return count_open(monitor, NULL) > 0;
}

void spe_monitor_expose(struct spe_monitor *monitor, struct expose *expose)
{
	expose_single(expose, SERIES_SPE_AVAILABLE, monitor->devices.count > 0);
	expose_single(expose, SERIES_SPE_CPU_SECONDS, ns_to_seconds(monitor->cpu_ns));
	expose_family(expose, SERIES_SPE_CPUS);
	for (size_t i = 0; i < monitor->devices.count; i++) {
		struct spe_series *series = &monitor->series[i];
		size_t open = count_open(monitor, series);

		series->withheld = open == 0;
		series->period = monitor->governor.period;
		expose_value(expose, LABEL(NULL, "pmu", series->pmu), (double)open);
	}
	spe_series_expose(monitor->series, monitor->devices.count, expose);
}

void spe_monitor_describe(const struct spe_monitor *monitor, struct buf *out)
{
	size_t open = count_open(monitor, NULL);

	if (monitor->paused && monitor->devices.count)
		buf_add_text(out, "SPE is paused while another program has the PMU.");
	else if (open)
		buf_printf(out,
			   "SPE samples one operation in %" PRIu32
			   " on %zu CPU%s, within %g%% of one core.%s%s",
			   monitor->governor.period, open, plural_s(open), 100 * monitor->options.cpu_budget,
			   *monitor->fault.message ? " " : "", monitor->fault.message);
	else
		buf_add_text(out,
			     *monitor->fault.message ? monitor->fault.message : "SPE is sampling no CPU.");
}
