#include "cgroup/pods.h"

#include <limits.h>

#include "base/mem.h"

#define DIGITS "0123456789"
#define RANDOM_CHARACTERS "bcdfghjklmnpqrstvwxz2456789"
#define HASH_CHARACTERS "456789bcdf" /* what the digits of a template's hash are mapped to */

enum {
	ID_LENGTH = 64,
	SHORTEST_CUT_ID = 6,
	RANDOM_LENGTH = 5,
	LONGEST_GENERATED_NAME = 63,
	SHORTEST_HASH = 6,
	LONGEST_HASH = 10,
};

/* The kubelet cuts a name that would be too long for a file, and the id is its end. */
static bool parse_log(char *text, struct container_log *log)
{
	bool is_cut = strlen(text) == NAME_MAX;
	char *extension = strrchr(text, '.'), *dash = strrchr(text, '-');

	if (!extension || !dash || !text_equal(extension, ".log"))
		return false;
	*extension = *dash = '\0';
	log->id = dash + 1;
	log->pod = strsep(&text, "_");
	log->namespace = strsep(&text, "_");
	log->container = text;

	size_t length = strspn(log->id, DIGITS "abcdef");

	return log->container && *log->pod && *log->namespace && *log->container && !log->id[length] &&
	       (length == ID_LENGTH || (is_cut && length >= SHORTEST_CUT_ID));
}

static int compare_logs(const void *a, const void *b)
{
	return strcmp(((const struct container_log *)a)->id, ((const struct container_log *)b)->id);
}

void container_logs_parse(struct container_logs *logs, const struct strings *files)
{
	container_logs_release(logs);
	for (size_t i = 0; i < files->count; i++) {
		struct container_log log = { .text = xstrdup(files->items[i]) };

		if (parse_log(log.text, &log))
			*ARRAY_APPEND(logs->items, logs->count) = log;
		else
			free(log.text);
	}
	if (logs->count)
		qsort(logs->items, logs->count, sizeof(*logs->items), compare_logs);
}

void container_logs_release(struct container_logs *logs)
{
	for (size_t i = 0; i < logs->count; i++)
		free(logs->items[i].text);
	free(logs->items);
	*logs = (struct container_logs){ 0 };
}

static int compare_with_id(const void *id, const void *item)
{
	const struct container_log *log = item;

	return strncmp(id, log->id, strlen(log->id));
}

const struct container_log *container_logs_find(const struct container_logs *logs, const char *id)
{
	return logs->count ? bsearch(id, logs->items, logs->count, sizeof(*logs->items), compare_with_id)
			   : NULL;
}

/* Cuts off the part after the last dash, if it has such characters and such a length. */
static bool cut_suffix(char *name, const char *characters, size_t shortest, size_t longest)
{
	char *dash = strrchr(name, '-');
	size_t length = dash ? strspn(dash + 1, characters) : 0;

	if (!dash || dash == name || dash[1 + length] || length < shortest || length > longest)
		return false;
	*dash = '\0';
	return true;
}

static void cut_node(char *name, const char *node)
{
	size_t length = strlen(name), node_length = strlen(node);

	if (length > node_length + 1 && name[length - node_length - 1] == '-' &&
	    strcasecmp(name + length - node_length, node) == 0)
		name[length - node_length - 1] = '\0';
}

/* An indexed Job's index, and a CronJob's minute. */
static void cut_job_numbers(char *name, bool may_be_cut_short)
{
	enum { DIGITS_OF_A_MINUTE = 8 };

	cut_suffix(name, DIGITS, 1, DIGITS_OF_A_MINUTE - 1);
	cut_suffix(name, DIGITS, may_be_cut_short ? 1 : DIGITS_OF_A_MINUTE, DIGITS_OF_A_MINUTE);
}

char *workload_of(const char *pod, const char *node)
{
	char *name = xstrdup(pod), *random = name + LONGEST_GENERATED_NAME - RANDOM_LENGTH;

	if (node) {
		cut_node(name, node);
	} else if (cut_suffix(name, RANDOM_CHARACTERS, RANDOM_LENGTH, RANDOM_LENGTH)) {
		if (!cut_suffix(name, HASH_CHARACTERS, SHORTEST_HASH, LONGEST_HASH))
			cut_job_numbers(name, strlen(pod) == LONGEST_GENERATED_NAME);
	} else if (strlen(name) == LONGEST_GENERATED_NAME &&
		   strspn(random, RANDOM_CHARACTERS) == RANDOM_LENGTH) {
		/* A long name was cut to make room for the random part, maybe within its hash. */
		*random = '\0';
		cut_suffix(name, HASH_CHARACTERS DIGITS, 1, LONGEST_HASH);
	} else {
		cut_suffix(name, DIGITS, 1, SIZE_MAX); /* a StatefulSet's ordinal */
	}
	return name;
}

struct pod_names pod_names_of(const struct container_log *log, const char *node)
{
	return (struct pod_names){ xstrdup(log->namespace), xstrdup(log->pod), xstrdup(log->container),
				   workload_of(log->pod, node) };
}

void pod_names_release(struct pod_names *names)
{
	free(names->namespace);
	free(names->pod);
	free(names->container);
	free(names->workload);
}
