#include "http/web_config.h"

#include <strings.h>

#include "base/mem.h"
#include "base/parse.h"
#include "http/cipher_suites.h"
#include "http/yaml_tree.h"

/* A key of a section, and where in struct web_config its reader writes. */
struct web_field {
	const char *key;
	yaml_visitor *read;
	size_t offset;
};

struct web_section {
	const struct web_field *fields;
	struct web_config *config;
};

struct choice {
	const char *name;
	int value;
};

#define AT(member) offsetof(struct web_config, member)

static const char *home_of(const char *key);

static int read_field(const struct yaml_item *item, void *target)
{
	const struct web_section *section = target;
	const struct web_field *nearest = section->fields;

	for (const struct web_field *field = section->fields; field->key; field++)
		if (text_equal(item->key, field->key))
			return field->read(item, (char *)section->config + field->offset);
	if (home_of(item->key))
		return yaml_item_fail(item, "belongs %s. Move it there.", home_of(item->key));
	for (const struct web_field *field = section->fields; field->key; field++)
		if (text_distance(item->key, field->key) < text_distance(item->key, nearest->key))
			nearest = field;
	return yaml_item_fail(item, "unknown key. Correct it (the nearest here is %s), or remove it.",
			      nearest->key);
}

/* `{}`, as opposed to a key whose lines are missing. */
static bool is_explicitly_empty(const struct yaml_item *item)
{
	return item->node && item->node->type == YAML_MAPPING_NODE &&
	       item->node->data.mapping.pairs.start == item->node->data.mapping.pairs.top;
}

static int read_section(const struct yaml_item *item, const struct web_field *fields,
			struct web_config *config)
{
	return yaml_item_each_key(item, read_field, &(struct web_section){ fields, config });
}

/* Leaves `value` alone if the item is empty. */
static int read_choice(const struct yaml_item *item, const struct choice *choices, int *value)
{
	CLEANUP(buf_release) struct buf names = { 0 };
	const char *text;
	int r = yaml_item_text(item, &text);

	if (r < 0 || !*text)
		return r;
	for (const struct choice *choice = choices; choice->name; choice++) {
		if (strcasecmp(text, choice->name) == 0) {
			*value = choice->value;
			return 0;
		}
		buf_printf(&names, "%s%s", names.length ? ", " : "", choice->name);
	}
	return yaml_item_fail(item, "'%.100s' is not supported. Use one of %s.", text, buf_text(&names));
}

static int read_text(const struct yaml_item *item, void *target)
{
	const char *text;
	int r = yaml_item_text(item, &text);

	if (r == 0 && *text)
		*(char **)target = xstrdup(text);
	return r;
}

static int read_path(const struct yaml_item *item, void *target)
{
	const char *text, *file = item->tree->path, *slash = strrchr(file, '/');
	int r = yaml_item_text(item, &text);

	if (r == 0 && *text)
		*(char **)target =
			xasprintf("%.*s%s", slash && *text != '/' ? (int)(slash + 1 - file) : 0, file, text);
	return r;
}

static int read_bool(const struct yaml_item *item, void *target)
{
	return yaml_item_bool(item, target);
}

static int read_version(const struct yaml_item *item, void *target)
{
	static const struct choice versions[] = {
		{ "TLS10", 0 }, { "TLS11", 1 }, { "TLS12", 2 }, { "TLS13", 3 }, { 0 },
	};

	return read_choice(item, versions, target);
}

static int read_client_auth(const struct yaml_item *item, void *target)
{
	static const struct choice types[] = {
		{ "NoClientCert", 0 },
		{ "RequestClientCert", WEB_CLIENT_REQUEST },
		{ "RequireAnyClientCert", WEB_CLIENT_REQUIRE },
		{ "RequireClientCert", WEB_CLIENT_REQUIRE },
		{ "VerifyClientCertIfGiven", WEB_CLIENT_REQUEST | WEB_CLIENT_VERIFY },
		{ "RequireAndVerifyClientCert", WEB_CLIENT_REQUIRE | WEB_CLIENT_VERIFY },
		{ 0 },
	};

	struct web_tls *tls = target;

	tls->names_client_auth = !yaml_item_is_null(item);
	return read_choice(item, types, &tls->client_auth);
}

