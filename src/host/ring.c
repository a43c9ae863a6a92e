#include "host/ring.h"

#include <string.h>
#include <unistd.h>

#include "base/macros.h"

size_t ring_round_size(size_t bytes)
{
	size_t size = perf_page_size();

	while (size < bytes && size <= SIZE_MAX / 2)
		size *= 2;
	return size;
}

int ring_map(struct ring *ring, int fd, size_t size)
{
	void *address;
	int r = perf_map(fd, perf_page_size() + size, 0, &address);

	if (r < 0)
		return r;
	*ring = (struct ring){
		.control = address,
		.data = (uint8_t *)address + perf_page_size(),
		.data_size = size,
	};
	return 0;
}

int ring_map_aux(struct ring *ring, int fd, size_t size)
{
	void *address;

	ring->control->aux_offset = perf_page_size() + ring->data_size;
	ring->control->aux_size = size;

	int r = perf_map(fd, size, ring->control->aux_offset, &address);

	if (r < 0)
		return r;
	ring->aux = address;
	ring->aux_size = size;
	return 0;
}

void ring_unmap(struct ring *ring)
{
	if (ring->aux)
		perf_unmap(ring->aux, ring->aux_size);
	if (ring->control)
		perf_unmap(ring->control, perf_page_size() + ring->data_size);
	*ring = (struct ring){ 0 };
}

/* Not inlined, so that only a record that wraps pays for the stack. */
__attribute__((noinline)) static void hand_over_wrapped(const struct ring *ring, size_t start, size_t size,
							ring_record_fn *on_record, void *context)
{
	uint64_t whole[(UINT16_MAX + 1) / sizeof(uint64_t)];
	size_t first = ring->data_size - start;

	memcpy(whole, ring->data + start, first);
	memcpy((uint8_t *)whole + first, ring->data, size - first);
	on_record(context, (const struct perf_event_header *)whole);
}

size_t ring_drain(struct ring *ring, ring_record_fn *on_record, void *context)
{
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	uint64_t tail = ring->control->data_tail;
	size_t count = 0;

	/* Records are multiples of 8 bytes, so a header never wraps. */
	while (head - tail >= sizeof(struct perf_event_header)) {
		size_t start = (size_t)(tail & (ring->data_size - 1));
		const struct perf_event_header *record = (const void *)(ring->data + start);
		size_t size = record->size;

		if (size == 0 || size % 8 != 0 || size > head - tail || size > ring->data_size)
			break;
		if (size <= ring->data_size - start)
			on_record(context, record);
		else
			hand_over_wrapped(ring, start, size, on_record, context);
		tail += size;
		count++;
	}
	__atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
	return count;
}

size_t ring_aux_peek(const struct ring *ring, struct ring_span *span)
{
	uint64_t head = __atomic_load_n(&ring->control->aux_head, __ATOMIC_ACQUIRE);
	uint64_t tail = ring->control->aux_tail;
	size_t size = (size_t)MIN(head - tail, ring->aux_size);
	size_t start = (size_t)(tail & (ring->aux_size - 1));
	size_t first = MIN(size, ring->aux_size - start);

	*span = (struct ring_span){ tail, { ring->aux + start, ring->aux }, { first, size - first } };
	return size;
}

void ring_aux_consume(struct ring *ring, size_t size)
{
	__atomic_store_n(&ring->control->aux_tail, ring->control->aux_tail + size, __ATOMIC_RELEASE);
}
