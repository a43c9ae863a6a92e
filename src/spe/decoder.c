#include "spe/decoder.h"

#include <endian.h>
#include <string.h>

#include "base/macros.h"

enum kind {
	UNKNOWN,
	PADDING,
	END,
	TIMESTAMP,
	ADDRESS,
	COUNTER,
	CONTEXT,
	OPERATION,
	EVENTS,
	SOURCE,
	EXTENDED
};

static const uint8_t kinds[256] = {
	[0x00] = PADDING,          [0x01] = END,       [0x20 ... 0x23] = EXTENDED,
	[0x42] = EVENTS,           [0x52] = EVENTS,    [0x62] = EVENTS,
	[0x72] = EVENTS,           [0x43] = SOURCE,    [0x53] = SOURCE,
	[0x63] = SOURCE,           [0x73] = SOURCE,    [0x48 ... 0x4b] = OPERATION,
	[0x64 ... 0x67] = CONTEXT, [0x71] = TIMESTAMP, [0x98 ... 0x9f] = COUNTER,
	[0xb0 ... 0xb7] = ADDRESS,
};

enum { LONGEST_PACKET = 16, NO_FIELD = SPE_FIELDS, FIRST_SIZED_HEADER = 0x40 };

struct packet {
	enum kind kind;
	unsigned field;
	size_t size;
	uint64_t value;
};

static size_t payload_size(uint8_t header)
{
	return (size_t)1 << (header >> 4 & 3);
}

static inline uint64_t load(const uint8_t *bytes, size_t size)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return le64toh(word) & UINT64_MAX >> (64 - 8 * size);
}

static inline struct packet address_packet(unsigned index, const uint8_t *p, size_t header_size)
{
	return (struct packet){ ADDRESS, index <= SPE_PREVIOUS_TARGET ? SPE_PC + index : NO_FIELD,
				header_size + 8, load(p + header_size, 8) };
}

static inline struct packet counter_packet(unsigned index, const uint8_t *p, size_t header_size)
{
	return (struct packet){ COUNTER, index < SPE_LATENCIES ? SPE_TOTAL_LATENCY + index : NO_FIELD,
				header_size + 2, load(p + header_size, 2) };
}

static inline struct packet extended_packet(const uint8_t *p, uint64_t position)
{
	unsigned index = (p[0] & 3U) << 3 | (p[1] & 7U);
	size_t alignment = (size_t)2 << (p[0] & 3);

	switch (kinds[p[1]]) {
	case ADDRESS:
		return address_packet(index, p, 2);
	case COUNTER:
		return counter_packet(index, p, 2);
	case PADDING:
		return (struct packet){ PADDING, NO_FIELD, alignment - (size_t)(position % alignment), 0 };
	default:
		return (struct packet){ UNKNOWN, NO_FIELD, 1, 0 };
	}
}

/* LONGEST_PACKET bytes must be readable. Sizes are constants where they can be, so the CPU runs ahead. */
__attribute__((always_inline)) static inline struct packet parse(const uint8_t *p, uint64_t position)
{
	size_t size = payload_size(p[0]);

	switch (kinds[p[0]]) {
	case PADDING:
		return (struct packet){ PADDING, NO_FIELD,
					(size_t)__builtin_ctzll(load(p, 8) | UINT64_C(1) << 63) / 8, 0 };
	case END:
		return (struct packet){ END, NO_FIELD, 1, 0 };
	case TIMESTAMP:
		return (struct packet){ TIMESTAMP, SPE_TIMESTAMP, 9, load(p + 1, 8) };
	case ADDRESS:
		return address_packet(p[0] & 7U, p, 1);
	case COUNTER:
		return counter_packet(p[0] & 7U, p, 1);
	case CONTEXT:
		return (struct packet){ CONTEXT, p[0] & 2 ? NO_FIELD : SPE_CONTEXT_EL1 + (p[0] & 1U), 5,
					load(p + 1, 4) };
	case OPERATION:
		return (struct packet){ OPERATION, SPE_OPERATION, 2, (p[0] & 3U) << 8 | p[1] };
	case EVENTS:
		return (struct packet){ EVENTS, SPE_EVENTS, 1 + size, load(p + 1, size) };
	case SOURCE:
		return (struct packet){ SOURCE, SPE_SOURCE, 1 + size, load(p + 1, size) };
	case EXTENDED:
		return extended_packet(p, position);
	default:
		return (struct packet){ UNKNOWN, NO_FIELD, 1, 0 };
	}
}

/* As parse(), with only `left` bytes readable. The size is more than `left` if the packet is not all there.
 */
static struct packet parse_carefully(const uint8_t *p, size_t left, uint64_t position)
{
	uint8_t padded[LONGEST_PACKET];

	if (left == 0 || (left == 1 && kinds[p[0]] == EXTENDED))
		return (struct packet){ UNKNOWN, NO_FIELD, left + 1, 0 };
	memset(padded, 0xff, sizeof(padded));
	memcpy(padded, p, MIN(left, sizeof(padded)));
	return parse(padded, position);
}

