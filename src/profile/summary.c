#include "profile/summary.h"

#include "base/mem.h"
#include "base/parse.h"
#include "profile/events.h"
#include "symbols/demangle.h"

enum { MOST_NOTES = 16, MOST_METRICS = 16 };

#define NOT_YET UINT32_MAX
#define PROCESS_KEY 1 /* in the place of a module's hash */

struct known_function {
	uint32_t number;
	uint64_t mapping_id;
};

/* One file on its way into the summary. */
struct profile_input {
	struct profile_summary *summary;
	const Pprof__Profile *file;
	enum profile_side side;
	int places[PPROF_MOST_TYPES];     /* of the summary's types in the file, or -1 */
	struct known_function *functions; /* for the file's functions, then for its mappings */
};

void profile_summary_release(struct profile_summary *summary)
{
	for (size_t i = 0; i < summary->n_functions; i++) {
		free(summary->functions[i].name);
		free(summary->functions[i].module);
	}
	for (size_t i = 0; i < summary->n_lines; i++)
		free(summary->lines[i].file);
	free(summary->functions);
	free(summary->lines);
	free(summary->nodes);
	keymap_release(&summary->function_numbers);
	keymap_release(&summary->line_numbers);
	keymap_release(&summary->modules);
	keymap_release(&summary->names);
	free(summary->function_of_name);
	keymap_release(&summary->node_numbers);
	strings_release(&summary->types);
	strings_release(&summary->units);
	strings_release(&summary->metrics);
	strings_release(&summary->notes);
}

int profile_summary_find_type(const struct profile_summary *summary, const char *name)
{
	for (size_t i = 0; i < summary->types.count; i++)
		if (text_equal(summary->types.items[i], name))
			return (int)i;
	return -1;
}

double profile_baseline_scale(const struct profile_summary *summary)
{
	const struct profile_extent *now = &summary->sides[SIDE_PROFILE],
				    *before = &summary->sides[SIDE_BASELINE];

	if (!profile_has_baseline(summary))
		return 0;

	const char *type = summary->types.items[summary->type];
	bool has_lengths = !now->lacks_length && !before->lacks_length;
	/* Two runs of a command did the same work, and a profile of the heap is of one moment. */
	bool is_comparable =
		(now->is_whole_command && before->is_whole_command) ||
		(!has_lengths && !text_equal(type, TYPE_CLOCK) && !text_equal(type, TYPE_SAMPLES));

	if (summary->choice.scale == SCALE_NONE || (summary->choice.scale == SCALE_AUTO && is_comparable))
		return 1;
	return has_lengths && summary->choice.scale != SCALE_TOTAL ? now->seconds / before->seconds
								   : now->total / before->total;
}

static char *printable(const char *text)
{
	struct buf out = { 0 };

	text_add_printable(&out, text);
	return buf_take(&out);
}

static uint32_t number_function(struct profile_summary *summary, const char *name, const char *module,
				uint64_t module_key)
{
	uint32_t number =
		keymap_number(&summary->function_numbers, keymap_hash(name, strlen(name)), module_key);

	if (number == summary->n_functions)
		*ARRAY_APPEND(summary->functions, summary->n_functions) =
			(struct profile_function){ .name = printable(name), .module = printable(module) };
	return number;
}

/* A function is its name and its module. A baseline's module that the profile lacks may have been renamed. */
static uint32_t find_function(const struct profile_input *input, const char *name, const char *module)
{
	struct profile_summary *summary = input->summary;
	uint64_t name_key = keymap_hash(name, strlen(name)), module_key = keymap_hash(module, strlen(module));
	long namesake = keymap_find(&summary->names, name_key, 0);

	if (input->side == SIDE_BASELINE && namesake >= 0 &&
	    keymap_find(&summary->modules, module_key, 0) < 0)
		return summary->function_of_name[namesake];

	uint32_t number = number_function(summary, name, module, module_key);

	if (input->side == SIDE_PROFILE) {
		keymap_number(&summary->modules, module_key, 0);
		if (keymap_number(&summary->names, name_key, 0) == summary->n_names)
			*ARRAY_APPEND(summary->function_of_name, summary->n_names) = number;
	}
	return number;
}

