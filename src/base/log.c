#include "base/log.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"

enum {
	LONGEST_MESSAGE = 1024,
	LONGEST_ESCAPE = 6,
	ROOM_FOR_FIELDS = 512,
};

static const struct {
	const char *name;
	int priority;
} levels[] = {
	[LOG_LEVEL_DEBUG] = { "debug", 7 },
	[LOG_LEVEL_INFO] = { "info", 6 },
	[LOG_LEVEL_WARN] = { "warn", 4 },
	[LOG_LEVEL_ERROR] = { "error", 3 },
};

static enum log_level lowest_level = LOG_LEVEL_INFO;
static enum log_format line_format = LOG_FORMAT_PLAIN;
static bool to_journal, may_drop;
static pthread_mutex_t write_lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t dropped_lines;

void log_configure(enum log_level level, enum log_format format, bool journal)
{
	lowest_level = level;
	line_format = format;
	to_journal = journal;
}

void log_never_wait(void)
{
	may_drop = true;
}

uint64_t log_dropped_lines(void)
{
	pthread_mutex_lock(&write_lock);

	uint64_t count = dropped_lines;

	pthread_mutex_unlock(&write_lock);
	return count;
}

/* Not O_NONBLOCK, which other processes would share. Where poll() finds room, PIPE_BUF bytes fit. */
static bool write_line(const struct buf *line)
{
	struct pollfd output = { .fd = STDERR_FILENO, .events = POLLOUT };

	for (size_t done = 0; done < line->length;) {
		if (may_drop && TEMP_FAILURE_RETRY(poll(&output, 1, 0)) != 1)
			return false;

		ssize_t written = TEMP_FAILURE_RETRY(
			write(STDERR_FILENO, line->data + done, MIN(line->length - done, PIPE_BUF)));

		if (written <= 0)
			return false;
		done += (size_t)written;
	}
	return true;
}

static int days_in_month(int year, int month)
{
	static const int days[] = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 };

	return days[month] + (month == 1 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

/* Not gmtime_r(): it allocates while it holds a lock, so "out of memory" could not be logged. */
static void add_time(struct buf *line)
{
	enum { DAY_SECONDS = 86400 };
	struct timespec now;
	int year = 1970, month = 0;

	clock_gettime(CLOCK_REALTIME, &now);

	int day = (int)(now.tv_sec / DAY_SECONDS), second = (int)(now.tv_sec % DAY_SECONDS);

	while (day >= days_in_month(year, month)) {
		day -= days_in_month(year, month);
		month = (month + 1) % 12;
		year += month == 0;
	}
	buf_printf(line, "%d-%02d-%02dT%02d:%02d:%02d.%03ldZ", year, month + 1, day + 1, second / 3600,
		   second / 60 % 60, second % 60, (long)now.tv_nsec / 1000000);
}

static void add_line(struct buf *line, enum log_level level, const char *message)
{
	if (to_journal)
		buf_printf(line, "<%d>", levels[level].priority);
	switch (line_format) {
	case LOG_FORMAT_PLAIN:
		buf_printf(line, "%.64s: %s", program_invocation_short_name,
			   level == LOG_LEVEL_WARN ? "warning: " : "");
		text_add_printable(line, message);
		break;
	case LOG_FORMAT_LOGFMT:
		buf_add_text(line, "ts=");
		add_time(line);
		buf_printf(line, " level=%s msg=", levels[level].name);
		text_add_json(line, message);
		break;
	case LOG_FORMAT_JSON:
		buf_add_text(line, "{\"ts\":\"");
		add_time(line);
		buf_printf(line, "\",\"level\":\"%s\",\"msg\":", levels[level].name);
		text_add_json(line, message);
		buf_add_char(line, '}');
		break;
	}
	buf_add_char(line, '\n');
}

void log_message(enum log_level level, const char *format, ...)
{
	if (level < lowest_level)
		return;

	/* The line is large enough never to grow, so that "out of memory" can be logged too. */
	char message[LONGEST_MESSAGE], storage[LONGEST_MESSAGE * LONGEST_ESCAPE + ROOM_FOR_FIELDS];
	struct buf line = { .data = storage, .capacity = sizeof(storage) };
	int saved_errno = errno;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	add_line(&line, level, message);
	pthread_mutex_lock(&write_lock);
	dropped_lines += !write_line(&line);
	pthread_mutex_unlock(&write_lock);
	errno = saved_errno;
}
