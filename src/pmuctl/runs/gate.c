#include "pmuctl/runs/gate.h"

#include <strings.h>

#include "base/json.h"
#include "base/mem.h"
#include "base/parse.h"
#include "run/compare.h"
#include "table/vocabulary.h"

int gate_parse(const char *text, struct gate *gate, struct error *error)
{
	CLEANUP(freep) char *copy = xstrdup(text);
	char *sign = strpbrk(copy, "<>"), *percent = strrchr(copy, '%');

	*gate = (struct gate){ text, .is_upper = sign && *sign == '>' };
	if (!sign || !percent || percent < sign || *text_trim(percent + 1))
		return error_set(error, -EINVAL,
				 "'%s' is not of the form 'cpu_cycles>+5%%' or 'ipc<-5%%', in quotes", text);
	*sign = *percent = '\0';

	char *limit = text_trim(sign + 1 + (sign[1] == '='));

	snprintf(gate->name, sizeof(gate->name), "%s", text_trim(copy));
	if (!*gate->name || !parse_double(limit, &gate->limit))
		return error_set(error, -EINVAL, "'%s' needs a name and a number, as in 'cpu_cycles>+5%%'",
				 text);
	if (!gate->is_upper && gate->limit > 0 && *limit != '+')
		return error_set(error, -EINVAL,
				 "'%s' would fail an equal run too. For a fall, write '%s<-%s%%'", text,
				 gate->name, limit);
	gate->limit /= 100;
	return 0;
}

static const json_t *find_ignoring_case(json_t *entries, const char *wanted)
{
	const char *name;
	json_t *entry;

	json_object_foreach(entries, name, entry)
		if (strcasecmp(name, wanted) == 0 || text_equal(name, generic_event_meaning(wanted)))
			return entry;
	return NULL;
}

static json_t *verdict(const struct gate *gate, bool has_passed, const char *reason)
{
	return json_pack("{so sb so}", "condition", json_printable(gate->text), "passed", has_passed,
			 "reason", json_printable(reason));
}

static bool has_failed(const json_t *side)
{
	return json_number_at(side, "exit_status") != 0;
}

static bool has_command(const json_t *side)
{
	return json_is_true(json_object_get(side, "command"));
}

json_t *gate_judge(const struct gate *gate, const json_t *comparison)
{
	const json_t *a = json_object_get(comparison, "a"), *b = json_object_get(comparison, "b");
	const json_t *metric = find_ignoring_case(json_object_get(comparison, "metrics"), gate->name);
	const json_t *entry = metric ?: find_ignoring_case(json_object_get(comparison, "events"), gate->name);
	const char *why_not = json_string_value(
		find_ignoring_case(json_object_get(comparison, "not_compared"), gate->name));
	double low = json_number_at(entry, "low"), high = json_number_at(entry, "high");
	CLEANUP(freep) char *reason = NULL;

	if (has_failed(a) || has_failed(b))
		return verdict(gate, false, "cannot be judged: a command failed");
	/* A busy CPU takes as many cycles a second, however long the command is. */
	if (entry && !metric && (has_command(a) || has_command(b)) &&
	    !text_equal(json_text_at(comparison, "events_per"), "run"))
		return verdict(gate, false, "cannot be judged: a run does not cover a command to its end");
	if (isnan(low)) {
		reason = xasprintf("cannot be judged: %s",
				   why_not
					   ?: !entry ? "neither run has that name"
				      : json_number_at(entry, "a") == 0
					      ? "it is 0 in A"
					      : "there are too few repeats or intervals");
		return verdict(gate, false, reason);
	}

	bool has_passed = gate->is_upper ? high <= gate->limit : low >= gate->limit;
	bool is_met = gate->is_upper ? low > gate->limit : high < gate->limit;

	reason = xasprintf("%s: the change is %s (%s to %s)",
			   has_passed ? "not met"
			   : is_met   ? "met"
				      : "cannot be judged without more data",
			   percent_of(json_number_at(entry, "change")).text, percent_of(low).text,
			   percent_of(high).text);
	return verdict(gate, has_passed, reason);
}
