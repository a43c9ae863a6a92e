#include "pmuctl/top/view.h"

#include <math.h>
#include <stdio.h>

#include "analysis/bottleneck.h"
#include "base/mem.h"

enum {
	MARGIN = 2,
	FIGURES_COLUMN = 10,
	TITLE_COLUMNS = 16,
	SHARE_COLUMNS = 5,
	SHARE_ERROR_COLUMNS = 3,
	MISS_COLUMNS = 24,
	MISS_ERROR_COLUMNS = 5,
	CPU_COLUMNS = 25,
	CPU_BAR_COLUMNS = 8,
	LEADING_CGROUPS = 5,
};

/* A CPU below this runs too little for its IPC to mean much. */
#define BUSY_CYCLES 200e6

struct panel_row {
	const char *metric, *title;
};

/* Beside top-down, only those from FIRST_BESIDE_TOPDOWN on add something. */
static const struct panel_row cycle_rows[] = {
	{ "frontend_stall_ratio", "Frontend stalls" },
	{ "backend_stall_ratio", "Backend stalls" },
	{ "backend_memory_stall_ratio", "Memory stalls" },
	{ "kernel_cycles_ratio", "In the kernel" },
};
enum { FIRST_BESIDE_TOPDOWN = 2 };

static const struct panel_row miss_rows[] = {
	{ "l1i_mpki", "L1 instruction" },  { "l1d_mpki", "L1 data" },          { "l2_mpki", "L2" },
	{ "llc_read_mpki", "Last level" }, { "itlb_mpki", "Instruction TLB" }, { "dtlb_mpki", "Data TLB" },
	{ "branch_mpki", "Branches" },
};

/* Text that lives to the end of the caller's statement. */
struct figure {
	char text[32];
};

static struct figure fixed(double value, int decimals, const char *unit)
{
	struct figure figure = { "-" };

	if (isfinite(value))
		snprintf(figure.text, sizeof(figure.text), fabs(value) < 1e6 ? "%.*f%s" : "%.*e%s",
			 fabs(value) < 1e6 ? decimals : 2, value, unit);
	return figure;
}

static struct figure percent(double share)
{
	return fixed(100 * share, 0, "%");
}

static struct figure per_second(double rate, const char *unit)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T" };
	char suffix[16];
	size_t prefix = 0;

	for (; rate >= 999.5 && prefix + 1 < ARRAY_SIZE(prefixes); prefix++)
		rate /= 1000;
	snprintf(suffix, sizeof(suffix), "%s%s%s/s", *unit ? " " : "", prefixes[prefix], unit);
	return fixed(rate, prefix && rate < 99.95 ? 1 : 0, suffix);
}

static enum style style_of(const char *metric, double value)
{
	return reading_is_high(metric, value) ? STYLE_HIGH : STYLE_PLAIN;
}

/* A high value is marked as well as coloured. */
static void draw_value(struct screen *screen, enum style style, int columns, struct figure figure)
{
	screen_printf(screen, style, "%*s%s", columns, figure.text, style == STYLE_HIGH ? "!" : "");
}

/* Nothing, where the error is below the last digit that is shown. */
static struct figure error_of(const struct screen *screen, const struct readings *readings,
			      const char *metric)
{
	bool is_share = reading_is_share(metric);
	double margin = readings_margin(readings, metric) * (is_share ? 100 : 1);
	int decimals = is_share || margin >= 99.95 ? 0 : margin >= 9.995 ? 1 : 2;
	struct figure figure = { "" };

	if (margin >= (is_share ? 0.5 : 0.005))
		snprintf(figure.text, sizeof(figure.text), "%s%.*f", screen->options.unicode ? "±" : "~",
			 decimals, MIN(margin, is_share ? 99 : 9999));
	return figure;
}

/* One of a run of "name value" that wraps. */
static void draw_pair(struct screen *screen, int indent, const char *name, struct figure figure)
{
	screen_need(screen, 4 + screen_measure(screen, name) + (int)strlen(figure.text), indent);
	screen_printf(screen, STYLE_DIM, "%s%s ", screen->column > indent ? "   " : "", name);
	screen_text(screen, STYLE_PLAIN, figure.text);
}

static void draw_notice(struct screen *screen, enum style style, const char *title, const char *text)
{
	screen_words(screen, style, MARGIN, title);
	screen_words(screen, STYLE_PLAIN, MARGIN, text);
	screen_end_line(screen);
}

