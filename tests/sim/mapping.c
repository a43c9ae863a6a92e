/* Rings and AUX areas. As with mmap(), the memory outlives the descriptor until it is unmapped. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/mem.h"
#include "sim/kernel.h"

static bool is_power_of_two(size_t number)
{
	return number != 0 && (number & (number - 1)) == 0;
}

static int check_mapping(const struct sim_event *event, size_t size, uint64_t offset, size_t page_size)
{
	const struct perf_event_mmap_page *header = event->ring.address;

	if (size % page_size != 0 || event->output)
		return -EINVAL;
	if (offset == 0)
		return !header && (size == page_size || is_power_of_two(size - page_size)) ? 0 : -EINVAL;
	if (!header || event->aux.address || offset < event->ring.size || !is_power_of_two(size))
		return -EINVAL;
	return header->aux_offset == offset && header->aux_size == size ? 0 : -EINVAL;
}

int perf_map(int fd, size_t size, uint64_t offset, void **address)
{
	LOCKED;
	size_t page_size = perf_page_size();
	struct sim_event *event;
	int r = kernel_enter_event(SIM_CALL_MAP, fd, &event);

	if (r == 0)
		r = check_mapping(event, size, offset, page_size);
	if (r < 0)
		return r;

	struct sim_mapping *mapping = offset == 0 ? &event->ring : &event->aux;
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return negative_errno();
	*mapping = (struct sim_mapping){ memory, size };
	*ARRAY_APPEND(kernel.mappings, kernel.stats.mappings) = *mapping;
	if (offset == 0) {
		struct perf_event_mmap_page *header = memory;

		header->data_offset = page_size;
		header->data_size = size - page_size;
	}
	if (event->kind && event->kind->map)
		r = event->kind->map(event, offset);
	if (r < 0)
		perf_unmap(memory, size);
	else
		*address = memory;
	return r;
}

void perf_unmap(void *address, size_t size)
{
	LOCKED;
	size_t i = 0;

	if (!address)
		return;
	while (i < kernel.stats.mappings && kernel.mappings[i].address != address)
		i++;
	if (i == kernel.stats.mappings || kernel.mappings[i].size != size)
		sim_abort("perf_unmap() of %zu bytes that perf_map() did not give", size);
	kernel.mappings[i] = kernel.mappings[--kernel.stats.mappings];
	for (struct sim_event *event = NULL; (event = sim_next_event(event)) != NULL;) {
		if (event->ring.address == address)
			event->ring = (struct sim_mapping){ NULL, 0 };
		if (event->aux.address == address)
			event->aux = (struct sim_mapping){ NULL, 0 };
	}
	munmap(address, size);
}

int perf_set_output(int fd, int ring_fd)
{
	LOCKED;
	struct sim_event *event;
	int r = kernel_enter_event(SIM_CALL_CONTROL, fd, &event);

	if (r < 0)
		return r;

	struct sim_event *output = kernel_find_event(ring_fd);

	if (!output)
		return -EBADF;
	if (output == event || event->ring.address || !output->ring.address || output->cpu != event->cpu)
		return -EINVAL;
	event->output = output;
	output->is_output = true;
	return 0;
}

static struct perf_event_mmap_page *find_ring(const struct sim_event *event)
{
	return (event->output ? event->output : event)->ring.address;
}

static uint64_t bytes_waiting(const struct perf_event_mmap_page *header)
{
	return header->data_head - __atomic_load_n(&header->data_tail, __ATOMIC_ACQUIRE);
}

bool sim_write_record(struct sim_event *event, const struct perf_event_header *record)
{
	LOCKED;
	struct perf_event_mmap_page *header = find_ring(event);

	if (!header || bytes_waiting(header) + record->size >= header->data_size) {
		event->lost++;
		return false;
	}

	char *data = (char *)header + header->data_offset;
	size_t start = (size_t)(header->data_head % header->data_size);
	size_t before_end = MIN((size_t)record->size, (size_t)header->data_size - start);

	memcpy(data + start, record, before_end);
	memcpy(data, (const char *)record + before_end, record->size - before_end);
	__atomic_store_n(&header->data_head, header->data_head + record->size, __ATOMIC_RELEASE);
	return true;
}

short mapping_poll(struct sim_event *event)
{
	const struct perf_event_mmap_page *header = find_ring(event);

	if (event->kind && event->kind->poll)
		return event->kind->poll(event);
	if (!header)
		return POLLHUP;
	return bytes_waiting(header) > 0 ? POLLIN : 0;
}
