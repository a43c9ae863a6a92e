#include "pmuctl/doctor/stock_perf.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"
#include "base/parse.h"
#include "formats/counts/counts.h"
#include "host/child.h"

#define EVENT_NAME "e%zu"
#define CLOCK_NAME "cpu-clock" /* in milliseconds */

static void add_event(struct buf *group, const char *pmu, const struct perf_event_attr *attr, size_t number)
{
	buf_printf(group, ",%s/config=0x%jx,config1=0x%jx,config2=0x%jx,name=" EVENT_NAME "/%s%s%s%s", pmu,
		   (uintmax_t)attr->config, (uintmax_t)attr->config1, (uintmax_t)attr->config2, number,
		   attr->exclude_kernel ? "u" : "", attr->exclude_user ? "k" : "",
		   attr->exclude_guest ? "H" : "", attr->exclude_host ? "G" : "");
}

/*
 * One group with its clock, since perf starts separate events one by one and may be preempted between them.
 * It is weak: perf takes it apart if the PMU refuses it.
 */
static void add_events(const struct perf_request *request, struct strings *words)
{
	CLEANUP(buf_release) struct buf members = { 0 };

	for (size_t i = 0; i < request->n_events; i++)
		add_event(&members, request->pmu, &request->attrs[i], i);
	strings_add(words, "-e");
	strings_addf(words, "{" CLOCK_NAME "%s}:W", buf_text(&members));
}

static void make_command(const struct perf_request *request, int output_fd, struct strings *words)
{
	strings_add(words, request->program);
	strings_split(words, "stat -x ; -a -C", " ");
	strings_addf(words, "%d", request->cpu);
	strings_add(words, "--log-fd");
	strings_addf(words, "%d", output_fd);
	add_events(request, words);
	/* Starting a command such as sleep would add to the load. */
	strings_add(words, "--timeout");
	strings_addf(words, "%d", (int)(request->duration_ns / NS_PER_MS));
	*ARRAY_APPEND(words->items, words->count) = NULL;
}

static double find_count(const struct counts *counts, const char *name)
{
	for (size_t i = 0; i < counts->n_items; i++) {
		const char *rest = text_after(counts->items[i].text, name);

		if (rest && (*rest == '\0' || *rest == ':') && counts->items[i].counted)
			return counts->items[i].value;
	}
	return NAN;
}

static int run(const struct perf_request *request, int output_fd, struct error *error)
{
	CLEANUP(strings_release) struct strings words = { 0 };
	CLEANUP(child_release) struct child child = { 0 };

	make_command(request, output_fd, &words);

	int r = child_start(&child, words.items, error) ?: child_run(&child, error);

	if (r == -ENOENT)
		return error_set(
			error, r,
			"%s: no such command. Install perf (linux-perf on Debian), or name it with --perf.",
			request->program);
	if (r == 0 && child_wait(&child) != 0)
		return error_set(error, -EIO,
				 "%s ended with status %d. Check that 'perf stat -a sleep 1' works.",
				 request->program, child.exit_status);
	return r;
}

int stock_perf_rates(const struct perf_request *request, double *rates, struct error *error)
{
	CLEANUP(closep) int output_fd = memfd_create("perf-stat", 0);

	if (output_fd < 0)
		return error_set(error, negative_errno(),
				 "cannot make a file for perf's output: %s. Check 'ulimit -n'.",
				 strerror(errno));

	CLEANUP(freep) char *path = xasprintf("/proc/self/fd/%d", output_fd);
	CLEANUP(lines_release) struct lines lines = { 0 };
	CLEANUP(strings_release) struct strings warnings = { 0 };
	CLEANUP(counts_freep) struct counts *counts = NULL;
	int r = run(request, output_fd, error) ?: lines_open(&lines, path, error);

	lines.path = "the output of perf";
	r = r ?: counts_read(&lines, &counts, &warnings, error);
	if (r < 0)
		return r;

	double seconds = find_count(counts, CLOCK_NAME) * 1e-3;

	if (!(seconds > 0))
		return error_set(error, -EIO,
				 "%s gave no cpu-clock. Check that 'perf stat -a sleep 1' works.",
				 request->program);
	for (size_t i = 0; i < request->n_events; i++) {
		CLEANUP(freep) char *name = xasprintf(EVENT_NAME, i);

		rates[i] = find_count(counts, name) / seconds;
	}
	return 0;
}
