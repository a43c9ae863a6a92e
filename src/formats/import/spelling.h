/* Events as perf's command line spells them: cycles, r11, cpu_cycles:u, armv8_pmuv3_0/event=0x11/k. */
#pragma once

#include "table/cores.h"

/* What perf's modifiers can select besides an enum event_mode: `:h`, and the rest, such as `:uG` or `:I`. */
enum { SPELT_MODE_HYPERVISOR = EVENT_MODE_GUEST + 1, SPELT_MODE_OTHER };

/* Start it zeroed. An event is given either by `name`, or by `code` and `terms`. */
struct spelling {
	char *pmu; /* NULL if none is named */
	char *name;
	uint64_t code;
	bool has_code;
	char *terms;          /* those besides the code, or NULL */
	int mode;             /* an EVENT_MODE_ or a SPELT_MODE_ */
	bool with_hypervisor; /* `h` is among the modifiers */
};

/* False if it is none of those forms; release it either way. */
bool spelling_parse(const char *text, struct spelling *spelling);
void spelling_release(struct spelling *spelling);

/* The glob for all instances of a PMU: arm_cmn*, or hisi_sccl*_ddrc* for "hisi_sccl,ddrc". The caller frees
 * it. */
char *pmu_name_to_glob(const char *name);

/* Text that is equal for equal encodings, whatever their order, case and number base. The caller frees it. */
char *encoding_key(bool has_code, uint64_t code, const char *terms);

/*
 * Fills all of `event` but its name and help, with strings from malloc(). A name on the core's PMU must be
 * one of `known`, which may be NULL, or a common one, and the mode one that a table can have: if not,
 * it returns false.
 */
bool spelling_to_event(const struct spelling *spelling, const struct table *known, struct event *event);

/* Frees what the above filled. */
void spelt_event_release(struct event *event);
