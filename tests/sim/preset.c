/* Hosts that tests ask for by name. */
#include "sim/kind.h"

/* kvm_pmu_get_pmceid() leaves these out, and the guest can count them. */
#define KVM_GUEST .hides_slots = true, .unlisted = "stall_slot_backend stall_slot_frontend stall_slot"

/* AWS publishes no list for its smaller sizes, so this one is made up: some events are hidden, some only
 * silent. */
#define SMALL_GRAVITON                                                                                       \
	.midr = 0x410fd4f1, KVM_GUEST, .lacks = "stall_backend_mem",                                         \
	.filtered = "op_retired op_spec stall_slot_backend stall_slot_frontend stall_slot ll_cache_rd "      \
		    "ll_cache_miss_rd itlb_walk"

enum { TRAP_NS = 2000 };

static const struct {
	const char *name;
	struct sim_cores first, second; /* where there is a second, each has half of the CPUs */
	const char *vendor, *product;
	int64_t trap_ns;
	size_t page_size;
} presets[] = {
	{ "n1", .first = { .midr = 0x413fd0c1 } },
	{ "v1", .first = { .midr = 0x411fd401 } },
	{ "n2", .first = { .midr = 0x410fd493 } },
	{ "n2-r0p0", .first = { .midr = 0x410fd490 } },
	{ "v2", .first = { .midr = 0x410fd4f1 } },
	{ "n3", .first = { .midr = 0x410fd8e0 } },
	{ "v3", .first = { .midr = 0x410fd841 } },
	{ "big-little", .first = { .pmu = "armv8_cortex_a55", .midr = 0x412fd050 },
	  .second = { .pmu = "armv8_cortex_a76", .midr = 0x414fd0b0 } },
	{ "guest", .first = { .midr = 0x410fd4f1, .counters = 2, .hides_slots = true },
	  .vendor = "Amazon EC2", .product = "c8g.large" },
	{ "graviton-small", .first = { SMALL_GRAVITON, .counters = 3 }, .vendor = "Amazon EC2",
	  .product = "m8g.large", .trap_ns = TRAP_NS },
	{ "graviton-small-2", .first = { SMALL_GRAVITON, .counters = 3, .avoids_cycle_counter = true },
	  .vendor = "Amazon EC2", .product = "m8g.medium", .trap_ns = TRAP_NS },
	{ "graviton-large", .first = { .midr = 0x410fd4f1, KVM_GUEST, .counters = 6 }, .vendor = "Amazon EC2",
	  .product = "m8g.24xlarge", .trap_ns = TRAP_NS },
	{ "cobalt", .first = { .midr = 0x6d0fd490, KVM_GUEST }, .vendor = "Microsoft Corporation",
	  .product = "Virtual Machine", .trap_ns = TRAP_NS },
	{ "c4a",
	  .first = { .midr = 0x410fd4f1,
		     KVM_GUEST,
		     .filtered = "ll_cache_rd ll_cache_miss_rd l3d_cache l3d_cache_refill" },
	  .vendor = "Google", .product = "Google Compute Engine", .trap_ns = TRAP_NS },
	{ "grace", .first = { .midr = 0x410fd4f0 }, .vendor = "NVIDIA", .product = "Grace",
	  .page_size = 64 << 10 },
	{ "kvm-host", .first = { .midr = 0x413fd0c1 }, .vendor = "Ampere", .product = "Altra" },
	{ "old-kernel", .first = { .midr = 0x411fd401,
				   .hides_slots = true,
				   .unlisted = "op_retired op_spec stall_slot_backend stall_slot_frontend "
					       "stall_slot stall_backend_mem" } },
	{ "qemu",
	  .first = { .pmu = "armv8_pmuv3",
		     .midr = 0x414fd0c1,
		     .only = "cpu_cycles inst_retired stall_frontend stall_backend" },
	  .vendor = "QEMU", .product = "QEMU Virtual Machine" },
	{ "armv7", .first = { .driver = SIM_DRIVER_ARMV7, .pmu = "armv7_cortex_a15", .midr = 0x414fc0f0 } },
	{ "m1",
	  .first = { .driver = SIM_DRIVER_APPLE,
		     .pmu = "apple_icestorm_pmu",
		     .midr = 0x611f0221,
		     .counters = 10 },
	  .second = { .driver = SIM_DRIVER_APPLE,
		      .pmu = "apple_firestorm_pmu",
		      .midr = 0x611f0231,
		      .counters = 10 } },
	{ "x86", .first = { .driver = SIM_DRIVER_X86, .pmu = "cpu", .counters = 6 } },
	{ "no-pmu", .first = { .driver = SIM_DRIVER_NONE, .midr = 0x413fd0c1 }, .vendor = "QEMU",
	  .product = "KVM Virtual Machine" },
};

static struct sim_cores complete(struct sim_cores cores, int cpus)
{
	cores.cpus = cpus;
	cores.pmu = cores.pmu ? cores.pmu : "armv8_pmuv3_0";
	cores.counters = cores.counters ? cores.counters : 7;
	return cores;
}

struct sim_machine sim_preset(const char *name, int cpus)
{
	for (size_t i = 0; i < ARRAY_SIZE(presets); i++) {
		int second = presets[i].second.pmu ? cpus / 2 : 0;

		if (text_equal(presets[i].name, name))
			return (struct sim_machine){
				.cores = { complete(presets[i].first, cpus - second),
					   complete(presets[i].second, second) },
				.vendor = presets[i].vendor,
				.product = presets[i].product,
				.page_size = presets[i].page_size,
				.trap_ns = presets[i].trap_ns,
				.paranoid = 2,
			};
	}
	sim_abort("there is no preset called %s", name);
}

struct host sim_boot_preset(const char *name, int cpus)
{
	struct sim_machine machine = sim_preset(name, cpus);

	return sim_boot(&machine);
}
