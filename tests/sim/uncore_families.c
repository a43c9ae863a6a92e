/* Names, formats, codes and limits from Linux's drivers/perf/: of 6.1, and of later kernels for Grace and
 * HN-S. */
#include "base/mem.h"
#include "sim/uncore.h"

#define MISSES                                                                                               \
	{                                                                                                    \
		.lookups = 1, .hits = -1                                                                     \
	}
#define CYCLES                                                                                               \
	{                                                                                                    \
		.seconds = 1e9                                                                               \
	}

/* One request in five to memory is turned away and sent again. */
#define MESH_REQUESTS                                                                                        \
	{                                                                                                    \
		.read = 1.25 / 64, .written = 1.25 / 64                                                      \
	}
#define MESH_RETRIES                                                                                         \
	{                                                                                                    \
		.read = 0.25 / 64, .written = 0.25 / 64                                                      \
	}

#define CMN_FORMATS                                                                                          \
	"type=config:0-15 eventid=config:16-26 occupid=config:27-30 bynodeid=config:31 nodeid=config:32-47"

static const struct sim_uncore_event cmn_hnf[] = {
	{ "dtc_cycles", "type=0x3", { 0x3 }, CYCLES },
	{ "hnf_cache_miss", "type=0x5,eventid=0x1", { 0x10005 }, MISSES },
	{ "hnf_slc_sf_cache_access", "type=0x5,eventid=0x2", { 0x20005 }, { .lookups = 1 } },
	{ "hnf_pocq_retry", "type=0x5,eventid=0x4", { 0x40005 }, { .lookups = 0.1 } },
	{ "hnf_pocq_reqs_recvd", "type=0x5,eventid=0x5", { 0x50005 }, { .lookups = 2 } },
	{ "hnf_sf_hit", "type=0x5,eventid=0x6", { 0x60005 }, { .lookups = 0.5 } },
	{ "hnf_mc_retries", "type=0x5,eventid=0xc", { 0xc0005 }, MESH_RETRIES },
	{ "hnf_mc_reqs", "type=0x5,eventid=0xd", { 0xd0005 }, MESH_REQUESTS },
	{ "rnid_rxdat_flits", "type=0xa,eventid=0x4", { 0x4000a }, { .seconds = 1e6 } },
	{ 0 },
};

static const struct sim_uncore_event cmn_hns[] = {
	{ "hns_cache_miss_all", "type=0x200,eventid=0x1,occupid=0x0", { 0x10200 }, MISSES },
	{ "hns_slc_sf_cache_access_all",
	  "type=0x200,eventid=0x2,occupid=0x0",
	  { 0x20200 },
	  { .lookups = 1 } },
	{ "hns_mc_retries_local", "type=0x200,eventid=0xc", { 0xc0200 }, MESH_RETRIES },
	{ "hns_mc_reqs_local_all", "type=0x200,eventid=0xd,occupid=0x0", { 0xd0200 }, { .read = 2.0 / 64 } },
	{ "hns_mc_reqs_local_sn", "type=0x200,eventid=0xd,occupid=0x1", { 0x80d0200 }, MESH_REQUESTS },
	{ 0 },
};

static const struct sim_uncore_event dsu[] = {
	{ "cycles", "event=0x11", { 0x11 }, CYCLES },
	{ "l3d_cache_refill", "event=0x2a", { 0x2a }, MISSES },
	{ "l3d_cache", "event=0x2b", { 0x2b }, { .lookups = 1 } },
	{ 0 },
};

static const struct sim_uncore_event smmu[] = {
	{ "cycles", "event=0x00", { 0 }, CYCLES },
	{ "transaction", "event=0x01", { 1 }, { .lookups = 1 } },
	{ "tlb_miss", "event=0x02", { 2 }, MISSES },
	{ 0 },
};

static const struct sim_uncore_event dmc620[] = {
	{ "clkdiv2_cycle_count", "event=0x0,clkdiv2=0x1", { 0, 0, 0x200 }, CYCLES },
	{ "clkdiv2_rdwr",
	  "event=0x12,clkdiv2=0x1",
	  { 0, 0, 0x290 },
	  { .read = 1.0 / 64, .written = 1.0 / 64 } },
	{ NULL, "", { 1, 0, 0x290 }, { .read = 1.0 / 64 } },
	{ NULL, "", { 1, 1, 0x290 }, { .written = 1.0 / 64 } },
	{ 0 },
};

static const struct sim_uncore_event ampere_mcu[] = {
	{ "rd_sent", "event=0x3", { 0x3 }, { .read = 0.75 / 64 } },
	{ "rda_sent", "event=0x4", { 0x4 }, { .read = 0.25 / 64 } },
	{ "wr_sent", "event=0x5", { 0x5 }, { .written = 0.5 / 64 } },
	{ "wra_sent", "event=0x6", { 0x6 }, { .written = 0.5 / 64 } },
	{ 0 },
};

