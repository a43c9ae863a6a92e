/* One line per message on standard error. Any thread may log, and logging does not allocate. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

enum log_level { LOG_LEVEL_DEBUG, LOG_LEVEL_INFO, LOG_LEVEL_WARN, LOG_LEVEL_ERROR };

enum log_format {
	LOG_FORMAT_PLAIN, /* "program: message", for a person at a terminal */
	LOG_FORMAT_LOGFMT,
	LOG_FORMAT_JSON,
};

/* Call before any thread starts. With `journal`, each line starts with its syslog priority. */
void log_configure(enum log_level level, enum log_format format, bool journal);

/* From now on a line that standard error has no room for is dropped and counted. Call before any thread. */
void log_never_wait(void);
uint64_t log_dropped_lines(void);

void log_message(enum log_level level, const char *format, ...) PRINTF(2, 3);

#define log_debug(...) log_message(LOG_LEVEL_DEBUG, __VA_ARGS__)
#define log_info(...) log_message(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_warn(...) log_message(LOG_LEVEL_WARN, __VA_ARGS__)
#define log_error(...) log_message(LOG_LEVEL_ERROR, __VA_ARGS__)