static void draw_header(struct screen *screen, const struct summary *summary, const struct view *view)
{
	screen_text(screen, STYLE_BOLD, view->address);
	if (summary->platform)
		screen_printf(screen, STYLE_DIM, "  %s", summary->platform);
	screen_end_line(screen);
	if (view->fault) {
		CLEANUP(freep) char *text = xasprintf(" %s", view->fault);

		draw_notice(screen, STYLE_ALERT, "Not live:", text);
		screen->is_faded = true;
	}
	if (summary->is_paused)
		draw_notice(screen, STYLE_HIGH, "Paused:", " another program has the PMU to itself.");
	else if (!summary->has_hardware)
		draw_notice(screen, STYLE_HIGH, "No hardware events:",
			    " the exporter's status page, or pmuctl doctor on that host, says why.");
	if (summary->reload_failed)
		draw_notice(screen, STYLE_HIGH, "The last reload failed:", " the exporter's log says why.");
}

static void draw_verdict(struct screen *screen, const struct readings *readings)
{
	struct bottleneck bottleneck = bottleneck_find(readings);
	CLEANUP(buf_release) struct buf line = { 0 };

	bottleneck_add_line(&bottleneck, &line);
	screen_pad(screen, MARGIN);
	screen_text(screen, bottleneck.is_problem ? STYLE_HIGH : STYLE_GOOD, bottleneck.title);

	/* In a pipe it stays one line, for grep. */
	if (screen->options.clips)
		screen_words(screen, STYLE_PLAIN, MARGIN, line.data + strlen(bottleneck.title));
	else
		screen_text(screen, STYLE_PLAIN, line.data + strlen(bottleneck.title));
	screen_end_line(screen);
}

/* A column of a core's panel. A cell without a metric is a heading. */
struct screen_cell {
	struct panel_row row;
	enum style bar;
};

struct panel_column {
	struct screen_cell cells[12];
	size_t count;
};

static void add_rows(struct panel_column *column, const struct readings *readings, const char *heading,
		     const struct panel_row *rows, size_t n_rows)
{
	for (size_t i = 0; i < n_rows; i++) {
		if (isnan(readings_get(readings, rows[i].metric)))
			continue;
		if (heading)
			column->cells[column->count++] =
				(struct screen_cell){ .row.title = TAKE_PTR(heading) };
		column->cells[column->count++] = (struct screen_cell){ rows[i], STYLE_BAR };
	}
}

static struct panel_column share_column(const struct readings *readings)
{
	struct panel_column column = { 0 };
	double shares[TOPDOWN_PARTS];
	size_t first = 0;

	if (readings_topdown(readings, shares)) {
		column.cells[column.count++].row.title = "Share of pipeline slots";
		for (size_t i = 0; i < TOPDOWN_PARTS; i++)
			column.cells[column.count++] =
				(struct screen_cell){ { topdown_parts[i].metric, topdown_parts[i].title },
						      STYLE_TOPDOWN + i };
		first = FIRST_BESIDE_TOPDOWN;
	}
	add_rows(&column, readings, "Share of cycles", cycle_rows + first, ARRAY_SIZE(cycle_rows) - first);
	return column;
}

static void draw_cell(struct screen *screen, const struct readings *readings, const struct screen_cell *cell,
		      int left, int bar_columns)
{
	const char *metric = cell->row.metric;

	screen_pad(screen, left);
	screen_text(screen, metric ? STYLE_PLAIN : STYLE_DIM, cell->row.title);
	if (!metric)
		return;

	double value = readings_get(readings, metric);
	bool is_high = !readings_are_idle(readings) && readings_are_high(readings, metric);
	enum style style = is_high ? STYLE_HIGH : STYLE_PLAIN;
	struct figure error = error_of(screen, readings, metric);

	screen_pad(screen, left + TITLE_COLUMNS);
	if (reading_is_share(metric)) {
		screen_bar(screen, cell->bar, value, bar_columns);
		draw_value(screen, style, SHARE_COLUMNS, percent(value));
	} else {
		draw_value(screen, style, MISS_COLUMNS - TITLE_COLUMNS - 1, fixed(value, 2, ""));
	}
	if (*error.text)
		screen_printf(screen, STYLE_DIM, "%s%s", is_high ? "" : " ", error.text);
}

