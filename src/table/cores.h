/* The cores that we know by name, and the Linux drivers that serve them. */
#pragma once

#include "base/error.h"
#include "table/table.h"

/* What is known of a kind of core. */
struct core_identity {
	uint32_t midr;   /* 0 where the host is not ARM, or does not tell */
	const char *pmu; /* the sysfs name of its PMU; NULL if it is not known */
	bool generic;    /* there is no ARM PMU: only the kernel's generic events can be counted */
	unsigned slots;  /* caps/slots; 0 if the kernel does not tell */
};

struct known_core {
	uint32_t implementer, part;
	const char *name;
	const char *aliases; /* between spaces; other names that core_parse() takes */
};

extern const struct known_core known_cores[];
extern const size_t n_known_cores;

/* A core's name, such as "neoverse-v2", "v2" or "graviton4"; a built-in table's name; or a MIDR. */
int core_parse(const char *text, struct core_identity *core, struct error *error);

/* Its MIDR; without one, that of the core after which its PMU is named; else 0. */
uint32_t core_midr(const struct core_identity *core);

/* The `core` label, such as "neoverse-v2"; for an unknown core, its implementer and part. Free it. */
char *core_name(const struct core_identity *core);

/* Whether a PMU of this name belongs to a core. Files name the one of their author's host. */
bool pmu_name_is_core(const char *name);

/* NULL if we do not know it. */
const struct known_core *core_find(const struct core_identity *core);

enum core_driver { DRIVER_ARMV8, DRIVER_ARMV7, DRIVER_APPLE, DRIVER_GENERIC };

/* By the name of its PMU where that is known, else by its MIDR. */
enum core_driver core_driver(const struct core_identity *core);

/* -ERANGE if this is an event of the core's own PMU, and the core's driver cannot take its code. */
int core_check_code(const struct core_identity *core, const struct event *event, struct error *error);

/* Counters that such a core usually has, the cycle counter included. */
unsigned core_usual_counters(const struct core_identity *core);

/* The MIDR of Arm's design that a core is, at the same revision: N2 for Cobalt 100, V3 for V3AE. */
uint32_t midr_of_design(uint32_t midr);

/* Adds a match for each other name under which one of the table's cores is sold. */
void table_match_same_designs(struct table *table);

/* The first core that the built-in table of this name is for, or 0. */
uint32_t builtin_first_midr(const char *name);
