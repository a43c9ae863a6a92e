#include "pmuctl/top/watch.h"

#include <math.h>

#include "base/clock.h"
#include "base/mem.h"
#include "base/parse.h"
#include "pmuctl/top/terminal.h"
#include "pmuctl/top/view.h"
#include "scrape/span.h"

/* The daemon reads its counters at most once a second. */
#define SHORTEST_SPAN_NS (1050 * NS_PER_MS)

/* A scrape that takes longer is reported before it times out. */
#define SLOW_SCRAPE_NS (3 * NS_PER_SECOND)

enum cpu_layout { CPUS_TO_FIT, CPUS_COMPACT, CPUS_IN_FULL };

struct watch {
	struct scrape_client *client;
	const struct watch_options *options;
	struct exposition *scrape; /* the latest, which holds the summary's strings */
	struct summary summary;

	int64_t answered_ns, asked_ns, due_ns;
	bool is_asking;
	struct error fault; /* empty while the exporter answers */

	enum cpu_layout cpu_layout;
	bool drew_compact;
	int first_line, page_lines;
};

static void watch_release(struct watch *watch)
{
	summary_release(&watch->summary);
	exposition_free(watch->scrape);
}

static int ms_until(int64_t time_ns)
{
	int64_t left_ns = time_ns - monotonic_ns();

	return left_ns > 0 ? (int)(left_ns / NS_PER_MS) + 1 : 0;
}

/* Takes the scrape. Returns false if it held nothing new. */
static bool take_scrape(struct watch *watch, struct exposition *scrape)
{
	/* No rate reaches across a time without answers. */
	const struct exposition *older = watch->fault.message[0] ? NULL : watch->scrape;

	/* Totals that stand still for longer are news: those counters have stopped. */
	if (monotonic_ns() - watch->answered_ns < 2 * SHORTEST_SPAN_NS && span_is_too_soon(older, scrape)) {
		exposition_free(scrape);
		return false;
	}
	summary_make(&watch->summary, older, scrape);
	exposition_free(watch->scrape);
	watch->scrape = scrape;
	watch->answered_ns = monotonic_ns();
	watch->fault.message[0] = '\0';
	return true;
}

/* Returns 1 if the summary is new. */
static int scrape_now(struct watch *watch, struct error *error)
{
	struct exposition *scrape;
	int r = client_scrape(watch->client, &scrape, error);

	if (r < 0) {
		error_prefix(error, "%s", client_address(watch->client));
		return r;
	}
	return take_scrape(watch, scrape);
}

