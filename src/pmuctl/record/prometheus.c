/* A past range of one host. Prometheus gives its raw samples, from which the scrapes are put together again.
 */
#include "base/json.h"
#include "base/mem.h"
#include "expose/expose.h"
#include "pmuctl/record/record.h"

#define WANTED_SERIES                                                                                        \
	"pmu_(cgroup_|cpu_)?events_total|pmu_(cgroup_)?metric_.*_total|pmu_memory_.*_total|pmu_(|kernel_|"   \
	"metric_|config_)info|pmu_cpus|"                                                                     \
	"pmu_hardware_available|pmu_paused|pmu_exporter_(read_time_seconds|pauses_total)|process_start_"     \
	"time_seconds"

enum { CHUNK_SECONDS = 300, LONGEST_RANGE_SECONDS = 31 * 86400, MOST_LISTED = 5 };

struct past_scrape {
	double time;
	struct buf text;
};

struct past_scrapes {
	struct past_scrape *items;
	size_t count;
	struct keymap numbers;
};

static void past_scrapes_release(struct past_scrapes *scrapes)
{
	for (size_t i = 0; i < scrapes->count; i++)
		buf_release(&scrapes->items[i].text);
	free(scrapes->items);
	keymap_release(&scrapes->numbers);
}

static int ask(struct scrape_client *client, const char *query, double time, json_t **result,
	       struct error *error)
{
	CLEANUP(strings_release) struct strings parameters = { 0 };
	const char *text;

	strings_addf(&parameters, "query=%s", query);
	strings_addf(&parameters, "time=%.3f", time);

	int r = client_get(client, "api/v1/query", &parameters, &text, error);
	json_auto_t *answer = r < 0 ? NULL : json_loads(text, 0, NULL);

	*result = json_incref(json_object_get(json_object_get(answer, "data"), "result"));
	if (r == 0 && !json_is_array(*result))
		r = error_set(error, -EINVAL,
			      "the answer does not come from Prometheus. Give the URL of its root, such as "
			      "http://HOST:9090.");
	if (r < 0)
		error_prefix(error, "%s", client_address(client));
	return r;
}

/* A JSON string is a PromQL string too. */
static void add_matcher(struct buf *out, const char *label, const char *value)
{
	if (value) {
		buf_printf(out, ",%s=", label);
		text_add_json(out, value);
	}
}

/* Adds the matchers of the one host that the flags leave. */
static int find_host(const struct record_options *options, struct scrape_client *client, struct buf *matchers,
		     struct error *error)
{
	CLEANUP(buf_release) struct buf query = { 0 }, list = { 0 };
	json_auto_t *hosts = NULL;

	buf_add_text(&query, "group by (job, instance) (last_over_time({__name__=\"pmu_hardware_available\"");
	add_matcher(&query, "instance", options->instance);
	add_matcher(&query, "job", options->job);
	buf_printf(&query, "}[%.0fs]))", ceil(options->to - options->from));

	int r = ask(client, query.data, options->to, &hosts, error);

	for (size_t i = 0; i < MIN(json_array_size(hosts), MOST_LISTED); i++) {
		const json_t *labels = json_object_get(json_array_get(hosts, i), "metric");

		buf_printf(&list, "%s%s of job %s", i ? ", " : "", json_text_at(labels, "instance") ?: "",
			   json_text_at(labels, "job") ?: "");
		add_matcher(matchers, "instance", json_text_at(labels, "instance") ?: "");
		add_matcher(matchers, "job", json_text_at(labels, "job") ?: "");
	}
	if (r < 0 || json_array_size(hosts) == 1)
		return r;
	if (json_array_size(hosts) == 0)
		return error_set(
			error, -ENODATA,
			"%s has no series of pmu-exporter for that host and time. Check --instance, --from "
			"and --to.",
			client_address(client));
	return error_set(
		error, -EINVAL,
		"%s has %zu hosts then, such as %s. Choose one with --instance, and --job if need be.",
		client_address(client), json_array_size(hosts), list.data);
}

/* The target may have labels with the names of ours. */
static bool is_own_label(const json_t *labels, const char *name)
{
	static const char *const of_pods[] = { "namespace", "pod", "container", "workload" };

	for (size_t i = 0; i < ARRAY_SIZE(of_pods); i++)
		if (text_equal(name, of_pods[i]))
			return json_text_at(labels, "container")
				       ? json_text_at(labels, "workload") != NULL
				       : text_equal(json_text_at(labels, "cgroup"), "ended");
	return !text_equal(name, "__name__") && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz_0123456789")];
}

