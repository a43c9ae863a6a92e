#include "base/clock.h"
#include "base/log.h"
#include "base/mem.h"
#include "host/child.h"
#include "pmuctl/record/record.h"

#define USUAL_INTERVAL_NS NS_PER_SECOND
#define SHORTEST_INTERVAL_NS (100 * NS_PER_MS)
#define RETRY_NS (50 * NS_PER_MS)

/* A daemon reads its counters for a scrape at most once a second. */
#define DAEMONS_REST_NS (NS_PER_SECOND + 20 * NS_PER_MS)

struct live_run {
	const struct record_options *options;
	const struct live_source *source;
	struct recorder *recorder;
	struct child child;
	struct buf fds;
	int64_t start_ns, scraped_ns, ended_ns;
	bool is_down;
};

static void live_run_release(struct live_run *run)
{
	child_release(&run->child);
	recorder_free(run->recorder);
	buf_release(&run->fds);
}

/* Our own counters start with short intervals, so that a short command has enough of them for an error. */
static int64_t interval_ns(const struct live_run *run)
{
	if (run->options->interval_ns || run->source->address)
		return run->options->interval_ns ?: USUAL_INTERVAL_NS;
	return MIN(MAX((run->scraped_ns - run->start_ns) / 20, SHORTEST_INTERVAL_NS), USUAL_INTERVAL_NS);
}

static void wait_until(struct live_run *run, int64_t end_ns, bool ends_with_child)
{
	for (int64_t now_ns;
	     (now_ns = perf_now_ns()) < end_ns && !(child_finished(&run->child) && ends_with_child);) {
		buf_clear(&run->fds);
		buf_add(&run->fds, &(struct pollfd){ .fd = run->child.fd, .events = POLLIN },
			sizeof(struct pollfd));

		int64_t due_ns = run->source->tick
					 ? run->source->tick(run->source->context, now_ns, &run->fds)
					 : end_ns;

		perf_poll((struct pollfd *)run->fds.data, run->fds.length / sizeof(struct pollfd),
			  MIN(due_ns, end_ns));
	}
}

/* Returns 1 if it was too soon. A daemon that is away for a while only leaves a gap. */
static int take_interval(struct live_run *run, struct error *error)
{
	struct exposition *scrape;
	bool was_down = run->is_down;

	run->scraped_ns = perf_now_ns();
	run->is_down = run->source->scrape(run->source->context, &scrape, error) < 0;
	if (run->is_down && !was_down)
		log_warn("%s Recording goes on when it answers.", error->message);
	return run->is_down ? 0
			    : recorder_add(run->recorder, scrape,
					   ns_to_seconds(run->scraped_ns - run->start_ns), error);
}

static int follow(struct live_run *run, struct error *error)
{
	int64_t duration_ns = run->options->duration_ns;
	int64_t end_ns =
		duration_ns ? run->start_ns + MIN(duration_ns, INT64_MAX - run->start_ns) : INT64_MAX;
	int r = 0;

	while (r >= 0) {
		wait_until(run, MIN(run->scraped_ns + (r > 0 ? RETRY_NS : interval_ns(run)), end_ns), true);
		if (run->child.finished || perf_now_ns() >= end_ns)
			break;
		r = take_interval(run, error);
	}
	run->ended_ns = run->options->command && run->child.finished ? perf_now_ns() : run->start_ns;
	if (r >= 0 && run->source->address && run->options->command)
		wait_until(run, run->scraped_ns + DAEMONS_REST_NS, false);
	r = r < 0 ? r : take_interval(run, error);
	return MIN(r, 0);
}

int record_live(const struct record_options *options, const struct live_source *source, struct error *error)
{
	CLEANUP(live_run_release) struct live_run run = { .options = options, .source = source };
	struct exposition *first;
	int r = child_start(&run.child, options->command, error)
			?: source->scrape(source->context, &first, error);

	if (r < 0)
		return r;
	run.scraped_ns = run.start_ns = perf_now_ns();
	r = recorder_start(
		options->output, options->keeps_old,
		&(struct recording_head){ source->address, options->command, source->config, unix_seconds() },
		first, &run.recorder, error);
	if (r == 0 && !options->command && !options->duration_ns)
		log_info("recording until Ctrl-C");
	if (r == 0 && child_run(&run.child, error) < 0 && run.child.exit_status) {
		log_error("%s", error->message);
		return run.child.exit_status;
	}
	r = r ?: follow(&run, error);
	r = r
		    ?: record_finish(options, run.recorder, run.child.exit_status,
				     ns_to_seconds(run.ended_ns - run.start_ns), error);
	return r ?: run.child.exit_status;
}

static int scrape_daemon(void *client, struct exposition **scrape, struct error *error)
{
	int r = client_scrape(client, scrape, error);

	if (r < 0)
		error_prefix(error, "%s", client_address(client));
	return r;
}

int record_daemon(const struct record_options *options, struct scrape_client *client, struct error *error)
{
	const char *text = NULL;
	CLEANUP(freep)
	char *config = client_get(client, "config", NULL, &text, NULL) == 0 ? xstrdup(text) : NULL;

	return record_live(
		options,
		&(struct live_source){ client_address(client), config, client, .scrape = scrape_daemon },
		error);
}
