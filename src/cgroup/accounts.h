/* An account holds the totals of one cgroup with its descendants, or of several cgroups together. */
#pragma once

#include "cgroup/names.h"
#include "cgroup/pods.h"
#include "cgroup/totals.h"

#define OTHER_CGROUPS "other"
#define ENDED_CGROUPS "ended"

enum { MOST_CORE_TYPES = 8 };

enum account_state {
	ACCOUNT_WAITING,   /* for a path */
	ACCOUNT_UNNAMED,   /* a container without a link so far */
	ACCOUNT_PLACELESS, /* a container over the limit */
	ACCOUNT_PLACED,    /* this state and those after it are served */
	ACCOUNT_OTHER,
	ACCOUNT_ENDED,
	N_ACCOUNT_STATES,
};

struct account {
	char *path; /* only a cgroup's starts with a slash; empty while it waits */
	enum account_state state;
	struct cgroup_names names;
	struct pod_names pod;
	struct cgroup_totals totals[MOST_CORE_TYPES];
	struct account *heir; /* gets what it counted after its last scrape */
	int64_t since_ns;     /* when it was opened, or last was somebody's heir */
	int64_t scraped_ns;   /* when it was last served, or 0 */
	double ns;
	unsigned n_doubted_runs;
	bool is_kept;
};

/* Start it zeroed. */
struct accounts {
	struct account **items; /* sorted by path, so those that wait come first */
	size_t count, in_state[N_ACCOUNT_STATES];
	struct cgroup_layout layouts[MOST_CORE_TYPES];
	size_t n_layouts;
};

static inline bool account_is_served(const struct account *account)
{
	return account->state >= ACCOUNT_PLACED;
}

/* These two take the first `length` bytes of `path`. The caller names a new account. */
struct account *accounts_find(const struct accounts *accounts, const char *path, size_t length);
struct account *accounts_open(struct accounts *accounts, const char *path, size_t length,
			      enum account_state state);

void accounts_set_state(struct accounts *accounts, struct account *account, enum account_state state);

/* Moves all that no scrape has shown. */
void accounts_transfer(const struct accounts *accounts, struct account *from, struct account *to);

void accounts_close_unkept(struct accounts *accounts);
void accounts_release(struct accounts *accounts);