/* Without a filter, requests to the other socket are seen on both. */
static const struct sim_uncore_event vera[] = {
	{ "mem_bytes_rd", "event=0x123", { 0x123 }, { .read = 1.25 } },
	{ "mem_bytes_wr", "event=0x124", { 0x124 }, { .written = 1.25 } },
	{ NULL, "", { 0x123, 1 << 8 }, { .read = 1 } },
	{ NULL, "", { 0x124, 1 << 8 }, { .written = 1 } },
	{ 0 },
};

static const struct sim_uncore_event grace[] = {
	{ "scf_cache_refill", "event=0xf1", { 0xf1 }, MISSES },
	{ "scf_cache", "event=0xf2", { 0xf2 }, { .lookups = 1 } },
	{ "cmem_rd_data", "event=0x1a5", { 0x1a5 }, { .read = 1.0 / 32 } },
	{ "cmem_wr_total_bytes", "event=0x1db", { 0x1db }, { .written = 1 } },
	{ "cycles", "event=0x100000000", { UINT64_C(1) << 32 }, CYCLES },
	{ 0 },
};

static const struct sim_uncore_event yitian[] = {
	{ "hif_wr", "config=0x1", { 1 }, { .written = 0.8 / 64 } },
	{ "hif_rd", "config=0x2", { 2 }, { .read = 1.0 / 64 } },
	{ "hif_rmw", "config=0x3", { 3 }, { .written = 0.2 / 64 } },
	{ "cycle", "config=0x80", { 0x80 }, CYCLES },
	{ 0 },
};

static const struct sim_uncore_event hisi_ddr[] = {
	{ "flux_wr", "config=0x0", { 0 }, { .written = 1.0 / 32 } },
	{ "flux_rd", "config=0x1", { 1 }, { .read = 1.0 / 32 } },
	{ 0 },
};

static const struct sim_uncore_event hisi_ddr_v2[] = {
	{ "cycles", "config=0x0", { 0 }, CYCLES },
	{ "flux_wr", "config=0x83", { 0x83 }, { .written = 1.0 / 32 } },
	{ "flux_rd", "config=0x84", { 0x84 }, { .read = 1.0 / 32 } },
	{ 0 },
};

static const struct sim_uncore_event hisi_l3[] = {
	{ "rd_cpipe", "config=0x0", { 0 }, { .lookups = 1 } },
	{ "rd_hit_cpipe", "config=0x2", { 2 }, { .hits = 1 } },
	{ 0 },
};

static const struct sim_uncore_event hisi_l3_v2[] = {
	{ "l3c_hit", "config=0x48", { 0x48 }, { .hits = 1 } },
	{ "cycles", "config=0x7f", { 0x7f }, CYCLES },
	{ "l3c_ref", "config=0xb8", { 0xb8 }, { .lookups = 1 } },
	{ 0 },
};

/* Without a mask, the AXI events count for the master with ID 0: the cores, which make half of the traffic.
 */
#define IMX8_EVENTS(bytes_per_cycle, bytes_per_axi_count)                                                    \
	{                                                                                                    \
		{ "cycles", "event=0x00", { 0 }, CYCLES },                                                   \
			{ "read-cycles", "event=0x2a", { 0x2a }, { .read = 1.0 / (bytes_per_cycle) } },      \
			{ "write-cycles", "event=0x2b", { 0x2b }, { .written = 1.0 / (bytes_per_cycle) } },  \
			{ "read", "event=0x35", { 0x35 }, { .read = 1.0 / 64 } },                            \
			{ "write", "event=0x38", { 0x38 }, { .written = 1.0 / 64 } },                        \
			{ "axid-read", "event=0x41", { 0x41 }, { .read = 0.5 / (bytes_per_axi_count) } },    \
			{ "axid-write",                                                                      \
			  "event=0x42",                                                                      \
			  { 0x42 },                                                                          \
			  { .written = 0.5 / (bytes_per_axi_count) } },                                      \
			{ NULL, "", { 0x41, 0xffff0000 }, { .read = 1.0 / (bytes_per_axi_count) } },         \
			{ NULL, "", { 0x42, 0xffff0000 }, { .written = 1.0 / (bytes_per_axi_count) } },      \
		{                                                                                            \
			0                                                                                    \
		}                                                                                            \
	}

#define IMX8_FORMATS "event=config:0-7 axi_id=config1:0-15 axi_mask=config1:16-31"

static const struct sim_uncore_event imx8_wide[] = IMX8_EVENTS(16, 64);
static const struct sim_uncore_event imx8_narrow[] = IMX8_EVENTS(8, 64);
static const struct sim_uncore_event imx8_plus[] = IMX8_EVENTS(16, 1);

#define NAMER(function, ...)                                                                                 \
	static char *function(int socket, __attribute__((unused)) int index)                                 \
	{                                                                                                    \
		return xasprintf(__VA_ARGS__);                                                               \
	}

