/* A folder of profiles, each named for its time: 20261230T220000Z-60s.pb.gz. Other files are left alone. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* The caller frees it. */
char *profile_folder_path(const char *folder, int64_t start_unix_ns, int64_t duration_ns);

/* Removes the oldest profiles until the others take no more than `most_bytes`. The newest always stays. */
void profile_folder_prune(const char *folder, uint64_t most_bytes);

/* Adds the paths of those that reach into the `seconds` before `end`. NAN stands for the end of the newest.
 */
int profile_folder_select(const char *folder, double end, double seconds, struct strings *paths,
			  struct error *error);
