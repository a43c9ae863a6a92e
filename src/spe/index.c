#include "spe/index.h"

#include "base/mem.h"

enum { WINDOW_SIZE = 128 * 1024, PIPE_HEADER_SIZE = 16, LONGEST_FEATURE = 256 };

struct scan {
	struct spe_index *index;
	struct file_window window;
	uint64_t end;
	bool end_announced; /* what the file lacks is counted already */
	const struct spe_track *open_run;
	struct error *error;
	int unpack_failure;
};

struct spe_track *spe_index_track(struct spe_index *index, size_t number)
{
	if (!index->tracks[number]) {
		index->tracks[number] = xcalloc(1, sizeof(struct spe_track));
		index->tracks[number]->cpu = number < CPULIST_MAX ? (int)number : -1;
	}
	return index->tracks[number];
}

static void add_chunk(struct spe_index *index, size_t number, struct spe_chunk chunk)
{
	struct spe_track *track = spe_index_track(index, number);
	struct spe_chunk *last = track->n_chunks ? &track->chunks[track->n_chunks - 1] : NULL;

	/* perf pads a chunk to 8 bytes, and only the next one's offset tells by how much. */
	if (last && chunk.aux_offset > last->aux_offset) {
		uint64_t true_size = chunk.aux_offset - last->aux_offset;

		if (true_size < last->size && last->size - true_size < 8)
			last->size = true_size;
	}
	*ARRAY_APPEND(track->chunks, track->n_chunks) = chunk;
	index->aux_bytes += chunk.size;
}

/* Returns how many bytes follow the record. */
static uint64_t add_auxtrace(struct scan *scan, const uint8_t *record, uint64_t bytes_offset)
{
	struct perfdata_auxtrace auxtrace;

	memcpy(&auxtrace, record, sizeof(auxtrace));

	uint64_t size = MIN(auxtrace.size, scan->end - bytes_offset);
	bool per_cpu = auxtrace.cpu >= 0 && auxtrace.cpu < CPULIST_MAX;

	if (!scan->end_announced)
		scan->index->summary.missing_bytes += auxtrace.size - size;
	add_chunk(scan->index, per_cpu ? (size_t)auxtrace.cpu : CPULIST_MAX + auxtrace.ring % CPULIST_MAX,
		  (struct spe_chunk){ bytes_offset, size, auxtrace.offset, auxtrace.tid });
	return size;
}

static void add_span(struct spe_index *index, const uint8_t *record, size_t size)
{
	struct perfdata_aux aux;
	int cpu = spe_index_sample_id(index, record, size).cpu;

	memcpy(&aux, record, sizeof(aux));
	spe_spans_add(&index->summary.spans, aux.flags);
	if ((aux.flags & PERF_AUX_FLAG_PARTIAL) && cpu >= 0) {
		struct spe_track *track = spe_index_track(index, (size_t)cpu);

		*ARRAY_APPEND(track->cuts, track->n_cuts) = aux.offset + aux.size;
	}
}

static void add_switch(struct scan *scan, const uint8_t *record, size_t size, uint64_t offset)
{
	int cpu = spe_index_sample_id(scan->index, record, size).cpu;

	if (cpu < 0)
		return;

	struct spe_track *track = spe_index_track(scan->index, (size_t)cpu);

	if (scan->open_run != track)
		ARRAY_APPEND(track->switch_runs, track->n_switch_runs)->offset = offset;

	struct perfdata_section *run = &track->switch_runs[track->n_switch_runs - 1];

	run->size = offset + size - run->offset;
	scan->open_run = track;
}

/* The kernel's own map is named after a symbol, and has that symbol's address as its file offset. */
static void add_kernel_map(struct spe_index *index, const uint8_t *record, size_t size)
{
	size_t path_at = read_header(record).type == PERF_RECORD_MMAP ? 40 : 72;

	if (size <= path_at || !memchr(record + path_at, 0, size - path_at))
		return;

	const char *symbol = text_after((const char *)record + path_at, PERFDATA_KERNEL_MAP);

	if (symbol && strlen(symbol) < sizeof(index->kernel_symbol)) {
		memcpy(index->kernel_symbol, symbol, strlen(symbol) + 1);
		index->kernel_symbol_address = read_u64(record + 32);
	}
}

