/* What a core's events count, by Arm's definitions. It owes nothing to the product's tables. */
#pragma once

#include "sim/sim.h"

/* Every event is a fixed multiple of one of these. */
enum basis {
	BASIS_SECONDS, /* while not idle */
	BASIS_CYCLES,
	BASIS_INSTRUCTIONS,
	BASIS_SPECULATED,
	BASIS_BRANCH_MISSES,
	BASIS_L1I_MISSES,
	BASIS_L1D_MISSES,
	BASIS_L2_MISSES,
	BASIS_L2D_MISSES,
	BASIS_L2I_MISSES,
	BASIS_LLC_MISSES,
	BASIS_ITLB_WALKS,
	BASIS_DTLB_WALKS,
	BASIS_FRONTEND_STALLS,
	BASIS_BACKEND_STALLS,
	BASIS_MEMORY_STALLS,
	BASIS_FLUSH_STALLS,
	BASIS_OPS_RETIRED,
	BASIS_OPS_SPECULATED,
	BASIS_FRONTEND_SLOTS,
	BASIS_BACKEND_SLOTS,
	BASIS_STALLED_SLOTS,
	BASIS_RETIRING,
	BASIS_BAD_SPECULATION,
	BASIS_FRONTEND_BOUND,
	BASIS_BACKEND_BOUND,
	N_BASES,
};

enum { MODEL_NOTHING = -1, MODEL_NO_CODE = 0x10000 };

struct model_event {
	const char *name;
	uint32_t code; /* Arm's */
	enum basis basis;
	double factor;
};

extern const struct model_event model_events[];
extern const int model_n_events;

/* These give an index in model_events, or MODEL_NOTHING. */
int model_find_name(const char *name, size_t length);
int model_find_code(uint64_t code);

/* 0 for a core without slot events. */
unsigned model_slots(uint32_t midr);

/* Whether the event is among `names`, which may be NULL. */
bool model_lists(const char *names, int quantity);
bool model_core_has(const struct sim_cores *cores, int quantity);

/* Per second. */
void model_rates(uint32_t midr, const struct sim_profile *profile, double rates[N_BASES]);
