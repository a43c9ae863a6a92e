/* The web config in force. It follows its files, and keeps the last good state while they are broken. */
#pragma once

#include <pthread.h>

#include "http/tls.h"

/* Only the server's thread uses `config` and `tls`. Any thread may call policy_reload(). */
struct policy {
	char *path; /* or NULL */
	struct web_config *config;
	struct tls *tls; /* NULL for plain HTTP */
	double rate_tokens;
	int64_t rate_refilled_ns;

	pthread_mutex_t lock; /* for what follows */
	bool loaded, uses_tls, has_users, checks_clients;
	struct strings files;
	struct buf stamps; /* of those files, when they were last read */
	struct web_config *next_config;
	struct tls *next_tls;
};

/* Give it zeroed memory. Release it even after a failure. */
int policy_init(struct policy *policy, const char *path, struct error *error);
void policy_release(struct policy *policy);

/* What it reads takes effect at the next policy_refresh(). */
int policy_reload(struct policy *policy, struct error *error);

/* Reads the files again if one has changed. */
void policy_refresh(struct policy *policy);

/* Counts a request against rate_limit. */
bool policy_admit(struct policy *policy, int64_t now_ns);
