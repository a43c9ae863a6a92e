#include <unistd.h>

#include "base/clock.h"
#include "base/flags.h"
#include "base/json.h"
#include "base/mem.h"
#include "host/host.h"
#include "pmuctl/command.h"
#include "profile/flame_graph.h"
#include "profile/folder.h"
#include "profile/ranking.h"

enum { USUAL_TOP = 20 };

struct profile_report_options {
	struct profile_choice choice;
	const char *input, *at, *against, *output;
	int64_t window_ns;
	uint64_t top;
	int by_total;
	bool folded, json;
};

static int add_file(struct profile_summary *summary, const char *path, enum profile_side side,
		    struct error *error)
{
	CLEANUP(pprof_freep) Pprof__Profile *profile = NULL;
	int r = pprof_read(path, &profile, error);

	if (r >= 0 && (r = profile_summary_add(summary, profile, side, error)) < 0)
		error_prefix(error, "%s", path);
	return MIN(r, 0);
}

/* One bad file must not hide the others. */
static int add_window(struct profile_summary *summary, const char *folder, double end, int64_t window_ns,
		      enum profile_side side, struct error *error)
{
	CLEANUP(strings_release) struct strings paths = { 0 };
	int r = profile_folder_select(folder, end, ns_to_seconds(window_ns), &paths, error);
	bool has_any = false;

	for (size_t i = paths.count; i-- > 0;) {
		r = add_file(summary, paths.items[i], side, error);
		if (r < 0)
			strings_addf(&summary->notes, "left out %s", error->message);
		has_any |= r == 0;
	}
	return has_any ? 0 : r;
}

static int add_side(struct profile_summary *summary, const struct profile_report_options *options,
		    const char *path, const char *time, enum profile_side side, struct error *error)
{
	const struct profile_choice *choice = &options->choice;
	const char *chosen = choice->workload ?: choice->pod ?: choice->cgroup;
	bool is_folder = file_is(path, S_IFDIR);
	double end = NAN;

	if (time && !parse_moment(time, unix_seconds(), &end))
		return error_set(error, -EINVAL, "'%s' is %s a time such as " MOMENT_EXAMPLES ".", time,
				 side == SIDE_BASELINE ? "neither a file nor" : "not");
	if (time && !is_folder && access(path, F_OK) == 0)
		return error_set(error, -ENOTDIR,
				 "%s: is one profile, and --at chooses from a folder of them.", path);

	int r = is_folder ? add_window(summary, path, end, options->window_ns, side, error)
			  : add_file(summary, path, side, error);

	if (r < 0 || summary->sides[side].total > 0)
		return r;
	return error_set(error, -ENODATA, "%s: has no samples of %s%s%s. %s", path,
			 chosen ?: summary->types.items[summary->type], time ? " at " : "", time ?: "",
			 chosen ? "Check the name; a pod or a workload is NAMESPACE/NAME."
				: "Record for longer.");
}

static int write_report(const struct profile_summary *summary, const struct profile_report_options *options,
			struct error *error)
{
	CLEANUP(outfile_release) struct outfile file = { .is_private = true };
	int r = outfile_open(&file, options->output ?: "-", error);

	if (r < 0)
		return r;
	if (options->folded) {
		flame_graph_write_folded(summary, file.stream);
	} else if (options->output && !options->json) {
		flame_graph_write_page(summary, file.stream);
	} else {
		uint64_t most = options->top ?: options->json ? UINT64_MAX : USUAL_TOP;
		json_auto_t *ranking =
			profile_ranking(summary, (size_t)MIN(most, SIZE_MAX), options->by_total);

		(options->json ? json_print : profile_ranking_print)(ranking, file.stream);
	}
	for (size_t i = 0; options->folded && i < summary->notes.count; i++)
		log_warn("%s", summary->notes.items[i]);
	return outfile_commit(&file, error);
}

static int add_sides(struct profile_summary *summary, const struct profile_report_options *options,
		     struct error *error)
{
	const char *against = options->against;
	int r = add_side(summary, options, options->input, options->at, SIDE_PROFILE, error);

	if (r < 0 || !against)
		return r;

	bool is_time = file_is(options->input, S_IFDIR) && access(against, F_OK) < 0;

	return add_side(summary, options, is_time ? options->input : against, is_time ? against : NULL,
			SIDE_BASELINE, error);
}

