#include "exporter/page.h"

#include <math.h>
#include <time.h>

#include "analysis/bottleneck.h"
#include "base/mem.h"
#include "cgroup/series.h"
#include "collect/memory.h"
#include "sample/describe.h"

EMBED_FILE(page_style, "src/exporter/page.css");

static void add_element(struct buf *html, const char *start_tag, const char *text, const char *end_tag)
{
	buf_add_text(html, start_tag);
	text_add_html(html, text ? text : "");
	buf_add_text(html, end_tag);
}

static void add_notice(struct buf *html, const char *title, const char *text)
{
	buf_printf(html, "<p class=notice><b>%s</b> ", title);
	add_element(html, "", text, "</p>\n");
}

static double percent(double ratio)
{
	return 100 * MIN(ratio, 1);
}

static void add_number(struct buf *html, double value, int decimals)
{
	if (fabs(value) < 1e6)
		buf_printf(html, "%.*f", decimals, value);
	else if (fabs(value) < 1e9)
		buf_printf(html, "%.1f M", value / 1e6);
	else
		buf_printf(html, value < 1e13 ? "%.1f G" : "%.3g", value < 1e13 ? value / 1e9 : value);
}

static double metric_value(const struct rotation *rotation, size_t metric)
{
	return rotation->cpus ? totals_metric_value(rotation_totals(rotation), metric) : NAN;
}

static double metric_margin(const struct rotation *rotation, size_t metric)
{
	return rotation->cpus ? totals_metric_margin(rotation_totals(rotation), metric) : NAN;
}

static double event_rate(const struct rotation *rotation, size_t event)
{
	return rotation->cpus ? totals_event_rate(rotation_totals(rotation), event) : NAN;
}

static struct readings read_domain(const struct rotation *rotation)
{
	const struct selection *selection = rotation->domain->selection;
	struct readings readings = { 0 };

	for (size_t m = 0; m < selection->n_metrics; m++)
		readings_set(&readings, selection->metrics[m].metric->name, metric_value(rotation, m),
			     metric_margin(rotation, m));
	if (selection->cycles >= 0 && !isnan(event_rate(rotation, (size_t)selection->cycles))) {
		readings.cycles_per_second = event_rate(rotation, (size_t)selection->cycles);
		readings.cpus = (unsigned)rotation->n_open;
	}
	return readings;
}

static void add_verdict(struct buf *html, const struct readings *readings)
{
	struct bottleneck bottleneck = bottleneck_find(readings);
	double ipc = readings_get(readings, "ipc");

	if (!readings->cpus && isnan(ipc))
		return;
	buf_printf(html, "<div class=summary><p class=\"verdict %s%s\"><b>%s:</b> %s.<br>%s</p>\n",
		   bottleneck.kind, bottleneck.is_problem ? " problem" : "", bottleneck.title,
		   bottleneck.evidence, bottleneck.advice);
	if (!isnan(ipc))
		buf_printf(html, "<p class=figure><b>%.2f</b> IPC</p>\n", ipc);
	if (readings->cpus)
		buf_printf(html, "<p class=figure><b>%.2f</b> GHz per CPU</p>\n",
			   readings->cycles_per_second / readings->cpus / 1e9);
	buf_add_text(html, "</div>\n");
}

static void add_topdown(struct buf *html, const struct readings *readings)
{
	double shares[TOPDOWN_PARTS];

	if (!readings_topdown(readings, shares))
		return;
	buf_add_text(html, "<h3>Where the pipeline's slots go</h3>\n<div class=\"bar topdown\">");
	for (size_t i = 0; i < TOPDOWN_PARTS; i++)
		buf_printf(html, "<span class=part%zu style=\"width:%.1f%%\" title=\"%s\"></span>", i,
			   percent(shares[i]), topdown_parts[i].title);
	buf_add_text(html, "</div>\n<div class=legend>");
	for (size_t i = 0; i < TOPDOWN_PARTS; i++)
		buf_printf(html, "<p class=part%zu>%s <b>%.1f%%</b><br><span class=dim>%s</span></p>", i,
			   topdown_parts[i].title, 100 * shares[i], topdown_parts[i].meaning);
	buf_add_text(html, "</div>\n");
}

