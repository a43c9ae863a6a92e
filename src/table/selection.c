#include "table/selection.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <strings.h>

#include "base/mem.h"
#include "table/scope.h"
#include "table/uncore.h"
#include "table/vocabulary.h"

#define UNSELECTED SIZE_MAX

struct selector {
	const struct selection_request *request;
	const struct table *table;
	struct metric_choice choice; /* one name in each item */
	struct scope scope;
	size_t *numbers; /* for each event of the table, its index in the selection */
	struct selection *selection;
};

static struct omission *omit(struct selector *selector, const char *name, bool is_metric,
			     enum omission_cause cause, const char *reason)
{
	struct selection *selection = selector->selection;

	*ARRAY_APPEND(selection->omissions, selection->n_omissions) =
		(struct omission){ xstrdup(name), is_metric, .reason = xstrdup(reason), .cause = cause };
	return &selection->omissions[selection->n_omissions - 1];
}

static enum omission_cause cause_of(const char *why_missing)
{
	return text_equal(why_missing, WHY_FILTERED) ? OMITTED_BY_HYPERVISOR : OMITTED_BY_HARDWARE;
}

static bool is_of_this_pmu(const struct selection_request *request, const struct event *event)
{
	const char *pmu = request->pmu ? request->pmu : request->core.pmu;

	if (!event->pmu)
		return !request->pmu;
	return pmu && event_is_of_pmu(event, pmu, request->identifier);
}

static const char *why_missing(const struct selector *selector, const struct event *event)
{
	const struct selection_request *request = selector->request;

	return request->why_missing ? request->why_missing(request->context, event) : NULL;
}

/* The index of cycles or instructions, if the event may be read from that counter; else -1. */
static int shared_counter(const struct selection *selection, const struct event *event)
{
	const int counters[] = { selection->cycles, selection->instructions };

	for (size_t i = 0; event->shared && i < ARRAY_SIZE(counters); i++)
		if (counters[i] >= 0 && event_same_encoding(event, selection->events[counters[i]]))
			return counters[i];
	return -1;
}

static size_t select_event(struct selector *selector, size_t position)
{
	struct selection *selection = selector->selection;
	const struct event *event = &selector->table->events[position];
	size_t *number = &selector->numbers[position];

	if (*number == UNSELECTED && shared_counter(selection, event) >= 0)
		*number = (size_t)shared_counter(selection, event);
	if (*number == UNSELECTED) {
		*number = selection->n_events;
		*ARRAY_APPEND(selection->events, selection->n_events) = event;
	}
	return *number;
}

static int select_essential(struct selector *selector, const char *name)
{
	const struct event *event = table_find_event(selector->table, name);

	if (selector->request->pmu || !event || !is_of_this_pmu(selector->request, event) ||
	    why_missing(selector, event))
		return -1;
	return (int)select_event(selector, (size_t)(event - selector->table->events));
}

static void release_metric(struct selected_metric *selected)
{
	formula_free(selected->value);
	formula_free(selected->weight);
	free(selected->events);
}

static void list_events(struct selected_metric *selected)
{
	selected->n_events = 0;
	formula_add_events(selected->value, &selected->events, &selected->n_events);
	if (selected->weight)
		formula_add_events(selected->weight, &selected->events, &selected->n_events);
}

static int compile_weight(struct selector *selector, struct selected_metric *selected, struct error *error)
{
	const char *text = selected->metric->weight;
	bool is_rate = formula_dimension(selected->value) == FORMULA_RATE;

	if (text && !(is_rate && strcasestr(text, FORMULA_DURATION)))
		return scope_compile(&selector->scope, text, &selected->weight, error);
	selected->is_rate = is_rate;
	if (!is_rate)
		selected->weight = formula_divisor(selected->value);
	if (selected->weight)
		return 0;

	bool is_of_core = selected->n_events == 0;

	for (size_t i = 0; i < selected->n_events; i++)
		is_of_core |=
			is_of_this_pmu(selector->request, &selector->table->events[selected->events[i]]);
	text = !is_rate && is_of_core && selector->selection->cycles >= 0 ? EVENT_CYCLES : FORMULA_DURATION;
	return scope_compile(&selector->scope, text, &selected->weight, error);
}

