#include "sim/model.h"

const struct model_event model_events[] = {
	{ "cpu_cycles", 0x11, BASIS_CYCLES, 1 },
	{ "inst_retired", 0x08, BASIS_INSTRUCTIONS, 1 },
	{ "l1i_cache_refill", 0x01, BASIS_L1I_MISSES, 1 },
	{ "l1i_tlb_refill", 0x02, BASIS_ITLB_WALKS, 4 },
	{ "l1d_cache_refill", 0x03, BASIS_L1D_MISSES, 1 },
	{ "l1d_cache", 0x04, BASIS_INSTRUCTIONS, 0.4 },
	{ "l1d_tlb_refill", 0x05, BASIS_DTLB_WALKS, 4 },
	{ "exc_taken", 0x09, BASIS_SECONDS, 20000 },
	{ "exc_return", 0x0a, BASIS_SECONDS, 20000 },
	{ "br_mis_pred", 0x10, BASIS_BRANCH_MISSES, 1 },
	{ "br_pred", 0x12, BASIS_SPECULATED, 0.15 },
	{ "mem_access", 0x13, BASIS_INSTRUCTIONS, 0.4 },
	{ "l1i_cache", 0x14, BASIS_INSTRUCTIONS, 0.25 },
	{ "l1d_cache_wb", 0x15, BASIS_L1D_MISSES, 0.5 },
	{ "l2d_cache", 0x16, BASIS_INSTRUCTIONS, 0.05 },
	{ "l2d_cache_refill", 0x17, BASIS_L2D_MISSES, 1 },
	{ "l2d_cache_wb", 0x18, BASIS_L2_MISSES, 0.5 },
	{ "bus_access", 0x19, BASIS_L2_MISSES, 3 },
	{ "inst_spec", 0x1b, BASIS_SPECULATED, 1 },
	{ "bus_cycles", 0x1d, BASIS_CYCLES, 1 },
	{ "br_retired", 0x21, BASIS_INSTRUCTIONS, 0.15 },
	{ "br_mis_pred_retired", 0x22, BASIS_BRANCH_MISSES, 1 },
	{ "stall_frontend", 0x23, BASIS_FRONTEND_STALLS, 1 },
	{ "stall_backend", 0x24, BASIS_BACKEND_STALLS, 1 },
	{ "l1d_tlb", 0x25, BASIS_INSTRUCTIONS, 0.4 },
	{ "l1i_tlb", 0x26, BASIS_INSTRUCTIONS, 0.25 },
	{ "l2i_cache", 0x27, BASIS_INSTRUCTIONS, 0.01 },
	{ "l2i_cache_refill", 0x28, BASIS_L2I_MISSES, 1 },
	{ "l3d_cache_refill", 0x2a, BASIS_LLC_MISSES, 1.25 },
	{ "l3d_cache", 0x2b, BASIS_INSTRUCTIONS, 0.025 },
	{ "l2d_tlb_refill", 0x2d, BASIS_DTLB_WALKS, 1 },
	{ "l2d_tlb", 0x2f, BASIS_DTLB_WALKS, 4 },
	{ "dtlb_walk", 0x34, BASIS_DTLB_WALKS, 1 },
	{ "itlb_walk", 0x35, BASIS_ITLB_WALKS, 1 },
	{ "ll_cache_rd", 0x36, BASIS_INSTRUCTIONS, 0.02 },
	{ "ll_cache_miss_rd", 0x37, BASIS_LLC_MISSES, 1 },
	{ "op_retired", 0x3a, BASIS_OPS_RETIRED, 1 },
	{ "op_spec", 0x3b, BASIS_OPS_SPECULATED, 1 },
	{ "stall_slot_backend", 0x3d, BASIS_BACKEND_SLOTS, 1 },
	{ "stall_slot_frontend", 0x3e, BASIS_FRONTEND_SLOTS, 1 },
	{ "stall_slot", 0x3f, BASIS_STALLED_SLOTS, 1 },
	{ "stall_backend_mem", 0x4005, BASIS_MEMORY_STALLS, 1 },

	{ "ld_spec", 0x70, BASIS_SPECULATED, 0.25 },
	{ "st_spec", 0x71, BASIS_SPECULATED, 0.12 },
	{ "dp_spec", 0x73, BASIS_SPECULATED, 0.35 },
	{ "ase_spec", 0x74, BASIS_SPECULATED, 0.06 },
	{ "vfp_spec", 0x75, BASIS_SPECULATED, 0.04 },
	{ "pc_write_spec", 0x76, BASIS_SPECULATED, 0.15 },
	{ "crypto_spec", 0x77, BASIS_SPECULATED, 0.01 },
	{ "br_immed_spec", 0x78, BASIS_SPECULATED, 0.12 },
	{ "br_return_spec", 0x79, BASIS_SPECULATED, 0.02 },
	{ "br_indirect_spec", 0x7a, BASIS_SPECULATED, 0.03 },
	{ "sve_inst_spec", 0x8006, BASIS_SPECULATED, 0.02 },

	{ "stall_frontend_membound", 0x8158, BASIS_FRONTEND_STALLS, 0.6 },
	{ "stall_frontend_l1i", 0x8159, BASIS_FRONTEND_STALLS, 0.3 },
	{ "stall_frontend_mem", 0x815b, BASIS_FRONTEND_STALLS, 0.2 },
	{ "stall_frontend_tlb", 0x815c, BASIS_FRONTEND_STALLS, 0.1 },
	{ "stall_frontend_cpubound", 0x8160, BASIS_FRONTEND_STALLS, 0.4 },
	{ "stall_frontend_flow", 0x8161, BASIS_FRONTEND_STALLS, 0.1 },
	{ "stall_frontend_flush", 0x8162, BASIS_FLUSH_STALLS, 1 },
	{ "stall_backend_membound", 0x8164, BASIS_BACKEND_STALLS, 0.8 },
	{ "stall_backend_l1d", 0x8165, BASIS_BACKEND_STALLS, 0.1 },
	{ "stall_backend_tlb", 0x8167, BASIS_BACKEND_STALLS, 0.04 },
	{ "stall_backend_st", 0x8168, BASIS_BACKEND_STALLS, 0.03 },
	{ "stall_backend_cpubound", 0x816a, BASIS_BACKEND_STALLS, 0.2 },
	{ "stall_backend_busy", 0x816b, BASIS_BACKEND_STALLS, 0.12 },
	{ "stall_backend_rename", 0x816d, BASIS_BACKEND_STALLS, 0.05 },

	{ "l2_misses", MODEL_NO_CODE, BASIS_L2_MISSES, 1 },
	{ "topdown_retiring", MODEL_NO_CODE, BASIS_RETIRING, 1 },
	{ "topdown_bad_speculation", MODEL_NO_CODE, BASIS_BAD_SPECULATION, 1 },
	{ "topdown_frontend_bound", MODEL_NO_CODE, BASIS_FRONTEND_BOUND, 1 },
	{ "topdown_backend_bound", MODEL_NO_CODE, BASIS_BACKEND_BOUND, 1 },
	{ "context_switches", MODEL_NO_CODE, BASIS_SECONDS, 500 },
	{ "cpu_migrations", MODEL_NO_CODE, BASIS_SECONDS, 20 },
	{ "page_faults", MODEL_NO_CODE, BASIS_SECONDS, 1000 },
	{ "minor_faults", MODEL_NO_CODE, BASIS_SECONDS, 990 },
	{ "major_faults", MODEL_NO_CODE, BASIS_SECONDS, 10 },
};

