/* The file of --web.config.file, in the format of Prometheus's exporter-toolkit. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

enum { WEB_FILE_MAX_BYTES = 1 << 20 };

/* PEM text, in a file or inline. The file wins. */
struct web_pem {
	char *path, *text;
};

enum web_client_auth {
	WEB_CLIENT_REQUEST = 1,
	WEB_CLIENT_REQUIRE = 2,
	WEB_CLIENT_VERIFY = 4,
};

struct web_tls {
	bool enabled;
	struct web_pem cert, key, client_ca;
	int client_auth; /* of enum web_client_auth */
	bool names_client_auth, checks_sans;
	struct strings allowed_sans;
	int min_minor_version, max_minor_version; /* 2 is TLS 1.2 */
	struct strings cipher_suites;             /* IANA's names */
	struct strings curves;                    /* GnuTLS's names */
	bool prefer_server_ciphers;
};

struct web_pair {
	char *name, *value;
};

struct web_config {
	struct web_tls tls;
	struct web_pair *headers, *users; /* a user's value is a bcrypt hash */
	size_t n_headers, n_users;
	bool asks_for_no_users;   /* by an explicit {} */
	int64_t rate_interval_ns; /* 0: no limit */
	uint64_t rate_burst;
};

/* Reads no file: `path` names the text in errors, and relative paths start at its folder. */
int web_config_parse(const char *path, const struct buf *text, struct web_config **config,
		     struct error *error);
void web_config_free(struct web_config *config);
DEFINE_CLEANUP(struct web_config *, web_config_free)
