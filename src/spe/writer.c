#include "spe/writer.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/mem.h"
#include "spe/decoder.h"

enum { FIXED_FEATURES_SIZE = 2048, LARGEST_PENDING = 1 << 20 };

static int write_at(const struct spe_writer *writer, uint64_t offset, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t length = pwrite(fileno(writer->file.stream), (const char *)bytes + done, size - done,
					(off_t)(offset + done));

		if (length <= 0)
			return negative_errno();
		done += (size_t)length;
	}
	return 0;
}

/* Makes the bytes up to `end` part of the data, if the features still fit behind them. */
static int extend(struct spe_writer *writer, uint64_t end)
{
	static const char zeros[4096];
	uint64_t wanted = end + FIXED_FEATURES_SIZE + (writer->n_chunks + 1) * sizeof(*writer->chunks);

	for (uint64_t at = MAX(end, writer->claimed_end); at < wanted; at += sizeof(zeros)) {
		int r = write_at(writer, at, zeros, (size_t)MIN(wanted - at, sizeof(zeros)));

		if (r < 0)
			return r;
	}
	writer->claimed_end = wanted;
	writer->end = end;
	return 0;
}

static void flush(struct spe_writer *writer)
{
	if (!writer->failure && writer->pending.length)
		writer->failure = write_at(writer, writer->end, writer->pending.data, writer->pending.length)
					  ?: extend(writer, writer->end + writer->pending.length);
	buf_clear(&writer->pending);
}

static void write_header(struct spe_writer *writer)
{
	writer->header.data.size = writer->end - writer->header.data.offset;

	int r = write_at(writer, 0, &writer->header, sizeof(writer->header));

	writer->failure = writer->failure ?: r;
}

static int unwritable(const struct spe_writer *writer, struct error *error)
{
	return error_set(error, writer->failure,
			 "%s: cannot be written: %s. Free some space, or choose another file.",
			 writer->file.path, strerror(-writer->failure));
}

int spe_writer_open(struct spe_writer *writer, const char *path, const struct spe_writer_event *events,
		    size_t n_events, struct error *error)
{
	struct perfdata_header *header = &writer->header;
	struct stat status;

	if (text_equal(path, "-") || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)))
		return error_set(error, -ESPIPE, "%s: a perf.data cannot be written to a pipe. Name a file.",
				 path);

	/* It shows where every process keeps its code and data. */
	writer->file = (struct outfile){ .is_private = true, .keeps_old = true };

	int r = outfile_open(&writer->file, path, error);

	if (r < 0)
		return r;
	*header = (struct perfdata_header){
		.size = sizeof(*header),
		.attr_size = sizeof(struct perf_event_attr) + sizeof(struct perfdata_section),
	};
	memcpy(header->magic, PERFDATA_MAGIC, sizeof(header->magic));
	header->attrs = (struct perfdata_section){ sizeof(*header), n_events * header->attr_size };
	buf_add(&writer->pending, header, sizeof(*header));

	struct perfdata_section ids = { header->attrs.offset + header->attrs.size, 0 };

	for (size_t i = 0; i < n_events; i++) {
		ids = (struct perfdata_section){ ids.offset + ids.size, events[i].n_ids * sizeof(uint64_t) };
		buf_add(&writer->pending, &events[i].attr, sizeof(events[i].attr));
		buf_add(&writer->pending, &ids, sizeof(ids));
	}
	for (size_t i = 0; i < n_events; i++)
		buf_add(&writer->pending, events[i].ids, events[i].n_ids * sizeof(uint64_t));
	header->data.offset = writer->pending.length;
	flush(writer);
	return writer->failure ? unwritable(writer, error) : 0;
}

int spe_writer_publish(struct spe_writer *writer, struct error *error)
{
	return writer->failure ? unwritable(writer, error) : outfile_commit(&writer->file, error);
}

void spe_writer_release(struct spe_writer *writer)
{
	outfile_release(&writer->file);
	buf_release(&writer->pending);
	free(writer->chunks);
}