static void add_change(struct spe_index *index, const uint8_t *record, size_t size, uint64_t offset)
{
	if ((pid_t)read_u32(record + 8) == -1)
		add_kernel_map(index, record, size);
	else
		*ARRAY_APPEND(index->changes, index->n_changes) =
			(struct spe_change){ spe_index_sample_id(index, record, size).time_ns, offset };
}

static void add_piped_attr(struct spe_index *index, const uint8_t *body, size_t size)
{
	size_t attr_size = read_u32(body + 4);

	if (attr_size <= size)
		spe_index_add_attr(index, body, attr_size, body + attr_size, (size - attr_size) / 8);
}

static void add_compressed(struct scan *scan, const uint8_t *record, size_t size, uint64_t offset)
{
	bool is_padded = read_header(record).type == PERFDATA_COMPRESSED2;
	size_t start = is_padded ? 16 : 8,
	       length = is_padded ? (size_t)MIN(read_u64(record + 8), size - 16) : size - 8;

	if (!scan->unpack_failure && offset < INPUT_UNPACKED_START)
		scan->unpack_failure = input_unpack(scan->window.input, record + start, length, scan->error);
	if (scan->unpack_failure)
		scan->index->summary.skipped_bytes += size;
}

/* The least size of each record that we read; a shorter one is damage. */
static size_t least_size(uint32_t type)
{
	switch (type) {
	case PERFDATA_AUXTRACE:
		return sizeof(struct perfdata_auxtrace);
	case PERF_RECORD_AUX:
	case PERFDATA_TIME_CONV:
		return 32;
	case PERF_RECORD_LOST:
	case PERF_RECORD_FORK:
		return 24;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_COMM:
	case PERF_RECORD_SWITCH_CPU_WIDE:
	case PERF_RECORD_ITRACE_START:
	case PERFDATA_ATTR:
	case PERFDATA_FEATURE:
	case PERFDATA_COMPRESSED2:
		return 16;
	case PERFDATA_TRACING_DATA:
		return 12;
	default:
		return sizeof(struct perf_event_header);
	}
}

/* Returns how many bytes follow the record, outside its size. */
static uint64_t add_record(struct scan *scan, const uint8_t *record, size_t size, uint64_t offset)
{
	struct spe_index *index = scan->index;
	uint32_t type = read_header(record).type;

	switch (type) {
	case PERFDATA_AUXTRACE:
		return add_auxtrace(scan, record, offset + size);
	case PERFDATA_TRACING_DATA:
		return MIN(read_u32(record + 8), scan->end - offset - size);
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
		add_change(index, record, size, offset);
		break;
	case PERF_RECORD_AUX:
		add_span(index, record, size);
		break;
	case PERF_RECORD_LOST:
		index->summary.lost_events += read_u64(record + 16);
		break;
	case PERFDATA_AUXTRACE_INFO:
		spe_index_add_info(index, record, size);
		break;
	case PERFDATA_TIME_CONV:
		memcpy(&index->clock, record, MIN(size, sizeof(index->clock)));
		if (index->clock.shift >= 64)
			index->clock.mult = 0;
		break;
	case PERFDATA_COMPRESSED:
	case PERFDATA_COMPRESSED2:
		add_compressed(scan, record, size, offset);
		break;
	case PERFDATA_ATTR:
		add_piped_attr(index, record + 8, size - 8);
		break;
	case PERFDATA_FEATURE:
		spe_index_add_feature(index, read_u64(record + 8), record + 16, size - 16);
		break;
	default:
		if (is_switch(type))
			add_switch(scan, record, size, offset);
	}
	return 0;
}

