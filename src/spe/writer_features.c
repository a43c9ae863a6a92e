/* What a perf.data says of its host. `perf c2c` needs the nodes, and `perf annotate` the architecture. */
#include <inttypes.h>

#include "base/cpulist.h"
#include "base/mem.h"
#include "base/parse.h"
#include "spe/writer.h"

static void add_u32(struct buf *body, uint32_t value)
{
	buf_add(body, &value, sizeof(value));
}

/* perf pads a text to a multiple of 64 bytes. */
static void add_text(struct buf *body, const char *text)
{
	size_t length = strlen(text), padded = (length / 64 + 1) * 64;

	add_u32(body, (uint32_t)padded);
	buf_add(body, text, length);
	for (; length < padded; length++)
		buf_add_char(body, '\0');
}

static void add_cpu_counts(struct buf *body, const char *online)
{
	struct cpulist cpus = { 0 };
	int last = 0;

	cpulist_parse(online, &cpus);
	for (int cpu = cpulist_next(&cpus, 0); cpu >= 0; cpu = cpulist_next(&cpus, cpu + 1))
		last = cpu;
	add_u32(body, (uint32_t)last + 1);
	add_u32(body, (uint32_t)cpulist_count(&cpus));
}

/* A node's memory, total and free, is left 0: nothing that reads SPE uses it. */
static void add_node(struct buf *body, uint32_t node, const char *cpus)
{
	add_u32(body, node);
	buf_add(body, (uint64_t[2]){ 0 }, 2 * sizeof(uint64_t));
	add_text(body, cpus);
}

static void add_nodes(struct buf *body, const struct host *host, const char *online)
{
	CLEANUP(strings_release) struct strings names = { 0 };
	CLEANUP(buf_release) struct buf nodes = { 0 };
	uint32_t count = 0;
	uint64_t node;
	char cpus[4096];

	host_list(&names, host->sysfs, "devices/system/node");
	for (size_t i = 0; i < names.count; i++) {
		if (text_after(names.items[i], "node") && parse_u64(names.items[i] + strlen("node"), &node) &&
		    host_read_text(cpus, sizeof(cpus), host->sysfs, "devices/system/node/%s/cpulist",
				   names.items[i]) >= 0) {
			add_node(&nodes, (uint32_t)node, cpus);
			count++;
		}
	}
	if (!count)
		add_node(&nodes, 0, online);
	add_u32(body, MAX(count, 1U));
	buf_add(body, nodes.data, nodes.length);
}

uint64_t spe_writer_format_features(const struct spe_writer *writer, const struct host *host, uint32_t midr,
				    struct buf *out)
{
	struct buf features[PERFDATA_FEATURE_AUXTRACE + 1] = { 0 };
	CLEANUP(freep) char *cpuid = xasprintf("0x%016" PRIx32, midr);
	char release[128] = "", online[4096] = "";
	uint64_t bits = 0;

	if (host_read_text(release, sizeof(release), host->procfs, "sys/kernel/osrelease") >= 0)
		add_text(&features[PERFDATA_FEATURE_OSRELEASE], release);
	add_text(&features[PERFDATA_FEATURE_ARCH], "aarch64");
	if (midr)
		add_text(&features[PERFDATA_FEATURE_CPUID], cpuid);
	if (host_read_text(online, sizeof(online), host->sysfs, "devices/system/cpu/online") >= 0) {
		add_cpu_counts(&features[PERFDATA_FEATURE_NRCPUS], online);
		add_nodes(&features[PERFDATA_FEATURE_NUMA_TOPOLOGY], host, online);
	}
	buf_add(&features[PERFDATA_FEATURE_AUXTRACE], &(uint64_t){ writer->n_chunks }, sizeof(uint64_t));
	if (writer->n_chunks)
		buf_add(&features[PERFDATA_FEATURE_AUXTRACE], writer->chunks,
			writer->n_chunks * sizeof(*writer->chunks));
	for (size_t i = 0; i < ARRAY_SIZE(features); i++)
		bits |= (uint64_t)(features[i].length > 0) << i;

	struct perfdata_section section = {
		writer->end + (size_t)__builtin_popcountll(bits) * sizeof(section), 0
	};

	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		section = (struct perfdata_section){ section.offset + section.size, features[i].length };
		if (section.size)
			buf_add(out, &section, sizeof(section));
	}
	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		buf_add(out, buf_text(&features[i]), features[i].length);
		buf_release(&features[i]);
	}
	return bits;
}
