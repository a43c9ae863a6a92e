#include "analysis/bottleneck.h"

#include <math.h>
#include <stdio.h>

#include "base/text.h"

enum cause {
	UNKNOWN,
	UNCERTAIN,
	IDLE,
	NONE,
	KERNEL,
	BRANCHES,
	FRONTEND,
	CODE_CACHE,
	CODE_TLB,
	BACKEND,
	MEMORY,
	DATA_CACHE,
	DATA_TLB,
	CORE,
};

static const struct {
	const char *kind, *title, *advice;
} causes[] = {
	[UNKNOWN] = { "unknown", "No verdict", "Compare IPC with a host or a day that was fast." },
	[UNCERTAIN] = { "unknown", "No verdict", "Count for longer, or count fewer metrics with --metrics." },
	[IDLE] = { "idle", "Idle", "The ratios mean little until there is load." },
	[NONE] = { "none", "No bottleneck",
		   "To go faster, run fewer instructions: profile, and vectorize hot loops." },
	[KERNEL] = { "kernel", "Kernel-bound",
		     "Try fewer system calls, page faults and context switches; perf top shows which." },
	[BRANCHES] = { "branches", "Branch-bound",
		       "Try a profile-guided build, sorted input or branchless code." },
	[FRONTEND] = { "frontend", "Frontend-bound", "Try a profile-guided or link-time optimized build." },
	[CODE_CACHE] = { "instruction-cache", "Instruction-cache-bound",
			 "Try a profile-guided build or BOLT, or a smaller JIT code cache." },
	[CODE_TLB] = { "instruction-tlb", "Instruction-TLB-bound", "Try huge pages for code." },
	[BACKEND] = { "backend", "Backend-bound", "Find the instructions that wait with perf record." },
	[MEMORY] = { "memory", "Memory-bound", "Try a denser data layout, huge pages or NUMA pinning." },
	[DATA_CACHE] = { "data-cache", "Data-cache-bound",
			 "Try smaller blocks of data, and less sharing between threads." },
	[DATA_TLB] = { "data-tlb", "Data-TLB-bound", "Try huge pages for the heap." },
	[CORE] = { "core", "Core-bound",
		   "Try -mcpu for this core, LSE atomics, and fewer divisions and dependency chains." },
};

/* A metric that points to a cause when it is high. Each list ends with an empty one. */
struct clue {
	const char *metric;
	const char *words; /* after the value */
	enum cause cause;
};

static const struct clue kernel_clues[] = {
	{ "kernel_cycles_ratio", "of cycles are in the kernel", KERNEL },
	{ 0 },
};

static const struct clue slot_clues[] = {
	{ "topdown_backend_bound_ratio", "of slots wait in the backend", BACKEND },
	{ "topdown_frontend_bound_ratio", "of slots wait for instructions", FRONTEND },
	{ "topdown_bad_speculation_ratio", "of slots are thrown away", BRANCHES },
	{ 0 },
};

static const struct clue stall_clues[] = {
	{ "backend_stall_ratio", "of cycles stall in the backend", BACKEND },
	{ "frontend_stall_ratio", "of cycles wait for instructions", FRONTEND },
	{ 0 },
};

/* These three start with the miss that costs most. */
static const struct clue data_clues[] = {
	{ "backend_memory_stall_ratio", "of cycles wait for memory", MEMORY },
	{ "llc_read_mpki", "last-level misses per 1,000 instructions", MEMORY },
	{ "dtlb_mpki", "data TLB walks per 1,000 instructions", DATA_TLB },
	{ "l2_mpki", "L2 misses per 1,000 instructions", DATA_CACHE },
	{ "l1d_mpki", "L1 data misses per 1,000 instructions", DATA_CACHE },
	{ 0 },
};

enum { MEMORY_CLUES = 2 }; /* the first of data_clues */

static const struct clue code_clues[] = {
	{ "itlb_mpki", "instruction TLB walks per 1,000 instructions", CODE_TLB },
	{ "l1i_mpki", "L1 instruction misses per 1,000 instructions", CODE_CACHE },
	{ 0 },
};

static const struct clue branch_clues[] = {
	{ "branch_mpki", "mispredicts per 1,000 instructions", BRANCHES },
	{ "speculated_branch_mpki", "mispredicts per 1,000 instructions", BRANCHES },
	{ 0 },
};

static const struct clue *first_high(const struct readings *readings, const struct clue *clue)
{
	while (clue->metric && !readings_are_high(readings, clue->metric))
		clue++;
	return clue->metric ? clue : NULL;
}

static const struct clue *largest_high(const struct readings *readings, const struct clue *clues)
{
	const struct clue *largest = first_high(readings, clues);

	for (const struct clue *clue = largest; clue; clue = first_high(readings, clue + 1))
		if (readings_get(readings, clue->metric) > readings_get(readings, largest->metric))
			largest = clue;
	return largest;
}

static bool knows(const struct readings *readings, const char *metric)
{
	return !isnan(readings_get(readings, metric));
}

