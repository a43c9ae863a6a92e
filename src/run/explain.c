/* Cycles are instructions times cycles per instruction, and top-down divides the second. So does their
 * change. */
#include "base/json.h"
#include "run/compare.h"
#include "run/recording.h"

/* A part of the change that is worth a mention, as a share of A's cycles. */
#define NOTABLE_PART 0.0005

struct cycle_share {
	const char *key, *metric, *words;
	const char *clues; /* metrics that may say why, between spaces */
};

#define DATA_CLUES "l1d_mpki l2_mpki llc_read_mpki dtlb_mpki"
#define CODE_CLUES "l1i_mpki itlb_mpki branch_mpki"

/* Each list ends with the part that has no metric, and takes the rest. */
static const struct cycle_share topdown_shares[] = {
	{ "backend_bound", "topdown_backend_bound_ratio", "backend-bound", DATA_CLUES },
	{ "frontend_bound", "topdown_frontend_bound_ratio", "frontend-bound", CODE_CLUES },
	{ "bad_speculation", "topdown_bad_speculation_ratio", "bad speculation", "branch_mpki" },
	{ "retiring", NULL, "retiring", "" },
}, stall_shares[] = {
	{ "backend_bound", "backend_stall_ratio", "backend-bound", DATA_CLUES },
	{ "frontend_bound", "frontend_stall_ratio", "frontend-bound", CODE_CLUES },
	{ "not_stalled", NULL, "not stalled", "branch_mpki" },
}, no_shares[] = {
	{ "cpi", NULL, "cycles per instruction", DATA_CLUES " " CODE_CLUES },
};

static const struct {
	const char *metric, *words;
} clue_words[] = {
	{ "l1d_mpki", "L1 data misses" },         { "l2_mpki", "L2 misses" },
	{ "llc_read_mpki", "last-level misses" }, { "dtlb_mpki", "data TLB walks" },
	{ "l1i_mpki", "L1 instruction misses" },  { "itlb_mpki", "instruction TLB walks" },
	{ "branch_mpki", "mispredicts" },
};

static bool is(const json_t *entry, const char *verdict)
{
	return text_equal(json_text_at(entry, "verdict"), verdict);
}

static bool has_changed(const json_t *entry)
{
	return (is(entry, "higher") || is(entry, "lower")) && !isnan(json_number_at(entry, "change"));
}

static void add_interval(struct buf *out, const json_t *entry)
{
	if (!isnan(json_number_at(entry, "low")))
		buf_printf(out, " (%s to %s)", percent_of(json_number_at(entry, "low")).text,
			   percent_of(json_number_at(entry, "high")).text);
}

/* `what` is such as "cycles"; `less` is "fewer" or "less". */
static void add_answer(struct buf *out, const json_t *entry, const char *what, const char *less)
{
	double change = json_number_at(entry, "change"), more_data = json_number_at(entry, "more_data");

	if (has_changed(entry))
		buf_printf(out, "B takes %s %s %s than A", percent_of(change).text + 1,
			   change > 0 ? "more" : less, what);
	else if (is(entry, "same"))
		buf_printf(out, "B takes the same %s as A", what);
	else
		buf_printf(out, "It is not known whether B takes more %s than A", what);
	if (is(entry, "unknown") && !isnan(change))
		buf_printf(out, ": it measured %s", percent_of(change).text);
	add_interval(out, entry);
	if (!isnan(more_data))
		buf_printf(out, ", and about %.0f times the data would decide", more_data);
}

static const struct cycle_share *shares_of(const json_t *metrics)
{
	const struct cycle_share *lists[] = { topdown_shares, stall_shares };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		const struct cycle_share *share = lists[i];

		while (share->metric && json_object_get(metrics, share->metric))
			share++;
		if (!share->metric)
			return lists[i];
	}
	return no_shares;
}

/* Adds each share's part of the change to `parts`, and returns the largest. */
static const struct cycle_share *divide_change(const json_t *metrics, double more_cycles,
					       double more_instructions, json_t *parts)
{
	const struct cycle_share *largest = NULL;
	double rest = more_cycles - more_instructions, most = -1;

	for (const struct cycle_share *share = shares_of(metrics);; share++) {
		const json_t *entry = json_object_get(metrics, share->metric ?: "");
		double part = entry ? json_number_at(entry, "b") * (1 + more_cycles) -
					      json_number_at(entry, "a") * (1 + more_instructions)
				    : rest;

		json_object_set_new(parts, share->key, json_finite(part));
		rest -= part;
		largest = fabs(part) > most ? share : largest ?: share;
		most = fmax(most, fabs(part));
		if (!share->metric)
			return largest;
	}
}

