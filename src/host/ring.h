/*
 * The rings through which the kernel hands over an event's records and, for a tracing PMU, its AUX bytes.
 * Draining makes no system call and does not allocate. Start a ring zeroed.
 */
#pragma once

#include <stdbool.h>

#include "host/perf.h"

struct ring {
	struct perf_event_mmap_page *control; /* NULL until it is mapped */
	uint8_t *data, *aux;
	size_t data_size, aux_size;
};

/* The smallest size that a ring can have and that holds `bytes`: a power of two, and at least a page. */
size_t ring_round_size(size_t bytes);

/*
 * Maps the data ring of `fd`, which locks one page more than `size`, a result of ring_round_size(). Returns 0
 * or -errno; -EPERM means that the limit on locked memory is reached.
 */
int ring_map(struct ring *ring, int fd, size_t size);

/* Adds the AUX ring, of at least two pages, to a mapped data ring. */
int ring_map_aux(struct ring *ring, int fd, size_t size);

/* Unmaps both, if they are mapped; fits CLEANUP(). The event lives on until it is both closed and unmapped.
 */
void ring_unmap(struct ring *ring);

/* `record` is whole and aligned, even if it wrapped, and lasts until the call returns. */
typedef void ring_record_fn(void *context, const struct perf_event_header *record);

/* Hands over and frees every record that is in the data ring now. Returns their number. */
size_t ring_drain(struct ring *ring, ring_record_fn *on_record, void *context);

/* AUX bytes that wait to be read: the second part is what wrapped. */
struct ring_span {
	uint64_t offset; /* of the first byte, in all that the event has written */
	const uint8_t *parts[2];
	size_t sizes[2];
};

/* Returns the size of the span, which is the caller's to read until ring_aux_consume(). */
size_t ring_aux_peek(const struct ring *ring, struct ring_span *span);
void ring_aux_consume(struct ring *ring, size_t size);
