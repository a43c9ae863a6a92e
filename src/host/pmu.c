#include "host/pmu.h"

#include <strings.h>

#include "base/mem.h"
#include "base/parse.h"

static void load_entries(const struct host *host, const char *pmu, const char *folder,
			 struct pmu_entry **entries, size_t *count)
{
	CLEANUP(strings_release) struct strings names = { 0 };

	host_list(&names, host->sysfs, PMU_FOLDER "/%s/%s", pmu, folder);
	for (size_t i = 0; i < names.count; i++) {
		char text[512];

		if (host_read_text(text, sizeof(text), host->sysfs, PMU_FOLDER "/%s/%s/%s", pmu, folder,
				   names.items[i]) == 0)
			*ARRAY_APPEND(*entries, *count) =
				(struct pmu_entry){ xstrdup(names.items[i]), xstrdup(text) };
	}
}

static void free_entries(struct pmu_entry *entries, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		free(entries[i].name);
		free(entries[i].text);
	}
	free(entries);
}

static const char *find_entry(const struct pmu_entry *entries, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (strcasecmp(entries[i].name, name) == 0)
			return entries[i].text;
	return NULL;
}

int pmu_reload_cpus(const struct host *host, struct pmu *pmu)
{
	int r = host_read_cpus(&pmu->cpus, host->sysfs, PMU_FOLDER "/%s/cpus", pmu->name);

	pmu->lists_cpus = r == 0;
	if (r == -ENOENT)
		r = host_read_cpus(&pmu->cpus, host->sysfs, PMU_FOLDER "/%s/cpumask", pmu->name);
	return r == -ENOENT ? 0 : r;
}

int pmu_load(const struct host *host, const char *name, struct pmu **out)
{
	CLEANUP(pmu_freep) struct pmu *pmu = xcalloc(1, sizeof(*pmu));
	char identifier[PMU_IDENTIFIER_SIZE];
	uint64_t type;
	int r = host_read_u64(&type, host->sysfs, PMU_FOLDER "/%s/type", name);

	if (r < 0)
		return r;
	pmu->name = xstrdup(name);
	pmu->type = (uint32_t)type;
	r = pmu_reload_cpus(host, pmu);
	if (r < 0)
		return r;
	if (host_read_text(identifier, sizeof(identifier), host->sysfs, PMU_FOLDER "/%s/identifier", name) ==
	    0)
		pmu->identifier = xstrdup(identifier);
	load_entries(host, name, "format", &pmu->formats, &pmu->n_formats);
	load_entries(host, name, "events", &pmu->events, &pmu->n_events);
	*out = TAKE_PTR(pmu);
	return 0;
}

void pmu_free(struct pmu *pmu)
{
	if (!pmu)
		return;
	free_entries(pmu->formats, pmu->n_formats);
	free_entries(pmu->events, pmu->n_events);
	free(pmu->name);
	free(pmu->identifier);
	free(pmu);
}

bool pmu_is_arm_core(const struct pmu *pmu)
{
	return pmu->lists_cpus && (strncasecmp(pmu->name, "armv", 4) == 0 || pmu_is_apple(pmu));
}

bool pmu_is_apple(const struct pmu *pmu)
{
	return text_after(pmu->name, "apple_") != NULL;
}

bool pmu_is_other_core(const struct pmu *pmu)
{
	return text_equal(pmu->name, "cpu") || (pmu->lists_cpus && text_after(pmu->name, "cpu_"));
}

bool pmu_has_field(const struct pmu *pmu, const char *field)
{
	return find_entry(pmu->formats, pmu->n_formats, field) != NULL;
}

bool pmu_has_event(const struct pmu *pmu, const char *name)
{
	return find_entry(pmu->events, pmu->n_events, name) != NULL;
}

static __u64 *config_word(const char *name, size_t length, struct perf_event_attr *attr)
{
	static const char *const names[] = { "config", "config1", "config2" };
	__u64 *words[] = { &attr->config, &attr->config1, &attr->config2 };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strlen(names[i]) == length && strncasecmp(name, names[i], length) == 0)
			return words[i];
	return NULL;
}

/* A format reads "config1:0-7,32": the word, and its bits in the notation of CPU lists. */
static __u64 *parse_format(const char *format, struct perf_event_attr *attr, uint64_t *mask)
{
	size_t length = strcspn(format, ":");
	struct cpulist bits;

	if (!format[length] || !cpulist_parse(format + length + 1, &bits) || cpulist_next(&bits, 64) >= 0)
		return NULL;
	*mask = bits.words[0];
	return config_word(format, length, attr);
}

int pmu_set_field(const struct pmu *pmu, const char *field, uint64_t value, struct perf_event_attr *attr,
		  struct error *error)
{
	const char *format = find_entry(pmu->formats, pmu->n_formats, field);
	uint64_t mask = UINT64_MAX, bits = 0, rest = value;
	__u64 *word = format ? parse_format(format, attr, &mask) : config_word(field, strlen(field), attr);