static void add_parts(struct buf *out, const json_t *metrics, const json_t *parts)
{
	double instructions = json_number_at(parts, "instructions");

	buf_printf(out, ": %s from %s instructions", percent_of(instructions).text,
		   instructions < -NOTABLE_PART  ? "fewer"
		   : instructions > NOTABLE_PART ? "more"
						 : "the number of");
	if (is(json_object_get(metrics, "ipc"), "same")) {
		buf_add_text(out, ", at the same IPC");
		return;
	}
	for (const struct cycle_share *share = shares_of(metrics);; share++) {
		if (fabs(json_number_at(parts, share->key)) >= NOTABLE_PART)
			buf_printf(out, ", %s %s", percent_of(json_number_at(parts, share->key)).text,
				   share->words);
		if (!share->metric)
			return;
	}
}

static void add_ipc(struct buf *out, const json_t *metrics, const struct cycle_share *cause)
{
	const json_t *ipc = json_object_get(metrics, "ipc");
	bool fell = json_number_at(ipc, "change") < 0;
	size_t n_clues = 0;

	if (!has_changed(ipc))
		return;
	buf_printf(out, "%sIPC is %s %s", out->length ? " " : "", fell ? "down" : "up",
		   percent_of(json_number_at(ipc, "change")).text + 1);
	if (cause->metric)
		buf_printf(out, ", mostly %s", cause->words);
	for (size_t i = 0; i < ARRAY_SIZE(clue_words); i++) {
		const json_t *clue = json_object_get(metrics, clue_words[i].metric);

		if (strstr(cause->clues, clue_words[i].metric) && has_changed(clue) &&
		    is(clue, fell ? "higher" : "lower"))
			buf_printf(out, "%s%s %s %s", n_clues++ ? ", " : ", with ", clue_words[i].words,
				   fell ? "up" : "down", percent_of(json_number_at(clue, "change")).text + 1);
	}
	buf_add_text(out, n_clues ? " per instruction." : ".");
}

static void add_tally(struct buf *out, const json_t *comparison)
{
	static const char *const kinds[] = { "metrics", "events" };
	size_t n_all = 0, n_changed = 0;
	const char *name;
	json_t *entry;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		json_object_foreach(json_object_get(comparison, kinds[i]), name, entry) {
			n_all++;
			n_changed += is(entry, "higher") || is(entry, "lower");
		}
	buf_printf(out,
		   "Cycles were not compared. %zu of %zu other numbers changed by more than their noise.",
		   n_changed, n_all);
}

void comparison_explain(json_t *comparison)
{
	const json_t *metrics = json_object_get(comparison, "metrics"),
		     *events = json_object_get(comparison, "events");
	const json_t *cycles = json_object_get(events, "cpu_cycles"),
		     *elapsed = json_object_get(metrics, ELAPSED_METRIC);
	double more_cycles = json_number_at(cycles, "change");
	double more_instructions = json_number_at(json_object_get(events, "inst_retired"), "change");
	const struct cycle_share *cause = no_shares;
	CLEANUP(buf_release) struct buf text = { 0 };

	if (cycles)
		add_answer(&text, cycles,
			   text_equal(json_text_at(comparison, "events_per"), "run") ? "cycles"
										     : "cycles a second",
			   "fewer");
	else if (elapsed)
		add_answer(&text, elapsed, "time", "less");
	if (!isnan(more_cycles + more_instructions)) {
		json_t *parts = json_pack("{sf}", "instructions", more_instructions);
		bool has_ipc_changed = has_changed(json_object_get(metrics, "ipc"));

		cause = divide_change(metrics, more_cycles, more_instructions, parts);
		if (has_changed(cycles) || has_ipc_changed)
			add_parts(&text, metrics, parts);

		/* At a full load the cycles stay, and a lower IPC shows as fewer instructions. */
		bool is_path = has_changed(cycles) &&
			       (!has_ipc_changed || (more_instructions * more_cycles > 0 &&
						     fabs(more_instructions) > fabs(more_cycles) / 2));

		json_object_set_new(comparison, "cycles", parts);
		json_object_set_new(comparison, "cause",
				    is_path           ? json_string("instructions")
				    : has_ipc_changed ? json_string(cause->key)
						      : json_null());
	}
	buf_add_text(&text, text.length ? "." : "");
	add_ipc(&text, metrics, cause);
	if (!text.length)
		add_tally(&text, comparison);
	json_object_set_new(comparison, "summary", json_string(text.data));
}
