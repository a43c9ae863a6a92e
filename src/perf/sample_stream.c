#include "perf/sample_stream.h"

#include <inttypes.h>
#include <time.h>

#include "base/mem.h"
#include "base/parse.h"
#include "host/process.h"
#include "host/ring.h"

/* PERF_FORMAT_LOST, of Linux 6.0. A LOST record needs room in the ring, so the last losses never get one. */
#define READ_LOST (1U << 4)

#define LONGEST_SLEEP_NS (250 * NS_PER_MS)

struct sample_stream {
	const struct stream_request *request;
	struct symbolizer *symbolizer;
	struct tape tape;
	struct ring *rings;
	size_t n_rings;
	int *fds;
	size_t n_fds;

	/* What the kernel turned out to refuse. */
	bool without_kernel, without_lost_count;
};

void sample_stream_free(struct sample_stream *stream)
{
	if (!stream)
		return;
	for (size_t i = 0; i < stream->n_rings; i++)
		ring_unmap(&stream->rings[i]);
	for (size_t i = 0; i < stream->n_fds; i++)
		perf_close(stream->fds[i]);
	free(stream->rings);
	free(stream->fds);
	tape_release(&stream->tape);
	symbolizer_free(stream->symbolizer);
	free(stream);
}

static struct perf_event_attr sampling_attr(const struct sample_stream *stream, struct perf_event_attr attr)
{
	const struct stream_request *request = stream->request;

	attr.size = sizeof(attr);
	attr.freq = !request->period;
	attr.sample_period = request->period ? request->period : request->frequency;
	attr.sample_type = TAPE_SAMPLE_TYPE & ~(uint64_t)(request->period ? PERF_SAMPLE_PERIOD : 0);
	attr.read_format = stream->without_lost_count ? 0 : READ_LOST;
	attr.disabled = 1;
	/* Ahead of the daemon, which leaves no counter of a small PMU. */
	attr.pinned = attr.type != PERF_TYPE_SOFTWARE;
	attr.exclude_kernel |= stream->without_kernel;
	attr.exclude_hv |= stream->without_kernel;
	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = attr.sample_id_all = 1;
	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	attr.watermark = 1;
	attr.wakeup_watermark = (uint32_t)(request->ring_size / 4);
	return attr;
}

/* Asks for less until the kernel agrees. */
static int open_event(struct sample_stream *stream, const struct perf_event_attr *event, size_t thread,
		      int cpu)
{
	for (;;) {
		struct perf_event_attr attr = sampling_attr(stream, *event);
		int fd = target_open(stream->request->target, thread, &attr, cpu, -1);

		if (fd == -EINVAL && !stream->without_lost_count)
			stream->without_lost_count = true;
		else if (fd == -EACCES && !attr.exclude_kernel && !attr.exclude_user)
			stream->without_kernel = true;
		else
			return fd;
	}
}

static int explain_open_error(const struct stream_request *request, int code, struct error *error)
{
	uint64_t most;

	if (code == -EINVAL && !request->period &&
	    host_read_u64(&most, request->target->host->procfs, "sys/kernel/perf_event_max_sample_rate") ==
		    0 &&
	    request->frequency > most)
		return error_set(error, -ERANGE,
				 "the kernel allows %" PRIu64
				 " samples a second. Lower --frequency, or raise "
				 "kernel.perf_event_max_sample_rate.",
				 most);
	if (code == -EOPNOTSUPP || code == -ENOENT)
		return error_set(error, code,
				 "this host cannot sample that event. Use --event " CLOCK_EVENT ".");
	return target_explain(request->target, code, error);
}

static int open_cpu(struct sample_stream *stream, const struct perf_event_attr *event, int cpu,
		    struct error *error)
{
	const struct target *target = stream->request->target;
	int ring_fd = -1;

	for (size_t i = 0; i < target->n_threads; i++) {
		int fd = open_event(stream, event, i, cpu), r;

		if (target_can_skip(target, i, fd))
			continue;
		if (fd < 0)
			return explain_open_error(stream->request, fd, error);
		*ARRAY_APPEND(stream->fds, stream->n_fds) = fd;
		if (ring_fd >= 0) {
			r = perf_set_output(fd, ring_fd);
		} else {
			r = ring_map(ARRAY_APPEND(stream->rings, stream->n_rings), fd,
				     stream->request->ring_size);
			ring_fd = fd;
		}
		if (r < 0)
			return error_set(error, r,
					 "cannot set up the buffer of CPU %d: %s. Lower --buffer, or raise "
					 "kernel.perf_event_mlock_kb or 'ulimit -l'.",
					 cpu, strerror(-r));
	}
	return 0;
}

