/* The doctor's checks, and the findings that they leave. */
#pragma once

#include <jansson.h>

#include "config/config.h"
#include "host/topology.h"

struct domain;

enum verdict {
	VERDICT_OK,
	VERDICT_NOTE,    /* a limit of this host, or a feature that is off */
	VERDICT_WARNING, /* some numbers will be missing or rougher */
	VERDICT_FAILURE, /* it keeps hardware events from being counted */
};

struct checkup {
	const struct host *host;
	const struct topology *topology;
	const struct config *config;
	const struct metric_choice *choice;

	json_t *findings;
	bool counts_hardware; /* on some kind of core */
};

/* `check` is its name for programs. `fix` is NULL only where all is well. Returns the finding. */
json_t *checkup_add(struct checkup *checkup, const char *check, enum verdict verdict, const char *fix,
		    const char *format, ...) PRINTF(5, 6);

/* For a message of another module, which gives the cause in its first sentence and then the fix. */
json_t *checkup_add_message(struct checkup *checkup, const char *check, enum verdict verdict,
			    const char *lead, const char *message);

/* Takes `line`. */
void finding_add_detail(json_t *finding, json_t *line);

void checkup_print(const struct checkup *checkup, bool as_json);

/* What sysfs and procfs tell (check_host.c). */
void check_machine(struct checkup *checkup);
void check_pmus(struct checkup *checkup);
void check_isolation(struct checkup *checkup);

/* A kind of core's table and events (check_table.c). `domain` is NULL where no event may be opened. */
int check_core_table(struct checkup *checkup, struct core_type *type, const struct domain *domain,
		     struct error *error);

/* Permissions, then each kind of core: its table, events and counters, and a measurement (check_cores.c). */
int check_cores(struct checkup *checkup, struct error *error);

/* What the daemon counts only on request, and pmu_counter.h (check_features.c). */
void check_features(struct checkup *checkup);