static bool may_share_a_pmu(const struct event *a, const struct event *b)
{
	return a->pmu && b->pmu &&
	       (text_equal(a->pmu, b->pmu) || fnmatch(a->pmu, b->pmu, 0) == 0 ||
		fnmatch(b->pmu, a->pmu, 0) == 0);
}

/* Whether the metric is this PMU's to compute. The core's selection reports one that is nobody's. */
static bool claim_metric(struct selector *selector, const struct selected_metric *selected)
{
	const struct event *events = selector->table->events;
	size_t here = 0, software = 0;

	for (size_t i = 0; i < selected->n_events; i++) {
		here += is_of_this_pmu(selector->request, &events[selected->events[i]]);
		software += event_is_software(&events[selected->events[i]]);
	}
	/* The kernel lets its own events join a core's group. */
	if (here > 0 && !selector->request->pmu)
		here += software;
	if (here == selected->n_events)
		return here > 0 || !selector->request->pmu;
	for (size_t i = 1; !selector->request->pmu && i < selected->n_events; i++) {
		const struct event *first = &events[selected->events[0]],
				   *other = &events[selected->events[i]];
		struct error reason;

		if (may_share_a_pmu(first, other) || (!first->pmu && !other->pmu))
			continue;
		error_format(&reason, "needs %s and %s, which are events of different PMUs", first->name,
			     other->name);
		omit(selector, selected->metric->name, true, OMITTED_BY_CONFIG, reason.message);
		break;
	}
	return false;
}

static bool can_count_metric(struct selector *selector, const struct selected_metric *selected)
{
	for (size_t i = 0; i < selected->n_events; i++) {
		const struct event *event = &selector->table->events[selected->events[i]];
		const char *why = why_missing(selector, event);
		CLEANUP(buf_release) struct buf reason = { 0 };

		if (!why)
			continue;
		buf_printf(&reason, "needs %s", event->name);
		if (event->has_code)
			buf_printf(&reason, " (0x%" PRIx64 ")", event->code);
		buf_printf(&reason, "%s %s", text_after(why, "which ") ? "," : ":", why);
		omit(selector, selected->metric->name, true, cause_of(why), reason.data);
		return false;
	}
	return true;
}

/* perf's metrics for system PMUs are often plain counts, which would grow with the slice. */
static int compile_value(struct selector *selector, struct selected_metric *selected, struct error *error)
{
	const char *text = selected->metric->formula;
	int r = scope_compile(&selector->scope, text, &selected->value, error);

	if (r < 0 || !selector->request->pmu || formula_dimension(selected->value) != FORMULA_COUNT)
		return r;

	CLEANUP(freep) char *rate = xasprintf("(%s) / " FORMULA_DURATION, text);

	formula_free(TAKE_PTR(selected->value));
	return scope_compile(&selector->scope, rate, &selected->value, error);
}

static void select_metric(struct selector *selector, const struct metric *metric)
{
	CLEANUP(release_metric) struct selected_metric selected = { .metric = metric };
	struct error error;
	int r = compile_value(selector, &selected, &error);

	if (r == 0) {
		list_events(&selected);
		r = compile_weight(selector, &selected, &error);
	}
	if (r < 0) {
		if (!selector->request->pmu)
			omit(selector, metric->name, true,
			     metric->from_config ? OMITTED_BY_CONFIG : OMITTED_BY_HARDWARE, error.message);
		return;
	}
	list_events(&selected);
	if (!claim_metric(selector, &selected) || !can_count_metric(selector, &selected))
		return;
	for (size_t i = 0; i < selected.n_events; i++)
		select_event(selector, selected.events[i]);
	formula_renumber(selected.value, selector->numbers);
	formula_renumber(selected.weight, selector->numbers);
	list_events(&selected);
	selected.weight_event = formula_sole_event(selected.weight);
	selected.word = vocabulary_find(metric->name);
	selected.keeps_sign = metric->from_config && selected.word < 0;
	if (selected.word >= 0)
		selector->selection->metric_of_word[selected.word] = (int)selector->selection->n_metrics;
	*ARRAY_APPEND(selector->selection->metrics, selector->selection->n_metrics) = selected;
	selected = (struct selected_metric){ 0 };
}

