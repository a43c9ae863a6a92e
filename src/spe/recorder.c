#include "spe/recorder.h"

#include <linux/capability.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/parse.h"
#include "host/topology.h"
#include "perf/target.h"
#include "spe/period.h"
#include "spe/preamble.h"
#include "spe/source.h"

enum {
	PRIVILEGED_AUX_SIZE = 4 << 20,
	PLAIN_AUX_SIZE = 128 << 10,
	PRIVILEGED_DATA_SIZE = 512 << 10,
	PLAIN_DATA_SIZE = 256 << 10,
};

#define LONGEST_WAIT_NS (250 * NS_PER_MS)

/* One CPU's two events, which share their rings. */
struct channel {
	struct spe_recorder *recorder;
	int cpu, spe_fd, tracking_fd;
	struct ring ring;
	bool stopped, ends_damaged;
};

struct spe_recorder {
	const struct host *host;
	const struct spe_devices *devices;
	struct spe_recording options;
	struct target target;
	size_t data_size;
	bool rings_refused;

	struct channel *channels;
	struct spe_writer_event *events; /* each PMU that is used, then the tracking event */
	size_t n_channels, n_events;
	struct spe_writer writer;
	struct spe_recorded recorded;
};

/* perf's rule. */
static bool is_privileged(const struct host *host)
{
	char text[8192];

	if (host_read_text(text, sizeof(text), host->procfs, "sys/kernel/perf_event_paranoid") == 0 &&
	    *text == '-')
		return true;
	host_read_text(text, sizeof(text), host->procfs, "self/status");

	const char *line = strstr(text, "CapEff:");
	uint64_t capabilities = line ? strtoull(line + strlen("CapEff:"), NULL, 16) : 0;

	return (capabilities >> CAP_SYS_ADMIN | capabilities >> CAP_PERFMON) & 1;
}

static void close_events(struct spe_recorder *recorder)
{
	for (size_t i = 0; i < recorder->n_channels; i++) {
		perf_close(recorder->channels[i].tracking_fd);
		ring_unmap(&recorder->channels[i].ring);
		perf_close(recorder->channels[i].spe_fd);
	}
	for (size_t i = 0; i < recorder->n_events; i++)
		free(recorder->events[i].ids);
	recorder->n_channels = recorder->n_events = 0;
}

static void recorder_release(struct spe_recorder *recorder)
{
	close_events(recorder);
	spe_writer_release(&recorder->writer);
	target_release(&recorder->target);
	free(recorder->channels);
	free(recorder->events);
}

static void set_scope(const struct spe_recorder *recorder, struct perf_event_attr *attr)
{
	attr->sample_type |= SPE_SAMPLE_ID;
	attr->sample_id_all = true;
	/* As the kernel will get them: the file keeps a copy. */
	attr->inherit = attr->enable_on_exec = recorder->target.pid >= 0;
}

static int encode(const struct spe_recorder *recorder, const struct spe_device *device,
		  struct perf_event_attr *attr, struct error *error)
{
	const struct spe_recording *options = &recorder->options;
	int r = spe_device_encode(device, &options->filter, recorder->recorded.period, attr, error);

	r = r ?: pmu_set_field(device->pmu, "ts_enable", 1, attr, error);
	if (options->physical_addresses)
		r = r ?: pmu_set_field(device->pmu, "pa_enable", 1, attr, error);
	attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_DATA_SRC;
	attr->exclude_kernel = options->user_only;
	attr->exclude_user = options->kernel_only;
	set_scope(recorder, attr);
	return r;
}

static int open_event(const struct spe_recorder *recorder, struct spe_writer_event *event, int cpu, int *fd,
		      struct error *error)
{
	*fd = target_open(&recorder->target, 0, &event->attr, cpu, -1);

	int r = *fd < 0 ? *fd : perf_get_id(*fd, ARRAY_APPEND(event->ids, event->n_ids));

	if (r == -EACCES && recorder->options.physical_addresses)
		return error_set(error, r,
				 "physical addresses need CAP_PERFMON. Run as root, or do without them.");
	return r < 0 ? spe_explain_open_error(recorder->host, r, cpu, recorder->target.pid < 0, error) : 0;
}

static int open_device(struct spe_recorder *recorder, const struct spe_device *device, struct cpulist cpus,
		       struct error *error)
{
	cpulist_intersect(&cpus, &device->pmu->cpus);
	if (cpulist_count(&cpus) == 0)
		return 0;

	struct spe_writer_event *event = ARRAY_APPEND(recorder->events, recorder->n_events);
	int r = encode(recorder, device, &event->attr, error);