	if (!word && format)
		return error_set(error, -EOPNOTSUPP,
				 "the field '%s' of %s has the format '%s', which is not supported", field,
				 pmu->name, format);
	if (!word)
		return error_set(error, -ENOENT,
				 "%s has no field or event '%s'; see its format/ and events/ in sysfs",
				 pmu->name, field);
	for (uint64_t left = mask; left; left &= left - 1, rest >>= 1)
		if (rest & 1)
			bits |= left & -left;
	if (rest)
		return error_set(error, -ERANGE, "%#jx is too wide for the %d bits of the field '%s' of %s",
				 (uintmax_t)value, __builtin_popcountll(mask), field, pmu->name);
	*word = (*word & ~mask) | bits;
	return 0;
}

static int set_term(const struct pmu *pmu, char *term, struct perf_event_attr *attr, struct error *error)
{
	char *equals = strchr(term, '=');
	uint64_t value = 1;

	if (equals) {
		*equals = '\0';
		if (!parse_u64(equals + 1, &value))
			return error_set(error, -EINVAL, "the field '%s' of %s needs a number, not '%s'",
					 term, pmu->name, equals + 1);
	}
	return pmu_set_field(pmu, text_trim(term), value, attr, error);
}

/* A file of events/ may leave a field to the user, as in "nodeid=?". */
static int set_alias(const struct pmu *pmu, const char *alias, const char *user_terms,
		     struct perf_event_attr *attr, struct error *error)
{
	CLEANUP(strings_release) struct strings terms = { 0 };
	int r = 0;

	strings_split(&terms, alias, ",");
	for (size_t i = 0; r == 0 && i < terms.count; i++) {
		char *open = strstr(terms.items[i], "=?");

		if (!open) {
			r = set_term(pmu, terms.items[i], attr, error);
			continue;
		}
		open[1] = '\0';
		if (!strstr(user_terms, terms.items[i]))
			r = error_set(error, -EINVAL, "this event of %s needs a value for '%s' in its terms",
				      pmu->name, terms.items[i]);
	}
	return r;
}

int pmu_set_terms(const struct pmu *pmu, const char *text, struct perf_event_attr *attr, struct error *error)
{
	CLEANUP(strings_release) struct strings terms = { 0 };
	int r = 0;

	strings_split(&terms, text, ",");
	for (size_t i = 0; r == 0 && i < terms.count; i++) {
		const char *alias = find_entry(pmu->events, pmu->n_events, terms.items[i]);

		r = alias ? set_alias(pmu, alias, text, attr, error)
			  : set_term(pmu, terms.items[i], attr, error);
	}
	return r;
}

static int set_code(const struct pmu *pmu, const struct event *event, struct perf_event_attr *attr,
		    struct error *error)
{
	if (event->generic) {
		attr->type = PERF_TYPE_HARDWARE;
		/* Where there are several core PMUs, the upper half says which. */
		attr->config = event->code | (pmu->lists_cpus ? (uint64_t)pmu->type << 32 : 0);
		return 0;
	}
	/* An x86 code spans several fields, unless terms give the others. */
	if ((pmu_is_other_core(pmu) && !event->terms) || !pmu_has_field(pmu, "event")) {
		attr->config = event->code;
		return 0;
	}
	return pmu_set_field(pmu, "event", event->code, attr, error);
}

int pmu_encode_event(const struct pmu *pmu, const struct event *event, struct perf_event_attr *attr,
		     struct error *error)
{
	*attr = (struct perf_event_attr){
		.type = pmu->type,
		.size = sizeof(*attr),
		.exclude_kernel = event->mode == EVENT_MODE_USER,
		.exclude_hv = event->mode == EVENT_MODE_USER,
		.exclude_user = event->mode == EVENT_MODE_KERNEL,
		.exclude_host = event->mode == EVENT_MODE_GUEST,
		/* Apple's driver cannot count guests, and refuses an event that would. */
		.exclude_guest = event->mode == EVENT_MODE_HOST || pmu_is_apple(pmu),
	};

	if (event_is_software(event) && event->has_code) {
		attr->type = PERF_TYPE_SOFTWARE;
		attr->config = event->code;
		return 0;
	}

	int r = event->has_code ? set_code(pmu, event, attr, error) : 0;

	return r == 0 && event->terms ? pmu_set_terms(pmu, event->terms, attr, error) : r;
}

bool pmu_lists_config(const struct pmu *pmu, uint64_t config)
{
	for (size_t i = 0; i < pmu->n_events; i++) {
		const char *number = text_after(pmu->events[i].text, "event=");
		uint64_t listed;

		if (number && parse_u64(number, &listed) && listed == config)
			return true;
	}
	return false;
}
