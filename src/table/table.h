/* A table: the events of one kind of core or PMU, and metrics over them. It owns all of its strings. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/text.h"
#include "table/name_index.h"

/* Every table calls its cycle and instruction events so, whatever their codes. */
#define EVENT_CYCLES "cpu_cycles"
#define EVENT_INSTRUCTIONS "inst_retired"

#define SOFTWARE_PMU "software"

#define METRIC_IPC "ipc"

#define SET_DEFAULT "default"
#define SET_ALL "all"
#define SET_UNCORE "uncore" /* on a system PMU, it is selected whatever the other sets */
#define CONSTANT_SLOTS "slots"

/* Limits on one file. */
enum { TABLE_MAX_FILE_SIZE = 16 << 20, TABLE_MAX_ENTRIES = 8192, TABLE_MAX_MATCHES = 64 };

enum event_mode { EVENT_MODE_ALL, EVENT_MODE_USER, EVENT_MODE_KERNEL, EVENT_MODE_HOST, EVENT_MODE_GUEST };

struct event {
	char *name; /* lower case */
	char *help;
	uint64_t code;
	bool has_code; /* false where `terms` says it all */
	bool generic;  /* `code` is one of the kernel's PERF_COUNT_HW_* */
	enum event_mode mode;
	uint32_t counter_mask; /* the counters that can count it; 0 for any */
	char *pmu;             /* a glob over sysfs names; NULL for the core's own PMU */
	char *terms;           /* "field=value,...", where a bare word may be a file of the PMU's events/ */
	char *identifier;      /* a regular expression for the PMU's sysfs identifier, or NULL */
	bool counted;          /* count it even if no selected metric needs it */
	bool shared;           /* it is cycles or instructions by another name, and may use their counter */
	unsigned line;         /* in the file that defines it; 0 if not known */
};

struct metric {
	char *name; /* as its file spells it */
	char *formula;
	char *weight; /* a formula, or NULL for the default */
	char *help;
	char *unit;
	struct strings sets;
	bool from_config; /* a user's file defines it */
	bool standard;    /* its file vouches that it means what the vocabulary says */
	unsigned line;
};

enum omission_cause { OMITTED_BY_HARDWARE, OMITTED_BY_HYPERVISOR, OMITTED_BY_CONFIG };

/* A metric or a listed event that was asked for and cannot be had. */
struct omission {
	char *name;
	bool is_metric;
	char *reason;      /* such as "needs l1d_cache_refill (0x3), which this PMU does not list" */
	bool is_undefined; /* a name of the vocabulary that the table does not have */
	enum omission_cause cause;
};

struct constant {
	char *name;
	double value;
};

/* The cores that a table is for. Revisions are variant << 4 | revision, and both ends are included. */
struct core_match {
	uint32_t implementer, part;
	uint32_t first_revision, last_revision;
};

/* Grow the arrays with ARRAY_APPEND(). */
struct table {
	char *name;
	char *help;
	char *schema; /* "$schema", which only editors read */
	char *extends;
	bool imported; /* of another tool's format: it adds to the built-in table */
	struct core_match *matches;
	size_t n_matches;
	uint32_t source_midr; /* the very revision that a foreign file was written for, if it says; else 0 */
	struct constant *constants;
	size_t n_constants;
	struct event *events;
	size_t n_events;
	struct metric *metrics;
	size_t n_metrics;
	struct strings removed_events,
		removed_metrics; /* what table_overlay() takes out of the table below */

	struct name_index event_index, metric_index, constant_index;

	/* Only in a table that a config made for a core. */
	struct omission *dropped; /* what the files define and this core cannot use */
	size_t n_dropped;
	struct strings left_out_metrics; /* those of the built-in table that it lacks */
	struct strings config_sets;      /* every set that the files name, for any core */
};

struct table *table_new(void);
void table_free(struct table *table);
DEFINE_CLEANUP(struct table *, table_free)

/* These ignore case, and return NULL if there is none. */
struct event *table_find_event(const struct table *table, const char *name);
struct metric *table_find_metric(const struct table *table, const char *name);
struct constant *table_find_constant(const struct table *table, const char *name);

/*
 * Each returns an entry that is blank but for its name, in the place of any of that name. The caller fills it
 * with strings from malloc(). The pointer is good until the next change to the table.
 */
struct event *table_add_event(struct table *table, const char *name);
struct metric *table_add_metric(struct table *table, const char *name);

/* As above, filled with a copy of an entry of another table. */
struct event *table_put_event(struct table *table, const struct event *event);
struct metric *table_put_metric(struct table *table, const struct metric *metric);

void table_set_constant(struct table *table, const char *name, double value);

/* False if there was none of that name. */
bool table_remove_event(struct table *table, const char *name);
bool table_remove_metric(struct table *table, const char *name);

struct table *table_copy(const struct table *table);

/* Lays the constants, events and metrics of `top` over those of `table`, by name. */
void table_overlay(struct table *table, const struct table *top);

/* Adds the names in the metric's formula and weight, as far as they can be parsed. */
void metric_names(const struct metric *metric, struct strings *names);

/* For each event, whether a metric of this table names it. The caller frees the array. */
bool *table_events_in_use(const struct table *table);

/* Takes out the metrics that name one of `names`, or name a metric that does. */
void table_remove_users(struct table *table, const struct strings *names);

/* Adds a match for every revision of the part, and returns it. */
struct core_match *table_add_match(struct table *table, uint32_t implementer, uint32_t part);

/* The first of the table's matches that takes this MIDR, or NULL. */
const struct core_match *table_matches(const struct table *table, uint32_t midr);

/* Both ignore case. A config's metric that names no sets is in the default one. */
bool metric_in_set(const struct metric *metric, const char *set);
bool names_contain(const struct strings *names, const char *name);

/* The name that is the fewest edits from `name`; NULL if there are none. */
const char *names_nearest(const struct strings *names, const char *name);

/* Whether the two would program a counter in the same way, whatever their names. */
bool event_same_encoding(const struct event *a, const struct event *b);

static inline bool event_is_software(const struct event *event)
{
	return text_equal(event->pmu, SOFTWARE_PMU);
}

/* "all", "user", "kernel", "host" or "guest". */
const char *event_mode_name(enum event_mode mode);

static inline uint32_t midr_implementer(uint32_t midr)
{
	return midr >> 24;
}

static inline uint32_t midr_part(uint32_t midr)
{
	return midr >> 4 & 0xfff;
}

/* As in struct core_match: r1p2 is 0x12. */
static inline uint32_t midr_revision(uint32_t midr)
{
	return (midr >> 16 & 0xf0) | (midr & 0xf);
}

static inline uint32_t midr_make(uint32_t implementer, uint32_t part, uint32_t revision)
{
	return implementer << 24 | (revision & 0xf0) << 16 | 0xfU << 16 | part << 4 | (revision & 0xf);
}

static inline uint32_t match_first_midr(const struct core_match *match)
{
	return midr_make(match->implementer, match->part, match->first_revision);
}