static void add_metric(struct buf *html, const struct rotation *rotation, size_t index, bool is_idle)
{
	const struct metric *metric = rotation->domain->selection->metrics[index].metric;
	int word = vocabulary_find(metric->name);
	enum plan_grouping grouping = rotation->plan ? rotation->plan->grouping[index] : PLAN_TOGETHER;
	double value = metric_value(rotation, index), margin = metric_margin(rotation, index);
	bool is_known = !isnan(value), is_share = reading_is_share(metric->name);
	bool is_high = is_known && !is_idle && reading_is_high(metric->name, value - margin);

	buf_add_text(html, is_high ? "<tr class=high>" : "<tr>");
	add_element(html, "<td class=name>", metric->name, "<td class=value>");
	if (!is_known)
		buf_add_text(html, "&ndash;");
	else if (is_share)
		buf_printf(html, "%.1f%%", 100 * value);
	else
		add_number(html, value, 2);
	if (is_known && margin >= (is_share ? 0.0005 : 0.005)) {
		buf_add_text(html, " <span class=dim>&plusmn;");
		add_number(html, is_share ? 100 * margin : margin, is_share ? 1 : 2);
		buf_add_text(html, "</span>");
	}
	buf_add_text(html, "<td class=gauge>");
	if (is_known && is_share)
		buf_printf(html, "<div class=bar><span style=\"width:%.1f%%\"></span></div>", percent(value));
	buf_add_text(html, is_high ? "<td class=help><mark>high</mark> " : "<td class=help>");
	add_element(html, "", metric->help || word < 0 ? metric->help : vocabulary[word].help, "");
	if (grouping == PLAN_SPLIT)
		buf_add_text(html, " <i>Its events do not fit one group.</i>");
	if (grouping == PLAN_UNCOUNTED)
		buf_add_text(html, " <i>Not counted: only the cycle counter is free.</i>");
	buf_add_text(html, "\n");
}

/* In the vocabulary's order, which is that of an analysis, and then a config's own. */
static void add_metrics(struct buf *html, const struct rotation *rotation, bool is_idle)
{
	const struct selection *selection = rotation->domain->selection;

	buf_add_text(html, "<h3>Metrics</h3>\n<table class=metrics>\n");
	for (size_t word = 0; word < vocabulary_size; word++)
		if (selection->metric_of_word[word] >= 0)
			add_metric(html, rotation, (size_t)selection->metric_of_word[word], is_idle);
	for (size_t m = 0; m < selection->n_metrics; m++) {
		int word = vocabulary_find(selection->metrics[m].metric->name);

		if (word < 0 || selection->metric_of_word[word] != (int)m)
			add_metric(html, rotation, m, is_idle);
	}
	buf_add_text(html, "</table>\n");
}

static void add_event_rates(struct buf *html, const struct rotation *rotation)
{
	buf_add_text(html, "<h3>Events a second</h3>\n<table>\n");
	for (size_t e = 0; e < rotation->domain->selection->n_events; e++) {
		const struct event *event = rotation->domain->selection->events[e];
		double rate = event_rate(rotation, e);

		add_element(html, "<tr><td class=name>", event->name, "<td class=value>");
		if (!isnan(rate))
			add_number(html, rate, 0);
		else
			buf_add_text(html, "&ndash;");
		add_element(html, "<td class=gauge><td class=help>", event->help, "\n");
	}
	buf_add_text(html, "</table>\n");
}

static void add_omission(struct buf *html, const char *name, const char *reason)
{
	add_element(html, "<tr><td class=name>", name, "");
	add_element(html, "<td class=help>", reason, "\n");
}

static void add_unchosen(struct buf *html, const struct domain *domain)
{
	for (size_t i = 0; i < domain->selection->n_unchosen; i++) {
		const struct metric *metric = domain->selection->unchosen[i];
		CLEANUP(freep)
		char *reason =
			xasprintf("it is not chosen: add it to --metrics, or its set '%s' to --metric-sets",
				  metric->sets.count ? metric->sets.items[0] : SET_DEFAULT);

		add_omission(html, metric->name, reason);
	}
}

