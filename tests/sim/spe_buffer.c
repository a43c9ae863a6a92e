/* The profiling buffer: how the driver cuts the AUX ring into spans, and what the hardware writes there. */
#include <unistd.h>

#include "sim/kernel.h"
#include "sim/spe.h"

enum { LONGEST_RECORD = 64, ALIGNMENT = 64 };

static struct perf_event_mmap_page *control_of(const struct sim_spe_event *state)
{
	return state->event->ring.address;
}

static uint8_t *place(const struct sim_spe_event *state, uint64_t offset)
{
	return (uint8_t *)state->event->aux.address + offset % state->event->aux.size;
}

static void publish(struct sim_spe_event *state, uint64_t head)
{
	struct perf_event_mmap_page *control = control_of(state);
	uint64_t size = state->event->aux.size, watermark = state->event->attr.aux_watermark ?: size / 2;

	sim_spe_totals.wraps += head / size - control->aux_head / size;
	__atomic_store_n(&control->aux_head, head, __ATOMIC_RELEASE);
	state->wants_wakeup |= state->wakeup && head >= state->wakeup;
	state->wakeup = (head / watermark + 1) * watermark;
}

/* The driver's padding moves the head, and is in no span. */
static void pad_to(struct sim_spe_event *state, uint64_t offset)
{
	uint64_t head = control_of(state)->aux_head;

	memset(place(state, head), 0, (size_t)(offset - head));
	sim_spe_totals.padding_bytes += offset - head;
	publish(state, offset);
}

/* The event goes off, as if disabled, and stays so until it is enabled again. */
static void truncate_span(struct sim_spe_event *state, uint64_t flags)
{
	struct sim_event *event = state->event;

	sim_spe_end_span(state, flags | PERF_AUX_FLAG_TRUNCATED);
	state->wants_wakeup = true;
	schedule_settle(kernel_cpu(event->cpu));
	event->enabled = false;
	schedule_update_group(event);
}