void spe_writer_add(struct spe_writer *writer, const struct perf_event_header *record)
{
	buf_add(&writer->pending, record, record->size);
	if (writer->pending.length >= LARGEST_PENDING)
		flush(writer);
}

/* How many of the first `limit` bytes are whole records. perf invents samples from a cut one. */
static size_t whole_records(const struct ring_span *span, size_t limit)
{
	struct spe_decoder decoder = { 0 };
	size_t size = 0;

	spe_decoder_seek(&decoder, span->offset);
	for (size_t i = 0; i < ARRAY_SIZE(span->parts); i++) {
		size_t part = MIN(span->sizes[i], limit);

		spe_decoder_feed(&decoder, span->parts[i], part);
		while (spe_decoder_next(&decoder))
			size = (size_t)(decoder.position - span->offset);
		limit -= part;
	}
	return size;
}

static int write_chunk(struct spe_writer *writer, struct perfdata_auxtrace auxtrace,
		       const struct ring_span *span, size_t size)
{
	static const char padding[8];
	uint64_t start = writer->end, bytes_at = start + sizeof(auxtrace);
	size_t first = MIN(size, span->sizes[0]);

	auxtrace.header = (struct perf_event_header){ PERFDATA_AUXTRACE, 0, sizeof(auxtrace) };
	auxtrace.size = (size + 7) & ~(size_t)7;
	auxtrace.offset = span->offset;
	auxtrace.reference = writer->n_chunks + 1;

	int r = write_at(writer, start, &auxtrace, sizeof(auxtrace));

	r = r ?: write_at(writer, bytes_at, span->parts[0], first);
	r = r ?: write_at(writer, bytes_at + first, span->parts[1], size - first);
	r = r ?: write_at(writer, bytes_at + size, padding, (size_t)auxtrace.size - size);
	r = r ?: extend(writer, bytes_at + auxtrace.size);
	if (r < 0)
		return r;
	*ARRAY_APPEND(writer->chunks, writer->n_chunks) =
		(struct perfdata_section){ start, sizeof(auxtrace) };
	writer->aux_bytes += size;
	return 0;
}

void spe_writer_add_aux(struct spe_writer *writer, struct perfdata_auxtrace auxtrace,
			const struct ring_span *span, bool ends_damaged)
{
	size_t size = span->sizes[0] + span->sizes[1];

	flush(writer);
	if (writer->failure)
		return;
	if (ends_damaged)
		size = whole_records(span, size);

	/* On a full disk, keep as much as fits. */
	for (int r; size > 0 && (r = write_chunk(writer, auxtrace, span, size)) < 0;) {
		writer->failure = r;
		size = whole_records(span, size / 2);
	}
}

void spe_writer_end_round(struct spe_writer *writer)
{
	if (writer->pending.length == 0 &&
	    writer->end == writer->header.data.offset + writer->header.data.size)
		return;
	spe_writer_add(writer, &(struct perf_event_header){ PERFDATA_FINISHED_ROUND, 0,
							    sizeof(struct perf_event_header) });
	flush(writer);
	write_header(writer);
}

int spe_writer_finish(struct spe_writer *writer, const struct host *host, uint32_t midr, struct error *error)
{
	CLEANUP(buf_release) struct buf features = { 0 };
	int fd = fileno(writer->file.stream);

	spe_writer_end_round(writer);

	uint64_t bits = spe_writer_format_features(writer, host, midr, &features);
	int r = write_at(writer, writer->end, features.data, features.length);

	if (r == 0)
		writer->header.features[0] = bits;
	write_header(writer);

	/* A device can be neither cut nor synced. */
	if (r == 0 && (ftruncate(fd, (off_t)(writer->end + features.length)) < 0 || fsync(fd) < 0) &&
	    errno != EINVAL)
		r = negative_errno();
	writer->failure = writer->failure ?: r;
	return writer->failure ? unwritable(writer, error) : 0;
}
