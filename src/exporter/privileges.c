#include "exporter/privileges.h"

#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/parse.h"
#include "base/text.h"
#include "exporter/service.h"

/* The kernel's own id for nobody, for images that have no /etc/passwd. */
enum { NOBODY_ID = 65534 };

static bool parse_id(const char *text, uint32_t *id)
{
	uint64_t value;

	if (!parse_u64(text, &value) || value >= UINT32_MAX)
		return false;
	*id = (uint32_t)value;
	return true;
}

static bool parse_ids(const char *user, struct system_user *account)
{
	CLEANUP(freep) char *copy = xstrdup(user);
	char *rest = copy;
	const char *uid = strsep(&rest, ":");

	if (!parse_id(uid, &account->uid))
		return false;
	if (rest)
		return parse_id(rest, &account->gid);

	const struct passwd *entry = getpwuid(account->uid);

	account->gid = entry ? entry->pw_gid : account->uid;
	return true;
}

int privileges_find_account(const char *user, struct system_user *account, struct error *error)
{
	struct system_user found = { 0 };

	if (text_equal(user, "root") || parse_ids(user, &found)) {
		*account = found;
		return 0;
	}

	const struct passwd *entry = getpwnam(user);
	bool nobody = text_equal(user, "nobody");

	if (!entry && !nobody)
		return error_set(error, -ENOENT,
				 "--user: there is no user '%s'. Give a name, UID or UID:GID.", user);
	found.uid = entry ? entry->pw_uid : NOBODY_ID;
	found.gid = entry ? entry->pw_gid : NOBODY_ID;
	/* Listing groups loads every name service into the process, and nobody should have none anyway. */
	if (!nobody)
		snprintf(found.name, sizeof(found.name), "%s", user);
	*account = found;
	return 0;
}

static int become(const struct system_user *account)
{
	if (prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) < 0 ||
	    (account->name[0] ? initgroups(account->name, account->gid) : setgroups(0, NULL)) < 0 ||
	    setresgid(account->gid, account->gid, account->gid) < 0 ||
	    setresuid(account->uid, account->uid, account->uid) < 0)
		return negative_errno();
	return 0;
}

/* It takes CAP_SETPCAP, which a service lacks. The no_new_privs bit protects it all the same. */
static void shrink_bounding_set(uint64_t kept)
{
	for (int number = 0; number < 64; number++)
		if (!(kept & CAPABILITY_BIT(number)) && prctl(PR_CAPBSET_DROP, number, 0, 0, 0) < 0)
			return;
}

/* An empty inheritable set empties the ambient one too. */
static int keep_only(uint64_t kept)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	bool has_any = false;

	if (syscall(SYS_capget, &header, sets) < 0)
		return negative_errno();
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++) {
		has_any |= sets[i].permitted || sets[i].inheritable;
		sets[i].permitted &= (uint32_t)(kept >> (32 * i));
		sets[i].effective = sets[i].permitted;
		sets[i].inheritable = 0;
	}
	return has_any && syscall(SYS_capset, &header, sets) < 0 ? negative_errno() : 0;
}

bool privileges_suffice(uint64_t capabilities, bool (*attempt)(void))
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct before[_LINUX_CAPABILITY_U32S_3], trial[_LINUX_CAPABILITY_U32S_3];

	if (syscall(SYS_capget, &header, before) < 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(trial); i++) {
		trial[i] = before[i];
		trial[i].effective = (uint32_t)(capabilities >> (32 * i));
		if (trial[i].effective & ~trial[i].permitted)
			return false;
	}

	bool works = syscall(SYS_capset, &header, trial) == 0 && attempt();

	syscall(SYS_capset, &header, before);
	return works;
}

/* What the unit's MemoryDenyWriteExecute= would do, but after the loader. It would break valgrind. */
static void refuse_new_code(void)
{
	enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 }; /* from Linux 6.3 */

	if (service_is_supervised())
		prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0);
}

int privileges_drop(const struct system_user *account, uint64_t kept, struct error *error)
{
	refuse_new_code();
	shrink_bounding_set(kept);

	int r = account && account->uid != 0 ? become(account) : 0;

	if (r < 0)
		return error_set(
			error, r,
			"cannot become user %ju: %s. Grant CAP_SETUID and CAP_SETGID, or stay root, without "
			"capabilities, by --user=root.",
			(uintmax_t)account->uid, strerror(-r));
	r = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ? negative_errno() : keep_only(kept);
	if (r < 0)
		return error_set(
			error, r,
			"cannot drop capabilities: %s. Allow capset and prctl in the system-call filter.",
			strerror(-r));
	return 0;
}