/* Code without a name goes by its file, as in pprof. */
static char *name_of(const Pprof__Profile *file, const Pprof__Line *line, const char *module)
{
	const Pprof__Function *function = line ? file->functions[line->function_id - 1] : NULL;
	const char *given = function ? file->strings[function->name ?: function->system_name] : "";
	char *name = *given ? xstrdup(given)
			    : xasprintf(*module == '[' ? "%s" : "[%s]", *module ? module : "unknown");

	demangle(&name);
	return name;
}

/* `line` is NULL for a location without any. */
static uint32_t function_at(struct profile_input *input, const Pprof__Location *location,
			    const Pprof__Line *line)
{
	const Pprof__Profile *file = input->file;
	struct known_function *known =
		&input->functions[line ? line->function_id - 1 : file->n_functions + location->mapping_id];

	if (known->number == NOT_YET || known->mapping_id != location->mapping_id) {
		const char *module =
			location->mapping_id
				? basename(file->strings[file->mappings[location->mapping_id - 1]->path])
				: "";
		CLEANUP(freep) char *name = name_of(file, line, module);

		*known = (struct known_function){ find_function(input, name, module), location->mapping_id };
	}
	return known->number;
}

static void add_line(struct profile_input *input, const Pprof__Line *line, uint32_t function, double value)
{
	struct profile_summary *summary = input->summary;
	const char *path = input->file->strings[input->file->functions[line->function_id - 1]->file];
	uint32_t number = keymap_number(&summary->line_numbers, keymap_hash(path, strlen(path)) + function,
					(uint64_t)line->number);

	if (number == summary->n_lines)
		*ARRAY_APPEND(summary->lines, summary->n_lines) =
			(struct profile_line){ function, printable(path), line->number, 0 };
	summary->lines[number].self += value;
}

static uint32_t add_call(struct profile_input *input, uint32_t parent, uint32_t function, double value)
{
	struct profile_summary *summary = input->summary;

	if (!summary->choice.calls || value == 0)
		return NO_PARENT;

	uint32_t number = keymap_number(&summary->node_numbers, parent, function);

	if (number == summary->n_nodes)
		*ARRAY_APPEND(summary->nodes, summary->n_nodes) =
			(struct call_node){ parent, .function = function };
	summary->nodes[number].total[input->side] += value;
	return number;
}

static bool is_named(const char *wanted, const char *namespace, const char *name)
{
	const char *rest = wanted && namespace ? text_after(wanted, namespace) : NULL;

	return !wanted || (rest && *rest == '/' && text_equal(rest + 1, name));
}

static bool is_within(const char *cgroup, const char *wanted)
{
	if (!wanted || !cgroup)
		return !wanted;
	wanted += strspn(wanted, "/");
	cgroup += strspn(cgroup, "/");

	const char *rest = text_after(cgroup, wanted);

	return rest && (!*rest || *rest == '/' || rest == cgroup || rest[-1] == '/');
}

static bool is_chosen(const struct profile_input *input, const Pprof__Sample *sample, const char **labels)
{
	const struct profile_choice *choice = &input->summary->choice;

	for (size_t i = 0; i < sample->n_labels; i++)
		for (size_t known = 0; known < PROFILE_LABELS; known++)
			if (text_equal(input->file->strings[sample->labels[i]->key],
				       profile_label_names[known]))
				labels[known] = input->file->strings[sample->labels[i]->text];
	return is_within(labels[LABEL_CGROUP], choice->cgroup) &&
	       is_named(choice->pod, labels[LABEL_NAMESPACE], labels[LABEL_POD]) &&
	       is_named(choice->workload, labels[LABEL_NAMESPACE], labels[LABEL_WORKLOAD]);
}