static bool has_errors(const struct screen *screen, const struct readings *readings,
		       const struct panel_column *column)
{
	for (size_t i = 0; i < column->count; i++)
		if (column->cells[i].row.metric &&
		    *error_of(screen, readings, column->cells[i].row.metric).text)
			return true;
	return false;
}

/* Shares on the left and misses on the right, or one under the other where the screen is narrow. */
static void draw_panel(struct screen *screen, const struct readings *readings)
{
	enum { SHORTEST_BAR = 10, LONGEST_BAR = 50, GAP = 4 };
	struct panel_column shares = share_column(readings), misses = { 0 };

	add_rows(&misses, readings, "Misses per 1,000 instr.", miss_rows, ARRAY_SIZE(miss_rows));

	int around_bar = MARGIN + TITLE_COLUMNS + SHARE_COLUMNS + 1 +
			 (has_errors(screen, readings, &shares) ? SHARE_ERROR_COLUMNS : 0);
	int misses_width =
		GAP + MISS_COLUMNS + (has_errors(screen, readings, &misses) ? MISS_ERROR_COLUMNS : 0);
	int room = screen->options.width - around_bar;
	bool beside = shares.count && room - misses_width >= SHORTEST_BAR;
	int bar = MAX(MIN(beside ? room - misses_width : room, LONGEST_BAR), 0);
	int right = beside ? around_bar + bar + GAP : MARGIN;
	size_t first_miss = beside ? 0 : shares.count;

	if (shares.count || misses.count)
		screen_end_line(screen);
	for (size_t i = 0; i < MAX(shares.count, first_miss + misses.count); i++) {
		if (i < shares.count)
			draw_cell(screen, readings, &shares.cells[i], MARGIN, bar);
		if (i >= first_miss && i - first_miss < misses.count)
			draw_cell(screen, readings, &misses.cells[i - first_miss], right, bar);
		screen_end_line(screen);
	}
}

static bool is_among(const char *metric, const struct panel_row *rows, size_t n_rows)
{
	while (n_rows && !text_equal(rows[n_rows - 1].metric, metric))
		n_rows--;
	return n_rows > 0;
}

static bool has_own_place(const char *metric)
{
	for (size_t i = 0; i < TOPDOWN_PARTS; i++)
		if (text_equal(topdown_parts[i].metric, metric))
			return true;
	return text_equal(metric, "ipc") || is_among(metric, cycle_rows, ARRAY_SIZE(cycle_rows)) ||
	       is_among(metric, miss_rows, ARRAY_SIZE(miss_rows));
}

static void draw_other_metrics(struct screen *screen, const struct core_summary *core)
{
	for (size_t word = 0; word < vocabulary_size; word++) {
		const char *name = vocabulary[word].name;
		double value = core->readings.values[word];

		if (!core->readings.known[word] || has_own_place(name))
			continue;
		screen_pad(screen, MARGIN);
		draw_pair(screen, MARGIN, name,
			  reading_is_share(name) ? fixed(100 * value, 1, "%") : fixed(value, 2, ""));
	}
	for (size_t i = 0; i < core->own_metrics.count; i++) {
		screen_pad(screen, MARGIN);
		draw_pair(screen, MARGIN, core->own_metrics.items[i].name,
			  fixed(core->own_metrics.items[i].value, 3, ""));
	}
	if (screen->column)
		screen_end_line(screen);
}

static void draw_core(struct screen *screen, const struct core_summary *core)
{
	screen_end_line(screen);
	screen_text(screen, STYLE_BOLD, core->core);
	screen_printf(screen, STYLE_PLAIN, "   %u CPU%s", core->n_counted_cpus,
		      plural_s(core->n_counted_cpus));
	draw_pair(screen, MARGIN, "IPC", fixed(readings_get(&core->readings, "ipc"), 2, ""));
	screen_text(screen, STYLE_DIM, error_of(screen, &core->readings, "ipc").text);
	draw_pair(screen, MARGIN, "GHz per CPU",
		  fixed(core->rates.cycles / 1e9 / core->n_counted_cpus, 2, ""));
	draw_pair(screen, MARGIN, "instructions", per_second(core->rates.instructions, ""));
	screen_end_line(screen);
	if (!core_has_values(core)) {
		screen_pad(screen, MARGIN);
		draw_notice(screen, STYLE_DIM, "No counts yet.", "");
		return;
	}
	draw_verdict(screen, &core->readings);
	draw_panel(screen, &core->readings);
	draw_other_metrics(screen, core);
}

