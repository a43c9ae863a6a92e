/* One sampled operation, as the Statistical Profiling Extension describes it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The packets that a record can hold. The addresses and the latencies are in the order of their indexes. */
enum spe_field {
	SPE_PC,
	SPE_TARGET,
	SPE_DATA_VIRTUAL,
	SPE_DATA_PHYSICAL,
	SPE_PREVIOUS_TARGET,
	SPE_TOTAL_LATENCY,
	SPE_ISSUE_LATENCY,
	SPE_TRANSLATION_LATENCY,
	SPE_CONTEXT_EL1,
	SPE_CONTEXT_EL2,
	SPE_OPERATION, /* class << 8 | payload */
	SPE_EVENTS,
	SPE_SOURCE,
	SPE_TIMESTAMP,
	SPE_FIELDS,
};

enum { SPE_LATENCIES = 3 };

enum spe_operation { SPE_LOAD, SPE_STORE, SPE_BRANCH, SPE_OTHER, SPE_OPERATIONS };

enum spe_event {
	SPE_EVENT_RETIRED = 1,
	SPE_EVENT_L1D_REFILL = 3,
	SPE_EVENT_TLB_WALK = 5,
	SPE_EVENT_NOT_TAKEN = 6,
	SPE_EVENT_MISPREDICT = 7,
	SPE_EVENT_LLC_MISS = 9,
	SPE_EVENT_REMOTE_ACCESS = 10,
};

struct spe_record {
	uint32_t present;            /* a bit per field */
	uint64_t values[SPE_FIELDS]; /* payloads as written; that of an absent field means nothing */
};

static inline bool spe_has(const struct spe_record *record, enum spe_field field)
{
	return record->present >> field & 1;
}

static inline uint64_t spe_events(const struct spe_record *record)
{
	return spe_has(record, SPE_EVENTS) ? record->values[SPE_EVENTS] : 0;
}

static inline enum spe_operation spe_operation(const struct spe_record *record)
{
	uint64_t value = spe_has(record, SPE_OPERATION) ? record->values[SPE_OPERATION] : 0;

	if (value >> 8 == 1)
		return value & 1 ? SPE_STORE : SPE_LOAD;
	return value >> 8 == 2 ? SPE_BRANCH : SPE_OTHER;
}

#define SPE_ADDRESS_BITS UINT64_C(0x00ffffffffffffff)

/* The address in the payload of a PC or a target. The kernel's are in the upper half, at EL1 or EL2. */
static inline uint64_t spe_code_address(uint64_t payload)
{
	return (payload >> 61 & 3) != 0 && (payload >> 55 & 1) ? payload | ~SPE_ADDRESS_BITS
							       : payload & SPE_ADDRESS_BITS;
}

/* The address in the payload of SPE_DATA_VIRTUAL, without its tag. */
static inline uint64_t spe_data_address(uint64_t payload)
{
	return (payload >> 52 & 0xf) == 0xf ? payload | ~SPE_ADDRESS_BITS : payload & SPE_ADDRESS_BITS;
}
