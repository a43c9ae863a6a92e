#include "perf/sample_stream.h"

#include <inttypes.h>
#include <time.h>

#include "base/keymap.h"
#include "base/mem.h"
#include "base/parse.h"
#include "host/process.h"
#include "host/ring.h"

/* PERF_FORMAT_LOST, of Linux 6.0. A LOST record needs room in the ring, so the last losses never get one. */
#define READ_LOST (1U << 4)

#define USUAL_INTERVAL_NS (20 * NS_PER_MS)

/* A record may appear in its ring this long after its time, if a hypervisor stops the CPU that writes it. */
#define REORDERING_NS (100 * NS_PER_MS)

struct sample_stream {
	const struct stream_request *request;
	struct symbolizer *symbolizer;
	struct tape tape;
	struct ring *rings;
	size_t n_rings;
	int *fds;
	size_t n_fds;
	struct keymap ids; /* with several events, numbered as `fds` */
	size_t *event_of_id, n_ids;

	sample_fn *take;
	void *context;
	int64_t played_ns;
	uint64_t n_lost_before;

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
	keymap_release(&stream->ids);
	free(stream->event_of_id);
	tape_release(&stream->tape);
	symbolizer_free(stream->symbolizer);
	free(stream);
}

/* Where one event is to be opened. */
struct event_site {
	size_t event, thread;
	int cpu, leader_fd;
};

static struct perf_event_attr sampling_attr(const struct sample_stream *stream, struct perf_event_attr attr,
					    const struct event_site *site)
{
	const struct stream_request *request = stream->request;

	attr.size = sizeof(attr);
	attr.freq = !request->period;
	attr.sample_period = request->period ? request->period : request->frequency;
	attr.sample_type = stream->tape.sample_type;
	attr.sample_regs_user = request->registers;
	attr.sample_stack_user = request->stack_size;
	attr.read_format = stream->without_lost_count ? 0 : READ_LOST;
	attr.disabled = site->leader_fd < 0;
	/* Ahead of the daemon, which leaves no counter of a small PMU. */
	attr.pinned = attr.type != PERF_TYPE_SOFTWARE && site->leader_fd < 0;
	/* Without it, the driver leaves a disabled leader out when it checks that the group fits. */
	attr.enable_on_exec = attr.pinned;
	attr.exclude_kernel |= stream->without_kernel;
	attr.exclude_hv |= stream->without_kernel;
	attr.exclude_idle = request->without_idle && attr.type == PERF_TYPE_SOFTWARE;
	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = site->event == 0;
	attr.sample_id_all = 1;
	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	attr.watermark = 1;
	attr.wakeup_watermark = (uint32_t)(request->ring_size / 4);
	return attr;
}