const int model_n_events = ARRAY_SIZE(model_events);

/*
 * After a mispredicted branch the pipeline stands empty for some cycles. Cores book those slots as stalls of
 * the frontend or of the backend, though they are lost to bad speculation.
 */
static const struct pipeline {
	uint32_t part;
	unsigned slots;
	double frontend_flush_cycles, backend_flush_cycles;
	bool has_stall_causes; /* the events from 0x8158 on */
} pipelines[] = {
	{ 0xd40, 8, 4, 0, false }, { 0xd49, 5, 1, 3, false }, { 0xd4f, 8, 1, 3, false },
	{ 0xd8e, 5, 4, 0, true },  { 0xd84, 10, 4, 0, true }, { 0xd83, 10, 4, 0, true },
	{ 0xd41, 6, 0, 0, false }, { 0xac3, 4, 0, 0, false }, { 0, 0, 0, 0, false },
};

static const struct pipeline *find_pipeline(uint32_t midr)
{
	const struct pipeline *pipeline = pipelines;

	while (pipeline->part != 0 && pipeline->part != (midr >> 4 & 0xfff))
		pipeline++;
	return pipeline;
}

int model_find_name(const char *name, size_t length)
{
	for (int i = 0; i < model_n_events; i++)
		if (strncmp(model_events[i].name, name, length) == 0 && model_events[i].name[length] == '\0')
			return i;
	return MODEL_NOTHING;
}

int model_find_code(uint64_t code)
{
	for (int i = 0; i < model_n_events && code < MODEL_NO_CODE; i++)
		if (model_events[i].code == code)
			return i;
	return MODEL_NOTHING;
}

unsigned model_slots(uint32_t midr)
{
	return find_pipeline(midr)->slots;
}

bool model_lists(const char *names, int quantity)
{
	const char *word = model_events[quantity].name;
	size_t length = strlen(word);

	for (const char *at = names; at && (at = strstr(at, word)) != NULL; at++)
		if ((at == names || at[-1] == ' ') && (at[length] == ' ' || at[length] == '\0'))
			return true;
	return false;
}

/* N3 counts instruction fetches from L2 apart. */
static bool splits_l2(const struct pipeline *pipeline)
{
	return pipeline->part == 0xd8e;
}

