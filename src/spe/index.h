/*
 * The first pass over a recording: where each CPU's AUX bytes and context switches lie, and when address
 * spaces change. It steps over the AUX bytes, and keeps a few words per chunk and per change.
 */
#pragma once

#include "host/host.h"
#include "spe/file_summary.h"
#include "spe/perfdata.h"
#include "spe/window.h"

/* A CPU's number, or CPULIST_MAX plus the number of a thread's ring. */
enum { SPE_TRACKS = 2 * CPULIST_MAX };

struct spe_chunk {
	uint64_t file_offset, size, aux_offset;
	pid_t tid;
};

/* All that one ring gave. */
struct spe_track {
	int cpu;
	uint32_t midr, min_interval; /* 0 if the file does not say */
	struct spe_chunk *chunks;
	struct perfdata_section *switch_runs; /* of whole records, with this CPU's switches among them */
	uint64_t *cuts;                       /* AUX offsets at which a damaged record ends */
	size_t n_chunks, n_switch_runs, n_cuts;
};

/* An MMAP, MMAP2, COMM or FORK record. */
struct spe_change {
	uint64_t time_ns, file_offset;
};

struct spe_attr {
	uint32_t type;
	uint64_t period, sample_type; /* sample_type is 0 without sample_id_all */
};

struct spe_event_id {
	uint64_t id, sample_type;
};

/* Start it zeroed. */
struct spe_index {
	struct spe_file_summary summary;
	struct spe_track *tracks[SPE_TRACKS];
	struct spe_change *changes; /* sorted by time */
	struct spe_attr *attrs;
	struct spe_event_id *ids;
	size_t n_changes, n_attrs, n_ids;
	bool ids_sorted, layouts_differ;

	uint32_t auxtrace_type, pmu_type, midr;
	uint64_t period, aux_bytes;
	struct perfdata_time_conv clock; /* `mult` is 0 if there is none */
	char release[128], kernel_symbol[32];
	uint64_t kernel_symbol_address;
};

int spe_index_build(struct spe_index *index, struct input *input, struct error *error);
void spe_index_release(struct spe_index *index);

/* Makes the track if it is new. */
struct spe_track *spe_index_track(struct spe_index *index, size_t number);

/* The trailer of one of the kernel's records. What it lacks is -1, or 0 for the time. */
struct sample_id {
	pid_t pid, tid;
	int cpu;
	uint64_t time_ns;
};

struct sample_id spe_index_sample_id(struct spe_index *index, const uint8_t *record, size_t size);

/* In index_meta.c: what describes the recording. Each ignores what is too short to make sense. */
void spe_index_add_attr(struct spe_index *index, const uint8_t *attr, size_t size, const uint8_t *ids,
			size_t n_ids);
void spe_index_add_feature(struct spe_index *index, uint64_t feature, const uint8_t *body, size_t size);
void spe_index_add_info(struct spe_index *index, const uint8_t *record, size_t size);

/* Records lie at any alignment. */
static inline uint64_t read_u64(const uint8_t *bytes)
{
	uint64_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

static inline uint32_t read_u32(const uint8_t *bytes)
{
	uint32_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

static inline struct perf_event_header read_header(const uint8_t *bytes)
{
	struct perf_event_header header;

	memcpy(&header, bytes, sizeof(header));
	return header;
}

static inline bool is_switch(uint32_t type)
{
	return type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE ||
	       type == PERF_RECORD_ITRACE_START;
}