static bool is_requested(const struct selector *selector, const struct metric *metric)
{
	if (strcasecmp(metric->name, METRIC_IPC) == 0 ||
	    names_contain(&selector->choice.names, metric->name) ||
	    names_contain(&selector->choice.names, metric_given_name(metric->name)))
		return true;
	for (size_t i = 0; i < selector->choice.sets.count; i++)
		if (metric_in_set(metric, selector->choice.sets.items[i]))
			return true;
	return false;
}

static void select_counted_events(struct selector *selector)
{
	for (size_t i = 0; i < selector->table->n_events; i++) {
		const struct event *event = &selector->table->events[i];

		if (!event->counted || !is_of_this_pmu(selector->request, event))
			continue;

		const char *why = why_missing(selector, event);

		if (why)
			omit(selector, event->name, false, cause_of(why), why);
		else
			select_event(selector, i);
	}
}

bool selection_omits_metric(const struct selection *selection, const char *name)
{
	for (size_t i = 0; i < selection->n_omissions; i++)
		if (selection->omissions[i].is_metric && text_equal(selection->omissions[i].name, name))
			return true;
	return false;
}

static void omit_undefined(struct selector *selector, const char *name)
{
	bool is_left_out = names_contain(&selector->table->left_out_metrics, name);

	omit(selector, name, true, is_left_out ? OMITTED_BY_CONFIG : OMITTED_BY_HARDWARE,
	     is_left_out ? "the config leaves it out, by \"remove\" or because it lacks \"extends\": \"auto\""
			 : "this kind of core has no events for it")
		->is_undefined = true;
}

static void omit_what_the_table_lacks(struct selector *selector)
{
	const struct table *table = selector->table;

	for (size_t i = 0; i < table->n_dropped; i++)
		omit(selector, table->dropped[i].name, table->dropped[i].is_metric, table->dropped[i].cause,
		     table->dropped[i].reason);
	for (size_t i = 0; i < vocabulary_size; i++) {
		const char *name = vocabulary[i].name;
		struct metric expected = { .name = (char *)name };

		strings_split(&expected.sets, vocabulary[i].sets, " ");
		if ((expected.sets.count || names_contain(&selector->choice.names, name)) &&
		    is_requested(selector, &expected) && !table_find_metric(table, name) &&
		    !selection_omits_metric(selector->selection, name))
			omit_undefined(selector, name);
		strings_release(&expected.sets);
	}
}

void selection_known_sets(const struct table *table, struct strings *sets)
{
	strings_split(sets, VOCABULARY_SETS " " SET_ALL, " ");
	for (size_t i = 0; i <= table->n_metrics; i++) {
		const struct strings *more =
			i < table->n_metrics ? &table->metrics[i].sets : &table->config_sets;

		for (size_t j = 0; j < more->count && sets->count < TABLE_MAX_ENTRIES; j++)
			if (!names_contain(sets, more->items[j]))
				strings_add(sets, more->items[j]);
	}
}

static int check_names(const struct selector *selector, struct error *error)
{
	const struct table *table = selector->table;
	const struct strings *names = &selector->choice.names;
	CLEANUP(strings_release) struct strings known = { 0 };

	if (!names->count)
		return 0;
	for (size_t i = 0; i < table->n_metrics; i++)
		strings_add(&known, table->metrics[i].name);
	for (size_t i = 0; i < table->n_dropped; i++)
		strings_add(&known, table->dropped[i].name);
	for (size_t i = 0; i < vocabulary_size; i++)
		strings_add(&known, vocabulary[i].name);
	for (size_t i = 0; i < names->count; i++)
		if (!names_contain(&known, names->items[i]))
			return error_set(error, -EINVAL,
					 "--metrics: unknown metric '%.64s'; the nearest is '%s', and "
					 "'pmuctl list metrics' has them all",
					 names->items[i], names_nearest(&known, names->items[i]));
	return 0;
}