static void add_omissions(struct buf *html, const struct rotation *rotation)
{
	const struct selection *selection = rotation->domain->selection;
	const struct totals *totals = rotation_totals(rotation);
	CLEANUP(buf_release) struct buf rows = { 0 };

	for (size_t i = 0; i < selection->n_omissions; i++)
		add_omission(&rows, selection->omissions[i].name, selection->omissions[i].reason);
	for (size_t e = 0; totals && e < selection->n_events; e++)
		if (totals_why_withheld(totals, e))
			add_omission(&rows, selection->events[e]->name, totals_why_withheld(totals, e));
	if (rotation->domain->kind == DOMAIN_CORE)
		add_unchosen(&rows, rotation->domain);
	if (rows.length)
		buf_printf(html, "<h3>Not counted</h3>\n<table>\n%s</table>\n", rows.data);
}

static void add_groups(struct buf *html, const struct rotation *rotation)
{
	if (!rotation->plan || rotation->domain->kind == DOMAIN_SOFTWARE)
		return;
	buf_add_text(html, "<details><summary>Events, by group</summary><ol>\n");
	for (size_t g = 0; g < rotation->plan->n_groups; g++) {
		const struct plan_group *group = &rotation->plan->groups[g];

		for (size_t i = 0; i < group->n_events; i++)
			add_element(html, i ? ", " : "<li>",
				    rotation->domain->selection->events[group->events[i]]->name, "");
		buf_add_text(html, "\n");
	}
	buf_add_text(html, "</ol></details>\n");
}

static void add_online_cpus(struct buf *html, const struct rotation *rotation)
{
	struct cpulist cpus = rotation->domain->cpus, online;

	if (topology_read_online(rotation->context->domains.host, &online) == 0)
		cpulist_intersect(&cpus, &online);
	cpulist_format(&cpus, html);
	buf_add_text(html, cpulist_count(&cpus) ? "" : "offline");
}

static void add_domain(struct buf *html, const struct rotation *rotation)
{
	const struct domain *domain = rotation->domain;
	struct readings readings = read_domain(rotation);
	CLEANUP(freep)
	char *few_counters = rotation->cpus ? domain_why_few_counters(domain, &rotation->budget) : NULL;

	/* A server may have dozens of system PMUs. */
	bool is_folded = domain->kind == DOMAIN_UNCORE;

	add_element(html, is_folded ? "<details class=system><summary>" : "<section><h2>",
		    domain->core ? domain->core : domain->pmu->name, " <small>");
	add_element(html, "", domain->core ? domain->pmu->name : "",
		    is_folded ? "</small></summary>" : "</small></h2>");
	buf_add_text(html, "\n<p class=dim>CPUs ");
	add_online_cpus(html, rotation);
	add_element(html, " &middot; table ", domain->table->name, "");
	if (domain->identity.midr)
		buf_printf(html, " &middot; MIDR 0x%08x", domain->identity.midr);
	if (domain->kind != DOMAIN_SOFTWARE && rotation->plan && rotation->cpus)
		buf_printf(html, " &middot; %u of %u counters in use &middot; %zu group%s",
			   rotation->plan->counters, rotation->budget.runs, rotation->plan->n_groups,
			   plural_s(rotation->plan->n_groups));
	if (domain->kind != DOMAIN_SOFTWARE && rotation->cpus)
		buf_printf(html, " &middot; over the last %.0f s",
			   totals_window_seconds(rotation_totals(rotation)));
	buf_add_text(html, "</p>\n");
	if (few_counters)
		add_notice(html, "Few counters:", few_counters);
	add_verdict(html, &readings);
	add_topdown(html, &readings);
	if (domain->selection->n_metrics)
		add_metrics(html, rotation, readings_are_idle(&readings));
	else if (domain->selection->n_events)
		add_event_rates(html, rotation);
	add_omissions(html, rotation);
	add_groups(html, rotation);
	buf_add_text(html, is_folded ? "</details>\n" : "</section>\n");
}