static void cite(struct buf *evidence, const struct readings *readings, const struct clue *clue)
{
	double value = readings_get(readings, clue->metric);

	buf_add_text(evidence, evidence->length ? "; " : "");
	if (reading_is_share(clue->metric))
		buf_printf(evidence, "%.0f%% %s", 100 * MIN(value, 1), clue->words);
	else
		buf_printf(evidence, "%.1f %s", value, clue->words);
}

/* A loss that may be high, or the largest, as far as the errors of multiplexing let one tell. */
static const struct clue *find_doubt(const struct readings *readings, const struct clue *clues,
				     const struct clue *largest)
{
	for (const struct clue *clue = clues; clue->metric; clue++) {
		double value = readings_get(readings, clue->metric),
		       margin = readings_margin(readings, clue->metric);

		if (clue == largest || !reading_is_high(clue->metric, value + margin))
			continue;
		if (!largest || readings_get(readings, largest->metric) - value <
					hypot(margin, readings_margin(readings, largest->metric)))
			return clue;
	}
	return NULL;
}

/* The miss behind the loss at one end of the pipeline. Where stalls are UNKNOWN it may be at either. */
static const struct clue *find_miss(const struct readings *readings, enum cause end)
{
	bool seldom_waits_for_memory =
		readings_get(readings, "backend_memory_stall_ratio") < thresholds.rare_memory_stall_ratio;
	const struct clue *clue = NULL;

	if (end == BACKEND || end == UNKNOWN)
		clue = first_high(readings, data_clues + (seldom_waits_for_memory ? MEMORY_CLUES : 0));
	if (!clue && (end == FRONTEND || end == UNKNOWN))
		clue = first_high(readings, code_clues);
	if (!clue && end != BACKEND)
		clue = first_high(readings, branch_clues);
	return clue;
}

static bool rules_out_caches(const struct readings *readings)
{
	return readings_get(readings, "l1d_mpki") < thresholds.harmless_l1d_mpki &&
	       readings_get(readings, "l2_mpki") < thresholds.harmless_l2_mpki;
}

static enum cause judge(const struct readings *readings, struct buf *evidence)
{
	double shares[TOPDOWN_PARTS];
	bool has_topdown = readings_topdown(readings, shares);
	bool has_stalls = knows(readings, "backend_stall_ratio") && knows(readings, "frontend_stall_ratio");
	const struct clue *loss = first_high(readings, kernel_clues);

	if (readings_are_idle(readings)) {
		buf_printf(evidence, "%.0f million cycles a second on %u CPU%s",
			   readings->cycles_per_second / 1e6, readings->cpus, plural_s(readings->cpus));
		return IDLE;
	}
	if (loss) {
		cite(evidence, readings, loss);
		return KERNEL;
	}
	if (has_topdown && shares[0] >= thresholds.good_retiring_ratio) {
		buf_printf(evidence, "%.0f%% of slots do useful work", 100 * MIN(shares[0], 1));
		return NONE;
	}
	loss = largest_high(readings, has_topdown ? slot_clues : stall_clues);

	const struct clue *doubt = find_doubt(readings, has_topdown ? slot_clues : stall_clues, loss);

	if (doubt) {
		cite(evidence, readings, doubt);
		buf_printf(evidence, ", give or take %.0f points, which is too rough to tell",
			   ceil(100 * readings_margin(readings, doubt->metric)));
		return UNCERTAIN;
	}
	if (!loss && has_topdown) {
		buf_printf(evidence, "%.0f%% of slots do useful work, and no loss stands out",
			   100 * shares[0]);
		return NONE;
	}

	/* Stall ratios do not show the work that a mispredicted branch throws away. */
	enum cause end = loss ? loss->cause : has_stalls ? NONE : UNKNOWN;
	const struct clue *miss = find_miss(readings, end);

	if (loss)
		cite(evidence, readings, loss);
	if (miss) {
		cite(evidence, readings, miss);
		return miss->cause;
	}
	if (end == BACKEND && rules_out_caches(readings)) {
		buf_add_text(evidence, ", with few cache misses");
		return CORE;
	}
	if (end == NONE)
		buf_add_text(evidence, "the pipeline seldom stalls");
	if (end == UNKNOWN)
		buf_add_text(evidence, "stalls are not counted, and no miss rate that is counted is high");
	return end;
}

/* scripts/dashboards/rules.py takes the same steps in PromQL. */
struct bottleneck bottleneck_find(const struct readings *readings)
{
	CLEANUP(buf_release) struct buf evidence = { 0 };
	enum cause cause = judge(readings, &evidence);
	struct bottleneck bottleneck = { .kind = causes[cause].kind,
					 .title = causes[cause].title,
					 .advice = causes[cause].advice,
					 .is_problem = cause > NONE };

	snprintf(bottleneck.evidence, sizeof(bottleneck.evidence), "%s", buf_text(&evidence));
	return bottleneck;
}

void bottleneck_add_line(const struct bottleneck *bottleneck, struct buf *out)
{
	buf_printf(out, "%s: %s. %s", bottleneck->title, bottleneck->evidence, bottleneck->advice);
}
