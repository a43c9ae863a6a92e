#include "scrape.h"

#include <stdio.h>

#include "base/mem.h"
#include "base/text.h"
#include "unit.h"

static int compare_series(const void *a, const void *b)
{
	return strcmp(((const struct scraped_series *)a)->name, ((const struct scraped_series *)b)->name);
}

static void sort(struct scrape *scrape)
{
	if (scrape->count > 0)
		qsort(scrape->series, scrape->count, sizeof(*scrape->series), compare_series);
}

void scrape_parse(struct scrape *scrape, const char *text)
{
	scrape_release(scrape);
	for (const char *line = text, *end; (end = strchr(line, '\n')) != NULL; line = end + 1) {
		const char *space = memrchr(line, ' ', (size_t)(end - line));
		char *number_end = NULL;
		double value = space ? strtod(space, &number_end) : NAN;

		if (*line == '#')
			continue;
		if (number_end != end || !isfinite(value))
			fail_msg("not a series: %.*s", (int)(end - line), line);
		*ARRAY_APPEND(scrape->series, scrape->count) =
			(struct scraped_series){ xstrndup(line, (size_t)(space - line)), value };
	}
	sort(scrape);
	for (size_t i = 1; i < scrape->count; i++)
		if (compare_series(&scrape->series[i - 1], &scrape->series[i]) == 0)
			fail_msg("%s is served twice", scrape->series[i].name);
}

void scrape_release(struct scrape *scrape)
{
	for (size_t i = 0; i < scrape->count; i++)
		free(scrape->series[i].name);
	free(scrape->series);
	*scrape = (struct scrape){ .count = 0 };
}

static bool has_label(const char *labels, const char *pair, size_t length)
{
	size_t name_length = strcspn(pair, "=");
	char written[512];

	snprintf(written, sizeof(written), "%.*s=\"%.*s\"", (int)name_length, pair,
		 (int)(length - name_length - 1), pair + name_length + 1);
	for (const char *at = labels; (at = strstr(at, written)) != NULL; at++)
		if (at[-1] == '{' || at[-1] == ',')
			return true;
	return false;
}

static bool matches(const char *name, const char *selector)
{
	size_t length = strcspn(selector, " *");

	if (strncmp(name, selector, length) != 0 ||
	    (selector[length] != '*' && name[length] && name[length] != '{'))
		return false;
	for (const char *pair = selector; (pair = strchr(pair, ' ')) != NULL; pair++)
		if (!has_label(name, pair + 1, strcspn(pair + 1, " ")))
			return false;
	return true;
}

PRINTF(3, 0)
static size_t add_up(const struct scrape *scrape, double *sum, const char *format, va_list arguments)
{
	char selector[512];
	size_t count = 0;

	vsnprintf(selector, sizeof(selector), format, arguments);
	for (size_t i = 0; i < scrape->count; i++)
		if (matches(scrape->series[i].name, selector)) {
			*sum += scrape->series[i].value;
			count++;
		}
	return count;
}

double scrape_sum(const struct scrape *scrape, const char *selector, ...)
{
	va_list arguments;
	double sum = 0;

	va_start(arguments, selector);
	if (add_up(scrape, &sum, selector, arguments) == 0)
		sum = NAN;
	va_end(arguments);
	return sum;
}

size_t scrape_count(const struct scrape *scrape, const char *selector, ...)
{
	va_list arguments;
	double sum = 0;

	va_start(arguments, selector);

	size_t count = add_up(scrape, &sum, selector, arguments);

	va_end(arguments);
	return count;
}

double scrape_growth(const struct scrape *now, const struct scrape *before, const char *selector, ...)
{
	va_list arguments;
	double growth = 0;

	va_start(arguments, selector);
	add_up(now, &growth, selector, arguments);
	va_end(arguments);
	for (const struct scraped_series *old = before->series; old < before->series + before->count; old++)
		if (bsearch(old, now->series, now->count, sizeof(*old), compare_series)) {
			double value = 0;

			va_start(arguments, selector);
			add_up(&(struct scrape){ (struct scraped_series *)old, 1 }, &value, selector,
			       arguments);
			va_end(arguments);
			growth -= value;
		}
	return growth;
}

void scrape_check_counters(const struct scrape *scrape, struct scrape *highest)
{
	size_t n_known = highest->count;

	for (size_t i = 0; i < scrape->count; i++) {
		const struct scraped_series *now = &scrape->series[i];
		size_t length = strcspn(now->name, "{");

		if (length < 6 || strncmp(now->name + length - 6, "_total", 6) != 0)
			continue;

		struct scraped_series *before =
			n_known > 0 ? bsearch(now, highest->series, n_known, sizeof(*now), compare_series)
				    : NULL;

		if (!before) {
			before = ARRAY_APPEND(highest->series, highest->count);
			before->name = xstrdup(now->name);
		}
		if (now->value < before->value)
			fail_msg("%s went down from %.17g to %.17g", now->name, before->value, now->value);
		before->value = now->value;
	}
	if (highest->count > n_known)
		sort(highest);
}

void scrape_forget_gone_cgroups(struct scrape *scrape, const struct scrape *now)
{
	size_t n_kept = 0;

	for (struct scraped_series *old = scrape->series; old < scrape->series + scrape->count; old++) {
		const char *label = strstr(old->name, "cgroup=\"");

		if (!label || bsearch(old, now->series, now->count, sizeof(*old), compare_series) ||
		    scrape_count(now, "pmu_cgroup_info cgroup=%.*s", (int)strcspn(label + 8, "\""),
				 label + 8))
			scrape->series[n_kept++] = *old;
		else
			free(old->name);
	}
	scrape->count = n_kept;
}
