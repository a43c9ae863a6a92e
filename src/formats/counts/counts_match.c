/* Which of the saved counts stand for an event of a table. */

#include <fnmatch.h>
#include <math.h>
#include <strings.h>

#include "base/mem.h"
#include "formats/counts/counts.h"
#include "formats/import/architecture.h"
#include "table/vocabulary.h"

/* perf takes these for whichever PMUs the cores have. */
static bool means_all_cores(const char *pmu)
{
	return !pmu || strcasecmp(pmu, "cpu") == 0 || strcasecmp(pmu, "core") == 0 ||
	       strcasecmp(pmu, "default_core") == 0;
}

static size_t number_pmu(struct counts *counts, const char *pmu)
{
	for (size_t i = 0; i < counts->pmus.count; i++)
		if (strcasecmp(counts->pmus.items[i], pmu) == 0)
			return i;
	strings_add(&counts->pmus, pmu);
	return counts->pmus.count - 1;
}

void counts_bind(struct counts *counts, const struct table *table)
{
	for (size_t i = 0; i < counts->n_items; i++) {
		struct count *count = &counts->items[i];
		struct spelling *spelling = &count->spelling;

		if (!spelling_parse(count->text, spelling)) {
			spelling_release(spelling);
			continue;
		}
		if (!means_all_cores(spelling->pmu))
			count->pmu = number_pmu(counts, spelling->pmu);
		if (!spelling->name) {
			count->encoding = encoding_key(spelling->has_code, spelling->code, spelling->terms);
			continue;
		}
		/* APerf's Branches is 0x10, mispredictions: perf's generic event must not pass for it. */
		if (counts->from_perf && text_equal(spelling->name, "branches")) {
			const struct event *namesake = table_find_event(table, "branches");

			if (namesake && namesake->code == 0x10) {
				spelling_release(spelling);
				continue;
			}
		}

		const char *meaning = generic_event_meaning(spelling->name);
		const struct event *event = table_find_event(table, spelling->name);

		if (!event && meaning)
			event = table_find_event(table, meaning);
		if (!event)
			event = common_event_by_name(spelling->name);
		if (!pmu_name_is_core(spelling->pmu) && (!event || !event->pmu))
			count->encoding = encoding_key(false, 0, spelling->name);
		else if (event && (spelling->pmu || !event->pmu))
			count->encoding = encoding_key(event->has_code, event->code, event->terms);
		if (event && spelling->mode == EVENT_MODE_ALL)
			spelling->mode = (int)event->mode;
	}
}

static bool is_on_pmu(const struct event *event, const char *pmu)
{
	return event->pmu ? pmu && fnmatch(event->pmu, pmu, FNM_CASEFOLD) == 0 : pmu_name_is_core(pmu);
}

/* perf merges the instances of a PMU that is named without its number, as arm_cmn is for arm_cmn*. */
static bool is_sum_already(const struct event *event, const char *pmu)
{
	return means_all_cores(pmu) || (event->pmu && text_equal(text_after(event->pmu, pmu), "*"));
}

bool counts_pmu_serves(const struct counts *counts, size_t pmu, const struct event *event)
{
	return is_on_pmu(event, counts->pmus.items[pmu]) && !is_sum_already(event, counts->pmus.items[pmu]);
}

enum fit { FIT_NONE, FIT_ENCODING, FIT_NAME, FIT_WHOLE };

static enum fit judge(const struct count *count, const struct event *event, const char *encoding, int mode)
{
	const struct spelling *spelling = &count->spelling;
	bool is_barred = !spelling->name && text_equal(count->text, "branches");

	if (is_barred)
		return FIT_NONE;
	if (strcasecmp(count->text, event->name) == 0)
		return mode == (int)event->mode ? FIT_WHOLE : FIT_NONE;
	if (spelling->mode != mode)
		return FIT_NONE;
	if (spelling->name && strcasecmp(spelling->name, event->name) == 0 &&
	    (!spelling->pmu || is_on_pmu(event, spelling->pmu)))
		return spelling->pmu ? FIT_NAME : FIT_WHOLE;
	return is_on_pmu(event, spelling->pmu) && text_equal(count->encoding, encoding) ? FIT_ENCODING
											: FIT_NONE;
}

bool count_is_of(const struct count *count, const struct event *event)
{
	CLEANUP(freep) char *encoding = encoding_key(event->has_code, event->code, event->terms);

	return judge(count, event, encoding, count->spelling.mode) ||
	       judge(count, event, encoding, (int)event->mode);
}

/* A count on one PMU is that of the whole host only where all cores are alike, as on servers. */
static bool is_only_core_pmu(const char *pmu)
{
	return strcasecmp(pmu, "armv8_pmuv3") == 0 || strcasecmp(pmu, "armv8_pmuv3_0") == 0 ||
	       strcasestr(pmu, "_neoverse_");
}

void counts_by_pmu(const struct counts *counts, const struct count_set *set, const struct event *event,
		   int mode, double *values)
{
	size_t all = counts->pmus.count, n_serving = 0;
	CLEANUP(freep) char *encoding = encoding_key(event->has_code, event->code, event->terms);
	CLEANUP(freep) enum fit *best = xcalloc(all + 1, sizeof(*best));
	bool covers_host = false;
	double sum = 0;

	for (size_t pmu = 0; pmu <= all; pmu++)
		values[pmu] = NAN;
	/* Two spellings on one PMU are the same events twice. */
	for (size_t i = 0; i < (set ? set->n_members : counts->n_items); i++) {
		const struct count *count = &counts->items[set ? set->members[i].item : i];
		double value = set ? set->members[i].value : count->counted ? count->value : NAN;
		enum fit fit = isnan(value) ? FIT_NONE : judge(count, event, encoding, mode);
		size_t pmu = !fit || is_sum_already(event, count->spelling.pmu) ? all : count->pmu;

		if (fit > best[pmu]) {
			best[pmu] = fit;
			values[pmu] = value;
		}
	}
	for (size_t pmu = 0; pmu < all; pmu++) {
		if (counts_pmu_serves(counts, pmu, event)) {
			sum += values[pmu];
			covers_host =
				++n_serving > 1 || event->pmu || is_only_core_pmu(counts->pmus.items[pmu]);
		}
	}
	if (covers_host && isnan(values[all]))
		values[all] = sum;
}

bool counts_find(const struct counts *counts, const struct event *event, int mode, double *value)
{
	size_t all = counts->pmus.count;
	CLEANUP(freep) double *values = xcalloc(all + 1, sizeof(*values));
	double sum = NAN;

	counts_by_pmu(counts, NULL, event, mode, values);
	for (size_t pmu = 0; pmu < all; pmu++)
		if (!isnan(values[pmu]))
			sum = isnan(sum) ? values[pmu] : sum + values[pmu];
	*value = isnan(values[all]) ? sum : values[all];
	return !isnan(*value);
}