	for (int cpu = cpulist_next(&cpus, 0); cpu >= 0 && r == 0; cpu = cpulist_next(&cpus, cpu + 1)) {
		struct channel *channel = ARRAY_APPEND(recorder->channels, recorder->n_channels);

		*channel = (struct channel){ .recorder = recorder, .cpu = cpu, .tracking_fd = -1 };
		r = open_event(recorder, event, cpu, &channel->spe_fd, error);
		if (r < 0)
			break;
		r = spe_map_rings(&channel->ring, channel->spe_fd, ring_round_size(recorder->data_size),
				  MAX(recorder->options.aux_size, SPE_FEWEST_AUX_PAGES * perf_page_size()),
				  error);
		recorder->rings_refused = r < 0;
	}
	return r;
}

static int open_tracking(struct spe_recorder *recorder, struct error *error)
{
	struct spe_writer_event *event = ARRAY_APPEND(recorder->events, recorder->n_events);

	event->attr = (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(event->attr),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP,
		.disabled = true,
		.exclude_kernel = true,
		.exclude_hv = true,
		.mmap = true,
		.mmap2 = true,
		.comm = true,
		.comm_exec = true,
		.task = true,
		.context_switch = true,
	};
	set_scope(recorder, &event->attr);
	for (size_t i = 0; i < recorder->n_channels; i++) {
		struct channel *channel = &recorder->channels[i];
		int r = open_event(recorder, event, channel->cpu, &channel->tracking_fd, error);

		if (r < 0)
			return r;
		r = perf_set_output(channel->tracking_fd, channel->spe_fd);
		if (r < 0)
			return error_set(error, r, "the events of CPU %d cannot share a ring: %s.",
					 channel->cpu, strerror(-r));
	}
	return 0;
}

static int open_events(struct spe_recorder *recorder, struct error *error)
{
	struct cpulist cpus;
	int r = host_read_cpus(&cpus, recorder->host->sysfs, "devices/system/cpu/online");

	close_events(recorder);
	recorder->rings_refused = false;
	if (r < 0)
		return error_set(error, r, "the online CPUs cannot be read from %s: %s. Check --path.sysfs.",
				 recorder->host->sysfs, strerror(-r));
	if (recorder->options.cpus)
		cpulist_intersect(&cpus, recorder->options.cpus);
	r = host_reserve_descriptors(2 * (size_t)cpulist_count(&cpus) + 16, error);
	for (size_t i = 0; i < recorder->devices->count && r == 0; i++)
		r = open_device(recorder, &recorder->devices->items[i], cpus, error);
	if (r == 0 && recorder->n_channels == 0)
		return error_set(error, -ENODEV,
				 "none of the chosen CPUs is online and has SPE. Choose others.");
	return r ?: open_tracking(recorder, error);
}

/* What the user did not ask for gives way when the kernel refuses it. */
static int open_as_allowed(struct spe_recorder *recorder, struct error *error)
{
	struct spe_recording *options = &recorder->options;
	bool large = is_privileged(recorder->host), size_chosen = options->aux_size != 0;

	for (;;) {
		recorder->data_size = large ? PRIVILEGED_DATA_SIZE : PLAIN_DATA_SIZE;
		if (!size_chosen)
			options->aux_size = large ? PRIVILEGED_AUX_SIZE : PLAIN_AUX_SIZE;

		int r = open_events(recorder, error);

		if (recorder->rings_refused && large)
			large = false;
		else if (r == -EACCES && recorder->target.pid >= 0 && !options->user_only &&
			 !options->kernel_only)
			options->user_only = true;
		else
			return r;
	}
}

static void on_record(void *context, const struct perf_event_header *record)
{
	struct channel *channel = context;
	struct spe_recorder *recorder = channel->recorder;

	spe_writer_add(&recorder->writer, record);
	if (record->type == PERF_RECORD_AUX) {
		uint64_t flags = ((const struct perfdata_aux *)record)->flags;

		spe_spans_add(&recorder->recorded.spans, flags);
		channel->stopped |= (flags & PERF_AUX_FLAG_TRUNCATED) != 0;
		channel->ends_damaged |= (flags & PERF_AUX_FLAG_PARTIAL) != 0;
	} else if (record->type == PERF_RECORD_LOST) {
		recorder->recorded.lost_events += ((const uint64_t *)record)[2];
		channel->stopped = true; /* the lost record may have said so */
	}
}

static void drain(struct spe_recorder *recorder, bool go_on)
{
	for (size_t i = 0; i < recorder->n_channels; i++) {
		struct channel *channel = &recorder->channels[i];
		struct perfdata_auxtrace auxtrace = { .ring = (uint32_t)i,
						      .tid = recorder->target.pid,
						      .cpu = channel->cpu };
		struct ring_span span;

		ring_drain(&channel->ring, on_record, channel);

		size_t size = ring_aux_peek(&channel->ring, &span);

		if (size)
			spe_writer_add_aux(&recorder->writer, auxtrace, &span, channel->ends_damaged);
		ring_aux_consume(&channel->ring, size);
		if (channel->stopped && go_on)
			perf_enable(channel->spe_fd);
		channel->stopped = channel->ends_damaged = false;
	}
	spe_writer_end_round(&recorder->writer);
}