void sim_spe_begin_span(struct sim_spe_event *state)
{
	const struct perf_event_mmap_page *control = control_of(state);
	uint64_t size = state->event->aux.size, page = perf_page_size();

	/* perf_aux_output_begin() keeps one byte free. */
	uint64_t room_end = (__atomic_load_n(&control->aux_tail, __ATOMIC_ACQUIRE) + size - 1) / page * page;

	/* Every limit is on a page, so an aligned head has room for a longest record or for none. */
	pad_to(state, MIN((control->aux_head + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT,
			  MAX(room_end, control->aux_head)));
	state->cursor = control->aux_head;
	state->limit = MIN(MIN((state->cursor / size + 1) * size, room_end),
			   (state->wakeup + page - 1) / page * page);
	state->writing = true;
	if (state->limit <= state->cursor)
		truncate_span(state, 0);
}

void sim_spe_end_span(struct sim_spe_event *state, uint64_t flags)
{
	bool was_writing = state->writing && state->event->aux.address;

	state->writing = false;
	if (!was_writing)
		return;

	uint64_t head = control_of(state)->aux_head;
	uint64_t body[] = { head, state->cursor - head, flags | state->flags };

	state->flags = 0;
	publish(state, state->cursor);
	if (body[1] == 0 && body[2] == 0)
		return;
	sim_spe_totals.spans++;
	sim_spe_totals.truncated += (body[2] & PERF_AUX_FLAG_TRUNCATED) != 0;
	sim_spe_totals.collided += (body[2] & PERF_AUX_FLAG_COLLISION) != 0;
	sim_spe_emit(state->event, (struct perf_event_header){ .type = PERF_RECORD_AUX }, body, sizeof(body),
		     state->running_tid, kernel.now_ns);
}

static bool passes_filters(const struct perf_event_attr *attr, const struct sim_spe_operation *operation)
{
	bool loads = sim_spe_field(attr, "load_filter"), stores = sim_spe_field(attr, "store_filter");
	bool branches = sim_spe_field(attr, "branch_filter");
	bool wanted = operation->type == 0x100   ? loads
		      : operation->type == 0x101 ? stores
						 : branches && operation->type;

	if (operation->pc >> 63 ? attr->exclude_kernel : attr->exclude_user)
		return false;
	return (wanted || !(loads || stores || branches)) &&
	       !(sim_spe_field(attr, "event_filter") & ~(uint64_t)operation->events) &&
	       (uint64_t)operation->total >= sim_spe_field(attr, "min_latency");
}

static uint8_t *put(uint8_t *at, int header, uint64_t payload)
{
	*at++ = (uint8_t)header;
	for (int i = 0; i < 1 << (header >> 4 & 3); i++)
		*at++ = (uint8_t)(payload >> 8 * i);
	return at;
}

static size_t encode(const struct sim_spe_event *state, const struct sim_spe_operation *operation, int tid,
		     uint8_t *record)
{
	const struct perf_event_attr *attr = &state->event->attr;
	uint64_t level = operation->pc >> 63 ? 0xc0 : 0x80;
	uint8_t *at = put(record, 0xb0, (operation->pc << 8 >> 8) | level << 56);

	if (state->spe->context_packets)
		at = put(at, 0x65, (uint64_t)tid);
	at = put(at, 0x48 + (operation->type >> 8), (uint64_t)operation->type);
	at = put(at, 0x52, (uint64_t)operation->events);
	at = put(at, 0x99, (uint64_t)operation->issue);
	at = put(at, 0x98, (uint64_t)operation->total);
	if (operation->type >> 8 == 1) {
		at = put(at, 0xb2, 0x7f0000000000 + 64 * state->written);
		at = put(at, 0x9a, (uint64_t)operation->translation);
		if (sim_spe_field(attr, "pa_enable"))
			at = put(at, 0xb3, UINT64_C(0x8000000040000000) + 64 * state->written);
	}
	if (operation->type == 0x100)
		at = put(at, 0x43, (uint64_t)operation->source);
	*at++ = 0;
	if (sim_spe_field(attr, "ts_enable"))
		at = put(at, 0x71, state->last_tick);
	else
		*at++ = 0x01;
	return (size_t)(at - record);
}

void sim_spe_sample(struct sim_spe_event *state, int64_t time_ns)
{
	const struct sim_spe *spe = state->spe;
	size_t which = (size_t)(state->picks % spe->n_operations);
	const struct sim_spe_operation *operation = &spe->operations[which];
	uint8_t record[LONGEST_RECORD];

	if (state->writing && state->limit - state->cursor < LONGEST_RECORD)
		sim_spe_end_span(state, 0);
	if (!state->writing)
		sim_spe_begin_span(state);
	if (!state->writing)
		return;
	state->picks++;
	if (spe->collide_every && state->picks % (uint64_t)spe->collide_every == 0) {
		state->flags |= PERF_AUX_FLAG_COLLISION;
		return;
	}
	if (!passes_filters(&state->event->attr, operation))
		return;

	/* A tick is left between samples for a context switch. */
	state->last_tick = MAX((uint64_t)(time_ns - SIM_SPE_ZERO_NS) / SIM_SPE_TICK_NS, state->last_tick + 2);

	int tid = sim_spe_run_thread(state, operation->tid ?: SIM_SPE_PID,
				     SIM_SPE_ZERO_NS + (int64_t)(state->last_tick - 1) * SIM_SPE_TICK_NS);
	size_t size = encode(state, operation, tid, record);
	bool faults = spe->fault_after && state->written == (uint64_t)spe->fault_after && !state->has_faulted;

	/* The fault strikes in the middle of the second packet. */
	size = faults ? 10 : size;
	memcpy(place(state, state->cursor), record, size);
	state->cursor += size;
	sim_spe_totals.bytes += size;
	if (faults) {
		state->has_faulted = true;
		truncate_span(state, PERF_AUX_FLAG_PARTIAL);
		return;
	}
	state->written++;
	sim_spe_totals.records[which]++;
	sim_spe_totals.weights[which] += state->period;
}
