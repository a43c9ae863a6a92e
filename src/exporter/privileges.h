/* Giving up root and capabilities. Both belong to a thread, so do it while there is only one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

#define CAPABILITY_BIT(number) (UINT64_C(1) << (number))

struct system_user {
	uid_t uid;
	gid_t gid;
	char name[256]; /* empty if it has none, or must not have its groups */
};

/* `user` is a name, UID or UID:GID. */
int privileges_find_account(const char *user, struct system_user *account, struct error *error);

/*
 * Becomes `account`, unless that is NULL, and keeps only those of `kept` that it has. No exec can bring
 * anything back.
 */
int privileges_drop(const struct system_user *account, uint64_t kept, struct error *error);

/* Whether this process has all of `capabilities`, and `attempt` works with those alone. */
bool privileges_suffice(uint64_t capabilities, bool (*attempt)(void));