static int add_text(const struct yaml_item *item, void *strings)
{
	const char *text;
	int r = yaml_item_text(item, &text);

	if (r == 0)
		strings_add(strings, text);
	return r;
}

static int read_sans(const struct yaml_item *item, void *target)
{
	struct web_tls *tls = target;

	tls->checks_sans = !yaml_item_is_null(item);
	return yaml_item_each_element(item, add_text, &tls->allowed_sans);
}

static int add_cipher_suite(const struct yaml_item *item, void *strings)
{
	const char *name;
	int r = yaml_item_text(item, &name);

	if (r == 0 && !cipher_suite_find(name))
		return yaml_item_fail(item,
				      "'%.100s' is not supported. Use names such as "
				      "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256.",
				      name);
	return r < 0 ? r : add_text(item, strings);
}

static int read_cipher_suites(const struct yaml_item *item, void *target)
{
	return yaml_item_each_element(item, add_cipher_suite, target);
}

static int add_curve(const struct yaml_item *item, void *strings)
{
	static const struct choice curves[] = {
		{ "CurveP256", 256 }, { "CurveP384", 384 }, { "CurveP521", 521 }, { "X25519", 25519 }, { 0 },
	};
	int size = 0, r = read_choice(item, curves, &size);

	if (size)
		strings_addf(strings, size == 25519 ? "X%d" : "SECP%dR1", size);
	return r;
}

static int read_curves(const struct yaml_item *item, void *target)
{
	return yaml_item_each_element(item, add_curve, target);
}

static bool is_given(const struct web_pem *pem)
{
	return pem->path || pem->text;
}

/* Says what is wrong with the section as a whole, or gives NULL. */
static const char *tls_fault(const struct web_tls *tls)
{
	if (!is_given(&tls->cert))
		return "cert_file is missing. Give the server's certificate, or write 'tls_server_config: "
		       "{}' for plain HTTP.";
	if (!is_given(&tls->key))
		return "key_file is missing. Give the certificate's private key.";
	if (is_given(&tls->client_ca) && !tls->client_auth)
		return "client_ca_file has no effect without client_auth_type. Add 'client_auth_type: "
		       "RequireAndVerifyClientCert'.";
	if (tls->client_auth & WEB_CLIENT_VERIFY && !is_given(&tls->client_ca))
		return "this client_auth_type needs client_ca_file. Name the authority that signs the "
		       "clients.";
	if (tls->checks_sans && !(tls->client_auth & WEB_CLIENT_VERIFY))
		return "client_allowed_sans would trust names that nobody signed. Set 'client_auth_type: "
		       "RequireAndVerifyClientCert'.";
	if (tls->min_minor_version > tls->max_minor_version)
		return "max_version is below min_version, which is TLS12 unless set. Change one of them.";
	return NULL;
}

static const struct web_field tls_fields[] = {
	{ "cert_file", read_path, AT(tls.cert.path) },
	{ "key_file", read_path, AT(tls.key.path) },
	{ "client_ca_file", read_path, AT(tls.client_ca.path) },
	{ "cert", read_text, AT(tls.cert.text) },
	{ "key", read_text, AT(tls.key.text) },
	{ "client_ca", read_text, AT(tls.client_ca.text) },
	{ "client_auth_type", read_client_auth, AT(tls) },
	{ "client_allowed_sans", read_sans, AT(tls) },
	{ "min_version", read_version, AT(tls.min_minor_version) },
	{ "max_version", read_version, AT(tls.max_minor_version) },
	{ "cipher_suites", read_cipher_suites, AT(tls.cipher_suites) },
	{ "prefer_server_cipher_suites", read_bool, AT(tls.prefer_server_ciphers) },
	{ "curve_preferences", read_curves, AT(tls.curves) },
	{ 0 },
};

static int read_tls(const struct yaml_item *item, void *config)
{
	struct web_tls *tls = &((struct web_config *)config)->tls;

	*tls = (struct web_tls){ .min_minor_version = 2,
				 .max_minor_version = 3,
				 .prefer_server_ciphers = true };

	int r = read_section(item, tls_fields, config);

	tls->enabled = !is_explicitly_empty(item);
	if (r == 0 && tls->enabled && tls_fault(tls))
		return yaml_item_fail(item, "%s", tls_fault(tls));
	return r;
}

