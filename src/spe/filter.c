#include "spe/filter.h"

#include <inttypes.h>

#include "base/parse.h"

/* By bit. */
static const char *const event_names[] = {
	"exception",     "retired",    "l1d_access",           "l1d_refill",        "tlb_access",
	"tlb_walk",      "not_taken",  "mispredict",           "llc_access",        "llc_miss",
	"remote_access", "misaligned", [16] = "transactional", "partial_predicate", "empty_predicate",
	"l2_access",     "l2_miss",
};

static int add_event(char *word, uint64_t *mask, struct error *error)
{
	CLEANUP(buf_release) struct buf known = { 0 };
	uint64_t bits;

	if (parse_u64(word, &bits)) {
		*mask |= bits;
		return 0;
	}
	for (char *dash = text_lower(word); (dash = strchr(dash, '-'));)
		*dash = '_';
	for (size_t bit = 0; bit < ARRAY_SIZE(event_names); bit++) {
		if (text_equal(word, event_names[bit])) {
			*mask |= UINT64_C(1) << bit;
			return 0;
		}
		if (event_names[bit])
			buf_printf(&known, "%s, ", event_names[bit]);
	}
	return error_set(error, -EINVAL, "'%.64s' is not an SPE event. Use %sor a mask of their bits.", word,
			 buf_text(&known));
}

static int parse_events(const char *text, uint64_t *mask, struct error *error)
{
	CLEANUP(strings_release) struct strings words = { 0 };
	int r = 0;

	*mask = 0;
	strings_split(&words, text ?: "", ",");
	for (size_t i = 0; i < words.count && r == 0; i++)
		r = add_event(words.items[i], mask, error);
	return r;
}

int spe_filter_check(const struct spe_filter *filter, struct error *error)
{
	uint64_t mask;

	if (filter->min_latency > UINT16_MAX)
		return error_set(error, -ERANGE,
				 "a minimum latency of %" PRIu64
				 " cycles is more than SPE counts. Most cores take up "
				 "to 4095.",
				 filter->min_latency);
	return parse_events(filter->events, &mask, error);
}

int spe_filter_encode(const struct spe_filter *filter, const struct pmu *pmu, struct perf_event_attr *attr,
		      struct error *error)
{
	uint64_t events;
	int r = parse_events(filter->events, &events, error);
	const struct {
		const char *field;
		uint64_t value;
	} fields[] = {
		{ "load_filter", filter->loads },
		{ "store_filter", filter->stores },
		{ "branch_filter", filter->branches },
		{ "event_filter", events },
		{ "min_latency", filter->min_latency },
		{ "jitter", filter->jitter && pmu_has_field(pmu, "jitter") },
	};

	for (size_t i = 0; i < ARRAY_SIZE(fields) && r == 0; i++)
		if (fields[i].value)
			r = pmu_set_field(pmu, fields[i].field, fields[i].value, attr, error);
	return r;
}
