#include "formats/import/architecture.h"

#include <strings.h>

#include "table/builtin.h"
#include "table/vocabulary.h"

/* The common and the recommended events. Each name takes the next code, and "-" skips one. */
static const struct {
	uint16_t first_code;
	const char *names;
} runs[] = {
	{ 0x0000, "sw_incr l1i_cache_refill l1i_tlb_refill l1d_cache_refill l1d_cache l1d_tlb_refill "
		  "ld_retired st_retired inst_retired exc_taken exc_return cid_write_retired "
		  "pc_write_retired br_immed_retired br_return_retired unaligned_ldst_retired br_mis_pred "
		  "cpu_cycles br_pred mem_access l1i_cache l1d_cache_wb l2d_cache l2d_cache_refill "
		  "l2d_cache_wb bus_access memory_error inst_spec ttbr_write_retired bus_cycles - "
		  "l1d_cache_allocate l2d_cache_allocate br_retired br_mis_pred_retired stall_frontend "
		  "stall_backend l1d_tlb l1i_tlb l2i_cache l2i_cache_refill l3d_cache_allocate "
		  "l3d_cache_refill l3d_cache - l2d_tlb_refill l2i_tlb_refill l2d_tlb l2i_tlb "
		  "remote_access ll_cache ll_cache_miss dtlb_walk itlb_walk ll_cache_rd ll_cache_miss_rd "
		  "remote_access_rd l1d_cache_lmiss_rd op_retired op_spec stall stall_slot_backend "
		  "stall_slot_frontend stall_slot l1d_cache_rd l1d_cache_wr l1d_cache_refill_rd "
		  "l1d_cache_refill_wr l1d_cache_refill_inner l1d_cache_refill_outer l1d_cache_wb_victim "
		  "l1d_cache_wb_clean l1d_cache_inval" },
	{ 0x004c, "l1d_tlb_refill_rd l1d_tlb_refill_wr l1d_tlb_rd l1d_tlb_wr l2d_cache_rd l2d_cache_wr "
		  "l2d_cache_refill_rd l2d_cache_refill_wr - - l2d_cache_wb_victim l2d_cache_wb_clean "
		  "l2d_cache_inval" },
	{ 0x005c, "l2d_tlb_refill_rd l2d_tlb_refill_wr l2d_tlb_rd l2d_tlb_wr bus_access_rd bus_access_wr "
		  "bus_access_shared bus_access_not_shared bus_access_normal bus_access_periph "
		  "mem_access_rd mem_access_wr unaligned_ld_spec unaligned_st_spec unaligned_ldst_spec - "
		  "ldrex_spec strex_pass_spec strex_fail_spec strex_spec ld_spec st_spec ldst_spec "
		  "dp_spec ase_spec vfp_spec pc_write_spec crypto_spec br_immed_spec br_return_spec "
		  "br_indirect_spec - isb_spec dsb_spec dmb_spec csdb_spec - exc_undef exc_svc exc_pabort "
		  "exc_dabort - exc_irq exc_fiq exc_smc - exc_hvc exc_trap_pabort exc_trap_dabort "
		  "exc_trap_other exc_trap_irq exc_trap_fiq rc_ld_spec rc_st_spec" },
	{ 0x00a0, "l3d_cache_rd l3d_cache_wr l3d_cache_refill_rd l3d_cache_refill_wr - - "
		  "l3d_cache_wb_victim l3d_cache_wb_clean l3d_cache_inval" },
	{ 0x4000, "sample_pop sample_feed sample_filtrate sample_collision cnt_cycles stall_backend_mem "
		  "l1i_cache_lmiss - - l2d_cache_lmiss_rd l2i_cache_lmiss l3d_cache_lmiss_rd trb_wrap - "
		  "trb_trig - trcextout0 trcextout1 trcextout2 trcextout3" },
	{ 0x4018, "cti_trigout4 cti_trigout5 cti_trigout6 cti_trigout7" },
	{ 0x4020, "ldst_align_lat ld_align_lat st_align_lat - mem_access_checked mem_access_checked_rd "
		  "mem_access_checked_wr" },
	{ 0x8000, "simd_inst_retired - sve_inst_retired - simd_inst_spec ase_inst_spec sve_inst_spec "
		  "ase_sve_inst_spec uop_spec" },
	{ 0x800e, "sve_math_spec - fp_spec ase_fp_spec sve_fp_spec ase_sve_fp_spec fp_hp_spec "
		  "ase_fp_hp_spec sve_fp_hp_spec ase_sve_fp_hp_spec fp_sp_spec ase_fp_sp_spec "
		  "sve_fp_sp_spec ase_sve_fp_sp_spec fp_dp_spec ase_fp_dp_spec sve_fp_dp_spec "
		  "ase_sve_fp_dp_spec fp_div_spec ase_fp_div_spec sve_fp_div_spec ase_sve_fp_div_spec "
		  "fp_sqrt_spec ase_fp_sqrt_spec sve_fp_sqrt_spec ase_sve_fp_sqrt_spec fp_fma_spec "
		  "ase_fp_fma_spec sve_fp_fma_spec ase_sve_fp_fma_spec fp_mul_spec ase_fp_mul_spec "
		  "sve_fp_mul_spec ase_sve_fp_mul_spec fp_addsub_spec ase_fp_addsub_spec "
		  "sve_fp_addsub_spec ase_sve_fp_addsub_spec fp_recpe_spec ase_fp_recpe_spec "
		  "sve_fp_recpe_spec ase_sve_fp_recpe_spec fp_cvt_spec ase_fp_cvt_spec sve_fp_cvt_spec "
		  "ase_sve_fp_cvt_spec sve_fp_areduce_spec ase_fp_preduce_spec sve_fp_vreduce_spec "
		  "ase_sve_fp_vreduce_spec int_spec ase_int_spec sve_int_spec ase_sve_int_spec "
		  "int_div_spec int_div64_spec sve_int_div_spec sve_int_div64_spec int_mul_spec "
		  "ase_int_mul_spec sve_int_mul_spec ase_sve_int_mul_spec int_mul64_spec "
		  "sve_int_mul64_spec int_mulh64_spec sve_int_mulh64_spec" },
	{ 0x8058, "nonfp_spec ase_nonfp_spec sve_nonfp_spec ase_sve_nonfp_spec - ase_int_vreduce_spec "
		  "sve_int_vreduce_spec ase_sve_int_vreduce_spec sve_perm_spec" },
	{ 0x8065, "sve_xpipe_z2r_spec sve_xpipe_r2z_spec - sve_pgen_spec sve_pgen_flg_spec" },
	{ 0x806d, "sve_pperm_spec" },
	{ 0x8074, "sve_pred_spec sve_pred_empty_spec sve_pred_full_spec sve_pred_partial_spec - "
		  "sve_pred_not_full_spec - - sve_movprfx_spec sve_movprfx_z_spec sve_movprfx_m_spec "
		  "sve_movprfx_u_spec" },
	{ 0x8085, "ase_sve_ld_spec ase_sve_st_spec prf_spec - base_ld_reg_spec base_st_reg_spec" },
	{ 0x8091, "sve_ldr_reg_spec sve_str_reg_spec - - sve_ldr_preg_spec sve_str_preg_spec" },
	{ 0x809f, "sve_prf_contig_spec - sve_ldnt_contig_spec sve_stnt_contig_spec - - "
		  "ase_sve_ld_multi_spec ase_sve_st_multi_spec" },
	{ 0x80ad, "sve_ld_gather_spec sve_st_scatter_spec sve_prf_gather_spec" },
	{ 0x80bc, "sve_ldff_spec sve_ldff_fault_spec - - fp_scale_ops_spec fp_fixed_ops_spec "
		  "fp_hp_scale_ops_spec fp_hp_fixed_ops_spec fp_sp_scale_ops_spec fp_sp_fixed_ops_spec "
		  "fp_dp_scale_ops_spec fp_dp_fixed_ops_spec int_scale_ops_spec int_fixed_ops_spec" },
	{ 0x80e3, "ase_sve_int8_spec" },
	{ 0x80e7, "ase_sve_int16_spec" },
	{ 0x80eb, "ase_sve_int32_spec" },
	{ 0x80ef, "ase_sve_int64_spec" },
	{ 0x80f3, "ase_sve_fp_dot_spec" },
	{ 0x80f7, "ase_sve_fp_mmla_spec" },
	{ 0x80fb, "ase_sve_int_dot_spec" },
	{ 0x80ff, "ase_sve_int_mmla_spec" },
	{ 0x8108, "br_immed_taken_retired" },
	{ 0x810c, "br_indnr_taken_retired" },
	{ 0x8110, "br_immed_pred_retired br_immed_mis_pred_retired br_ind_pred_retired "
		  "br_ind_mis_pred_retired br_return_pred_retired br_return_mis_pred_retired "
		  "br_indnr_pred_retired br_indnr_mis_pred_retired br_taken_pred_retired "
		  "br_taken_mis_pred_retired br_skip_pred_retired br_skip_mis_pred_retired "
		  "br_pred_retired br_ind_retired - brb_filtrate inst_fetch_percyc mem_access_rd_percyc - "
		  "- inst_fetch" },
	{ 0x8128, "dtlb_walk_percyc itlb_walk_percyc sample_feed_br sample_feed_ld sample_feed_st "
		  "sample_feed_op sample_feed_event sample_feed_lat l1d_tlb_rw l1i_tlb_rd l1d_tlb_prfm "
		  "l1i_tlb_prfm dtlb_hwupd itlb_hwupd dtlb_step itlb_step dtlb_walk_large itlb_walk_large "
		  "dtlb_walk_small itlb_walk_small dtlb_walk_rw itlb_walk_rd dtlb_walk_prfm "
		  "itlb_walk_prfm l1d_cache_rw l1i_cache_rd l1d_cache_prfm l1i_cache_prfm l1d_cache_miss "
		  "l1i_cache_hwprf l1d_cache_refill_prfm l1i_cache_refill_prfm l2d_cache_rw l2i_cache_rd "
		  "l2d_cache_prfm - l2d_cache_miss - l2d_cache_refill_prfm" },
	{ 0x8152, "l3d_cache_miss - l1d_cache_hwprf l2d_cache_hwprf - - stall_frontend_membound "
		  "stall_frontend_l1i stall_frontend_l2i stall_frontend_mem stall_frontend_tlb" },
	{ 0x8160, "stall_frontend_cpubound stall_frontend_flow stall_frontend_flush stall_frontend_rename "
		  "stall_backend_membound stall_backend_l1d stall_backend_l2d stall_backend_tlb "
		  "stall_backend_st - stall_backend_cpubound stall_backend_busy stall_backend_ilock "
		  "stall_backend_rename stall_backend_atomic stall_backend_memcpyset - cas_near_pass "
		  "cas_near_spec cas_far_spec" },
	{ 0x8186, "uop_retired - dtlb_walk_block itlb_walk_block dtlb_walk_page itlb_walk_page" },
	{ 0x81b8, "l1i_cache_refill_hwprf" },
	{ 0x81bc, "l1d_cache_refill_hwprf l2d_cache_refill_hwprf - - l1i_cache_hit_rd" },
	{ 0x81c4, "l1d_cache_hit_rd l2d_cache_hit_rd - - l1d_cache_hit_wr l2d_cache_hit_wr" },
	{ 0x81d0, "l1i_cache_hit_rd_fprfm" },
	{ 0x81e0, "l1i_cache_hit_rd_fhwprf" },
	{ 0x8200, "l1i_cache_hit" },
	{ 0x8204, "l1d_cache_hit l2d_cache_hit - - l1i_cache_hit_prfm" },
	{ 0x8240, "l1i_lfb_hit_rd" },
	{ 0x8244, "l1d_lfb_hit_rd l2d_lfb_hit_rd - - l1d_lfb_hit_wr l2d_lfb_hit_wr" },
	{ 0x8250, "l1i_lfb_hit_rd_fprfm" },
	{ 0x8260, "l1i_lfb_hit_rd_fhwprf" },
	{ 0x8280, "l1i_cache_prf" },
	{ 0x8284, "l1d_cache_prf l2d_cache_prf - - l1i_cache_refill_prf" },
	{ 0x828c, "l1d_cache_refill_prf l2d_cache_refill_prf" },
	{ 0x829a, "ll_cache_refill" },
	{ 0x8320, "l1d_cache_refill_percyc l2d_cache_refill_percyc - - l1i_cache_refill_percyc" },
	{ 0x8431, "ase_fp_vreduce_spec sve_fp_preduce_spec" },
	{ 0x8443, "ase_fp_bf16_min_spec ase_fp_fp8_min_spec" },
	{ 0x844b, "ase_sve_fp_bf16_min_spec ase_sve_fp_fp8_min_spec" },
	{ 0x8463, "sve_fp_bf16_min_spec sve_fp_fp8_min_spec" },
	{ 0x8473, "fp_bf16_min_spec fp_fp8_min_spec" },
	{ 0x8483, "fp_bf16_fixed_min_ops_spec fp_fp8_fixed_min_ops_spec" },
	{ 0x848b, "fp_bf16_scale_min_ops_spec fp_fp8_scale_min_ops_spec" },
};