static int check_header(const struct yaml_item *item, const char *value)
{
	static const struct choice frame_options[] = { { "deny", 0 }, { "sameorigin", 0 }, { 0 } };
	static const struct choice type_options[] = { { "nosniff", 0 }, { 0 } };
	int unused;

	for (const char *c = value; *c; c++)
		if ((unsigned char)*c < ' ' && *c != '\t')
			return yaml_item_fail(item, "holds a control character. Remove it.");
	if (strcasecmp(item->key, "X-Frame-Options") == 0)
		return read_choice(item, frame_options, &unused);
	if (strcasecmp(item->key, "X-Content-Type-Options") == 0)
		return read_choice(item, type_options, &unused);
	if (strcasecmp(item->key, "Content-Security-Policy") == 0 ||
	    strcasecmp(item->key, "Strict-Transport-Security") == 0 ||
	    strcasecmp(item->key, "X-XSS-Protection") == 0)
		return 0;
	return yaml_item_fail(item, "this header cannot be set. Use Content-Security-Policy, "
				    "Strict-Transport-Security, X-Content-Type-Options, X-Frame-Options or "
				    "X-XSS-Protection.");
}

static int add_header(const struct yaml_item *item, void *target)
{
	enum { LONGEST_VALUE = 4096 };
	struct web_config *config = target;
	const char *text;
	int r = yaml_item_text(item, &text);

	if (r < 0)
		return r;
	if (strlen(text) > LONGEST_VALUE)
		return yaml_item_fail(item, "is longer than %d bytes. Shorten it.", LONGEST_VALUE);

	CLEANUP(freep) char *copy = xstrdup(text);

	/* A long policy is often written over several lines. */
	for (char *c = copy; (c = strpbrk(c, "\r\n"));)
		*c = ' ';
	text = text_trim(copy);
	r = check_header(item, text);
	if (r == 0 && *text)
		*ARRAY_APPEND(config->headers, config->n_headers) =
			(struct web_pair){ xstrdup(item->key), xstrdup(text) };
	return r;
}

static int read_headers(const struct yaml_item *item, void *config)
{
	return yaml_item_each_key(item, add_header, config);
}

/* Clients fall back to HTTP/1.1, which is all that we speak. */
static int read_http2(const struct yaml_item *item, void *config)
{
	bool unused;

	(void)config;
	return yaml_item_bool(item, &unused);
}

static const struct web_field http_fields[] = { { "http2", read_http2, 0 },
						{ "headers", read_headers, 0 },
						{ 0 } };

static int read_http(const struct yaml_item *item, void *config)
{
	return read_section(item, http_fields, config);
}

/* libcrypt would take any other text for a DES salt. */
static bool is_bcrypt(const char *hash)
{
	static const char digits[] = "./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

	if (strlen(hash) != 60 || !text_after(hash, "$2") || !strchr("aby", hash[2]) || hash[3] != '$' ||
	    strspn(hash + 4, "0123456789") != 2 || hash[6] != '$' || strspn(hash + 7, digits) != 53)
		return false;

	long cost = strtol(hash + 4, NULL, 10);

	return cost >= 4 && cost <= 31;
}

static int add_user(const struct yaml_item *item, void *target)
{
	struct web_config *config = target;
	const char *text;
	int r = yaml_item_text(item, &text);

	if (r < 0)
		return r;

	CLEANUP(freep) char *copy = xstrdup(text);
	const char *hash = text_trim(copy);

	if (strchr(item->key, ':'))
		return yaml_item_fail(
			item, "no client can send a name with a colon. Rename it in basic_auth_users.");
	if (!is_bcrypt(hash))
		return yaml_item_fail(
			item, "basic_auth_users takes a bcrypt hash ($2a$, $2b$ or $2y$). Make one with "
			      "'htpasswd -nBC 10 USER'.");
	*ARRAY_APPEND(config->users, config->n_users) =
		(struct web_pair){ xstrdup(item->key), xstrdup(hash) };
	return 0;
}

