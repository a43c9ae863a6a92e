/* A certificate, its key and the rules for clients. Each connection keeps the one that it started with. */
#pragma once

#include <gnutls/gnutls.h>

#include "http/web_config.h"

struct tls;

/* Reads the files that `config` names. */
int tls_new(const struct web_tls *config, struct tls **tls, struct error *error);

/* Sets up a session before its handshake. The session then holds a reference. */
int tls_attach(struct tls *tls, gnutls_session_t session);

/* Accepts NULL. References are not counted atomically. */
void tls_unref(struct tls *tls);
DEFINE_CLEANUP(struct tls *, tls_unref)
