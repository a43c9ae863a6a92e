#include <inttypes.h>

#include "pmu/domain.h"
#include "pmuctl/doctor/checkup.h"
#include "pmuctl/table_report.h"
#include "table/builtin.h"
#include "table/cores.h"

static void check_identity(struct checkup *checkup, const struct core_type *type, const struct table *table)
{
	const struct core_identity *core = &type->identity;
	CLEANUP(table_freep) struct table *builtin = builtin_for_core(core);
	bool is_users_table = !text_equal(table->name, builtin->name) || table->n_events > builtin->n_events;

	if (core->generic)
		checkup_add(checkup, "core", VERDICT_NOTE,
			    "For more, define this CPU's events in a --pmu-config.",
			    "This is not an Arm core, so the table %s has only the kernel's generic events.",
			    table->name);
	else if (core_find(core) || is_users_table)
		checkup_add(checkup, "core", VERDICT_OK, NULL, "%s (MIDR 0x%08" PRIx32 ") uses the table %s.",
			    type->name, core->midr, table->name);
	else
		checkup_add(
			checkup, "core", VERDICT_WARNING,
			"Pass the vendor's event list with --pmu-config, or start a table with 'pmuctl "
			"config new'.",
			"%s (MIDR 0x%08" PRIx32
			") is an unknown core, so it gets only the architecture's events, from the table %s.",
			type->name, core->midr, builtin->name);
}

/* One line for each reason, with the metrics that it costs. */
static size_t list_omissions(const struct selection *selection, bool undefined, json_t *lines)
{
	json_auto_t *by_reason = json_object();
	const char *reason;
	json_t *names;
	size_t count = 0;

	for (size_t i = 0; i < selection->n_omissions; i++) {
		const struct omission *omission = &selection->omissions[i];
		const char *earlier = json_string_value(json_object_get(by_reason, omission->reason));

		if (omission->is_undefined != undefined)
			continue;
		json_object_set_new_nocheck(
			by_reason, omission->reason,
			report_text("%s%s%s", earlier ?: "", earlier ? ", " : "", omission->name));
		count++;
	}
	json_object_foreach(by_reason, reason, names) {
		/* The usual cause needs no repeating on every line. */
		const char *end = strstr(reason, ": " WHY_UNLISTED) ?: reason + strlen(reason);

		json_array_append_new(lines, report_text("%s: %.*s", json_string_value(names),
							 (int)(end - reason), reason));
	}
	return count;
}

static void check_events(struct checkup *checkup, const char *core, const struct selection *selection,
			 const bool *is_proven)
{
	json_t *lines = json_array();
	size_t unproven = 0;
	size_t lost = list_omissions(selection, false, lines);
	json_t *finding;

	list_omissions(selection, true, lines);
	for (size_t e = 0; is_proven && e < selection->n_events; e++) {
		if (is_proven[e])
			continue;
		json_array_append_new(lines, report_text("%s: " WHY_UNPROVEN, selection->events[e]->name));
		unproven++;
	}
	if (lost)
		finding = checkup_add(
			checkup, "events", VERDICT_WARNING,
			checkup->topology->virtualized
				? "The hypervisor hides events. Use a larger instance, or a bare-metal one."
				: "If the core does have such an event, a newer kernel or firmware may list "
				  "it.",
			"%s: %zu metric%s can be counted; %zu more need events that the PMU lacks.", core,
			selection->n_metrics, plural_s(selection->n_metrics), lost);
	else if (unproven)
		finding = checkup_add(
			checkup, "events", VERDICT_NOTE,
			"The daemon serves each once it has counted. If it never does, check its code.",
			"%s: %zu event%s did not count in a test loop.", core, unproven, plural_s(unproven));
	else
		finding = checkup_add(checkup, "events", VERDICT_OK, NULL,
				      "%s: every event is there, for %zu metric%s.", core,
				      selection->n_metrics, plural_s(selection->n_metrics));
	json_object_set_new(finding, "details", lines);
}

int check_core_table(struct checkup *checkup, struct core_type *type, const struct domain *domain,
		     struct error *error)
{
	CLEANUP(table_freep) struct table *table = NULL;
	CLEANUP(selection_freep) struct selection *selection = NULL;
	int r = config_table_for_core(checkup->config, &type->identity, &table, error);
	const struct selection_request request = { .table = table,
						   .core = type->identity,
						   .choice = checkup->choice,
						   .why_missing = core_type_why_missing,
						   .context = type };

	r = r ?: selection_new(&request, &selection, error);
	if (r < 0)
		return r;
	check_identity(checkup, type, table);
	/* The domain has also asked the driver, but for an ordinary user it lacks the kernel's events. */
	if (domain && !domain->context->options->user_only)
		check_events(checkup, type->name, domain->selection, domain->is_proven);
	else
		check_events(checkup, type->name, selection, NULL);
	return 0;
}