static int read_choice(struct selector *selector, struct error *error)
{
	const struct metric_choice *given = selector->request->choice;
	struct metric_choice *choice = &selector->choice;
	CLEANUP(strings_release) struct strings known = { 0 };

	for (size_t i = 0; given && i < given->sets.count; i++)
		strings_split(&choice->sets, given->sets.items[i], ", ");
	for (size_t i = 0; given && i < given->names.count; i++)
		strings_split(&choice->names, given->names.items[i], ", ");
	if (choice->sets.count + choice->names.count == 0)
		strings_add(&choice->sets, SET_DEFAULT);
	if (selector->request->pmu) {
		strings_add(&choice->sets, SET_UNCORE);
		return 0;
	}
	selection_known_sets(selector->table, &known);
	for (size_t i = 0; i < choice->sets.count; i++)
		if (!names_contain(&known, choice->sets.items[i]))
			return error_set(error, -EINVAL,
					 "--metric-sets: unknown metric set '%.64s'; the nearest is '%s', "
					 "and 'pmuctl list "
					 "sets' has them all",
					 choice->sets.items[i], names_nearest(&known, choice->sets.items[i]));
	return check_names(selector, error);
}

void metric_choice_release(struct metric_choice *choice)
{
	strings_release(&choice->sets);
	strings_release(&choice->names);
}

const char *selected_metric_unit(const struct selected_metric *metric)
{
	if (metric->word < 0)
		return metric->metric->unit ?: metric->is_rate ? "per second" : NULL;
	if (strstr(vocabulary[metric->word].name, "_ratio"))
		return "share";
	return strstr(vocabulary[metric->word].name, "_mpki") ? "MPKI" : "IPC";
}

const char *selected_metric_help(const struct selected_metric *metric)
{
	return metric->word < 0 ? metric->metric->help : vocabulary[metric->word].help;
}

int selection_find_event(const struct selection *selection, const char *name)
{
	for (size_t e = 0; e < selection->n_events; e++)
		if (text_equal(selection->events[e]->name, name))
			return (int)e;
	return -1;
}

static void release_selector(struct selector *selector)
{
	metric_choice_release(&selector->choice);
	scope_release(&selector->scope);
	free(selector->numbers);
	selection_free(selector->selection);
}

int selection_new(const struct selection_request *request, struct selection **selection, struct error *error)
{
	const struct table *table = request->table;
	CLEANUP(release_selector)
	struct selector selector = {
		.request = request,
		.table = table,
		.scope = { .table = table,
			   .core = &request->core,
			   .why_missing = request->why_missing,
			   .context = request->context },
		.numbers = xcalloc(table->n_events, sizeof(size_t)),
		.selection = xcalloc(1, sizeof(struct selection)),
	};
	int r = read_choice(&selector, error);

	if (r < 0)
		return r;
	for (size_t i = 0; i < table->n_events; i++)
		selector.numbers[i] = UNSELECTED;
	for (size_t word = 0; word < VOCABULARY_MAX; word++)
		selector.selection->metric_of_word[word] = -1;
	selector.selection->cycles = selector.selection->instructions = -1;
	selector.selection->cycles = select_essential(&selector, EVENT_CYCLES);
	selector.selection->instructions = select_essential(&selector, EVENT_INSTRUCTIONS);
	for (size_t i = 0; i < table->n_metrics; i++)
		if (is_requested(&selector, &table->metrics[i]))
			select_metric(&selector, &table->metrics[i]);
		else if (table->metrics[i].from_config && !metric_in_set(&table->metrics[i], SET_UNCORE))
			*ARRAY_APPEND(selector.selection->unchosen, selector.selection->n_unchosen) =
				&table->metrics[i];
	select_counted_events(&selector);
	if (!request->pmu)
		omit_what_the_table_lacks(&selector);
	*selection = TAKE_PTR(selector.selection);
	return 0;
}

void selection_free(struct selection *selection)
{
	if (!selection)
		return;
	for (size_t i = 0; i < selection->n_metrics; i++)
		release_metric(&selection->metrics[i]);
	for (size_t i = 0; i < selection->n_omissions; i++) {
		free(selection->omissions[i].name);
		free(selection->omissions[i].reason);
	}
	free(selection->events);
	free(selection->metrics);
	free(selection->omissions);
	free(selection->unchosen);
	free(selection);
}
