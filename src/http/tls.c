#include "http/tls.h"

#include <arpa/inet.h>
#include <gnutls/x509.h>

#include "base/file.h"
#include "base/log.h"
#include "base/mem.h"
#include "http/cipher_suites.h"

struct tls {
	unsigned references;
	gnutls_certificate_credentials_t credentials;
	gnutls_priority_t priorities;
	int client_auth;
	bool checks_sans;
	struct strings allowed_sans, cipher_suites;
};

static void add_suite(struct buf *out, const struct suite *suite)
{
	buf_printf(out, ":+%s:+%s", suite->cipher, suite->mac);
	if (suite->exchange)
		buf_printf(out, ":+%s", suite->exchange);
}

static void add_suites(struct buf *out, const struct web_tls *config)
{
	const struct strings *names = &config->cipher_suites;
	bool serves_tls13 = false;

	buf_add_text(out, ":-KX-ALL:-CIPHER-ALL:-MAC-ALL");
	for (size_t i = 0; i < names->count; i++) {
		const struct suite *suite = cipher_suite_find(names->items[i]);

		add_suite(out, suite);
		serves_tls13 |= text_equal(suite->mac, "AEAD");
	}
	/* By default, all with forward secrecy. */
	for (size_t i = 0; i < cipher_suite_count && !names->count; i++)
		if (!text_equal(cipher_suites[i].exchange, "RSA"))
			add_suite(out, &cipher_suites[i]);
	/* The list is not meant for TLS 1.3, but GnuTLS has one list for all versions. */
	if (names->count && !serves_tls13 && config->max_minor_version == 3)
		add_suite(out, cipher_suite_find("TLS_AES_128_GCM_SHA256"));
}

static int set_priorities(struct tls *tls, const struct web_tls *config, struct error *error)
{
	CLEANUP(buf_release) struct buf text = { 0 };

	/* Go, and so node_exporter, serves a certificate whatever its key usage says; GnuTLS would not. */
	buf_add_text(&text, "NORMAL:%DEBUG_ALLOW_KEY_USAGE_VIOLATIONS:-VERS-ALL");
	for (int minor = config->max_minor_version; minor >= config->min_minor_version; minor--)
		buf_printf(&text, ":+VERS-TLS1.%d", minor);
	add_suites(&text, config);
	if (config->curves.count)
		buf_add_text(&text, ":-GROUP-ALL");
	for (size_t i = 0; i < config->curves.count; i++)
		buf_printf(&text, ":+GROUP-%s", config->curves.items[i]);
	if (config->prefer_server_ciphers)
		buf_add_text(&text, ":%SERVER_PRECEDENCE");

	int r = gnutls_priority_init(&tls->priorities, text.data, NULL);

	if (r < 0)
		return error_set(
			error, -EINVAL,
			"cipher_suites, curve_preferences and the versions leave nothing to offer (%s) "
			"Allow more.",
			gnutls_strerror(r));
	return 0;
}

static int read_pem(const struct web_pem *pem, const char *key, struct buf *out, struct error *error)
{
	int r = 0;

	if (pem->path)
		r = file_read_text(pem->path, WEB_FILE_MAX_BYTES, out, error);
	else
		buf_add_text(out, pem->text);
	if (r < 0)
		error_prefix(error, "%s", key);
	return r;
}

static gnutls_datum_t datum(const struct buf *buf)
{
	return (gnutls_datum_t){ (unsigned char *)buf_text(buf), (unsigned)buf->length };
}

static const char *pem_name(const struct web_pem *pem)
{
	return pem->path ? pem->path : "inline";
}

static void release_secret(struct buf *buf)
{
	if (buf->data)
		explicit_bzero(buf->data, buf->capacity);
	buf_release(buf);
}

static int set_certificate(struct tls *tls, const struct web_tls *config, struct error *error)
{
	CLEANUP(buf_release) struct buf cert = { 0 };
	CLEANUP(release_secret) struct buf key = { 0 };
	int r = read_pem(&config->cert, "cert_file", &cert, error);

	if (r == 0)
		r = read_pem(&config->key, "key_file", &key, error);
	if (r < 0)
		return r;

	gnutls_datum_t cert_pem = datum(&cert), key_pem = datum(&key);

	r = gnutls_certificate_set_x509_key_mem(tls->credentials, &cert_pem, &key_pem, GNUTLS_X509_FMT_PEM);
	if (r < 0)
		return error_set(
			error, -EINVAL,
			"cert_file (%s) and key_file (%s) cannot be used: %s Give a PEM certificate and "
			"its own key, without a passphrase.",
			pem_name(&config->cert), pem_name(&config->key), gnutls_strerror(r));
	return 0;
}

static int set_client_ca(struct tls *tls, const struct web_pem *ca, struct error *error)
{
	CLEANUP(buf_release) struct buf text = { 0 };
	int r = read_pem(ca, "client_ca_file", &text, error);
	gnutls_datum_t pem = datum(&text);

	if (r == 0 && gnutls_certificate_set_x509_trust_mem(tls->credentials, &pem, GNUTLS_X509_FMT_PEM) <= 0)
		return error_set(error, -EINVAL,
				 "client_ca_file (%s) holds no certificate. Give the authority's, as PEM.",
				 pem_name(ca));
	return r;
}

static bool name_is_allowed(const struct tls *tls, int type, char *name, size_t length)
{
	char address[INET6_ADDRSTRLEN];

	if (type == GNUTLS_SAN_IPADDRESS && (length == 4 || length == 16))
		return inet_ntop(length == 4 ? AF_INET : AF_INET6, name, address, sizeof(address)) &&
		       strings_contain(&tls->allowed_sans, address);
	name[length] = '\0';
	return (type == GNUTLS_SAN_DNSNAME || type == GNUTLS_SAN_RFC822NAME || type == GNUTLS_SAN_URI) &&
	       strlen(name) == length && strings_contain(&tls->allowed_sans, name);
}

