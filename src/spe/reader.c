/*
 * The second pass. AUX bytes reach the file long after the MMAP and COMM records of the same moment, so each
 * ring has a cursor of its own, and all are brought up to the time of a change before it is applied.
 */
#include "spe/reader.h"

#include <inttypes.h>

#include "base/mem.h"
#include "base/progress.h"
#include "spe/decoder.h"
#include "spe/index.h"
#include "spe/period.h"

enum {
	ALL_BUFFERS = 8 << 20,
	LARGEST_BUFFER = 128 << 10,
	SMALLEST_BUFFER = 4 << 10,
	TID_LIMIT = 1 << 22,
	TIDS_PER_PAGE = 1 << 10,
};

#define NEVER UINT64_MAX
#define TYPICAL (1U << SPE_PC | 1U << SPE_OPERATION | 1U << SPE_TOTAL_LATENCY)

struct thread {
	pid_t pid, tid;
};

struct cursor {
	const struct spe_track *track;
	struct spe_decoder decoder;
	struct file_window bytes, switches;
	size_t chunk, cut, run;
	uint64_t chunk_done, run_done;
	bool was_cut;

	struct spe_sample sample; /* decoded and not yet handed over, if it has a record */
	uint64_t due_ns;
	pid_t chunk_tid;
	struct thread running, next_running;
	uint64_t next_switch_ns;
};

struct spe_reader {
	const struct spe_reading *reading;
	struct input input;
	struct spe_index index;
	struct progress progress;
	struct cursor *cursors;
	size_t n_cursors;
	uint64_t bytes_read, typical_records, layout;
	pid_t *pids[TID_LIMIT / TIDS_PER_PAGE]; /* of threads; 0 for one that is not known */
};

static void set_pid(struct spe_reader *reader, struct thread thread)
{
	if (thread.tid <= 0 || thread.tid >= TID_LIMIT)
		return;

	pid_t **page = &reader->pids[thread.tid / TIDS_PER_PAGE];

	if (!*page)
		*page = xcalloc(TIDS_PER_PAGE, sizeof(pid_t));
	(*page)[thread.tid % TIDS_PER_PAGE] = thread.pid;
}

static pid_t get_pid(const struct spe_reader *reader, pid_t tid)
{
	const pid_t *page = tid > 0 && tid < TID_LIMIT ? reader->pids[tid / TIDS_PER_PAGE] : NULL;

	return page && page[tid % TIDS_PER_PAGE] ? page[tid % TIDS_PER_PAGE] : tid;
}

static struct thread read_thread(const uint8_t *bytes)
{
	return (struct thread){ (pid_t)read_u32(bytes), (pid_t)read_u32(bytes + 4) };
}

/* Notes the switch, and returns true, if it says who runs next on the cursor's CPU. */
static bool take_switch(struct spe_reader *reader, struct cursor *cursor, const uint8_t *record)
{
	struct perf_event_header header = read_header(record);
	struct sample_id id = spe_index_sample_id(&reader->index, record, header.size);
	struct thread own = { id.pid, id.tid };
	bool out = header.type != PERF_RECORD_ITRACE_START && (header.misc & PERF_RECORD_MISC_SWITCH_OUT);

	if (id.cpu != cursor->track->cpu)
		return false;
	if (out && cursor->running.tid < 0)
		cursor->running = own;
	if (out && header.type == PERF_RECORD_SWITCH)
		return false;
	cursor->next_running = out || header.type == PERF_RECORD_ITRACE_START ? read_thread(record + 8) : own;
	cursor->next_switch_ns = id.time_ns;
	return true;
}