static int read_users(const struct yaml_item *item, void *target)
{
	struct web_config *config = target;

	if (yaml_item_is_null(item))
		return yaml_item_fail(
			item, "has no users. Add one, or write 'basic_auth_users: {}' to let everybody in.");
	if (item->node->type == YAML_SCALAR_NODE && strstr((const char *)item->node->data.scalar.value, ":$"))
		return yaml_item_fail(item, "holds htpasswd's USER:HASH. Put a space after the colon.");
	config->asks_for_no_users = is_explicitly_empty(item);
	return yaml_item_each_key(item, add_user, config);
}

static int read_interval(const struct yaml_item *item, void *target)
{
	const char *text;
	int r = yaml_item_text(item, &text);

	if (r == 0 && *text && !text_equal(text, "0") && !parse_duration(text, target))
		return yaml_item_fail(item, "'%.100s' is not a duration. Write one such as 100ms or 1s.",
				      text);
	return r;
}

static int read_burst(const struct yaml_item *item, void *target)
{
	const char *text;
	int r = yaml_item_text(item, &text);

	if (r == 0 && *text && !parse_u64(text, target))
		return yaml_item_fail(item, "'%.100s' is not a count. Write a whole number.", text);
	return r;
}

static const struct web_field rate_limit_fields[] = {
	{ "interval", read_interval, AT(rate_interval_ns) },
	{ "burst", read_burst, AT(rate_burst) },
	{ 0 },
};

static int read_rate_limit(const struct yaml_item *item, void *target)
{
	struct web_config *config = target;
	int r = read_section(item, rate_limit_fields, config);

	if (r == 0 && config->rate_interval_ns && !config->rate_burst)
		return yaml_item_fail(
			item, "without a burst every request would be refused. Add 'burst: 1' or more.");
	return r;
}

static const struct web_field sections[] = {
	{ "tls_server_config", read_tls, 0 },
	{ "http_server_config", read_http, 0 },
	{ "basic_auth_users", read_users, 0 },
	{ "rate_limit", read_rate_limit, 0 },
	{ 0 },
};

/* Where a key that is out of place should be; NULL for an unknown one. */
static const char *home_of(const char *key)
{
	static const struct {
		const struct web_field *fields;
		const char *place;
	} homes[] = {
		{ sections, "at the start of a line" },
		{ tls_fields, "under tls_server_config, indented" },
		{ http_fields, "under http_server_config, indented" },
		{ rate_limit_fields, "under rate_limit, indented" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(homes); i++)
		for (const struct web_field *field = homes[i].fields; field->key; field++)
			if (text_equal(key, field->key))
				return homes[i].place;
	return NULL;
}

int web_config_parse(const char *path, const struct buf *text, struct web_config **config,
		     struct error *error)
{
	CLEANUP(web_config_freep) struct web_config *parsed = xcalloc(1, sizeof(*parsed));
	CLEANUP(yaml_tree_release) struct yaml_tree tree = { .path = path, .error = error };
	struct yaml_item root;
	int r = yaml_tree_load(&tree, text, &root);

	if (r < 0)
		return r;
	/* A file that is being rewritten is empty for a moment, and must not let everybody in. */
	if (yaml_item_is_null(&root))
		return error_set(error, -EINVAL,
				 "%s: is empty. To serve without passwords and TLS, write {} in it.", path);
	if (root.node->type == YAML_SCALAR_NODE && strstr((const char *)root.node->data.scalar.value, ":$"))
		return error_set(error, -EINVAL,
				 "%s: is an htpasswd file. Write 'basic_auth_users:', and below it each '  "
				 "USER: HASH'.",
				 path);
	parsed->asks_for_no_users = is_explicitly_empty(&root);
	r = read_section(&root, sections, parsed);
	if (r == 0)
		*config = TAKE_PTR(parsed);
	return r;
}

static void free_pairs(struct web_pair *pairs, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		free(pairs[i].name);
		free(pairs[i].value);
	}
	free(pairs);
}

static void release_pem(struct web_pem *pem)
{
	free(pem->path);
	free(pem->text);
}

void web_config_free(struct web_config *config)
{
	if (!config)
		return;
	release_pem(&config->tls.cert);
	release_pem(&config->tls.key);
	release_pem(&config->tls.client_ca);
	strings_release(&config->tls.allowed_sans);
	strings_release(&config->tls.cipher_suites);
	strings_release(&config->tls.curves);
	free_pairs(config->headers, config->n_headers);
	free_pairs(config->users, config->n_users);
	free(config);
}
