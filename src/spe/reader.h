/*
 * Reads a recording: a perf.data (from a file or from perf's pipe mode) or raw AUX bytes. Each CPU's records
 * come in order, and all are in order with respect to changes of the address spaces, but the CPUs are not
 * merged by time. Memory does not grow with the number of records.
 */
#pragma once

#include "spe/file_summary.h"
#include "spe/record.h"
#include "symbols/symbolizer.h"

struct spe_sample {
	const struct spe_record *record;
	uint64_t time_ns; /* on perf's clock, or in timer ticks if the file does not say how; 0 without one */
	int cpu;          /* -1 if unknown, as are the next two */
	pid_t pid, tid;
	uint32_t midr;   /* 0 if unknown */
	uint32_t period; /* as the driver rounds it; 0 if unknown */
	uint64_t layout; /* changes whenever an address space may have */
};

struct spe_reading {
	void (*on_sample)(void *context, const struct spe_sample *sample);
	void *context;
	struct symbolizer *symbolizer; /* is kept current for on_sample(); may be NULL */
	const struct host *host;       /* to tell whether its kernel made the recording; may be NULL */
	bool show_progress;            /* on standard error, once the work has taken a while */
};

/* "-" is standard input. Damage is counted in `summary`; only a file that cannot be used is an error. */
int spe_read_file(const char *path, const struct spe_reading *reading, struct spe_file_summary *summary,
		  struct error *error);