static void find_next_switch(struct spe_reader *reader, struct cursor *cursor)
{
	cursor->next_switch_ns = NEVER;
	for (; cursor->run < cursor->track->n_switch_runs; cursor->run++, cursor->run_done = 0) {
		const struct perfdata_section *run = &cursor->track->switch_runs[cursor->run];

		while (cursor->run_done < run->size) {
			uint64_t offset = run->offset + cursor->run_done;
			const uint8_t *bytes = window_get(&cursor->switches, offset, 8);
			struct perf_event_header header =
				bytes ? read_header(bytes) : (struct perf_event_header){ 0 };

			if (header.size < sizeof(header))
				break;
			cursor->run_done += header.size;
			bytes = is_switch(header.type) ? window_get(&cursor->switches, offset, header.size)
						       : NULL;
			if (bytes && take_switch(reader, cursor, bytes))
				return;
		}
	}
}

static bool cut_once(struct cursor *cursor)
{
	if (cursor->was_cut)
		return false;
	spe_decoder_cut(&cursor->decoder);
	cursor->was_cut = true;
	return true;
}

/* Gives the decoder more to do. Returns false at the end of the track. */
static bool feed(struct spe_reader *reader, struct cursor *cursor)
{
	const struct spe_track *track = cursor->track;

	while (cursor->chunk < track->n_chunks && cursor->chunk_done == track->chunks[cursor->chunk].size) {
		cursor->chunk++;
		cursor->chunk_done = 0;
	}
	if (cursor->chunk == track->n_chunks)
		return cut_once(cursor);

	const struct spe_chunk *chunk = &track->chunks[cursor->chunk];
	uint64_t position = chunk->aux_offset + cursor->chunk_done;
	uint64_t size = MIN(chunk->size - cursor->chunk_done, cursor->bytes.capacity);
	bool broken = cursor->chunk_done == 0 && cursor->chunk > 0 &&
		      chunk[-1].aux_offset + chunk[-1].size != position &&
		      spe_decoder_inside_packet(&cursor->decoder);

	for (; cursor->cut < track->n_cuts && track->cuts[cursor->cut] <= position; cursor->cut++)
		broken = true;
	if (broken && cut_once(cursor))
		return true;
	if (cursor->cut < track->n_cuts)
		size = MIN(size, track->cuts[cursor->cut] - position);

	const uint8_t *bytes =
		window_load(&cursor->bytes, chunk->file_offset + cursor->chunk_done, (size_t)size);

	if (!bytes)
		return false;
	if (!spe_decoder_inside_packet(&cursor->decoder))
		spe_decoder_seek(&cursor->decoder, position);
	spe_decoder_feed(&cursor->decoder, bytes, (size_t)size);
	cursor->chunk_done += size;
	cursor->chunk_tid = chunk->tid;
	cursor->was_cut = false;
	reader->bytes_read += size;
	progress_update(&reader->progress, reader->bytes_read, reader->index.aux_bytes);
	return true;
}

static uint64_t ticks_to_ns(const struct perfdata_time_conv *clock, uint64_t ticks)
{
	if (clock->is_short)
		ticks = clock->cycles + ((ticks - clock->cycles) & clock->mask);

	uint64_t low = ticks & ((UINT64_C(1) << clock->shift) - 1);

	return clock->zero + (ticks >> clock->shift) * clock->mult + (low * clock->mult >> clock->shift);
}

/* A record whose time is not known follows the one before it; with none before, it follows every change. */
static inline void decode_next(struct spe_reader *reader, struct cursor *cursor)
{
	const struct spe_record *record;

	while (!(record = spe_decoder_next(&cursor->decoder)) && feed(reader, cursor))
		;
	cursor->sample.record = record;
	cursor->sample.time_ns = 0;
	if (!record || !spe_has(record, SPE_TIMESTAMP))
		return;
	cursor->sample.time_ns = record->values[SPE_TIMESTAMP];
	if (reader->index.clock.mult)
		cursor->due_ns = cursor->sample.time_ns =
			ticks_to_ns(&reader->index.clock, cursor->sample.time_ns);
}