static void add_notices(struct buf *html, const struct daemon *daemon)
{
	const struct sampler *sampler = daemon->collector->sampler;
	const struct topology *topology = sampler->topology;
	const struct strings *uncore_notes = &sampler->uncore_notes;
	const char *no_hardware = sampler_why_no_hardware(sampler);

	if (sampler->is_paused)
		add_notice(html, "Paused:",
			   "another program has the PMU to itself. Counting resumes when it ends.");
	if (no_hardware)
		add_notice(html, "No hardware events:", no_hardware);
	if (daemon->reload_fault)
		add_notice(html,
			   "The last reload failed, and the old config stays:", "the log has the cause.");
	for (size_t i = 0; i < daemon->config_warnings.count; i++)
		add_notice(html, "Config:", daemon->config_warnings.items[i]);
	for (size_t i = 0; i < uncore_notes->count; i++)
		add_notice(html, "System PMUs:", uncore_notes->items[i]);
	if (!daemon->settings.collector.counting.cpus && cpulist_count(&topology->isolated)) {
		buf_add_text(html, "<p class=dim>The isolated CPUs ");
		cpulist_format(&topology->isolated, html);
		buf_add_text(html, " are left alone; --cpus can name them.</p>\n");
	}
}

static void add_head(struct buf *html, const struct daemon *daemon)
{
	const struct sampler *sampler = daemon->collector->sampler;
	char now[32];

	strftime(now, sizeof(now), "%F %T UTC", gmtime_r(&(time_t){ time(NULL) }, &(struct tm){ 0 }));
	buf_printf(html,
		   "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n<meta http-equiv=refresh "
		   "content=15>\n"
		   "<meta http-equiv=Content-Security-Policy "
		   "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n"
		   "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
		   "<link rel=icon href=\"data:,\">\n<title>pmu-exporter</title>\n<style>\n%s</style>\n"
		   "<header><h1>pmu-exporter <small>%s</small></h1>\n",
		   page_style, PMU_VERSION);
	add_element(html, "<span class=platform>", sampler->topology->platform, "</span>\n");
	buf_printf(html, "<time class=dim>%s</time>\n", now);

	/* Relative links, which also work behind a proxy that adds a prefix. */
	add_element(html, "<nav><a href=\".", daemon->settings.http.telemetry_path,
		    "\">Metrics</a><a href=\"./config\">Config in use</a></nav></header>\n");
}

static void add_system_heading(struct buf *html, const struct sampler *sampler)
{
	CLEANUP(buf_release) struct buf bandwidth = { 0 };

	buf_add_text(html, "<section><h2>System PMUs</h2>\n");
	memory_describe(sampler, &bandwidth);
	if (bandwidth.length)
		add_element(html, "<p><b>Memory:</b> ", buf_text(&bandwidth), "</p>\n");
}

static void add_domains(struct buf *html, const struct sampler *sampler, bool system_pmus)
{
	size_t added = 0;

	foreach_rotation(rotation, sampler) {
		if ((rotation->domain->kind == DOMAIN_UNCORE) != system_pmus)
			continue;
		if (system_pmus && added++ == 0)
			add_system_heading(html, sampler);
		add_domain(html, rotation);
	}
	if (added)
		buf_add_text(html, "</section>\n");
}

void page_write(const struct daemon *daemon, struct buf *html)
{
	const struct collector *collector = daemon->collector;
	const struct sampler *sampler = collector->sampler;
	CLEANUP(buf_release) struct buf line = { 0 };

	add_head(html, daemon);
	if (!sampler->is_paused) {
		sampler_describe(sampler, &line);
		add_element(html, "<p class=dim>", buf_text(&line), ".</p>\n");
	}
	add_notices(html, daemon);
	add_domains(html, sampler, false);
	add_domains(html, sampler, true);
	if (collector->cgroups) {
		buf_clear(&line);
		cgroup_monitor_describe(collector->cgroups, &line);
		add_element(html, "<section><h2>Cgroups</h2>\n<p>", buf_text(&line), "</p></section>\n");
	}
	if (collector->spe) {
		buf_clear(&line);
		spe_monitor_describe(collector->spe, &line);
		add_element(html, "<section><h2>Memory latency (SPE)</h2>\n<p>", buf_text(&line),
			    "</p></section>\n");
	}
	buf_add_text(html, "</html>\n");
}
