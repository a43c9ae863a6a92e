/* What the readers of the foreign formats share. */
#pragma once

#include <jansson.h>

#include "base/buf.h"
#include "base/error.h"
#include "table/cores.h"

struct reader {
	const char *path; /* starts every message */
	struct table *table;
	struct strings *warnings;
	struct error *error;
	bool is_for_all_cores; /* it lists events that a given core may lack, and would count as 0 */
};

int read_arm_telemetry(struct reader *reader, json_t *root);
int read_arm_events(struct reader *reader, json_t *root);
int read_aperf(struct reader *reader, json_t *root);
int read_aperf_legacy(struct reader *reader, json_t *root);
int read_perf_file(struct reader *reader, json_t *root);
int read_perf_folder(struct reader *reader, const struct core_identity *core);
int read_perf_mapfile(struct reader *reader, const char *text, const struct core_identity *core);

bool is_perf_entry(const json_t *entry);
bool is_perf_mapfile(const char *text);

void reader_warn(struct reader *reader, const char *format, ...) PRINTF(2, 3);

#define reader_fail(reader, ...)                                                                             \
	(error_format((reader)->error, __VA_ARGS__), error_prefix((reader)->error, "%s", (reader)->path),    \
	 -EINVAL)

/* Fails if a file has more events or metrics than a table may hold. */
int reader_check_size(struct reader *reader, size_t entries);

/* Parses decoded text, and trims the spaces around its strings. A duplicate key is a fault. */
int reader_parse_json(struct reader *reader, const struct buf *text, json_t **root);

/* Adds an event of the core's PMU. `help` may be NULL. */
struct event *reader_add_event(struct reader *reader, const char *name, uint64_t code, const char *help);

/*
 * Adds a metric to the default set, in the place of any of that name. Without a name or a formula it warns
 * and returns NULL.
 */
struct metric *reader_add_metric(struct reader *reader, const char *name, const char *formula,
				 const char *help);

/* Puts the metric in the set that stands for one of the file's groups. */
void metric_join_group(struct metric *metric, const char *group);

/* The member if it is a string that is not empty, or else NULL. */
const char *member_text(const json_t *object, const char *key);

/* 17, "17" and "0x11" are the same. */
bool member_u64(const json_t *object, const char *key, uint64_t *value);

/* Lower case, with each run of other characters than letters, digits and '.' as one '_'. The caller frees it.
 */
char *plain_name(const char *text);
