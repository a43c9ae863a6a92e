#include "host/platform.h"

#include "base/mem.h"

#define DMI "class/dmi/id/"
#define DEVICE_TREE "firmware/devicetree/base/"

char *platform_model(const struct host *host)
{
	static const char *const files[] = { DMI "product_name", "devices/virtual/dmi/id/product_name",
					     DEVICE_TREE "model", DEVICE_TREE "compatible" };
	char model[128];

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		if (host_read_text(model, sizeof(model), host->sysfs, "%s", files[i]) == 0 && model[0])
			return xstrdup(model);
	return xstrdup("");
}

char *platform_cpu_model(const struct host *host)
{
	char first_cpu[4096];

	host_read_text(first_cpu, sizeof(first_cpu), host->procfs, "cpuinfo");

	const char *name = text_after(strstr(first_cpu, "model name\t: ") ?: "", "model name\t: ") ?: "";

	return xstrndup(name, strcspn(name, "\n"));
}

static bool has_hypervisor_flag(const struct host *host)
{
	char first_cpu[4096];

	host_read_text(first_cpu, sizeof(first_cpu), host->procfs, "cpuinfo");
	return strstr(first_cpu, " hypervisor") != NULL;
}

bool platform_is_virtual(const struct host *host)
{
	static const char *const signs[] = { "QEMU",      "KVM",        "Amazon EC2", "Google Compute Engine",
					     "VMware",    "Xen",        "OpenStack",  "Alibaba Cloud ECS",
					     "Parallels", "dummy-virt", "Virtual",    "Cloud Hypervisor" };
	CLEANUP(freep) char *model = platform_model(host);
	char vendor[128], xen[32];

	host_read_text(vendor, sizeof(vendor), host->sysfs, DMI "sys_vendor");
	if (strstr(model, ".metal"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (strstr(model, signs[i]) || strstr(vendor, signs[i]))
			return true;
	return host_read_text(xen, sizeof(xen), host->sysfs, "hypervisor/type") == 0 ||
	       host_has(host->sysfs, DEVICE_TREE "hypervisor") || has_hypervisor_flag(host);
}

uint32_t cpuinfo_midr(const char *cpuinfo, int cpu)
{
	enum { ARCHITECTURE = 0xf << 16 };
	static const struct {
		const char *key;
		unsigned shift, mask;
	} fields[] = { { "CPU implementer", 24, 0xff },
		       { "CPU variant", 20, 0xf },
		       { "CPU part", 4, 0xfff },
		       { "CPU revision", 0, 0xf } };
	uint32_t midr = 0;
	bool is_ours = false;

	for (const char *line = cpuinfo; *line; line += strcspn(line, "\n"), line += *line != '\0') {
		const char *colon = line + strcspn(line, ":\n");

		if (*colon != ':')
			continue;

		unsigned long value = strtoul(colon + 1, NULL, 0);

		if (text_after(line, "processor"))
			is_ours = value == (unsigned long)cpu;
		for (size_t i = 0; is_ours && i < ARRAY_SIZE(fields); i++)
			if (text_after(line, fields[i].key))
				midr |= (uint32_t)(value & fields[i].mask) << fields[i].shift;
	}
	return midr ? midr | ARCHITECTURE : 0;
}