static int report(const struct profile_report_options *options)
{
	CLEANUP(freep) char *root = options->choice.cgroup ? host_cgroup_root(&(struct host)HOST_INIT) : NULL;
	struct profile_choice choice = options->choice;
	struct error error;

	choice.calls = options->folded || (options->output && !options->json);
	if (root)
		choice.cgroup = text_after(choice.cgroup, root) ?: choice.cgroup;

	CLEANUP(profile_summary_release) struct profile_summary summary = { .choice = choice };
	int r = add_sides(&summary, options, &error);

	/* Inlined functions that only one side knows would look new, or gone. */
	if (r == 0 && choice.inlines && options->against &&
	    summary.sides[SIDE_PROFILE].lacks_inlines != summary.sides[SIDE_BASELINE].lacks_inlines) {
		choice.inlines = false;
		profile_summary_release(&summary);
		summary = (struct profile_summary){ .choice = choice };
		r = add_sides(&summary, options, &error);
	}
	return (r ?: write_report(&summary, options, &error)) < 0 ? command_fail(&error) : EXIT_SUCCESS;
}

static int run_profile_report(int argc, char **argv)
{
	struct profile_report_options options = { .choice.inlines = true, .window_ns = 300 * NS_PER_SECOND };
	const struct flag flags[] = {
		{ "output", 'o', FLAG_TEXT, &options.output, "FILE",
		  "Write a flame graph as HTML, or what --folded or --json would print." },
		{ "folded", 0, FLAG_SWITCH, &options.folded, NULL,
		  "Print each stack on a line, with its value." },
		{ "json", 0, FLAG_SWITCH, &options.json, NULL, "Print the ranking as JSON." },
		{ "against", 0, FLAG_TEXT, &options.against, "FILE|TIME",
		  "Rank by the change since this profile, or since this time in the folder." },
		{ "scale", 0, FLAG_CHOICE, &options.choice.scale, "auto|length|total|none",
		  "Scale the baseline to the profile's length or total (default: its length, but two whole "
		  "runs of a command are not scaled)." },
		{ "at", 0, FLAG_TEXT, &options.at, "TIME",
		  "In a folder, take the window that ends at this time (default: the newest)." },
		{ "window", 0, FLAG_SECONDS, &options.window_ns, "TIME",
		  "The length of that window (default 5m)." },
		{ "event", 'e', FLAG_TEXT, &options.choice.event, "NAME",
		  "Rank by this event or metric of the profile." },
		{ "cgroup", 0, FLAG_TEXT, &options.choice.cgroup, "PATH",
		  "Only this cgroup and its descendants." },
		{ "pod", 0, FLAG_TEXT, &options.choice.pod, "NS/NAME", "Only this pod." },
		{ "workload", 0, FLAG_TEXT, &options.choice.workload, "NS/NAME",
		  "Only the pods of this workload." },
		{ "sort", 0, FLAG_CHOICE, &options.by_total, "self|total",
		  "Rank by a function's own samples (the default), or with those of what it calls." },
		{ "top", 'n', FLAG_NUMBER, &options.top, "N",
		  "How many functions to list (default 20; all in JSON)." },
		{ "inlines", 0, FLAG_SWITCH, &options.choice.inlines, NULL,
		  "List inlined functions apart from their callers (default on)." },
	};
	const struct usage usage = {
		"pmuctl profile report", "[FLAGS] [FILE|DIR]",
		"Ranks the functions and lines of a pprof file (default profile.pb.gz), or of a "
		"folder that\n'pmuctl profile record --rotate' fills. Write a TIME like " MOMENT_EXAMPLES ".",
		flags, ARRAY_SIZE(flags)
	};
	struct operands operands;
	int status = flags_parse(&usage, argc, argv, &operands);

	if (status != FLAGS_CONTINUE)
		return status;
	if (operands.count > 1 || operands.command)
		return usage_error(&usage, "give one file or folder; the baseline goes after --against");
	if (options.folded && options.json)
		return usage_error(&usage, "give --folded or --json, not both");
	options.input = operands.count ? operands.items[0] : "profile.pb.gz";
	return report(&options);
}

COMMAND("profile report", "Rank a profile's functions, or draw its flame graph.", run_profile_report)
