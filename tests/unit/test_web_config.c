#include "http/policy.h"
#include "unit.h"

#define HASH "$2y$04$abcdefghijklmnopqrstuuabcdefghijklmnopqrstuvwxyz01234"
#define TLS "tls_server_config:\n  cert_file: c\n  key_file: /k\n"

static int parse(const char *yaml, struct web_config **config, struct error *error)
{
	CLEANUP(buf_release) struct buf text = { 0 };

	buf_add_text(&text, yaml);
	return web_config_parse("etc/web.yml", &text, config, error);
}

static void test_every_key_is_read(void **state)
{
	CLEANUP(web_config_freep) struct web_config *config = NULL;

	(void)state;
	assert_int_equal(
		parse(TLS "  client_ca: PEM\n  client_auth_type: VerifyClientCertIfGiven\n"
			  "  client_allowed_sans: [a.example]\n  min_version: TLS11\n  max_version: TLS12\n"
			  "  cipher_suites: [TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256]\n"
			  "  prefer_server_cipher_suites: no\n  curve_preferences: [X25519, CurveP384]\n"
			  "http_server_config:\n  http2: yes\n  headers:\n"
			  "    Content-Security-Policy: |\n      a;\n      b\n"
			  "basic_auth_users:\n  ann: &h " HASH "\n  123: *h\n"
			  "rate_limit: {interval: 250ms, burst: 3}\n",
		      &config, NULL),
		0);
	assert_true(config->tls.enabled && config->tls.checks_sans && !config->tls.prefer_server_ciphers);
	assert_string_equal(config->tls.cert.path, "etc/c");
	assert_string_equal(config->tls.key.path, "/k");
	assert_string_equal(config->tls.client_ca.text, "PEM");
	assert_int_equal(config->tls.client_auth, WEB_CLIENT_REQUEST | WEB_CLIENT_VERIFY);
	assert_int_equal(config->tls.min_minor_version, 1);
	assert_int_equal(config->tls.max_minor_version, 2);
	assert_string_equal(config->tls.curves.items[1], "SECP384R1");
	assert_string_equal(config->headers[0].value, "a; b");
	assert_int_equal(config->n_users, 2);
	assert_string_equal(config->users[1].name, "123");
	assert_string_equal(config->users[1].value, HASH);
	assert_int_equal(config->rate_interval_ns, 250000000);
	assert_int_equal(config->rate_burst, 3);
}

static void test_empty_forms_turn_nothing_on(void **state)
{
	static const char *const files[] = {
		"{}",
		"tls_server_config: {}\nbasic_auth_users: {}\n---\n",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		CLEANUP(web_config_freep) struct web_config *config = NULL;

		if (parse(files[i], &config, NULL) < 0 || config->tls.enabled || config->n_users)
			fail_msg("'%s' is not read as empty", files[i]);
	}
}

static void test_a_fault_names_its_line_and_key(void **state)
{
	static const struct {
		const char *yaml, *want;
	} cases[] = {
		{ "---\n", "web.yml: is empty" },
		{ "~", "web.yml: is empty" },
		{ "tls_server_config: {min_version: TLS13}", "cert_file is missing" },
		{ "\nbasic_auth_user: {}", "web.yml:2: basic_auth_user: unknown key" },
		{ TLS "  client_ca_fil: x", "nearest here is client_ca_file" },
		{ TLS "  key_file: again", ":4: key_file: is given twice" },
		{ TLS "  client_ca_file: x", "without client_auth_type" },
		{ TLS "  client_auth_type: RequireAndVerifyClientCert", "needs client_ca_file" },
		{ TLS "  client_auth_type: Always", ":4: client_auth_type: 'Always' is not supported" },
		{ TLS "  client_allowed_sans: [a]", "client_allowed_sans would trust" },
		{ TLS "  max_version: TLS11", "max_version is below" },
		{ TLS "  cipher_suites:\n  - TLS_RSA_WITH_RC4_128_SHA",
		  ":5: cipher_suites: 'TLS_RSA_WITH_RC4" },
		{ TLS "  curve_preferences: X25519", "curve_preferences: must be a list" },
		{ TLS "  <<: {a: b}", "merging" },
		{ "tls_server_config: {cert_file: c}", "key_file is missing" },
		{ "tls_server_config: {key_file: \"a\\0b\"}", "key_file: must be one piece" },
		{ "http_server_config: {http2: maybe}", "http2: 'maybe'" },
		{ "http_server_config: {headers: {Server: x}}", "Server: this header cannot be set" },
		{ "http_server_config: {headers: {X-Frame-Options: allow}}", "X-Frame-Options: 'allow'" },
		{ "basic_auth_users: {ann: secret}", "ann: basic_auth_users takes a bcrypt hash" },
		{ "basic_auth_users: {ann: " HASH "x}", "bcrypt" },
		{ "basic_auth_users: {ann: }", "bcrypt" },
		{ "basic_auth_users: [ann]", "must be a mapping" },
		{ "rate_limit: {interval: 1s}", "burst" },
		{ "{}\n---\nbasic_auth_users: {}", ":3: a second YAML document" },
		{ "a:\n\tb: c", ":2: not valid YAML" },
		{ "[[[[[[[[[[[[[[[[[[[[", "more than 16 levels" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct web_config *config = NULL;
		struct error error = { "" };

		if (parse(cases[i].yaml, &config, &error) != -EINVAL || !strstr(error.message, cases[i].want))
			fail_msg("want '%s', got '%s'", cases[i].want, error.message);
	}
}

static void test_rate_limit_is_a_token_bucket(void **state)
{
	struct policy policy = { .config = &(struct web_config){ .rate_interval_ns = 100, .rate_burst = 2 } };

	(void)state;
	assert_true(policy_admit(&policy, 10000));
	assert_true(policy_admit(&policy, 10000));
	assert_false(policy_admit(&policy, 10050));
	assert_true(policy_admit(&policy, 10100));
	assert_false(policy_admit(&policy, 10100));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_key_is_read),
		cmocka_unit_test(test_empty_forms_turn_nothing_on),
		cmocka_unit_test(test_a_fault_names_its_line_and_key),
		cmocka_unit_test(test_rate_limit_is_a_token_bucket),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