static inline void find_thread(struct spe_reader *reader, struct cursor *cursor)
{
	struct spe_sample *sample = &cursor->sample;
	const struct spe_record *record = sample->record;

	while (cursor->next_switch_ns <= cursor->due_ns && cursor->due_ns != NEVER) {
		cursor->running = cursor->next_running;
		set_pid(reader, cursor->running);
		find_next_switch(reader, cursor);
	}
	if (spe_has(record, SPE_CONTEXT_EL2))
		sample->tid = (pid_t)record->values[SPE_CONTEXT_EL2];
	else if (spe_has(record, SPE_CONTEXT_EL1))
		sample->tid = (pid_t)record->values[SPE_CONTEXT_EL1];
	else if (cursor->running.tid >= 0 && cursor->due_ns != NEVER)
		sample->tid = cursor->running.tid;
	else
		sample->tid = cursor->chunk_tid;
	sample->pid = sample->tid == cursor->running.tid ? cursor->running.pid : get_pid(reader, sample->tid);
}

static void advance_all(struct spe_reader *reader, uint64_t until_ns, bool to_the_end)
{
	for (size_t i = 0; i < reader->n_cursors; i++) {
		struct cursor *cursor = &reader->cursors[i];

		cursor->sample.layout = reader->layout;
		while (cursor->sample.record && (to_the_end || cursor->due_ns < until_ns)) {
			find_thread(reader, cursor);
			reader->reading->on_sample(reader->reading->context, &cursor->sample);
			reader->index.summary.records++;
			reader->typical_records += (cursor->sample.record->present & TYPICAL) == TYPICAL;
			decode_next(reader, cursor);
		}
	}
}

static void apply_changes(struct spe_reader *reader)
{
	CLEANUP(window_discard)
	struct file_window window = { .input = &reader->input, .capacity = UINT16_MAX };

	for (size_t i = 0; i < reader->index.n_changes; i++) {
		const struct spe_change *change = &reader->index.changes[i];
		const uint8_t *record = window_load(&window, change->file_offset, 8);
		struct perf_event_header header =
			record ? read_header(record) : (struct perf_event_header){ 0 };

		/* Loading puts it at the start of the buffer, where it is aligned. */
		record = header.size >= 16 ? window_load(&window, change->file_offset, header.size) : NULL;
		if (!record)
			continue;
		advance_all(reader, change->time_ns, false);

		struct thread thread = read_thread(record + 8);

		if (header.type == PERF_RECORD_FORK && header.size >= 24)
			thread.tid = (pid_t)read_u32(record + 16);
		set_pid(reader, thread);
		if (reader->reading->symbolizer)
			symbolizer_add_record(reader->reading->symbolizer, (const void *)record);
		reader->layout++;
	}
}

/*
 * The driver raises a short period to the core's minimum; since Linux 6.17, only to 256. Returns 0 where the
 * file holds a short one, such as the 1 of old versions of perf, and not that minimum.
 */
static uint32_t effective_period(const struct spe_index *index, const struct spe_track *track)
{
	enum { USUAL_MIN_INTERVAL = 1024 };
	bool is_relaxed = strverscmp(index->release, "6.17") >= 0;

	if (!index->period || (!is_relaxed && !track->min_interval && index->period < USUAL_MIN_INTERVAL))
		return 0;
	return spe_round_period(index->period, MAX(is_relaxed ? 0 : track->min_interval, SPE_PERIOD_STEP));
}

static void start_cursor(struct spe_reader *reader, struct cursor *cursor, const struct spe_track *track,
			 size_t buffer_size)
{
	struct spe_index *index = &reader->index;

	*cursor = (struct cursor){
		.track = track,
		.bytes = { .input = &reader->input, .capacity = buffer_size },
		.switches = { .input = &reader->input, .capacity = SMALLEST_BUFFER },
		.sample = { .cpu = track->cpu,
			    .midr = track->midr ?: index->midr,
			    .period = effective_period(index, track) },
		.due_ns = NEVER,
		.running = { -1, -1 },
	};
	index->summary.period = MAX(index->summary.period, cursor->sample.period);
	find_next_switch(reader, cursor);
	decode_next(reader, cursor);
}