static void add_undescribed_events(struct table *table)
{
	for (size_t i = 0; i < ARRAY_SIZE(runs); i++) {
		CLEANUP(strings_release) struct strings names = { 0 };

		strings_split(&names, runs[i].names, " ");
		for (size_t k = 0; k < names.count; k++)
			if (!text_equal(names.items[k], "-") && !table_find_event(table, names.items[k]))
				table_put_event(table, &(struct event){ .name = names.items[k],
									.code = runs[i].first_code + k,
									.has_code = true });
	}
}

/* Loaded once, by the thread that reads configs. */
static const struct table *common_events(void)
{
	static const char *const sources[] = { "neoverse-v3", "armv8-recommended" };
	static struct table *table;

	if (table)
		return table;
	table = table_new();
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		CLEANUP(table_freep) struct table *source = NULL;

		if (table_builtin(sources[i], &source, NULL) < 0)
			continue;
		/* Between these two lie the codes that each core defines for itself. */
		for (size_t k = 0; k < source->n_events; k++)
			if (source->events[k].code < 0xc0 || source->events[k].code >= 0x4000)
				table_put_event(table, &source->events[k])->counted = false;
	}
	add_undescribed_events(table);
	return table;
}

const struct event *common_event_by_name(const char *name)
{
	const char *meaning = generic_event_meaning(name);

	return table_find_event(common_events(), meaning ? meaning : name);
}

const struct event *common_event_by_code(uint64_t code)
{
	const struct table *table = common_events();

	for (size_t i = 0; i < table->n_events; i++)
		if (table->events[i].code == code && table->events[i].mode == EVENT_MODE_ALL)
			return &table->events[i];
	return NULL;
}

const char *common_topdown_formula(const char *name)
{
	static const struct {
		const char *name, *formula;
	} metrics[] = {
		{ "frontend_bound", "100 * stall_slot_frontend / (#slots * cpu_cycles)" },
		{ "backend_bound", "100 * stall_slot_backend / (#slots * cpu_cycles)" },
		{ "retiring", "100 * op_retired / op_spec * (1 - stall_slot / (#slots * cpu_cycles))" },
		{ "bad_speculation",
		  "100 * (1 - op_retired / op_spec) * (1 - stall_slot / (#slots * cpu_cycles))" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(metrics); i++)
		if (strcasecmp(metrics[i].name, name) == 0)
			return metrics[i].formula;
	return NULL;
}
