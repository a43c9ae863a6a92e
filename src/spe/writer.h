/*
 * Writes a perf.data that opens at every moment: the header counts only whole records, and room for the
 * features that follow the data is claimed in advance. After a write has failed, nothing more is added.
 */
#pragma once

#include "base/file.h"
#include "host/ring.h"
#include "spe/perfdata.h"

struct spe_writer_event {
	struct perf_event_attr attr;
	uint64_t *ids;
	size_t n_ids;
};

/* Start it zeroed, under CLEANUP(spe_writer_release). */
struct spe_writer {
	int failure; /* -errno of the write that failed */
	uint64_t aux_bytes;

	struct outfile file;
	struct perfdata_header header;
	struct buf pending;
	uint64_t end, claimed_end;
	struct perfdata_section *chunks; /* where the AUXTRACE records are */
	size_t n_chunks;
};

/* Writes the head of the file. A file of that name stays until spe_writer_publish(). */
int spe_writer_open(struct spe_writer *writer, const char *path, const struct spe_writer_event *events,
		    size_t n_events, struct error *error);
int spe_writer_publish(struct spe_writer *writer, struct error *error);
void spe_writer_release(struct spe_writer *writer);

void spe_writer_add(struct spe_writer *writer, const struct perf_event_header *record);

/* `auxtrace` gives the ring, the CPU and the thread. With `ends_damaged`, an unfinished record is left out.
 */
void spe_writer_add_aux(struct spe_writer *writer, struct perfdata_auxtrace auxtrace,
			const struct ring_span *span, bool ends_damaged);

/* Makes all that was added part of the file. */
void spe_writer_end_round(struct spe_writer *writer);

/* Adds the features; a MIDR of 0 is left out. Reports any write that failed. */
int spe_writer_finish(struct spe_writer *writer, const struct host *host, uint32_t midr, struct error *error);

/* In writer_features.c: the table of features and their bodies. Returns their bits. */
uint64_t spe_writer_format_features(const struct spe_writer *writer, const struct host *host, uint32_t midr,
				    struct buf *out);
