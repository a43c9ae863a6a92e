/* Numbers as people write them. Each takes the whole text, ignores spaces around it, and is false on a fault.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)

static inline double ns_to_seconds(int64_t ns)
{
	return (double)ns * 1e-9;
}

/* Decimal, or hex after 0x. A leading 0 does not mean octal. */
bool parse_u64(const char *text, uint64_t *value);

/* As parse_u64(), or with k, M or G for powers of 1000, or Ki, Mi or Gi for powers of 1024. */
bool parse_count(const char *text, uint64_t *value);

/* Such as 512K, 4MB or 1GiB, all in powers of 1024. A bare number counts units of `bare_unit` bytes. */
bool parse_size(const char *text, uint64_t bare_unit, uint64_t *bytes);

/* Finite values only. */
bool parse_double(const char *text, double *value);

/* Such as 250ms, 1.5s or 1m30s; the units are ns, us, ms, s, m, h and d, or words such as min. */
bool parse_duration(const char *text, int64_t *ns);

/* A bare number of seconds. */
bool parse_seconds(const char *text, int64_t *ns);

/*
 * A moment, as Unix time: "2026-12-30 22:00", with a T, seconds and Z or +01:00 if wanted; "22:00", which is
 * the last such time; a number; "now", "-1h" or "1h ago". Without a zone it is local.
 */
bool parse_moment(const char *text, double now, double *moment);
#define MOMENT_EXAMPLES "'2026-12-30 22:00', 2026-12-30T22:00:00Z, 22:00 or -1h"

/* From 0.01% to 100%, or the same as a fraction. A bare 1 is refused: it may mean 1% as well as all. */
bool parse_share(const char *text, double *share);