static void start_figures(struct screen *screen, const char *title)
{
	screen_text(screen, STYLE_BOLD, title);
	screen_pad(screen, FIGURES_COLUMN);
}

/* "l3_hit_ratio" reads "l3 hit ratio". */
static void draw_spaced_pair(struct screen *screen, const char *name, struct figure figure)
{
	CLEANUP(freep) char *words = xstrdup(name);

	for (char *c = words; (c = strchr(c, '_'));)
		*c = ' ';
	draw_pair(screen, FIGURES_COLUMN, words, figure);
}

static void draw_system(struct screen *screen, const struct summary *summary)
{
	const struct named_value traffic[] = { { "total", summary->memory_total },
					       { "read", summary->memory_read },
					       { "written", summary->memory_written } };
	bool has_memory = !isnan(summary->memory_total) || summary->hit_ratios.count;

	if (has_memory || summary->software.count)
		screen_end_line(screen);
	if (has_memory) {
		start_figures(screen, "Memory");
		for (size_t i = 0; i < ARRAY_SIZE(traffic); i++)
			if (!isnan(traffic[i].value))
				draw_pair(screen, FIGURES_COLUMN, traffic[i].name,
					  per_second(traffic[i].value, "B"));
		for (size_t i = 0; i < summary->hit_ratios.count; i++)
			draw_spaced_pair(screen, summary->hit_ratios.items[i].name,
					 percent(summary->hit_ratios.items[i].value));
		screen_end_line(screen);
	}
	if (summary->software.count) {
		start_figures(screen, "Kernel");
		for (size_t i = 0; i < summary->software.count; i++)
			draw_spaced_pair(screen, summary->software.items[i].name,
					 per_second(summary->software.items[i].value, ""));
		screen_end_line(screen);
	}
}

/* Whether a busy CPU gets under half of its core type's IPC. */
static bool lags(const struct core_summary *core, const struct cpu_summary *cpu)
{
	return cpu->rates.cycles >= BUSY_CYCLES && activity_ipc(&cpu->rates) < activity_ipc(&core->rates) / 2;
}

static void draw_cpu_figures(struct screen *screen, const struct core_summary *core, double full_cycles)
{
	size_t across = (size_t)MAX(screen->options.width / CPU_COLUMNS, 1);

	for (size_t i = 0; i < core->n_cpus; i++) {
		const struct cpu_summary *cpu = &core->cpus[i];

		screen_pad(screen, (int)(i % across) * CPU_COLUMNS);
		screen_printf(screen, STYLE_DIM, "%5u ", cpu->number);
		screen_bar(screen, lags(core, cpu) ? STYLE_HIGH : STYLE_BAR, cpu->rates.cycles / full_cycles,
			   CPU_BAR_COLUMNS);
		draw_value(screen, STYLE_PLAIN, 5, fixed(cpu->rates.cycles / 1e9, 2, ""));
		draw_value(screen, lags(core, cpu) ? STYLE_HIGH : STYLE_PLAIN, 5,
			   fixed(activity_ipc(&cpu->rates), 2, ""));
		if ((i + 1) % across == 0 || i + 1 == core->n_cpus)
			screen_end_line(screen);
	}
}

/* In blocks of eight. A CPU that is not counted leaves a gap. */
static void draw_cpu_levels(struct screen *screen, const struct core_summary *core, double full_cycles)
{
	enum { LABEL_COLUMNS = 5, BLOCK = 8 };
	unsigned across = BLOCK, first = 0;

	while (LABEL_COLUMNS + 2 * across / BLOCK * (BLOCK + 1) <= (unsigned)screen->options.width)
		across *= 2;
	for (size_t i = 0; i < core->n_cpus; i++) {
		const struct cpu_summary *cpu = &core->cpus[i];

		if (i == 0 || cpu->number - first >= across) {
			if (i)
				screen_end_line(screen);
			first = cpu->number - cpu->number % BLOCK;
			screen_printf(screen, STYLE_DIM, "%*u", LABEL_COLUMNS, first);
		}
		screen_pad(screen,
			   LABEL_COLUMNS + 1 + (int)(cpu->number - first + (cpu->number - first) / BLOCK));
		if (lags(core, cpu) && !screen->options.colour)
			screen_text(screen, STYLE_PLAIN, "!");
		else
			screen_level(screen, lags(core, cpu) ? STYLE_HIGH : STYLE_BAR,
				     cpu->rates.cycles / full_cycles);
	}
	screen_end_line(screen);
}

