/* What a recording holds beside its samples. */
#pragma once

#include <stdbool.h>

#include "spe/spans.h"

struct spe_file_summary {
	bool raw;
	uint32_t period;
	uint64_t records, damaged_records;
	uint64_t skipped_bytes; /* of SPE packets and of the file around them */
	uint64_t missing_bytes; /* that the file announces and does not hold */
	uint64_t lost_events;   /* tracking records that the kernel dropped */
	struct spe_spans spans;
};