/* Asks for less until the kernel agrees. */
static int open_event(struct sample_stream *stream, const struct perf_event_attr *event,
		      const struct event_site *site)
{
	for (;;) {
		struct perf_event_attr attr = sampling_attr(stream, *event, site);
		int fd =
			target_open(stream->request->target, site->thread, &attr, site->cpu, site->leader_fd);
		bool may_be_old = fd == -EINVAL && !stream->n_fds;

		if (may_be_old && !stream->without_lost_count)
			stream->without_lost_count = true;
		else if (may_be_old && attr.sample_type & PERF_SAMPLE_CGROUP)
			stream->tape.sample_type &= ~(uint64_t)PERF_SAMPLE_CGROUP;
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
	if (code == -ENOENT && request->target->kind == TARGET_CGROUP)
		return error_set(error, code,
				 "the kernel cannot sample that cgroup: its perf_event controller is not on "
				 "cgroup v2. Use --pid or --all.");
	if (code == -EOPNOTSUPP || code == -ENOENT)
		return error_set(error, code,
				 "this host cannot sample that event. Use --event " CLOCK_EVENT ".");
	return target_explain(request->target, code, error);
}

static int add_event(struct sample_stream *stream, int fd, const struct event_site *site, int *ring_fd,
		     struct error *error)
{
	uint64_t id;
	int r;

	*ARRAY_APPEND(stream->fds, stream->n_fds) = fd;
	if (stream->tape.sample_type & PERF_SAMPLE_IDENTIFIER && perf_get_id(fd, &id) == 0) {
		keymap_number(&stream->ids, id, 0);
		*ARRAY_APPEND(stream->event_of_id, stream->n_ids) = site->event;
	}
	if (*ring_fd >= 0) {
		r = perf_set_output(fd, *ring_fd);
	} else {
		r = ring_map(ARRAY_APPEND(stream->rings, stream->n_rings), fd, stream->request->ring_size);
		*ring_fd = fd;
	}
	if (r < 0)
		return error_set(error, r,
				 "cannot set up the buffer of CPU %d: %s. Lower --buffer, or raise "
				 "kernel.perf_event_mlock_kb or 'ulimit -l'.",
				 site->cpu, strerror(-r));
	return 0;
}

static int open_thread(struct sample_stream *stream, const struct sampled_event *events, size_t n_events,
		       struct event_site site, int *ring_fd, struct error *error)
{
	int group_fd = -1, r = 0;

	for (; r == 0 && site.event < n_events; site.event++) {
		const struct perf_event_attr *attr = sampled_event_on(&events[site.event], site.cpu);

		if (!attr)
			continue;
		site.leader_fd = attr->type == PERF_TYPE_SOFTWARE ? -1 : group_fd;

		int fd = open_event(stream, attr, &site);

		if (target_can_skip(stream->request->target, site.thread, fd))
			return 0;
		if (fd == -EINVAL && site.leader_fd >= 0)
			return error_set(
				error, -ENOSPC,
				"the counters of CPU %d hold only %zu of these %zu events. Record fewer "
				"at a time.",
				site.cpu, site.event, n_events);
		if (fd < 0)
			return explain_open_error(stream->request, fd, error);
		if (attr->type != PERF_TYPE_SOFTWARE && group_fd < 0)
			group_fd = fd;
		r = add_event(stream, fd, &site, ring_fd, error);
	}
	return r;
}

static int open_all(struct sample_stream *stream, const struct sampled_event *events, size_t n_events,
		    struct error *error)
{
	const struct target *target = stream->request->target;
	struct cpulist cpus = { 0 };

	for (size_t i = 0; i < events->n_parts; i++)
		cpulist_foreach(cpu, &events->parts[i].cpus)
			cpulist_add(&cpus, cpu);

	int r = host_reserve_descriptors(n_events * target->n_threads * (size_t)cpulist_count(&cpus), error);

	cpulist_foreach(cpu, &cpus) {
		int ring_fd = -1;

		for (size_t i = 0; r >= 0 && i < target->n_threads; i++)
			r = open_thread(stream, events, n_events,
					(struct event_site){ .thread = i, .cpu = cpu }, &ring_fd, error);
	}
	if (r >= 0 && !stream->n_fds)
		return error_set(error, -ESRCH, "process %d has ended.", (int)target->pid);
	return MIN(r, 0);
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

int sample_stream_open(const struct stream_request *request, const struct sampled_event *events,
		       size_t n_events, struct sample_stream **out, struct error *error)
{
	CLEANUP(sample_stream_freep) struct sample_stream *stream = xcalloc(1, sizeof(*stream));

	stream->request = request;
	stream->symbolizer = symbolizer_new(request->target->host);
	symbolizer_go_live(stream->symbolizer, request->target->kind == TARGET_COMMAND);
	/* With PERF_SAMPLE_PERIOD, a software event takes a sample each time, whatever its fixed period. */
	stream->tape = (struct tape){
		.symbolizer = stream->symbolizer,
		.sample_type = TAPE_SAMPLE_TYPE | request->sample_type |
			       (request->period ? 0 : PERF_SAMPLE_PERIOD) |
			       (n_events > 1 ? PERF_SAMPLE_IDENTIFIER : 0),
		.n_registers = (size_t)__builtin_popcountll(request->registers),
		.fixed_period = request->period,
	};

	int r = open_all(stream, events, n_events, error);

	if (r == 0 && request->target->kind != TARGET_COMMAND)
		r = start_sampling(stream, error);
	if (r < 0)
		return r;
	*out = TAKE_PTR(stream);
	return 0;
}

static void drain(struct sample_stream *stream)
{
	for (size_t i = 0; i < stream->n_rings; i++)
		ring_drain(&stream->rings[i], tape_add, &stream->tape);
}

static bool drain_and_play(void *context)
{
	struct sample_stream *stream = context;
	int64_t settled_ns = perf_now_ns() - REORDERING_NS;

	drain(stream);
	if (stream->take && settled_ns >= stream->played_ns + REORDERING_NS) {
		tape_play(&stream->tape, (uint64_t)settled_ns, stream->take, stream->context);
		stream->played_ns = settled_ns;
	}
	return true;
}

void sample_stream_run(struct sample_stream *stream, struct child *child, int64_t duration_ns,
		       sample_fn *take, void *context)
{
	stream->take = take;
	stream->context = context;
	target_follow(stream->request->target,
		      &(struct target_wait){ child, stream->fds, stream->n_fds,
					     stream->request->interval_ns ?: USUAL_INTERVAL_NS, duration_ns,
					     drain_and_play, stream });
}

void sample_stream_stop(struct sample_stream *stream)
{
	for (size_t i = 0; i < stream->n_fds; i++)
		perf_disable(stream->fds[i]);
	drain(stream);
}

void sample_stream_play(struct sample_stream *stream, sample_fn *take, void *context)
{
	drain(stream);
	tape_play(&stream->tape, UINT64_MAX, take, context);
}

struct symbolizer *sample_stream_symbolizer(const struct sample_stream *stream)
{
	return stream->symbolizer;
}

size_t sample_stream_event_of(const struct sample_stream *stream, const struct tape_sample *sample)
{
	long number = keymap_find(&stream->ids, sample->id, 0);

	return number < 0 ? 0 : stream->event_of_id[number];
}

int sample_stream_check(const struct sample_stream *stream, struct error *error)
{
	if (stream->tape.n_samples)
		return 0;
	return error_set(error, -ENODATA,
			 "no samples: the program was idle or too brief, or the event did not occur. "
			 "Record for longer, or raise --frequency.");
}

uint64_t sample_stream_gaps(struct sample_stream *stream, struct strings *warnings)
{
	uint64_t counted = 0, n_lost = stream->n_lost_before;
	bool was_evicted = false;

	for (size_t i = 0; i < stream->n_fds; i++) {
		uint64_t values[2];
		ssize_t size = perf_read(stream->fds[i], values, sizeof(values));

		counted += size == sizeof(values) ? values[1] : 0;
		was_evicted |= size == 0; /* a pinned group that found no room */
	}
	stream->n_lost_before = MAX(MAX(counted, stream->tape.n_lost), n_lost);
	n_lost = stream->n_lost_before - n_lost;
	if (stream->without_kernel)
		strings_add(warnings, "time in the kernel is left out. To include it, run as root or set "
				      "kernel.perf_event_paranoid to 1.");
	if (was_evicted)
		strings_add(warnings, "another program holds counters, so some CPUs took no samples. 'pmuctl "
				      "doctor' names it.");
	if (n_lost)
		strings_addf(warnings,
			     "%" PRIu64 " samples were lost, so the recording has gaps. Raise --buffer, or "
			     "sample less often.",
			     n_lost);
	if (stream->tape.n_throttles)
		strings_addf(warnings,
			     "the kernel paused the sampling %" PRIu64
			     " times, so the recording has gaps. Sample less often.",
			     stream->tape.n_throttles);
	stream->tape.n_throttles = 0;
	return n_lost;
}