bool model_core_has(const struct sim_cores *cores, int quantity)
{
	const struct pipeline *pipeline = find_pipeline(cores->midr);
	uint32_t code = model_events[quantity].code;

	if (code == MODEL_NO_CODE || model_lists(cores->lacks, quantity))
		return false;
	if (cores->only)
		return model_lists(cores->only, quantity);
	if (cores->driver == SIM_DRIVER_ARMV7)
		return code < 0x20 || (code >= 0x70 && code < 0x80);
	if (code == 0x27 || code == 0x28)
		return splits_l2(pipeline);
	if (code >= 0x8158)
		return pipeline->has_stall_causes;
	return pipeline->slots > 0 || !((code >= 0x3a && code <= 0x3f) || code >= 0x4000);
}

void model_rates(uint32_t midr, const struct sim_profile *profile, double rates[N_BASES])
{
	const struct pipeline *pipeline = find_pipeline(midr);
	double cycles = profile->ghz * 1e9, thousands = cycles * profile->ipc / 1000;
	double backend_bound = 1 - profile->retiring - profile->bad_speculation - profile->frontend_bound;
	double frontend_flush = pipeline->frontend_flush_cycles * thousands * profile->branch_mpki;
	double backend_flush = pipeline->backend_flush_cycles * thousands * profile->branch_mpki;
	double issuing =
		cycles * (profile->retiring + profile->bad_speculation) - frontend_flush - backend_flush;

	/* Before r0p3, N2 counts one frontend slot too many in each cycle. */
	bool has_erratum = pipeline->part == 0xd49 && (midr >> 20 & 0xf) == 0 && (midr & 0xf) < 3;

	rates[BASIS_SECONDS] = cycles > 0;
	rates[BASIS_CYCLES] = cycles;
	rates[BASIS_INSTRUCTIONS] = thousands * 1000;
	rates[BASIS_SPECULATED] = thousands * 1250;
	rates[BASIS_BRANCH_MISSES] = thousands * profile->branch_mpki;
	rates[BASIS_L1I_MISSES] = thousands * profile->l1i_mpki;
	rates[BASIS_L1D_MISSES] = thousands * profile->l1d_mpki;
	rates[BASIS_L2_MISSES] = thousands * profile->l2_mpki;
	rates[BASIS_L2I_MISSES] = rates[BASIS_L2_MISSES] * (splits_l2(pipeline) ? 0.25 : 0);
	rates[BASIS_L2D_MISSES] = rates[BASIS_L2_MISSES] - rates[BASIS_L2I_MISSES];
	rates[BASIS_LLC_MISSES] = thousands * profile->llc_read_mpki;
	rates[BASIS_ITLB_WALKS] = thousands * profile->itlb_mpki;
	rates[BASIS_DTLB_WALKS] = thousands * profile->dtlb_mpki;
	rates[BASIS_FRONTEND_STALLS] = cycles * profile->frontend_stall;
	rates[BASIS_BACKEND_STALLS] = cycles * profile->backend_stall;
	rates[BASIS_MEMORY_STALLS] = cycles * profile->memory_stall;
	rates[BASIS_FLUSH_STALLS] = frontend_flush;
	rates[BASIS_OPS_RETIRED] = pipeline->slots * cycles * profile->retiring;
	rates[BASIS_OPS_SPECULATED] = pipeline->slots * MAX(issuing, 0);
	rates[BASIS_FRONTEND_SLOTS] =
		pipeline->slots * (cycles * profile->frontend_bound + frontend_flush) + has_erratum * cycles;
	rates[BASIS_BACKEND_SLOTS] = pipeline->slots * (cycles * backend_bound + backend_flush);
	rates[BASIS_STALLED_SLOTS] = rates[BASIS_FRONTEND_SLOTS] + rates[BASIS_BACKEND_SLOTS];
	rates[BASIS_RETIRING] = cycles * profile->retiring;
	rates[BASIS_BAD_SPECULATION] = cycles * profile->bad_speculation;
	rates[BASIS_FRONTEND_BOUND] = cycles * profile->frontend_bound;
	rates[BASIS_BACKEND_BOUND] = cycles * backend_bound;
}

struct sim_profile sim_typical_profile(void)
{
	return (struct sim_profile){
		.ghz = 2.5,
		.ipc = 1.6,
		.kernel_share = 0.2,
		.retiring = 0.25,
		.bad_speculation = 0.1,
		.frontend_bound = 0.2,
		.frontend_stall = 0.15,
		.backend_stall = 0.4,
		.memory_stall = 0.25,
		.branch_mpki = 3,
		.l1i_mpki = 6,
		.l1d_mpki = 12,
		.l2_mpki = 4,
		.llc_read_mpki = 1.5,
		.itlb_mpki = 0.2,
		.dtlb_mpki = 0.8,
	};
}