static void add_self(struct profile_input *input, const Pprof__Sample *sample, uint32_t function,
		     double value)
{
	struct profile_summary *summary = input->summary;

	summary->functions[function].self[input->side] += value;
	summary->sides[input->side].total += value;
	for (size_t i = 0; input->side == SIDE_PROFILE && i < summary->types.count; i++) {
		double of_type = input->places[i] < 0 ? 0 : (double)sample->values[input->places[i]];

		summary->functions[function].self_by_type[i] += of_type;
		summary->total_by_type[i] += of_type;
	}
}

static void add_sample(struct profile_input *input, const Pprof__Sample *sample)
{
	static const Pprof__Location nowhere = PPROF__LOCATION__INIT;
	struct profile_summary *summary = input->summary;
	double value = (double)sample->values[input->places[summary->type]];
	const char *labels[PROFILE_LABELS] = { 0 };
	uint32_t node = NO_PARENT, function = 0;
	const Pprof__Line *line = NULL;

	if (!is_chosen(input, sample, labels))
		return;
	summary->n_samples++;
	if (labels[LABEL_PROCESS])
		node = add_call(input, node, number_function(summary, labels[LABEL_PROCESS], "", PROCESS_KEY),
				value);
	for (size_t i = MAX(sample->n_location_ids, 1); i-- > 0;) {
		const Pprof__Location *location =
			sample->n_location_ids ? input->file->locations[sample->location_ids[i] - 1]
					       : &nowhere;
		size_t next = MAX(location->n_lines, 1);

		do {
			line = location->n_lines ? location->lines[next - 1] : NULL;
			function = function_at(input, location, line);
			node = add_call(input, node, function, value);
			if (summary->functions[function].last_sample != summary->n_samples)
				summary->functions[function].total[input->side] += value;
			summary->functions[function].last_sample = summary->n_samples;
		} while (--next > 0 && summary->choice.inlines);
	}
	add_self(input, sample, function, value);
	if (node != NO_PARENT)
		summary->nodes[node].self[input->side] += value;
	if (line && line->number && input->side == SIDE_PROFILE)
		add_line(input, line, function, value);
}

static void add_once(struct strings *list, const char *text, size_t most)
{
	CLEANUP(freep) char *shown = printable(text);

	if (list->count < most && !strings_contain(list, shown))
		strings_add(list, shown);
}

static void add_facts(struct profile_input *input)
{
	const Pprof__Profile *file = input->file;
	struct profile_extent *side = &input->summary->sides[input->side];
	double start = ns_to_seconds(file->time_nanos), seconds = ns_to_seconds(MAX(file->duration_nanos, 0));

	side->seconds += seconds;
	side->lacks_length |= seconds == 0;
	side->start = side->start > 0 ? MIN(side->start, start) : start;
	side->end = MAX(side->end, start + seconds);
	for (size_t i = 0; i < file->n_comments; i++) {
		const char *comment = file->strings[file->comments[i]], *rest;

		side->lacks_inlines |= text_equal(comment, COMMENT_NO_LINES);
		side->is_whole_command |= text_equal(comment, COMMENT_WHOLE_COMMAND);
		if ((rest = text_after(comment, COMMENT_LOST)))
			side->n_lost += strtoull(rest, NULL, 10);
		else if ((rest = text_after(comment, COMMENT_CUT)))
			side->n_cut += strtoull(rest, NULL, 10);
		else if ((rest = text_after(comment, COMMENT_NOTE)))
			add_once(&input->summary->notes, rest, MOST_NOTES);
		else if ((rest = text_after(comment, COMMENT_METRIC)) && input->side == SIDE_PROFILE)
			add_once(&input->summary->metrics, rest, MOST_METRICS);
	}
}