static void print_snapshot(const struct watch *watch)
{
	CLEANUP(screen_release) struct screen screen = { .options = watch->options->screen };
	const struct view view = { .address = client_address(watch->client) };

	if (watch->options->as_json) {
		json_t *json = view_json(&watch->summary, view.address);

		json_dumpf(json, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
		json_decref(json);
		putchar('\n');
		return;
	}
	view_draw(&screen, &watch->summary, &view);
	for (size_t i = 0; i < screen.lines.count; i++)
		puts(screen.lines.items[i]);
}

static void pause_for(struct watch *watch, int64_t ns)
{
	for (int64_t end_ns = monotonic_ns() + ns; ms_until(end_ns);)
		client_wait(watch->client, NULL, 0, ms_until(end_ns));
}

/* Just after its start a daemon serves no totals, and so the first span has no rates. */
static bool lacks_rates(const struct summary *summary)
{
	if (summary->is_paused)
		return false;
	for (size_t i = 0; summary->has_hardware && i < summary->n_cores; i++)
		if (summary->cores[i].n_counted_cpus && isnan(summary->cores[i].rates.cycles))
			return true;
	return summary->software.count == 0;
}

int watch_once(struct scrape_client *client, const struct watch_options *options, struct error *error)
{
	enum { EXTRA_SPANS = 2 };
	CLEANUP(watch_release) struct watch watch = { .client = client, .options = options };
	int r = scrape_now(&watch, error);

	for (int i = 0; r >= 0 && i <= EXTRA_SPANS && lacks_rates(&watch.summary); i++) {
		pause_for(&watch, r == 0 ? SHORTEST_SPAN_NS : options->interval_ns);
		r = scrape_now(&watch, error);
	}
	if (r < 0)
		return r;
	print_snapshot(&watch);
	return 0;
}

/* NULL while the summary is fresh. */
static char *describe_fault(const struct watch *watch)
{
	int64_t now = monotonic_ns();

	if (!watch->fault.message[0] && !(watch->is_asking && now - watch->asked_ns >= SLOW_SCRAPE_NS))
		return NULL;
	return xasprintf("the last answer is %.0f s old; still trying. %s",
			 ns_to_seconds(now - watch->answered_ns), watch->fault.message);
}

static void draw_footer(struct screen *screen, const struct watch *watch, int n_lines)
{
	screen_text(screen, STYLE_DIM, "q quit");
	if (watch->summary.n_cores && watch->summary.cores[0].n_cpus)
		screen_printf(screen, STYLE_DIM, "   c CPUs %s",
			      watch->drew_compact ? "in full" : "in brief");
	if (n_lines > watch->page_lines)
		screen_printf(screen, STYLE_DIM, "   arrows scroll %d-%d of %d", watch->first_line + 1,
			      watch->first_line + watch->page_lines, n_lines);
	screen_end_line(screen);
}

static int count_lines(const struct watch *watch, const struct screen_options *options, struct view view,
		       bool compact)
{
	CLEANUP(screen_release) struct screen trial = { .options = *options };

	view.compact_cpus = compact;
	return (int)view_draw(&trial, &watch->summary, &view);
}

static void draw(struct watch *watch)
{
	CLEANUP(screen_release) struct screen screen = { .options = watch->options->screen };
	CLEANUP(freep) char *fault = describe_fault(watch);
	struct view view = { client_address(watch->client), fault, watch->cpu_layout == CPUS_COMPACT };
	int rows;

	terminal_size(&screen.options.width, &rows);
	watch->page_lines = MAX(rows - 1, 1);
	if (watch->cpu_layout == CPUS_TO_FIT) {
		int full_lines = count_lines(watch, &screen.options, view, false);

		view.compact_cpus = full_lines > watch->page_lines &&
				    count_lines(watch, &screen.options, view, true) < full_lines;
	}
	view_draw(&screen, &watch->summary, &view);
	watch->drew_compact = view.compact_cpus;

	CLEANUP(freep) const char **lines = xcalloc((size_t)watch->page_lines + 1, sizeof(*lines));
	int n_lines = (int)screen.lines.count;

	/* A fault stands at the top, and must not be scrolled out of sight. */
	watch->first_line = fault ? 0 : MAX(MIN(watch->first_line, n_lines - watch->page_lines), 0);
	draw_footer(&screen, watch, n_lines);
	for (int row = 0; row < watch->page_lines && watch->first_line + row < n_lines; row++)
		lines[row] = screen.lines.items[watch->first_line + row];
	lines[watch->page_lines] = screen.lines.items[n_lines];
	terminal_show(lines, rows);
}

static void obey(struct watch *watch, enum key key)
{
	if (key == KEY_CPUS)
		watch->cpu_layout = watch->drew_compact ? CPUS_IN_FULL : CPUS_COMPACT;
	else if (key == KEY_UP || key == KEY_DOWN)
		watch->first_line += key == KEY_UP ? -1 : 1;
	else if (key == KEY_PAGE_UP || key == KEY_PAGE_DOWN)
		watch->first_line += key == KEY_PAGE_UP ? -watch->page_lines : watch->page_lines;
	else if (key == KEY_HOME || key == KEY_END)
		watch->first_line = key == KEY_HOME ? 0 : INT32_MAX / 2;
}

/* Starts or finishes a scrape, if it is time. Returns whether the screen is out of date. */
static bool advance(struct watch *watch)
{
	struct exposition *scrape;

	if (!watch->is_asking) {
		if (ms_until(watch->due_ns))
			return false;
		client_start(watch->client);
		watch->is_asking = true;
		watch->asked_ns = monotonic_ns();
		watch->due_ns = watch->asked_ns + watch->options->interval_ns;
	}

	int r = client_finish(watch->client, &scrape, &watch->fault);

	if (r == -EAGAIN)
		return monotonic_ns() - watch->asked_ns >= SLOW_SCRAPE_NS;
	watch->is_asking = false;
	return r < 0 || take_scrape(watch, scrape);
}

int watch_live(struct scrape_client *client, const struct watch_options *options, struct error *error)
{
	CLEANUP(watch_release) struct watch watch = { .client = client, .options = options };
	int fds[TERMINAL_MAX_FDS];
	int r = scrape_now(&watch, error);

	if (r < 0 || (r = terminal_open(error)) < 0)
		return r;
	watch.due_ns = monotonic_ns() + MIN(options->interval_ns, SHORTEST_SPAN_NS);
	for (enum key key = KEY_REDRAW; key != KEY_QUIT; key = terminal_key()) {
		obey(&watch, key);
		if (advance(&watch) || key != KEY_NONE)
			draw(&watch);
		if (key == KEY_NONE)
			client_wait(client, fds, terminal_fds(fds),
				    watch.is_asking ? 1000 : ms_until(watch.due_ns));
	}
	terminal_close();
	return 0;
}
