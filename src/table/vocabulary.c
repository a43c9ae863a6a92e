#include "table/vocabulary.h"

#include <strings.h>

#include "base/macros.h"
#include "table/table.h"

const struct vocabulary_word vocabulary[] = {
	{ "ipc", "Instructions retired per cycle.", "default" },
	{ "kernel_cycles_ratio", "Share of cycles spent in the kernel.", "default" },
	{ "frontend_stall_ratio", "Share of cycles in which the frontend had no operation to issue.",
	  "default" },
	{ "backend_stall_ratio", "Share of cycles in which the backend could take no operation.", "default" },
	{ "backend_memory_stall_ratio", "Share of cycles stalled on a miss in the core's last cache.",
	  "default" },
	{ "topdown_retiring_ratio", "Share of pipeline slots that did work which was kept.",
	  "default topdown" },
	{ "topdown_bad_speculation_ratio", "Share of pipeline slots lost to wrong paths and flushes.",
	  "default topdown" },
	{ "topdown_frontend_bound_ratio", "Share of pipeline slots left empty by the frontend.",
	  "default topdown" },
	{ "topdown_backend_bound_ratio", "Share of pipeline slots that the backend could not take.",
	  "default topdown" },
	{ "branch_mpki", "Mispredicted retired branches per 1,000 instructions.", "default branch" },
	{ "l1i_mpki", "L1 instruction cache refills per 1,000 instructions.", "default cache" },
	{ "l1d_mpki", "L1 data cache refills per 1,000 instructions.", "default cache" },
	{ "l2_mpki", "L2 cache refills per 1,000 instructions.", "default cache" },
	{ "llc_read_mpki", "Last-level cache read misses per 1,000 instructions.", "default cache" },
	{ "itlb_mpki", "Page table walks for instructions per 1,000 instructions.", "default tlb" },
	{ "dtlb_mpki", "Page table walks for data per 1,000 instructions.", "default tlb" },
	{ "l1i_miss_ratio", "Share of L1 instruction cache accesses that caused a refill.", "cache" },
	{ "l1d_miss_ratio", "Share of L1 data cache accesses that caused a refill.", "cache" },
	{ "l2_miss_ratio", "Share of L2 cache accesses that caused a refill.", "cache" },
	{ "llc_read_miss_ratio", "Share of last-level cache reads that missed.", "cache" },
	{ "itlb_miss_ratio", "Share of instruction TLB accesses that caused a page table walk.", "tlb" },
	{ "dtlb_miss_ratio", "Share of data TLB accesses that caused a page table walk.", "tlb" },
	{ "l1i_tlb_mpki", "First-level instruction TLB refills per 1,000 instructions.", "" },
	{ "l1d_tlb_mpki", "First-level data TLB refills per 1,000 instructions.", "" },
	{ "branch_miss_ratio", "Share of retired branches that were mispredicted.", "branch" },
	{ "speculated_branch_mpki", "Mispredicted branches, wrong paths included, per 1,000 instructions.",
	  "" },
	{ "load_ops_ratio", "Share of operations that were loads.", "mix" },
	{ "store_ops_ratio", "Share of operations that were stores.", "mix" },
	{ "integer_ops_ratio", "Share of operations that were integer arithmetic or logic.", "mix" },
	{ "float_ops_ratio", "Share of operations that were scalar floating point.", "mix" },
	{ "simd_ops_ratio", "Share of operations that were Advanced SIMD.", "mix" },
	{ "sve_ops_ratio", "Share of operations that were SVE.", "mix" },
	{ "branch_ops_ratio", "Share of operations that were branches.", "mix" },
	{ "crypto_ops_ratio", "Share of operations that were cryptographic.", "mix" },
	{ "topdown_frontend_core_bound_ratio", "Share of frontend stalls not caused by memory.", "" },
	{ "topdown_frontend_core_flush_bound_ratio",
	  "Share of the frontend's core stalls that follow a flush.", "" },
	{ "topdown_frontend_core_flow_bound_ratio",
	  "Share of the frontend's core stalls that await a prediction.", "" },
	{ "topdown_frontend_mem_bound_ratio", "Share of frontend stalls caused by memory.", "" },
	{ "topdown_frontend_mem_cache_bound_ratio",
	  "Share of the frontend's memory stalls caused by cache misses.", "" },
	{ "topdown_frontend_mem_tlb_bound_ratio",
	  "Share of the frontend's memory stalls caused by TLB misses.", "" },
	{ "topdown_frontend_cache_l1i_bound_ratio", "Share of the frontend's cache stalls that L2 served.",
	  "" },
	{ "topdown_frontend_cache_l2i_bound_ratio", "Share of the frontend's cache stalls that went past L2.",
	  "" },
	{ "topdown_backend_core_bound_ratio", "Share of backend stalls not caused by memory.", "" },
	{ "topdown_backend_core_rename_bound_ratio",
	  "Share of the backend's core stalls that await a free register.", "" },
	{ "topdown_backend_busy_bound_ratio", "Share of backend stalls with full issue queues.", "" },
	{ "topdown_backend_mem_bound_ratio", "Share of backend stalls caused by memory.", "" },
	{ "topdown_backend_mem_cache_bound_ratio",
	  "Share of the backend's memory stalls caused by cache misses.", "" },
	{ "topdown_backend_mem_tlb_bound_ratio", "Share of the backend's memory stalls caused by TLB misses.",
	  "" },
	{ "topdown_backend_mem_store_bound_ratio",
	  "Share of the backend's memory stalls caused by pending stores.", "" },
	{ "topdown_backend_cache_l1d_bound_ratio", "Share of the backend's cache stalls that L2 served.",
	  "" },
	{ "topdown_backend_cache_l2d_bound_ratio", "Share of the backend's cache stalls that went past L2.",
	  "" },
	{ "topdown_fetch_latency_ratio", "Share of all cycles in which fetch delivered nothing.", "" },
	{ "topdown_fetch_bandwidth_ratio", "Share of all slots left empty while fetch delivered too little.",
	  "" },
	{ "topdown_branch_mispredicts_ratio", "Share of all slots lost to mispredicted branches.", "" },
	{ "topdown_machine_clears_ratio", "Share of all slots lost to other flushes.", "" },
	{ "topdown_core_bound_ratio", "Share of all slots stalled in the backend, not on memory.", "" },
	{ "topdown_memory_bound_ratio", "Share of all cycles stalled in the backend on memory.", "" },
	{ "topdown_icache_bound_ratio", "Share of all cycles stalled on instruction cache misses.", "" },
	{ "topdown_itlb_bound_ratio", "Share of all cycles stalled on instruction TLB misses.", "" },
	{ "topdown_dcache_bound_ratio", "Share of all cycles stalled on data cache misses.", "" },
	{ "topdown_dtlb_bound_ratio", "Share of all cycles stalled on data TLB misses.", "" },
	{ "topdown_l1_bound_ratio", "Share of all cycles stalled on loads that hit L1.", "" },
	{ "topdown_l2_bound_ratio", "Share of all cycles stalled on loads that hit L2.", "" },
	{ "topdown_beyond_l2_bound_ratio", "Share of all cycles stalled on loads that missed L2.", "" },
	{ "topdown_store_bound_ratio", "Share of all cycles stalled on stores.", "" },
	{ "system_cache_hit_ratio", "Share of lookups in the system cache that hit.", "" },
	{ "l3_hit_ratio", "Share of accesses to a shared L3 cache that hit.", "" },
	{ "smmu_tlb_hit_ratio", "Share of devices' transactions that hit the SMMU's TLB.", "" },
};

