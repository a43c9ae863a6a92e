/* Addresses and other 64-bit patterns are hex strings, since many readers of JSON keep only 53 bits. */
#include <inttypes.h>
#include <jansson.h>

#include "base/mem.h"
#include "spe/profile.h"

static json_t *count(uint64_t value)
{
	return json_integer((json_int_t)MIN(value, (uint64_t)INT64_MAX));
}

static json_t *hex(uint64_t value)
{
	return json_sprintf("0x%" PRIx64, value);
}

/* A symbol or a path may hold any bytes. */
static json_t *text_or_null(const char *text)
{
	CLEANUP(buf_release) struct buf printable = { 0 };

	if (!text)
		return json_null();
	text_add_printable(&printable, text);
	return json_string(buf_text(&printable));
}

static void dump(json_t *value, size_t flags, struct buf *out)
{
	CLEANUP(freep) char *text = json_dumps(value, flags | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(10));

	json_decref(value);
	if (!text)
		out_of_memory();
	buf_printf(out, "%s\n", text);
}

static json_t *latency_json(const struct distribution *distribution)
{
	struct latency_summary summary = distribution_summarize(distribution);

	if (summary.count == 0)
		return json_null();

	json_t *object = json_pack("{so so sf}", "count", count(summary.count), "sum", count(summary.sum),
				   "mean", (double)summary.sum / (double)summary.count);

	for (size_t i = 0; i < SPE_PERCENTILES; i++)
		json_object_set_new(object, spe_percentiles[i].name, count(summary.percentiles[i]));
	json_object_set_new(object, "max", count(summary.max));
	return object;
}

static json_t *latencies_json(const struct spe_profile *profile)
{
	json_t *operations = json_object();

	for (size_t operation = 0; operation < SPE_OPERATIONS; operation++) {
		json_t *kinds = json_object();

		for (size_t i = 0; i < SPE_LATENCIES; i++)
			json_object_set_new(kinds, spe_latency_names[i],
					    latency_json(&profile->latencies[i][operation]));
		json_object_set_new(operations, spe_operation_names[operation], kinds);
	}
	return operations;
}

static json_t *sources_json(const struct spe_profile *profile)
{
	json_t *sources = json_array();
	size_t order[SPE_MOST_SOURCES];

	spe_profile_order_sources(profile, order);
	for (size_t i = 0; i < profile->sources.count; i++)
		json_array_append_new(sources,
				      json_pack("{ss so so}", "source", profile->sources.names[order[i]],
						"loads", count(profile->loads[order[i]]), "latency",
						latency_json(&profile->load_latencies[order[i]])));
	return sources;
}

static json_t *hotspots_json(const struct hotspots *hotspots, size_t top)
{
	json_t *list = json_array();

	for (size_t i = 0; i < MIN(top, hotspots->count); i++) {
		const struct hotspot *spot = &hotspots->items[i];
		CLEANUP(freep) char *line = hotspot_source_line(spot);

		json_array_append_new(list,
				      json_pack("{so so so so so ss so so so}", "address", hex(spot->address),
						"symbol", text_or_null(spot->symbol), "offset",
						spot->symbol ? count(spot->offset) : json_null(), "module",
						text_or_null(spot->module), "line", text_or_null(line),
						"operation", spe_operation_names[spot->operation], "records",
						count(spot->records), "latency_sum", count(spot->latency_sum),
						"latency_max", count(spot->latency_max)));
	}
	return list;
}

void spe_profile_write_json(const struct spe_profile *profile, size_t top, struct buf *out)
{
	const struct spe_file_summary *file = &profile->file;
	const struct {
		const char *name;
		uint64_t value;
	} counts[] = {
		{ "records", file->records },
		{ "loads", profile->operations[SPE_LOAD] },
		{ "stores", profile->operations[SPE_STORE] },
		{ "branches", profile->operations[SPE_BRANCH] },
		{ "others", profile->operations[SPE_OTHER] },
		{ "total_latency_sum", spe_profile_latency_sum(profile) },
		{ "skipped_bytes", file->skipped_bytes },
		{ "missing_bytes", file->missing_bytes },
		{ "damaged_records", file->damaged_records },
		{ "lost_events", file->lost_events },
		{ "spans", file->spans.all },
		{ "truncated_spans", file->spans.truncated },
		{ "collision_spans", file->spans.collided },
	};
	json_t *report = json_pack("{ss so}", "format", file->raw ? "raw" : "perf.data", "period",
				   file->period ? count(file->period) : json_null());

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		json_object_set_new(report, counts[i].name, count(counts[i].value));
	for (size_t i = 0; i < SPE_COUNTED_BITS; i++)
		json_object_set_new(report, spe_counted_bits[i].name, count(profile->bit_counts[i]));
	json_object_set_new(report, "latency", latencies_json(profile));
	json_object_set_new(report, "sources", sources_json(profile));
	json_object_set_new(report, "instructions", hotspots_json(&profile->hotspots, top));
	json_object_set_new(report, "instruction_uncertainty", count(profile->hotspots.uncertainty));
	dump(report, JSON_INDENT(2), out);
}

static void add_packets(json_t *line, const struct spe_record *record)
{
	static const struct {
		const char *name;
		bool is_count;
	} fields[SPE_FIELDS] = {
		[SPE_PC] = { "pc", false },
		[SPE_TARGET] = { "target", false },
		[SPE_DATA_VIRTUAL] = { "data_virtual", false },
		[SPE_DATA_PHYSICAL] = { "data_physical", false },
		[SPE_PREVIOUS_TARGET] = { "previous_target", false },
		[SPE_TOTAL_LATENCY] = { "total_latency", true },
		[SPE_ISSUE_LATENCY] = { "issue_latency", true },
		[SPE_TRANSLATION_LATENCY] = { "translation_latency", true },
		[SPE_CONTEXT_EL1] = { "context_el1", true },
		[SPE_CONTEXT_EL2] = { "context_el2", true },
		[SPE_OPERATION] = { "operation_type", false },
		[SPE_EVENTS] = { "events", false },
		[SPE_SOURCE] = { "source", false },
		[SPE_TIMESTAMP] = { "timestamp", false },
	};

	for (unsigned i = 0; i < SPE_FIELDS; i++)
		if (spe_has(record, i))
			json_object_set_new(line, fields[i].name,
					    (fields[i].is_count ? count : hex)(record->values[i]));
}

void spe_sample_write_json(const struct spe_sample *sample, struct location location, struct buf *out)
{
	json_t *line = json_pack("{si si si so ss so}", "cpu", sample->cpu, "pid", sample->pid, "tid",
				 sample->tid, "time", count(sample->time_ns), "operation",
				 spe_operation_names[spe_operation(sample->record)], "symbol",
				 text_or_null(location.name));

	add_packets(line, sample->record);
	dump(line, 0, out);
}