NAMER(name_cmn, "arm_cmn_%d", socket)
NAMER(name_dsu, "arm_dsu_%d", 2 * socket + index)
NAMER(name_smmu, "smmuv3_pmcg_%x", 0x3bffe002 + 0x40000000U * (unsigned)socket + 0x40 * (unsigned)index)
NAMER(name_dmc620, "arm_dmc620_%d0008c%03x", 1 + 4 * socket, 0x100 * index)
NAMER(name_ampere_mcu, "ampere_mcu_pmu_%d", 8 * socket + index)
NAMER(name_vera, "nvidia_ucf_pmu_%d", socket)
NAMER(name_grace, "nvidia_scf_pmu_%d", socket)
NAMER(name_yitian, "ali_drw_%x", 0x21000 + 0x40000000 * socket + 0x2000 * (index / 2) + 0x80 * (index % 2))
NAMER(name_hisi_ddr, "hisi_sccl%d_ddrc%d", 1 + 4 * socket + 2 * (index / 4), index % 4)
NAMER(name_hisi_ddr_v2, "hisi_sccl%d_ddrc%d_%d", 1 + 4 * socket, index / 2, index % 2)
NAMER(name_hisi_l3, "hisi_sccl%d_l3c%d", 1 + 4 * socket + 2 * (index / 8), 16 * socket + index)
NAMER(name_imx8, "imx8_ddr%d", socket)

#define CMN (QUIRK_RETURNS_HOME | QUIRK_LISTED_ONLY)
#define HISI (QUIRK_STAYS_HOME | QUIRK_MINUS_ONE)

const struct sim_uncore_family sim_uncore_families[] = {
	{ "cmn-600", name_cmn, 1, 4, CMN, NULL, CMN_FORMATS, cmn_hnf }, /* 6.1 gives no identifier */
	{ "cmn-650", name_cmn, 1, 4, CMN, "43602", CMN_FORMATS, cmn_hnf },
	{ "cmn-700", name_cmn, 1, 4, CMN, "43c01", CMN_FORMATS, cmn_hnf },
	{ "cmn-700-hns", name_cmn, 1, 4, CMN, "43c03", CMN_FORMATS, cmn_hns },
	{ "dsu", name_dsu, 2, 6, QUIRK_STAYS_HOME, NULL, "event=config:0-31", dsu },
	{ "smmuv3", name_smmu, 3, 4, QUIRK_LISTED_ONLY, NULL,
	  "event=config:0-15 filter_stream_id=config1:0-31 filter_span=config1:32 filter_enable=config1:33",
	  smmu },
	{ "dmc-620", name_dmc620, 8, 1, QUIRK_NO_CPUMASK, NULL,
	  "mask=config:0-44 match=config1:0-44 invert=config2:0 incr=config2:1-2 event=config2:3-8 "
	  "clkdiv2=config2:9",
	  dmc620 },
	{ "ampere-mcu", name_ampere_mcu, 8, 6, QUIRK_STAYS_HOME, NULL, "event=config:0-32", ampere_mcu },
	{ "vera", name_vera, 1, 6, QUIRK_STAYS_HOME, NULL, "event=config:0-32 dst_loc_cmem=config1:8", vera },
	{ "grace", name_grace, 1, 6, QUIRK_STAYS_HOME, NULL, "event=config:0-32", grace },
	{ "yitian", name_yitian, 8, 1, QUIRK_OPEN_RESETS, NULL, "event=config:0-7", yitian },
	{ "hisi-ddr", name_hisi_ddr, 8, 8, HISI | QUIRK_FIXED_COUNTERS, "0x00000000", "event=config:0-4",
	  hisi_ddr },
	{ "hisi-ddr-v2", name_hisi_ddr_v2, 8, 8, HISI, "0x00000030", "event=config:0-7", hisi_ddr_v2 },
	{ "hisi-l3", name_hisi_l3, 16, 8, HISI, "0x00000000", "event=config:0-7", hisi_l3 },
	{ "hisi-l3-v2", name_hisi_l3, 16, 8, HISI, "0x00000030",
	  "event=config:0-7 tt_core=config1:0-7 tt_req=config1:8-10", hisi_l3_v2 },
	{ "imx8mm", name_imx8, 1, 3, QUIRK_AXI_FILTER, "i.MX8MM", IMX8_FORMATS, imx8_wide },
	{ "imx8mq", name_imx8, 1, 3, QUIRK_AXI_FILTER, "i.MX8MQ", IMX8_FORMATS, imx8_wide },
	{ "imx8mn", name_imx8, 1, 3, QUIRK_AXI_FILTER, "i.MX8MN", IMX8_FORMATS, imx8_narrow },
	{ "imx8mp", name_imx8, 1, 3, QUIRK_AXI_FILTER, "i.MX8MP", IMX8_FORMATS, imx8_plus },
	{ 0 },
};
