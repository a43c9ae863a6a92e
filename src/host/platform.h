/* What the firmware and /proc/cpuinfo say about the machine. */
#pragma once

#include "host/host.h"

/* The DMI or device-tree model, or an empty string. The caller frees it. */
char *platform_model(const struct host *host);

/* From /proc/cpuinfo; empty on most arm64 kernels. */
char *platform_cpu_model(const struct host *host);

/* A guess from the names that hypervisors give their machines: ARM has no register that tells. */
bool platform_is_virtual(const struct host *host);

/* The MIDR that the text of /proc/cpuinfo gives for a CPU, or 0. */
uint32_t cpuinfo_midr(const char *cpuinfo, int cpu);