static void add_series(struct past_scrapes *scrapes, const json_t *series, double after)
{
	json_t *labels = json_object_get(series, "metric"), *value;
	CLEANUP(freep) struct labels *chain = xcalloc(json_object_size(labels) + 1, sizeof(*chain));
	const struct series_family family = { json_text_at(labels, "__name__") ?: "", EXPOSE_GAUGE,
					      COLLECT_ALL, "" };
	size_t count = 0, i;
	const char *name;

	json_object_foreach(labels, name, value)
		if (is_own_label(labels, name)) {
			chain[count] =
				*LABEL(count ? &chain[count - 1] : NULL, name, json_string_value(value));
			count++;
		}
	json_array_foreach(json_object_get(series, "values"), i, value) {
		double time = json_number_value(json_array_get(value, 0));

		if (!(time > after && time < 1e12))
			continue;

		size_t number = keymap_number(&scrapes->numbers, (uint64_t)llround(1000 * time), 0);

		if (number == scrapes->count)
			ARRAY_APPEND(scrapes->items, scrapes->count)->time = time;

		struct expose expose = { .out = &scrapes->items[number].text };

		expose_own_family(&expose, &family);
		expose_value(&expose, count ? &chain[count - 1] : NULL,
			     strtod(json_string_value(json_array_get(value, 1)) ?: "nan", NULL));
	}
}

static int compare_times(const void *a, const void *b)
{
	double one = ((const struct past_scrape *)a)->time, two = ((const struct past_scrape *)b)->time;

	return (one > two) - (one < two);
}

struct past_run {
	const struct record_options *options;
	struct scrape_client *client;
	struct recorder *recorder;
	double started, reached;
};

static int add_scrape(struct past_run *run, const struct past_scrape *past, struct error *error)
{
	CLEANUP(exposition_freep) struct exposition *scrape = NULL;
	int r = exposition_parse(buf_text(&past->text), past->text.length, &scrape, error);

	if (r < 0 || !exposition_is_ours(scrape) ||
	    (run->recorder && past->time - run->reached < 0.99 * ns_to_seconds(run->options->interval_ns)))
		return r;
	run->reached = past->time;
	if (run->recorder) {
		r = recorder_add(run->recorder, TAKE_PTR(scrape), past->time - run->started, error);
		return MIN(r, 0);
	}
	run->started = past->time;
	return recorder_start(run->options->output, run->options->keeps_old,
			      &(struct recording_head){ client_address(run->client), .started = past->time },
			      TAKE_PTR(scrape), &run->recorder, error);
}

static int add_chunk(struct past_run *run, const char *matchers, double from, double to, struct error *error)
{
	CLEANUP(freep)
	char *query = xasprintf("{__name__=~\"" WANTED_SERIES "\"%s}[%.0fms]", matchers,
				ceil(1000 * (to - from)) + 1);
	CLEANUP(past_scrapes_release) struct past_scrapes scrapes = { 0 };
	json_auto_t *result = NULL;
	int r = ask(run->client, query, to, &result, error);

	for (size_t i = 0; i < json_array_size(result); i++)
		add_series(&scrapes, json_array_get(result, i), run->reached);
	if (scrapes.count)
		qsort(scrapes.items, scrapes.count, sizeof(*scrapes.items), compare_times);
	for (size_t i = 0; r == 0 && i < scrapes.count; i++)
		r = add_scrape(run, &scrapes.items[i], error);
	return r;
}

int record_prometheus(const struct record_options *options, struct scrape_client *client, struct error *error)
{
	CLEANUP(buf_release) struct buf matchers = { 0 };
	struct past_run run = { .options = options, .client = client };

	if (options->to - options->from > LONGEST_RANGE_SECONDS)
		return error_set(error, -E2BIG, "the range is over 31 days. Choose a shorter one.");

	int r = find_host(options, client, &matchers, error);

	for (int chunk = 0; r == 0 && options->from + chunk * CHUNK_SECONDS < options->to; chunk++)
		r = add_chunk(&run, matchers.data, options->from + chunk * CHUNK_SECONDS,
			      MIN(options->from + (chunk + 1) * CHUNK_SECONDS, options->to), error);
	if (r == 0)
		r = run.recorder ? record_finish(options, run.recorder, 0, 0, error)
				 : error_set(error, -ENODATA, "%s has no scrape in that time.",
					     client_address(client));
	recorder_free(run.recorder);
	return r;
}
