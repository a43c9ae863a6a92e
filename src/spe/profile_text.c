#include <inttypes.h>
#include <stdio.h>

#include "base/mem.h"
#include "spe/profile.h"

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}

static void write_heading(const char *title, const char *share, struct buf *out)
{
	buf_printf(out, "\n%-22s %12s %7s %9s %6s %6s %6s %6s %6s\n", title, "records", share, "mean", "p50",
		   "p90", "p99", "p99.9", "max");
}

static void write_row(const char *name, uint64_t count, uint64_t whole, const struct latency_summary *summary,
		      struct buf *out)
{
	buf_printf(out, "  %-20s %12" PRIu64 " %6.1f%%", name, count, percent(count, whole));
	if (summary->count) {
		buf_printf(out, " %9.1f", (double)summary->sum / (double)summary->count);
		for (size_t i = 0; i < SPE_PERCENTILES; i++)
			buf_printf(out, " %6u", summary->percentiles[i]);
		buf_printf(out, " %6u", summary->max);
	}
	buf_add_char(out, '\n');
}

static void write_overview(const struct spe_profile *profile, struct buf *out)
{
	const struct spe_file_summary *file = &profile->file;
	const uint64_t *operations = profile->operations;

	buf_printf(out,
		   "Records   %" PRIu64 " (loads %" PRIu64 ", stores %" PRIu64 ", branches %" PRIu64
		   ", others %" PRIu64 ")\n",
		   file->records, operations[SPE_LOAD], operations[SPE_STORE], operations[SPE_BRANCH],
		   operations[SPE_OTHER]);
	if (file->period)
		buf_printf(out, "Period    %" PRIu32 " operations\n", file->period);
	buf_add_text(out, "Events   ");
	for (size_t i = 0; i < SPE_COUNTED_BITS; i++)
		buf_printf(out, "%s %s %" PRIu64, i ? "," : "", spe_counted_bits[i].name,
			   profile->bit_counts[i]);
	buf_add_char(out, '\n');
	if (file->spans.all)
		buf_printf(out,
			   "Spans     %" PRIu64 " (truncated %" PRIu64 ", with collisions %" PRIu64 ")\n",
			   file->spans.all, file->spans.truncated, file->spans.collided);
	if (file->skipped_bytes || file->missing_bytes)
		buf_printf(out,
			   "Damage    skipped %" PRIu64 " bytes, missing %" PRIu64
			   " bytes, damaged records %" PRIu64 "\n",
			   file->skipped_bytes, file->missing_bytes, file->damaged_records);
}

static void write_latencies(const struct spe_profile *profile, struct buf *out)
{
	write_heading("Latency in cycles", "of all", out);
	for (size_t operation = 0; operation < SPE_OPERATIONS; operation++)
		for (size_t i = 0; i < SPE_LATENCIES; i++) {
			struct latency_summary summary =
				distribution_summarize(&profile->latencies[i][operation]);
			char name[32];

			snprintf(name, sizeof(name), "%s %s", spe_operation_names[operation],
				 spe_latency_names[i]);
			if (summary.count)
				write_row(name, summary.count, profile->file.records, &summary, out);
		}
}

static void write_sources(const struct spe_profile *profile, struct buf *out)
{
	size_t order[SPE_MOST_SOURCES];

	spe_profile_order_sources(profile, order);
	write_heading("Loads by data source", "share", out);
	for (size_t i = 0; i < profile->sources.count; i++) {
		struct latency_summary summary = distribution_summarize(&profile->load_latencies[order[i]]);

		write_row(profile->sources.names[order[i]], profile->loads[order[i]],
			  profile->operations[SPE_LOAD], &summary, out);
	}
}

static void write_hotspots(const struct spe_profile *profile, size_t top, struct buf *out)
{
	const struct hotspots *hotspots = &profile->hotspots;
	uint64_t all = spe_profile_latency_sum(profile);

	buf_printf(out, "\nInstructions that wait longest\n  %6s %14s %10s %9s %6s  %-7s %-18s %s\n", "share",
		   "cycles", "records", "mean", "max", "kind", "address", "symbol");
	for (const struct hotspot *spot = hotspots->items; spot < hotspots->items + top; spot++) {
		buf_printf(out, "  %5.1f%% %14" PRIu64 " %10" PRIu64 " %9.1f %6u  %-7s 0x%016" PRIx64,
			   percent(spot->latency_sum, all), spot->latency_sum, spot->records,
			   (double)spot->latency_sum / (double)spot->records, spot->latency_max,
			   spe_operation_names[spot->operation], spot->address);
		if (spot->symbol) {
			buf_add_char(out, ' ');
			text_add_printable(out, spot->symbol);
			buf_printf(out, "+0x%" PRIx64, spot->offset);
		}
		if (spot->module) {
			buf_add_text(out, " (");
			text_add_printable(out, basename(spot->module));
			buf_add_char(out, ')');
		}

		CLEANUP(freep) char *line = hotspot_source_line(spot);

		if (line) {
			buf_add_char(out, ' ');
			text_add_printable(out, basename(line));
		}
		buf_add_char(out, '\n');
	}
	if (hotspots->uncertainty)
		buf_printf(out,
			   "  Too many instructions to keep all: each sum may be short by up to %" PRIu64
			   " cycles.\n",
			   hotspots->uncertainty);
}

void spe_profile_write_text(const struct spe_profile *profile, size_t top, struct buf *out)
{
	write_overview(profile, out);
	if (profile->file.records)
		write_latencies(profile, out);
	if (profile->sources.count)
		write_sources(profile, out);
	if (top && profile->hotspots.count)
		write_hotspots(profile, MIN(top, profile->hotspots.count), out);
}
