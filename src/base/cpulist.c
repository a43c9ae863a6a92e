#include "base/cpulist.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/text.h"

#define WORDS (CPULIST_MAX / 64)
#define SPACES " \t\r\n"

static bool read_cpu(const char **text, int *cpu)
{
	char *end;

	*text += strspn(*text, SPACES);
	if (!isdigit((unsigned char)**text))
		return false;

	unsigned long number = strtoul(*text, &end, 10);

	*text = end + strspn(end, SPACES);
	*cpu = (int)number;
	return number < CPULIST_MAX;
}

bool cpulist_parse(const char *text, struct cpulist *cpus)
{
	struct cpulist parsed = { 0 };

	text += strspn(text, SPACES);
	if (text_after(text, "(null)"))
		text = "";
	while (*text) {
		int first, last, stride = 1;

		if (!read_cpu(&text, &first))
			return false;
		last = first;
		if (*text == '-') {
			text++;
			if (!read_cpu(&text, &last) || last < first)
				return false;
			if (*text == ':') {
				text++;
				if (!read_cpu(&text, &stride) || stride == 0)
					return false;
			}
		}
		for (int cpu = first; cpu <= last; cpu += stride)
			cpulist_add(&parsed, cpu);
		if (*text && *text++ != ',')
			return false;
	}
	*cpus = parsed;
	return true;
}

void cpulist_format(const struct cpulist *cpus, struct buf *out)
{
	const char *separator = "";

	for (int first = cpulist_next(cpus, 0); first >= 0; separator = ",") {
		int last = first;

		while (cpulist_has(cpus, last + 1))
			last++;
		buf_printf(out, "%s%d", separator, first);
		if (last > first)
			buf_printf(out, "-%d", last);
		first = cpulist_next(cpus, last + 1);
	}
}

void cpulist_add(struct cpulist *cpus, int cpu)
{
	if (cpu >= 0 && cpu < CPULIST_MAX)
		cpus->words[cpu / 64] |= UINT64_C(1) << (cpu % 64);
}

bool cpulist_has(const struct cpulist *cpus, int cpu)
{
	return cpu >= 0 && cpu < CPULIST_MAX && (cpus->words[cpu / 64] >> (cpu % 64) & 1);
}

int cpulist_count(const struct cpulist *cpus)
{
	int count = 0;

	for (int i = 0; i < WORDS; i++)
		count += __builtin_popcountll(cpus->words[i]);
	return count;
}

bool cpulist_equal(const struct cpulist *a, const struct cpulist *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

void cpulist_unite(struct cpulist *cpus, const struct cpulist *other)
{
	for (int i = 0; i < WORDS; i++)
		cpus->words[i] |= other->words[i];
}

void cpulist_intersect(struct cpulist *cpus, const struct cpulist *other)
{
	for (int i = 0; i < WORDS; i++)
		cpus->words[i] &= other->words[i];
}

void cpulist_subtract(struct cpulist *cpus, const struct cpulist *other)
{
	for (int i = 0; i < WORDS; i++)
		cpus->words[i] &= ~other->words[i];
}

int cpulist_next(const struct cpulist *cpus, int from)
{
	for (; from < CPULIST_MAX; from = (from / 64 + 1) * 64) {
		uint64_t rest = cpus->words[from / 64] >> (from % 64);

		if (rest)
			return from + __builtin_ctzll(rest);
	}
	return -1;
}