/* Nothing marks the start of a record, but an AUXTRACE record's first 8 bytes are always the same. */
static uint64_t find_auxtrace(struct scan *scan, uint64_t offset)
{
	static const struct perf_event_header wanted = { PERFDATA_AUXTRACE, 0,
							 sizeof(struct perfdata_auxtrace) };

	for (; scan->end - offset >= sizeof(struct perfdata_auxtrace); offset++) {
		const uint8_t *bytes = window_get(&scan->window, offset, sizeof(wanted));

		if (!bytes)
			break;
		if (memcmp(bytes, &wanted, sizeof(wanted)) == 0)
			return offset;
	}
	return scan->end;
}

static const uint8_t *whole_record(struct scan *scan, uint64_t offset)
{
	const uint8_t *bytes = window_get(&scan->window, offset, sizeof(struct perf_event_header));
	struct perf_event_header header = bytes ? read_header(bytes) : (struct perf_event_header){ 0 };

	if (header.type == 0 || header.type >= PERFDATA_TYPE_LIMIT || header.size < least_size(header.type) ||
	    header.size > scan->end - offset)
		return NULL;
	return window_get(&scan->window, offset, header.size);
}

static void scan_records(struct scan *scan, uint64_t offset)
{
	while (offset < scan->end) {
		const uint8_t *record = whole_record(scan, offset);
		size_t size = record ? read_header(record).size : 0;
		uint64_t next = record ? offset + size + add_record(scan, record, size, offset)
				       : find_auxtrace(scan, offset + 1);

		if (!record)
			scan->index->summary.skipped_bytes += next - offset;
		if (next != offset + size)
			scan->open_run = NULL;
		offset = next;
	}
}

static void scan_attrs(struct scan *scan, const struct perfdata_header *header)
{
	CLEANUP(window_discard)
	struct file_window ids = { .input = scan->window.input, .capacity = WINDOW_SIZE };
	size_t attr_size = (size_t)header->attr_size - sizeof(struct perfdata_section);

	for (uint64_t i = 0; i < header->attrs.size / header->attr_size; i++) {
		const uint8_t *entry = window_get(&scan->window, header->attrs.offset + i * header->attr_size,
						  (size_t)header->attr_size);

		if (!entry)
			return;

		size_t ids_size = (size_t)MIN(read_u64(entry + attr_size + 8), WINDOW_SIZE);
		const uint8_t *id_bytes = window_load(&ids, read_u64(entry + attr_size), ids_size);

		spe_index_add_attr(scan->index, entry, attr_size, id_bytes, id_bytes ? ids_size / 8 : 0);
	}
}

/* A table with one section per feature follows the data. */
static void scan_features(struct scan *scan, uint64_t features, uint64_t table)
{
	for (; features; features &= features - 1, table += sizeof(struct perfdata_section)) {
		const uint8_t *entry = window_get(&scan->window, table, sizeof(struct perfdata_section));
		uint64_t file_size = scan->window.input->size;

		if (!entry) {
			scan->index->summary.missing_bytes +=
				table + sizeof(struct perfdata_section) - file_size;
			return;
		}

		uint64_t offset = read_u64(entry), size = read_u64(entry + 8);
		const uint8_t *body = window_get(&scan->window, offset, (size_t)MIN(size, LONGEST_FEATURE));

		if (body)
			spe_index_add_feature(scan->index, (uint64_t)__builtin_ctzll(features), body,
					      (size_t)MIN(size, LONGEST_FEATURE));
		if (offset > file_size || size > file_size - offset)
			scan->index->summary.missing_bytes +=
				offset > file_size ? size : size - (file_size - offset);
	}
}

static int bad_header(const struct input *input, const char *fault, struct error *error)
{
	return error_set(error, -EINVAL, "%s: the perf.data header %s. Copy or record the file again.",
			 input->name, fault);
}

