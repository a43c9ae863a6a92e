#include "profile/folder.h"

#include <math.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/parse.h"
#include "host/host.h"

#define START_FORMAT "%Y%m%dT%H%M%SZ"
#define SUFFIX "s.pb.gz"

struct dated_profile {
	char *path;
	double start, end;
};

struct dated_profiles {
	struct dated_profile *items; /* the oldest first */
	size_t count;
};

static void dated_profiles_release(struct dated_profiles *profiles)
{
	for (size_t i = 0; i < profiles->count; i++)
		free(profiles->items[i].path);
	free(profiles->items);
}

char *profile_folder_path(const char *folder, int64_t start_unix_ns, int64_t duration_ns)
{
	time_t start = (time_t)(start_unix_ns / NS_PER_SECOND);
	struct tm parts;
	char name[32];

	strftime(name, sizeof(name), START_FORMAT, gmtime_r(&start, &parts));
	return xasprintf("%s/%s-%.0f" SUFFIX, folder, name, ns_to_seconds(duration_ns));
}

static int list_profiles(const char *folder, struct dated_profiles *profiles)
{
	CLEANUP(strings_release) struct strings names = { 0 };
	int r = host_list(&names, folder, ".");

	for (size_t i = 0; i < names.count; i++) {
		struct tm parts = { 0 };
		char *rest = strptime(names.items[i], START_FORMAT "-", &parts);
		double seconds = rest ? (double)strtoul(rest, &rest, 10) : 0, start = (double)timegm(&parts);

		if (text_equal(rest, SUFFIX))
			*ARRAY_APPEND(profiles->items, profiles->count) =
				(struct dated_profile){ xasprintf("%s/%s", folder, names.items[i]), start,
							start + seconds };
	}
	return r;
}

void profile_folder_prune(const char *folder, uint64_t most_bytes)
{
	CLEANUP(dated_profiles_release) struct dated_profiles profiles = { 0 };
	uint64_t bytes = 0;
	struct stat status;

	list_profiles(folder, &profiles);
	for (size_t i = profiles.count; i-- > 0;) {
		if (bytes <= most_bytes && stat(profiles.items[i].path, &status) == 0)
			bytes += (uint64_t)MAX(status.st_size, status.st_blocks * 512);
		if (bytes > most_bytes && i + 1 < profiles.count)
			unlink(profiles.items[i].path);
	}
}

static const char *local_time(double moment, char text[static 32])
{
	time_t whole = (time_t)moment;
	struct tm parts;

	if (!localtime_r(&whole, &parts) || !strftime(text, 32, "%F %T %Z", &parts))
		return "that time";
	return text;
}

int profile_folder_select(const char *folder, double end, double seconds, struct strings *paths,
			  struct error *error)
{
	CLEANUP(dated_profiles_release) struct dated_profiles profiles = { 0 };
	int r = list_profiles(folder, &profiles);
	char asked[32], first[32], last[32];

	if (r < 0)
		return error_set(error, r, "%s: cannot be read: %s. The profiles of a host belong to root.",
				 folder, strerror(-r));
	if (!profiles.count)
		return error_set(
			error, -ENOENT,
			"%s: has no profiles yet. 'systemctl enable --now pmu-profile' writes one a minute.",
			folder);

	double newest = profiles.items[profiles.count - 1].end;

	end = isnan(end) ? newest : end;
	for (const struct dated_profile *each = profiles.items; each < profiles.items + profiles.count;
	     each++)
		if (each->end <= end && each->end > end - fmax(seconds, each->end - each->start))
			strings_add(paths, each->path);
	if (paths->count)
		return 0;
	return error_set(error, -ENOENT,
			 "%s: has no profile that ended shortly before %s. Its profiles run from %s to %s.",
			 folder, local_time(end, asked), local_time(profiles.items->start, first),
			 local_time(newest, last));
}