static void draw_cpus(struct screen *screen, const struct summary *summary, bool compact)
{
	double full_ghz = 3;
	bool has_cpus = false;

	for (size_t c = 0; c < summary->n_cores; c++)
		for (size_t i = 0; i < summary->cores[c].n_cpus; i++) {
			full_ghz = fmax(full_ghz, ceil(summary->cores[c].cpus[i].rates.cycles / 1e9 - 0.05));
			has_cpus = true;
		}
	if (!has_cpus)
		return;
	screen_end_line(screen);
	start_figures(screen, "CPUs");
	screen_printf(screen, STYLE_DIM,
		      compact ? "GHz, from 0 to %s; %s under half of the mean IPC"
			      : "GHz, from 0 to %s, and IPC; %s under half of the mean IPC",
		      fixed(full_ghz, 0, "").text, compact && screen->options.colour ? "yellow is" : "! is");
	screen_end_line(screen);
	for (size_t c = 0; c < summary->n_cores; c++) {
		const struct core_summary *core = &summary->cores[c];

		if (core->n_cpus == 0)
			continue;
		if (summary->n_cores > 1) {
			screen_printf(screen, STYLE_PLAIN, "%*s%s", MARGIN, "", core->core);
			screen_end_line(screen);
		}
		(compact ? draw_cpu_levels : draw_cpu_figures)(screen, core, full_ghz * 1e9);
	}
}

static void draw_cgroup_name(struct screen *screen, const struct cgroup_summary *cgroup)
{
	CLEANUP(buf_release) struct buf name = { 0 };

	if (cgroup->namespace)
		buf_printf(&name, "%s/", cgroup->namespace);
	if (cgroup->pod && cgroup->container)
		buf_printf(&name, "%s/%s", cgroup->pod, cgroup->container);
	else
		buf_add_text(&name, cgroup->path);
	screen_tail(screen, STYLE_PLAIN, name.data);
}

static void draw_cgroups(struct screen *screen, const struct summary *summary)
{
	enum { GHZ = 7, IPC = 13, STALLS = 21, MISSES = 33, PATH = 35 }; /* where each figure ends */

	if (summary->n_cgroups == 0)
		return;
	screen_end_line(screen);
	screen_text(screen, STYLE_DIM, "    GHz   IPC  Stalls  LLC misses  ");
	screen_text(screen, STYLE_BOLD, "Cgroups");
	screen_end_line(screen);
	for (size_t i = 0; i < summary->n_cgroups; i++) {
		const struct cgroup_summary *cgroup = &summary->cgroups[i];

		draw_value(screen, STYLE_PLAIN, GHZ, fixed(cgroup->rates.cycles / 1e9, 2, ""));
		draw_value(screen, STYLE_PLAIN, IPC - screen->column,
			   fixed(activity_ipc(&cgroup->rates), 2, ""));
		draw_value(screen, style_of("backend_stall_ratio", cgroup->backend_stall_ratio),
			   STALLS - screen->column, percent(cgroup->backend_stall_ratio));
		draw_value(screen, STYLE_PLAIN, MISSES - screen->column,
			   per_second(cgroup->misses_per_second, ""));
		screen_pad(screen, PATH);
		draw_cgroup_name(screen, cgroup);
		screen_end_line(screen);
	}
}

size_t view_draw(struct screen *screen, const struct summary *summary, const struct view *view)
{
	draw_header(screen, summary, view);
	for (size_t i = 0; summary->has_hardware && !summary->is_paused && i < summary->n_cores; i++)
		draw_core(screen, &summary->cores[i]);
	draw_system(screen, summary);
	draw_cpus(screen, summary, view->compact_cpus);
	draw_cgroups(screen, summary);
	screen->is_faded = false;
	return screen->lines.count - (summary->n_cgroups - MIN(summary->n_cgroups, LEADING_CGROUPS));
}
