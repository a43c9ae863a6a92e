#include "spe/tap.h"

#include "host/topology.h"
#include "spe/device.h"
#include "spe/perfdata.h"

/* With the data ring's two pages, 192 CPUs lock 26 MiB, or 72 MiB with pages of 64 KiB. */
enum { AUX_SIZE = 128 * 1024 };

size_t spe_tap_aux_size(void)
{
	return MAX((size_t)AUX_SIZE, SPE_FEWEST_AUX_PAGES * perf_page_size());
}

static void release(struct spe_tap *tap)
{
	ring_unmap(&tap->ring);
	perf_close(tap->fd);
	*tap = (struct spe_tap){ .cpu = tap->cpu, .fd = -1, .series = tap->series };
}

int spe_tap_open(struct spe_tap *tap, const struct host *host, const struct perf_event_attr *attr,
		 struct error *error)
{
	struct perf_event_attr own = *attr;

	own.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
	own.aux_watermark = (uint32_t)MAX(spe_tap_aux_size() / 4, perf_page_size());

	int fd = host_open_event(host, &own, tap->cpu, -1);

	if (fd < 0)
		return spe_explain_open_error(host, fd, tap->cpu, true, error);
	tap->fd = fd;
	tap->period = (uint32_t)attr->sample_period;
	tap->encoding = spe_encoding_of(topology_read_midr(host, tap->cpu));

	int r = spe_map_rings(&tap->ring, fd, perf_page_size(), spe_tap_aux_size(), error);

	if (r == 0 && (r = perf_enable(fd)) < 0)
		error_format(error, "SPE cannot be started on CPU %d: %s.", tap->cpu, strerror(-r));
	if (r < 0)
		release(tap);
	return r;
}

static void count_records(struct spe_tap *tap)
{
	for (const struct spe_record *record; (record = spe_decoder_next(&tap->decoder));)
		spe_series_add(tap->series, record, tap->encoding, tap->period);
	tap->series->skipped_bytes += tap->decoder.skipped_bytes;
	tap->decoder.skipped_bytes = 0;
}

static void on_record(void *context, const struct perf_event_header *record)
{
	struct spe_tap *tap = context;

	/* The lost record may have been the one that said so. */
	if (record->type == PERF_RECORD_LOST)
		tap->stopped = true;
	if (record->type != PERF_RECORD_AUX || record->size < sizeof(struct perfdata_aux))
		return;

	uint64_t flags = ((const struct perfdata_aux *)record)->flags;

	spe_spans_add(&tap->series->spans, flags);
	tap->stopped |= (flags & PERF_AUX_FLAG_TRUNCATED) != 0;
	tap->ends_damaged |= (flags & PERF_AUX_FLAG_PARTIAL) != 0;
}

bool spe_tap_has_news(const struct spe_tap *tap)
{
	const struct perf_event_mmap_page *control = tap->ring.control;

	return __atomic_load_n(&control->data_head, __ATOMIC_RELAXED) != control->data_tail;
}

size_t spe_tap_drain(struct spe_tap *tap)
{
	struct ring_span span;

	ring_drain(&tap->ring, on_record, tap);

	size_t size = ring_aux_peek(&tap->ring, &span);

	for (size_t i = 0; i < ARRAY_SIZE(span.parts); i++) {
		spe_decoder_feed(&tap->decoder, span.parts[i], span.sizes[i]);
		count_records(tap);
	}
	ring_aux_consume(&tap->ring, size);

	/* The event has been off since the damaged span, so that is the last one. */
	if (tap->ends_damaged) {
		spe_decoder_cut(&tap->decoder);
		count_records(tap);
		tap->ends_damaged = false;
		tap->faulted = true;
	}
	return size;
}

int64_t spe_tap_read_running(struct spe_tap *tap)
{
	uint64_t values[2], before_ns = tap->running_ns;

	if (perf_read(tap->fd, values, sizeof(values)) != sizeof(values))
		return 0;
	tap->running_ns = values[1];
	return (int64_t)(tap->running_ns - before_ns);
}

int spe_tap_restart(struct spe_tap *tap, uint32_t period)
{
	int r = perf_disable(tap->fd);

	spe_tap_drain(tap);
	if (r == 0 && period != tap->period)
		r = perf_set_period(tap->fd, period);
	if (r < 0)
		return r;
	tap->period = period;
	tap->stopped = tap->faulted = false;
	return perf_enable(tap->fd);
}

void spe_tap_close(struct spe_tap *tap)
{
	if (tap->fd < 0)
		return;
	perf_disable(tap->fd);
	spe_tap_drain(tap);
	release(tap);
}