static int open_all(struct sample_stream *stream, const struct sampled_event *event, struct error *error)
{
	for (const struct sampled_event_part *part = event->parts; part < event->parts + event->n_parts;
	     part++) {
		int r = host_reserve_descriptors(
			stream->request->target->n_threads * (size_t)cpulist_count(&part->cpus), error);

		cpulist_foreach(cpu, &part->cpus)
			if (r >= 0)
				r = open_cpu(stream, &part->attr, cpu, error);
		if (r < 0)
			return r;
	}
	if (!stream->n_fds)
		return error_set(error, -ESRCH, "process %d has ended.", (int)stream->request->target->pid);
	return 0;
}

/* The kernel tells only of what is mapped from now on. */
static void read_address_spaces(struct sample_stream *stream)
{
	const struct target *target = stream->request->target;
	CLEANUP(processes_release) struct processes processes = { 0 };

	if (target->kind == TARGET_PROCESS)
		processes_list_family(target->host, target->pid, &processes);
	else
		processes_list(target->host, &processes);
	for (size_t i = 0; i < processes.count; i++)
		symbolizer_add_process(stream->symbolizer, processes.items[i].pid);
}

static int start_sampling(struct sample_stream *stream, struct error *error)
{
	for (size_t i = 0; i < stream->n_fds; i++) {
		int r = perf_enable(stream->fds[i]);

		if (r < 0)
			return error_set(error, r,
					 "the sampling cannot be started: %s. See the kernel's log.",
					 strerror(-r));
	}
	read_address_spaces(stream);
	return 0;
}

int sample_stream_open(const struct stream_request *request, const struct sampled_event *event,
		       struct sample_stream **out, struct error *error)
{
	CLEANUP(sample_stream_freep) struct sample_stream *stream = xcalloc(1, sizeof(*stream));

	stream->request = request;
	stream->symbolizer = symbolizer_new(request->target->host);
	symbolizer_check_inodes(stream->symbolizer);
	stream->tape.fixed_period = request->period;

	int r = open_all(stream, event, error);

	if (r == 0 && request->target->kind != TARGET_COMMAND)
		r = start_sampling(stream, error);
	if (r < 0)
		return r;
	*out = TAKE_PTR(stream);
	return 0;
}

static bool drain(void *context)
{
	struct sample_stream *stream = context;

	for (size_t i = 0; i < stream->n_rings; i++)
		ring_drain(&stream->rings[i], tape_add, &stream->tape);
	return true;
}

void sample_stream_run(struct sample_stream *stream, struct child *child, int64_t duration_ns)
{
	target_follow(stream->request->target,
		      &(struct target_wait){ child, stream->fds, stream->n_fds, LONGEST_SLEEP_NS, duration_ns,
					     drain, stream });
	for (size_t i = 0; i < stream->n_fds; i++)
		perf_disable(stream->fds[i]);
	drain(stream);
}

struct symbolizer *sample_stream_symbolizer(const struct sample_stream *stream)
{
	return stream->symbolizer;
}

static uint64_t count_lost(const struct sample_stream *stream)
{
	uint64_t total = 0, values[2];

	for (size_t i = 0; !stream->without_lost_count && i < stream->n_fds; i++)
		if (perf_read(stream->fds[i], values, sizeof(values)) == sizeof(values))
			total += values[1];
	return MAX(total, stream->tape.n_lost);
}

int sample_stream_play(struct sample_stream *stream, sample_fn *take, void *context, uint64_t *n_lost,
		       struct strings *warnings, struct error *error)
{
	if (stream->without_kernel)
		strings_add(warnings, "time in the kernel is left out. To include it, run as root or set "
				      "kernel.perf_event_paranoid to 1.");
	if (!stream->tape.n_samples)
		return error_set(error, -ENODATA,
				 "no samples: the program was idle or too brief, or the event did not occur. "
				 "Record for longer, or raise --frequency.");
	tape_play(&stream->tape, stream->symbolizer, take, context);
	*n_lost = count_lost(stream);
	if (*n_lost)
		strings_addf(warnings,
			     "%" PRIu64 " samples were lost, so the recording has gaps. Raise --buffer, or "
			     "sample less often.",
			     *n_lost);
	if (stream->tape.n_throttles)
		strings_addf(warnings,
			     "the kernel paused the sampling %" PRIu64
			     " times, so the recording has gaps. Sample less often.",
			     stream->tape.n_throttles);
	return 0;
}