static int find_in_file(const Pprof__Profile *file, const char *type)
{
	for (size_t i = 0; i < file->n_types; i++) {
		CLEANUP(freep) char *name = printable(file->strings[file->types[i]->name]);

		if (text_equal(name, type))
			return (int)i;
	}
	return -1;
}

static int lacks_type(const Pprof__Profile *file, const char *type, struct error *error)
{
	CLEANUP(buf_release) struct buf names = { 0 };

	for (size_t i = 0; i < file->n_types; i++)
		buf_printf(&names, "%s%s", i ? ", " : "", file->strings[file->types[i]->name]);
	return error_set(error, -ENOENT, "has no %s, only %s. Choose with --event, or record that event.",
			 type, names.data);
}

/* The event that a metric of that name is ranked by, or -1. */
static int find_metrics_event(const Pprof__Profile *file, const char *metric)
{
	CLEANUP(freep) char *start = xasprintf(COMMENT_RANKED_BY "%s=", metric);

	for (size_t i = 0; i < file->n_comments; i++) {
		const char *type = text_after(file->strings[file->comments[i]], start);

		if (type)
			return find_in_file(file, type);
	}
	return -1;
}

static int choose_type(struct profile_summary *summary, const Pprof__Profile *file, struct error *error)
{
	const char *event = summary->choice.event;
	int place = find_in_file(file, event ?: file->strings[file->default_type]);

	if (event && place < 0) {
		CLEANUP(freep) char *spelling = sampled_event_spelling(event);
		CLEANUP(freep)
		char *type = profile_type_name(text_equal(spelling, "cpu_clock") ? CLOCK_EVENT : spelling);

		place = find_in_file(file, type);
		place = place < 0 ? find_metrics_event(file, type) : place;
	}
	if (event && place < 0)
		return lacks_type(file, event, error);
	summary->type = place < 0 ? file->n_types - 1 : (size_t)place;
	for (size_t i = 0; i < file->n_types; i++) {
		*ARRAY_APPEND(summary->types.items, summary->types.count) =
			printable(file->strings[file->types[i]->name]);
		*ARRAY_APPEND(summary->units.items, summary->units.count) =
			printable(file->strings[file->types[i]->unit]);
	}
	return 0;
}

static int match_types(struct profile_input *input, struct error *error)
{
	const struct profile_summary *summary = input->summary;
	const Pprof__Profile *file = input->file;
	int place = find_in_file(file, summary->types.items[summary->type]);

	if (place < 0)
		return lacks_type(file, summary->types.items[summary->type], error);

	CLEANUP(freep) char *unit = printable(file->strings[file->types[place]->unit]);

	if (!text_equal(unit, summary->units.items[summary->type]))
		return error_set(error, -EINVAL,
				 "counts %s, and the other profile %s. Record both in the same way.", unit,
				 summary->units.items[summary->type]);
	for (size_t i = 0; i < file->n_samples; i++)
		if (file->samples[i]->values[place] < 0)
			return error_set(error, -ERANGE,
					 "has values below 0, as a difference of profiles does. Give "
					 "the two profiles, with --against.");
	for (size_t i = 0; i < summary->types.count; i++)
		input->places[i] = find_in_file(file, summary->types.items[i]);
	return 0;
}

int profile_summary_add(struct profile_summary *summary, const Pprof__Profile *file, enum profile_side side,
			struct error *error)
{
	size_t n_numbers = file->n_functions + file->n_mappings + 1;
	CLEANUP(freep) struct known_function *numbers = xcalloc(n_numbers, sizeof(*numbers));
	struct profile_input input = { summary, file, side, .functions = numbers };
	int r = (summary->types.count ? 0 : choose_type(summary, file, error)) ?: match_types(&input, error);

	if (r < 0)
		return r;
	memset(numbers, 0xff, n_numbers * sizeof(*numbers));
	add_facts(&input);
	for (size_t i = 0; i < file->n_samples; i++)
		add_sample(&input, file->samples[i]);
	return 0;
}