static int scan_perfdata(struct scan *scan, struct error *error)
{
	const struct input *input = scan->window.input;
	const uint8_t *bytes = window_get(&scan->window, 0, PIPE_HEADER_SIZE);
	struct perfdata_header header;

	if (bytes && read_u64(bytes + 8) == PIPE_HEADER_SIZE) {
		scan_records(scan, PIPE_HEADER_SIZE);
		return 0;
	}
	bytes = window_get(&scan->window, 0, sizeof(header));
	if (!bytes)
		return bad_header(input, "is cut short", error);
	memcpy(&header, bytes, sizeof(header));
	if (header.attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct perfdata_section) ||
	    header.attr_size > WINDOW_SIZE || header.data.offset < sizeof(header))
		return bad_header(input, "is damaged", error);
	if (header.data.offset > input->size)
		return bad_header(input, "puts the data past the end of the file", error);
	scan_attrs(scan, &header);

	uint64_t room = input->size - header.data.offset;

	/* A perf that was killed leaves a size of 0, and its records up to the end of the file. */
	scan->end_announced = header.data.size > room;
	if (scan->end_announced) {
		scan->index->summary.missing_bytes = header.data.size - room;
	} else if (header.data.size > 0) {
		scan->end = header.data.offset + header.data.size;
		scan_features(scan, header.features[0], scan->end);
	}
	scan_records(scan, header.data.offset);
	return 0;
}

/* `perf record -z` packs the kernel's records, but not the AUX bytes. */
static int scan_unpacked(struct scan *scan)
{
	scan->end = INPUT_UNPACKED_START + scan->window.input->unpacked_size;
	scan->open_run = NULL;
	scan_records(scan, INPUT_UNPACKED_START);
	return scan->unpack_failure == -EBADMSG ? 0 : scan->unpack_failure;
}

static int compare_changes(const void *left, const void *right)
{
	const struct spe_change *a = left, *b = right;

	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return (a->file_offset > b->file_offset) - (a->file_offset < b->file_offset);
}

static int finish(struct spe_index *index, const struct input *input, struct error *error)
{
	if (index->auxtrace_type == 0 && (index->summary.skipped_bytes || index->summary.missing_bytes) &&
	    index->aux_bytes == 0)
		return error_set(error, -EINVAL,
				 "%s: is cut or damaged before any SPE data. Copy or record it again.",
				 input->name);
	if (index->auxtrace_type != PERFDATA_AUXTRACE_ARM_SPE && (index->auxtrace_type || !index->aux_bytes))
		return error_set(
			error, -EINVAL,
			"%s: is a perf.data without Arm SPE data. Record with 'pmuctl spe record' or "
			"'perf record -e arm_spe//'.",
			input->name);
	for (size_t i = 0; i < index->n_attrs && !index->period; i++)
		if (index->auxtrace_type && index->attrs[i].type == index->pmu_type)
			index->period = index->attrs[i].period;
	if (index->n_changes)
		qsort(index->changes, index->n_changes, sizeof(*index->changes), compare_changes);
	return 0;
}

int spe_index_build(struct spe_index *index, struct input *input, struct error *error)
{
	struct scan scan = {
		index, { .input = input, .capacity = WINDOW_SIZE }, .end = input->size, .error = error
	};
	size_t magic_size = (size_t)MIN(input->size, strlen(PERFDATA_MAGIC));
	const uint8_t *magic = window_get(&scan.window, 0, magic_size);
	int r = 0;

	if (input->size == 0) {
		r = error_set(error, -EINVAL, "%s: is empty. Name a perf.data or raw SPE bytes.",
			      input->name);
	} else if (magic && memcmp(magic, PERFDATA_MAGIC, magic_size) == 0) {
		r = scan_perfdata(&scan, error) ?: scan_unpacked(&scan) ?: finish(index, input, error);
	} else if (magic && magic_size == 8 && memcmp(magic, "2ELIFREP", 8) == 0) {
		r = error_set(error, -EINVAL,
			      "%s: is a perf.data of the other byte order. Read it with perf.", input->name);
	} else {
		index->summary.raw = true;
		add_chunk(index, CPULIST_MAX, (struct spe_chunk){ .size = input->size, .tid = -1 });
	}
	window_discard(&scan.window);
	return r;
}

void spe_index_release(struct spe_index *index)
{
	for (size_t i = 0; i < SPE_TRACKS; i++) {
		struct spe_track *track = index->tracks[i];

		if (!track)
			continue;
		free(track->chunks);
		free(track->switch_runs);
		free(track->cuts);
		free(track);
	}
	free(index->changes);
	free(index->attrs);
	free(index->ids);
}
