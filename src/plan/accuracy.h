/* What a plan's turns cost in accuracy. The constants are fitted to `make bench BENCHES=accuracy`. */
#pragma once

#include "base/parse.h"
#include "plan/plan.h"

/* An idle CPU and a large host are switched this often. */
#define LONGEST_AUTO_SLICE_NS NS_PER_SECOND

/* The longest slice that keeps the error of miss rates within 1%, where 20 interrupts a second allow it. */
int64_t accuracy_auto_slice_ns(const struct plan *plan, size_t n_cpus);

/* The share by which a miss rate over five minutes of bursty work is off, at the 95th percentile. */
double accuracy_expected_error(const struct plan *plan, size_t n_cpus, int64_t slice_ns);
