/* The input is read as a profile and as its own baseline, and reported in every form. */
#include "profile/flame_graph.h"
#include "profile/ranking.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(buf_release) struct buf bytes = { 0 };
	CLEANUP(pprof_freep) Pprof__Profile *profile = NULL;
	CLEANUP(profile_summary_release)
	struct profile_summary summary = { .choice = { .inlines = true, .calls = true } };
	CLEANUP(fclosep) FILE *sink = fopen("/dev/null", "w");

	buf_add(&bytes, data, size);
	if (pprof_parse(&bytes, &profile, NULL) < 0)
		return 0;
	for (enum profile_side side = 0; side < PROFILE_SIDES; side++) {
		if (profile_summary_add(&summary, profile, side, NULL) < 0)
			break;

		json_auto_t *ranking = profile_ranking(&summary, SIZE_MAX, size % 2);

		profile_ranking_print(ranking, sink);
		flame_graph_write_folded(&summary, sink);
		flame_graph_write_page(&summary, sink);
	}
	return 0;
}