static bool has_allowed_name(const struct tls *tls, const gnutls_datum_t *der)
{
	gnutls_x509_crt_t certificate;
	bool allowed = false;

	if (gnutls_x509_crt_init(&certificate) < 0)
		return false;

	int type = gnutls_x509_crt_import(certificate, der, GNUTLS_X509_FMT_DER);

	for (unsigned i = 0; !allowed && (type >= 0 || type == GNUTLS_E_SHORT_MEMORY_BUFFER); i++) {
		char name[2048];
		size_t length = sizeof(name) - 1;

		type = gnutls_x509_crt_get_subject_alt_name(certificate, i, name, &length, NULL);
		allowed = type >= 0 && name_is_allowed(tls, type, name, length);
	}
	gnutls_x509_crt_deinit(certificate);
	return allowed;
}

static int verify_client(gnutls_session_t session)
{
	const struct tls *tls = gnutls_db_get_ptr(session);
	gnutls_typed_vdata_st purpose = { GNUTLS_DT_KEY_PURPOSE_OID,
					  (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT, 0 };
	unsigned count = 0, faults = 0;
	const gnutls_datum_t *chain = gnutls_certificate_get_peers(session, &count);

	if (!chain || !count)
		return tls->client_auth & WEB_CLIENT_REQUIRE || tls->checks_sans
			       ? GNUTLS_E_NO_CERTIFICATE_FOUND
			       : 0;
	/* The call succeeds for a foreign certificate too: the verdict is in `faults`. */
	if (gnutls_certificate_verify_peers(session, &purpose, 1, &faults) < 0 || faults ||
	    (tls->checks_sans && !has_allowed_name(tls, &chain[0]))) {
		log_debug("a client was refused: %s",
			  faults & (GNUTLS_CERT_EXPIRED | GNUTLS_CERT_NOT_ACTIVATED)
				  ? "its certificate has expired or is not yet valid"
			  : faults ? "client_ca_file does not vouch for its certificate as a client's"
				   : "client_allowed_sans has none of its names");
		return GNUTLS_E_CERTIFICATE_ERROR;
	}
	return 0;
}

/* The parts of the listed suites can combine into one that is not listed. */
static int check_suite(gnutls_session_t session, unsigned type, unsigned when, unsigned incoming,
		       const gnutls_datum_t *message)
{
	const struct tls *tls = gnutls_db_get_ptr(session);

	(void)type, (void)when, (void)incoming, (void)message;
	if (gnutls_protocol_get_version(session) == GNUTLS_TLS1_3)
		return 0;
	for (size_t i = 0; i < tls->cipher_suites.count; i++) {
		const struct suite *suite = cipher_suite_find(tls->cipher_suites.items[i]);

		if (text_equal(suite->exchange, gnutls_kx_get_name(gnutls_kx_get(session))) &&
		    text_equal(suite->cipher, gnutls_cipher_get_name(gnutls_cipher_get(session))))
			return 0;
	}
	return GNUTLS_E_UNWANTED_ALGORITHM;
}

static void copy_strings(struct strings *to, const struct strings *from)
{
	for (size_t i = 0; i < from->count; i++)
		strings_add(to, from->items[i]);
}

int tls_new(const struct web_tls *config, struct tls **tls, struct error *error)
{
	CLEANUP(tls_unrefp) struct tls *made = xcalloc(1, sizeof(*made));

	made->references = 1;
	made->client_auth = config->client_auth;
	made->checks_sans = config->checks_sans;
	copy_strings(&made->allowed_sans, &config->allowed_sans);
	copy_strings(&made->cipher_suites, &config->cipher_suites);
	if (gnutls_certificate_allocate_credentials(&made->credentials) < 0)
		out_of_memory();

	int r = set_priorities(made, config, error);

	if (r == 0)
		r = set_certificate(made, config, error);
	if (r == 0 && (config->client_ca.path || config->client_ca.text))
		r = set_client_ca(made, &config->client_ca, error);
	if (r == 0)
		*tls = TAKE_PTR(made);
	return r;
}

int tls_attach(struct tls *tls, gnutls_session_t session)
{
	tls->references++;
	/* libmicrohttpd has the session's own pointer; this one is free, as sessions are never resumed. */
	gnutls_db_set_ptr(session, tls);
	if (tls->client_auth)
		gnutls_certificate_server_set_request(session, tls->client_auth & WEB_CLIENT_REQUIRE
								       ? GNUTLS_CERT_REQUIRE
								       : GNUTLS_CERT_REQUEST);
	if (tls->client_auth & WEB_CLIENT_VERIFY)
		gnutls_session_set_verify_function(session, verify_client);
	if (tls->cipher_suites.count)
		gnutls_handshake_set_hook_function(session, GNUTLS_HANDSHAKE_FINISHED, GNUTLS_HOOK_POST,
						   check_suite);
	if (gnutls_priority_set(session, tls->priorities) < 0 ||
	    gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, tls->credentials) < 0)
		return -ENOMEM;
	return 0;
}

void tls_unref(struct tls *tls)
{
	if (!tls || --tls->references)
		return;
	if (tls->priorities)
		gnutls_priority_deinit(tls->priorities);
	gnutls_certificate_free_credentials(tls->credentials);
	strings_release(&tls->allowed_sans);
	strings_release(&tls->cipher_suites);
	free(tls);
}