const size_t vocabulary_size = ARRAY_SIZE(vocabulary);
_Static_assert(ARRAY_SIZE(vocabulary) <= VOCABULARY_MAX, "raise VOCABULARY_MAX");

int vocabulary_find(const char *name)
{
	for (size_t i = 0; i < vocabulary_size; i++)
		if (strcasecmp(vocabulary[i].name, name) == 0)
			return (int)i;
	return -1;
}

/* As the PMUv3 driver maps them. `branches` is missing: what it counts differs between kernels. */
const char *generic_event_meaning(const char *name)
{
	static const struct {
		const char *generic, *arm;
	} meanings[] = {
		{ "cycles", EVENT_CYCLES },
		{ "cpu-cycles", EVENT_CYCLES },
		{ "instructions", EVENT_INSTRUCTIONS },
		{ "bus-cycles", "bus_cycles" },
		{ "branch-misses", "br_mis_pred" },
		{ "branch-load-misses", "br_mis_pred" },
		{ "branch-loads", "br_pred" },
		{ "cache-references", "l1d_cache" },
		{ "cache-misses", "l1d_cache_refill" },
		{ "stalled-cycles-frontend", "stall_frontend" },
		{ "stalled-cycles-backend", "stall_backend" },
		{ "L1-dcache-loads", "l1d_cache" },
		{ "L1-dcache-load-misses", "l1d_cache_refill" },
		{ "L1-icache-loads", "l1i_cache" },
		{ "L1-icache-load-misses", "l1i_cache_refill" },
		{ "dTLB-loads", "l1d_tlb" },
		{ "dTLB-load-misses", "l1d_tlb_refill" },
		{ "iTLB-loads", "l1i_tlb" },
		{ "iTLB-load-misses", "l1i_tlb_refill" },
		{ "LLC-loads", "ll_cache_rd" },
		{ "LLC-load-misses", "ll_cache_miss_rd" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
		if (strcasecmp(meanings[i].generic, name) == 0)
			return meanings[i].arm;
	return NULL;
}

const char *metric_given_name(const char *name)
{
	const char *word = text_after(name, CUSTOM_PREFIX);

	return word && vocabulary_find(word) >= 0 ? word : name;
}
