/* Prints the errors of multiplexing as a Markdown table. */
#include <math.h>
#include <stdio.h>

#include "unit/accuracy.h"

static void print_row(const struct trial *trial)
{
	struct accuracy errors = accuracy_measure(trial);

	printf("| %d | %u | %s | %.0f | %.2f | %.1f | %.1f | %.1f | %.1f | %.2f | %.0f | %.2f | %.1f |\n",
	       trial->cpus, trial->counters, work_names[trial->work], 1000 * errors.slice_seconds,
	       100 * errors.ipc.p95, 100 * errors.mpki.p95, 100 * errors.l2_mpki.p95,
	       100 * errors.topdown.p95, 100 * errors.total.p95,
	       100 * fmax(errors.ipc.bias, fmax(errors.mpki.bias, errors.topdown.bias)),
	       100 * errors.coverage, errors.width, errors.interrupts_per_second);
}

int main(void)
{
	static const struct trial hosts[] = {
		{ 2, 7, 0, 200 }, { 2, 3, 0, 200 }, { 2, 2, 0, 200 }, { 16, 7, 0, 100 }, { 192, 7, 0, 40 }
	};

	puts("| CPUs | Counters | Work | Slice, ms | IPC, % | Worst MPKI, % | L2 MPKI, % | Top-down, points "
	     "| Totals, % | Bias, % | Covered, % | Width | IPIs a second |");
	puts("|---:|---:|---|---:|---:|---:|---:|---:|---:|---:|---:|---:|---:|");
	for (size_t i = 0; i < ARRAY_SIZE(hosts); i++)
		for (struct trial trial = hosts[i]; trial.work < N_WORK_KINDS; trial.work++)
			print_row(&trial);
	puts("\n| CPUs | Counters | Work | Worst MPKI of the kernel's rotation, % |\n|---:|---:|---|---:|");
	for (size_t i = 0; i < 3; i++)
		printf("| 2 | %u | replayed | %.2f |\n", hosts[i].counters,
		       100 * accuracy_of_perf(&(struct trial){ 2, hosts[i].counters, WORK_REPLAYED, 20 })
				       .p95);
	return 0;
}