static void start_cursors(struct spe_reader *reader)
{
	struct spe_track *const *tracks = reader->index.tracks;
	size_t count = 0;

	for (size_t i = 0; i < SPE_TRACKS; i++)
		count += tracks[i] && tracks[i]->n_chunks;
	if (count == 0)
		return;

	size_t buffer_size = MAX(MIN(ALL_BUFFERS / count, (size_t)LARGEST_BUFFER), (size_t)SMALLEST_BUFFER);

	reader->cursors = xcalloc(count, sizeof(struct cursor));
	for (size_t i = 0; i < SPE_TRACKS; i++)
		if (tracks[i] && tracks[i]->n_chunks)
			start_cursor(reader, &reader->cursors[reader->n_cursors++], tracks[i], buffer_size);
}

/* Kernels move at each boot, so the same address of the same release means the same symbols. */
static bool made_by_this_kernel(const struct spe_index *index, const struct host *host)
{
	char release[sizeof(index->release)];

	if (!host || !index->kernel_symbol_address)
		return false;
	if (*index->release &&
	    (host_read_text(release, sizeof(release), host->procfs, "sys/kernel/osrelease") < 0 ||
	     !text_equal(release, index->release)))
		return false;
	return kernel_symbol_address(host, index->kernel_symbol) == index->kernel_symbol_address;
}

static void reader_free(struct spe_reader *reader)
{
	progress_finish(&reader->progress);
	for (size_t i = 0; i < reader->n_cursors; i++) {
		window_discard(&reader->cursors[i].bytes);
		window_discard(&reader->cursors[i].switches);
	}
	for (size_t i = 0; i < ARRAY_SIZE(reader->pids); i++)
		free(reader->pids[i]);
	free(reader->cursors);
	spe_index_release(&reader->index);
	input_close(&reader->input);
	free(reader);
}

DEFINE_CLEANUP(struct spe_reader *, reader_free)

/* Any bytes decode to a few records, but those are damaged and lack the packets that every core writes. */
static bool is_noise(const struct spe_reader *reader, uint64_t unknown_bytes)
{
	const struct spe_file_summary *summary = &reader->index.summary;

	return summary->raw && unknown_bytes > reader->input.size / 8 &&
	       reader->typical_records * 2 <= summary->records &&
	       summary->damaged_records * 2 >= summary->records;
}

int spe_read_file(const char *path, const struct spe_reading *reading, struct spe_file_summary *summary,
		  struct error *error)
{
	CLEANUP(reader_freep) struct spe_reader *reader = xcalloc(1, sizeof(*reader));
	struct spe_file_summary *found = &reader->index.summary;
	int r = input_open(&reader->input, path, error)
			?: spe_index_build(&reader->index, &reader->input, error);

	if (r < 0 && !reader->input.failure)
		return r;
	reader->reading = reading;
	reader->progress.what = reading->show_progress ? "Reading SPE records" : NULL;
	if (reading->symbolizer && !made_by_this_kernel(&reader->index, reading->host))
		symbolizer_ignore_kernel(reading->symbolizer);
	start_cursors(reader);
	apply_changes(reader);
	advance_all(reader, NEVER, true);
	if (reader->input.failure)
		return error_set(
			error, reader->input.failure,
			"%s: cannot be read: %s. Check the disk, and that nothing is changing the file.",
			reader->input.name, strerror(-reader->input.failure));

	uint64_t unknown_bytes = 0;

	for (size_t i = 0; i < reader->n_cursors; i++) {
		found->skipped_bytes += reader->cursors[i].decoder.skipped_bytes;
		found->damaged_records += reader->cursors[i].decoder.damaged_records;
		unknown_bytes += reader->cursors[i].decoder.unknown_bytes;
	}
	if (is_noise(reader, unknown_bytes))
		return error_set(error, -EINVAL,
				 "%s: is neither a perf.data nor raw SPE bytes: %" PRIu64 " of its %" PRIu64
				 " bytes are not SPE packets. If it is compressed, unpack it first.",
				 reader->input.name, found->skipped_bytes, reader->input.size);
	*summary = *found;
	return 0;
}