static int enable_all(struct spe_recorder *recorder, bool tracking, struct error *error)
{
	for (size_t i = 0; i < recorder->n_channels; i++) {
		const struct channel *channel = &recorder->channels[i];
		int r = perf_enable(tracking ? channel->tracking_fd : channel->spe_fd);

		if (r < 0)
			return error_set(error, r, "SPE cannot be started on CPU %d: %s.", channel->cpu,
					 strerror(-r));
	}
	return 0;
}

static int start(struct spe_recorder *recorder, struct child *child, struct error *error)
{
	struct spe_writer *writer = &recorder->writer;
	const struct perf_event_mmap_page *control = recorder->channels[0].ring.control;
	int r = spe_writer_open(writer, recorder->options.path, recorder->events, recorder->n_events, error);

	if (r < 0)
		return r;
	if (!control->cap_user_time_zero)
		log_warn("this kernel does not say how SPE's timestamps relate to its clock, so samples may "
			 "lack symbols. Linux 5.9 and later do.");
	preamble_add_hardware(writer, control, recorder->events[0].attr.type);
	preamble_add_kernel(writer, recorder->host);
	spe_writer_end_round(writer);

	/* Tracking comes first, so that nothing that changes while /proc is read is missed. */
	if (recorder->target.pid < 0 && (r = enable_all(recorder, true, error)) == 0) {
		preamble_add_processes(writer, recorder->host);
		spe_writer_end_round(writer);
		r = enable_all(recorder, false, error);
	}
	if (r == 0 && !writer->failure)
		r = child_run(child, error);
	return r ?: spe_writer_publish(writer, error);
}

static bool drain_and_go_on(void *context)
{
	struct spe_recorder *recorder = context;

	drain(recorder, true);
	return !recorder->writer.failure;
}

static void follow(struct spe_recorder *recorder, struct child *child)
{
	size_t count = recorder->n_channels;
	CLEANUP(freep) int *fds = xcalloc(count, sizeof(*fds));

	for (size_t i = 0; i < count; i++)
		fds[i] = recorder->channels[i].spe_fd;
	if (!recorder->writer.failure)
		target_follow(&recorder->target, &(struct target_wait){ child, fds, count, LONGEST_WAIT_NS, 0,
									drain_and_go_on, recorder });
	for (size_t i = 0; i < count; i++) {
		int r = perf_disable(recorder->channels[i].spe_fd);

		if (r < 0)
			log_warn("the last records of CPU %d may be missing: SPE did not stop: %s",
				 recorder->channels[i].cpu, strerror(-r));
		perf_disable(recorder->channels[i].tracking_fd);
	}
	drain(recorder, false);
}

/* The file has room for one MIDR, so cores that number their data sources differently get none. */
static uint32_t common_midr(const struct spe_recorder *recorder)
{
	uint32_t midr = topology_read_midr(recorder->host, recorder->channels[0].cpu);

	for (size_t i = 1; i < recorder->n_channels; i++)
		if (spe_encoding_of(topology_read_midr(recorder->host, recorder->channels[i].cpu)) !=
		    spe_encoding_of(midr))
			return 0;
	return midr;
}

int spe_record(const struct host *host, const struct spe_devices *devices,
	       const struct spe_recording *recording, struct child *child, struct spe_recorded *recorded,
	       struct error *error)
{
	CLEANUP(recorder_release)
	struct spe_recorder recorder = {
		.host = host,
		.devices = devices,
		.options = *recording,
	};

	if (recording->cpu_wide || !child->pid)
		target_host(&recorder.target, host);
	else
		target_command(&recorder.target, host, child);
	for (size_t i = 0; i < devices->count; i++)
		recorder.recorded.period =
			MAX(recorder.recorded.period,
			    spe_round_period(recording->period, devices->items[i].min_interval));

	int r = open_as_allowed(&recorder, error) ?: start(&recorder, child, error);

	if (r < 0)
		return r;
	if (recorder.options.user_only && !recording->user_only)
		log_info("recording user code only: sampling the kernel needs CAP_PERFMON, or "
			 "kernel.perf_event_paranoid at 1.");
	if (!child->pid)
		log_info("recording SPE on %zu CPUs; Ctrl-C ends it.", recorder.n_channels);

	uint32_t midr = common_midr(&recorder);

	follow(&recorder, child);
	r = spe_writer_finish(&recorder.writer, host, midr, error);
	*recorded = recorder.recorded;
	recorded->aux_bytes = recorder.writer.aux_bytes;
	return r;
}