/* Faults of a reading. Any damage leaves ODD ones; WRONG ones are the mark of a misreading. */
enum { ODD = 1, WRONG = 2, HOPELESS = 4 };

/* How often in a row a header must have proved to have a payload before that settles a tie. */
enum { TRUSTED = 2 };

/* One way to read what follows an unknown header. */
struct packet_reading {
	size_t offset;
	bool skips_payloads;
	bool in_strays, has_ended, just_ended, repeats;
	uint32_t present, previous; /* the fields of this record, and of the one before */
	unsigned faults;
};

static size_t read_unknown(const struct spe_decoder *decoder, struct packet_reading *reading, uint8_t header)
{
	bool trusted = decoder->trust[header] >= TRUSTED;

	if (!trusted && !reading->in_strays)
		reading->faults += ODD;
	reading->in_strays = header < FIRST_SIZED_HEADER || !(trusted || reading->skips_payloads);
	return reading->in_strays ? 1 : 1 + payload_size(header);
}

static void read_known(struct packet_reading *reading, const struct packet *packet)
{
	uint32_t bit = packet->field == NO_FIELD ? 0 : 1U << packet->field;

	reading->in_strays = false;
	if (reading->present & bit) {
		reading->repeats = true;
		reading->faults += packet->field == SPE_PC ? ODD : WRONG;
		if (packet->field == SPE_PC)
			reading->present = 0;
	}
	reading->present |= bit;
	if (!reading->just_ended)
		return;

	/* Records with nothing in common are the halves of one. */
	if (reading->has_ended && !(reading->present & reading->previous & ~(1U << SPE_TIMESTAMP)))
		reading->faults += WRONG;
	reading->has_ended = true;
	reading->previous = reading->present;
	reading->present = 0;
}

/* Returns false if the next packet is not all there. */
static bool read_on(const struct spe_decoder *decoder, struct packet_reading *reading)
{
	size_t left = (size_t)(decoder->end - decoder->at);

	if (reading->offset >= left)
		return false;
	left -= reading->offset;

	const uint8_t *p = decoder->at + reading->offset;
	struct packet packet = parse_carefully(p, left, decoder->position + reading->offset);

	if (packet.size > left)
		return false;
	reading->just_ended = packet.kind == END || packet.kind == TIMESTAMP;
	if (packet.kind == UNKNOWN)
		packet.size = read_unknown(decoder, reading, *p);
	else
		read_known(reading, &packet);

	/* The size of padding depends on where the chunk ends. */
	reading->offset += *p ? packet.size : 1;
	return true;
}

/* Follows both readings until they end a record together. Returns false if that takes more of the stream. */
static bool compare(const struct spe_decoder *decoder, struct packet_reading *stray,
		    struct packet_reading *packet)
{
	enum { HORIZON = SPE_LOOKAHEAD - LONGEST_PACKET };

	while (!(stray->just_ended && packet->just_ended && stray->offset == packet->offset)) {
		struct packet_reading *behind = stray->offset < packet->offset ? stray : packet;

		if (packet->repeats || packet->faults >= HOPELESS || behind->offset >= HORIZON)
			break;
		if (read_on(decoder, behind))
			continue;
		if (!decoder->cutting || decoder->rest_size)
			return false;
		behind->offset = HORIZON;
		behind->just_ended = false;
	}
	return true;
}

/*
 * An unknown header is either a stray byte or a packet of a newer core, whose header gives its size. Like
 * perf we take it for a stray byte, unless the records make more sense with the payload skipped too. A
 * payload can pass for packets, so a tie goes by what the header proved to be before. Returns the bytes to
 * skip, or 0 if that takes more of the stream to tell.
 */
static size_t unknown_size(struct spe_decoder *decoder)
{
	size_t left = (size_t)(decoder->end - decoder->at);
	size_t whole = 1 + payload_size(decoder->at[0]), strays = 1;
	uint8_t *trust = &decoder->trust[decoder->at[0]];

	if (decoder->at[0] < FIRST_SIZED_HEADER)
		return 1;
	while (strays < MIN(whole, left) && kinds[decoder->at[strays]] == UNKNOWN)
		strays++;
	if (strays == whole)
		return whole;

	struct packet_reading stray = { .offset = strays,
					.in_strays = true,
					.present = decoder->record.present };
	struct packet_reading packet = { .offset = whole, .skips_payloads = true, .present = stray.present };

	if (!compare(decoder, &stray, &packet))
		return 0;
	stray.faults += stray.has_ended ? 0 : WRONG;
	packet.faults += packet.has_ended ? 0 : WRONG;
	if (whole > left || packet.repeats || packet.faults >= HOPELESS || packet.faults > stray.faults) {
		*trust = 0;
		return 1;
	}
	if (packet.faults == stray.faults)
		return *trust >= TRUSTED ? whole : 1;
	*trust += *trust < TRUSTED && stray.faults >= packet.faults + WRONG;
	return whole;
}

