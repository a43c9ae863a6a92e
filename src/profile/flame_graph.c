#include "profile/flame_graph.h"

#include "base/json.h"
#include "base/mem.h"
#include "base/page.h"
#include "profile/ranking.h"

EMBED_FILE(flame_page_html, "src/profile/viewer/page.html");
EMBED_FILE(flame_common_css, "src/run/viewer/page.css");
EMBED_FILE(flame_page_css, "src/profile/viewer/flames.css");
EMBED_FILE(flame_elements_js, "src/run/viewer/elements.js");
EMBED_FILE(flame_flames_js, "src/profile/viewer/flames.js");

enum { RANKED_ON_THE_PAGE = 50 };

/* A larger tree loses the calls that are under one part in so many. */
#define MOST_NODES 100000

void flame_graph_write_folded(const struct profile_summary *summary, FILE *stream)
{
	CLEANUP(freep) uint32_t *path = xcalloc(summary->n_nodes + 1, sizeof(*path));

	for (uint32_t i = 0; i < summary->n_nodes; i++) {
		const double *self = summary->nodes[i].self;
		size_t depth = 0;

		if (self[SIDE_PROFILE] == 0 && self[SIDE_BASELINE] == 0)
			continue;
		for (uint32_t node = i; node != NO_PARENT; node = summary->nodes[node].parent)
			path[depth++] = summary->nodes[node].function;
		while (depth-- > 0) {
			for (const char *c = summary->functions[path[depth]].name; *c; c++)
				putc_unlocked(*c == ';' ? ':' : *c, stream);
			putc_unlocked(depth ? ';' : ' ', stream);
		}
		if (profile_has_baseline(summary))
			fprintf(stream, "%.0f ", self[SIDE_BASELINE] * profile_baseline_scale(summary));
		fprintf(stream, "%.0f\n", self[SIDE_PROFILE]);
	}
}

/* `calls` has four numbers for each: its parent's place or -1, its name's, its total, and the baseline's. */
static void add_calls(const struct profile_summary *summary, json_t *page)
{
	CLEANUP(keymap_release) struct keymap kept = { 0 };
	CLEANUP(keymap_release) struct keymap named = { 0 };
	double least = summary->n_nodes > MOST_NODES ? summary->sides[SIDE_PROFILE].total / MOST_NODES : 0;
	json_t *names = json_array(), *calls = json_array();

	for (size_t i = 0; i < summary->n_nodes; i++) {
		const struct call_node *node = &summary->nodes[i];

		if (node->total[SIDE_PROFILE] <= least)
			continue;
		keymap_number(&kept, i, 0);

		uint32_t name = keymap_number(&named, node->function, 0);

		if (name == json_array_size(names))
			json_array_append_new(names, json_string(summary->functions[node->function].name));
		json_array_append_new(calls, json_integer(keymap_find(&kept, node->parent, 0)));
		json_array_append_new(calls, json_integer(name));
		json_array_append_new(calls, json_finite(node->total[SIDE_PROFILE]));
		json_array_append_new(
			calls, json_finite(node->total[SIDE_BASELINE] * profile_baseline_scale(summary)));
	}
	json_object_set_new(page, "names", names);
	json_object_set_new(page, "calls", calls);
}

void flame_graph_write_page(const struct profile_summary *summary, FILE *stream)
{
	json_auto_t *page = profile_ranking(summary, RANKED_ON_THE_PAGE, false);

	add_calls(summary, page);
	page_write_whole(flame_page_html, (const char *[]){ flame_common_css, flame_page_css, NULL }, page,
			 (const char *[]){ flame_elements_js, flame_flames_js, NULL }, stream);
}