static void drop_record(struct spe_decoder *decoder, uint64_t end_position)
{
	decoder->skipped_bytes += end_position - decoder->record_start - decoder->record_skipped;
	decoder->record_skipped = end_position - decoder->record_start;
	decoder->record.present = 0;
}

static void start_record(struct spe_decoder *decoder)
{
	decoder->record.present = 0;
	decoder->record_skipped = 0;
	decoder->returned = false;
}

/* Takes one packet of any sort. Returns false if it is not all there. */
static bool take_packet(struct spe_decoder *decoder)
{
	struct spe_record *record = &decoder->record;
	size_t left = (size_t)(decoder->end - decoder->at);
	struct packet packet = parse_carefully(decoder->at, left, decoder->position);

	if (packet.size > left)
		return false;
	if (!record->present && !decoder->record_skipped)
		decoder->record_start = decoder->position;
	if (packet.kind == UNKNOWN) {
		packet.size = unknown_size(decoder);
		decoder->unknown_bytes += packet.size;
		decoder->skipped_bytes += packet.size;
		decoder->record_skipped += packet.size;
	}
	/* A second PC means that the end of a record was lost, and that the next one starts here. */
	if (packet.field == SPE_PC && spe_has(record, SPE_PC))
		drop_record(decoder, decoder->position);
	if (packet.field != NO_FIELD) {
		record->values[packet.field] = packet.value;
		record->present |= 1U << packet.field;
	}
	decoder->returned = packet.kind == END || packet.kind == TIMESTAMP;
	decoder->at += packet.size;
	decoder->position += packet.size;
	return packet.size > 0;
}

/* Takes a whole record, if it is intact and well inside the bytes at hand. Otherwise it takes nothing. */
static inline bool take_intact_record(struct spe_decoder *decoder)
{
	if (decoder->end - decoder->at < LONGEST_PACKET)
		return false;

	const uint8_t *start = decoder->at, *last = decoder->end - LONGEST_PACKET;
	uint64_t position = decoder->position;
	uint32_t present = 0;

	for (const uint8_t *p = start; p <= last;) {
		struct packet packet = parse(p, position + (size_t)(p - start));

		p += packet.size;
		if (packet.field != NO_FIELD) {
			if (present >> packet.field & 1)
				return false;
			decoder->record.values[packet.field] = packet.value;
			present |= 1U << packet.field;
		}
		if (packet.kind == UNKNOWN)
			return false;
		if (packet.kind == END || packet.kind == TIMESTAMP) {
			decoder->record.present = present;
			decoder->position += (size_t)(p - start);
			decoder->at = p;
			decoder->returned = true;
			return true;
		}
	}
	return false;
}

/* Joins the bytes that are left to the next chunk. Returns false if there is none. */
static bool refill(struct spe_decoder *decoder)
{
	size_t left = (size_t)(decoder->end - decoder->at);

	if (decoder->rest_size > 0 && left <= decoder->borrowed) {
		decoder->at = decoder->rest - left;
		decoder->end = decoder->rest + decoder->rest_size;
		decoder->rest_size = 0;
		return true;
	}

	size_t more = MIN(decoder->rest_size, sizeof(decoder->carry) - left);

	if (left)
		memmove(decoder->carry, decoder->at, left);
	decoder->at = decoder->carry;
	decoder->end = decoder->carry + left + more;
	if (more == 0)
		return false;
	memcpy(decoder->carry + left, decoder->rest, more);
	decoder->rest += more;
	decoder->rest_size -= more;
	decoder->borrowed += more;
	return true;
}

static void finish_cut(struct spe_decoder *decoder)
{
	if (!decoder->record.present && !decoder->record_skipped)
		decoder->record_start = decoder->position;
	decoder->position += (size_t)(decoder->end - decoder->at);
	decoder->at = decoder->end;
	drop_record(decoder, decoder->position);
	start_record(decoder);
	decoder->cutting = false;
}

__attribute__((noinline)) static const struct spe_record *next_slowly(struct spe_decoder *decoder)
{
	while (!decoder->returned) {
		if (take_packet(decoder) || refill(decoder))
			continue;
		if (decoder->cutting)
			finish_cut(decoder);
		return NULL;
	}
	decoder->damaged_records += decoder->record_skipped > 0;
	return &decoder->record;
}

const struct spe_record *spe_decoder_next(struct spe_decoder *decoder)
{
	if (decoder->returned) {
		start_record(decoder);
		if (take_intact_record(decoder))
			return &decoder->record;
	}
	return next_slowly(decoder);
}

void spe_decoder_feed(struct spe_decoder *decoder, const void *bytes, size_t size)
{
	decoder->rest = bytes;
	decoder->rest_size = size;
	decoder->borrowed = 0;
}

void spe_decoder_cut(struct spe_decoder *decoder)
{
	decoder->cutting = true;
}

void spe_decoder_seek(struct spe_decoder *decoder, uint64_t position)
{
	decoder->record_start += position - decoder->position;
	decoder->position = position;
}
