#include "http/policy.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "base/mem.h"

/* Adds what tells one version of a file from the next. */
static void add_stamp(struct buf *stamps, const char *path)
{
	struct stat status = { 0 };

	if (stat(path, &status) < 0 && errno == EACCES) {
		CLEANUP(closep) int fd = file_open(path);

		if (fd >= 0)
			fstat(fd, &status);
	}

	int64_t stamp[] = { (int64_t)status.st_dev, (int64_t)status.st_ino, status.st_size,
			    status.st_ctim.tv_sec, status.st_ctim.tv_nsec };

	buf_add(stamps, stamp, sizeof(stamp));
}

/* Call it before the file is read, so that a change while it is read is seen later. */
static void watch(struct policy *policy, const char *path)
{
	if (!path)
		return;
	strings_add(&policy->files, path);
	add_stamp(&policy->stamps, path);
}

static int load_tls(struct policy *policy, const struct web_tls *config, struct tls **tls,
		    struct error *error)
{
	if (policy->loaded && config->enabled != policy->uses_tls)
		return error_set(error, -EINVAL,
				 "TLS cannot be turned %s while serving. Restart pmu-exporter.",
				 config->enabled ? "on" : "off");
	if (!config->enabled)
		return 0;
	watch(policy, config->cert.path);
	watch(policy, config->key.path);
	watch(policy, config->client_ca.path);
	return tls_new(config, tls, error);
}

static int load(struct policy *policy, struct error *error)
{
	CLEANUP(buf_release) struct buf text = { 0 };
	CLEANUP(web_config_freep) struct web_config *config = NULL;
	struct tls *tls = NULL;

	strings_release(&policy->files);
	buf_clear(&policy->stamps);
	watch(policy, policy->path);

	int r = file_read_text(policy->path, WEB_FILE_MAX_BYTES, &text, error);

	if (r == 0)
		r = web_config_parse(policy->path, &text, &config, error);
	if (r < 0)
		return r;
	/* A file that is being rewritten lacks its last lines for a moment, and must not let everybody in. */
	if (policy->has_users && !config->n_users && !config->asks_for_no_users)
		return error_set(
			error, -EINVAL,
			"%s: has no users any more. To turn passwords off, write 'basic_auth_users: {}'.",
			policy->path);
	if (policy->checks_clients && config->tls.enabled && !config->tls.names_client_auth)
		return error_set(
			error, -EINVAL,
			"%s: has no client_auth_type any more. To take any client, set it to NoClientCert.",
			policy->path);
	r = load_tls(policy, &config->tls, &tls, error);
	if (r < 0) {
		error_prefix(error, "%s: tls_server_config", policy->path);
		return r;
	}
	policy->loaded = true;
	policy->uses_tls = tls;
	policy->has_users = config->n_users;
	policy->checks_clients = config->tls.client_auth;
	web_config_free(policy->next_config);
	tls_unref(policy->next_tls);
	policy->next_config = TAKE_PTR(config);
	policy->next_tls = tls;
	return 0;
}

static void adopt_next(struct policy *policy)
{
	if (!policy->next_config)
		return;
	web_config_free(policy->config);
	tls_unref(policy->tls);
	policy->config = TAKE_PTR(policy->next_config);
	policy->tls = TAKE_PTR(policy->next_tls);
}

int policy_init(struct policy *policy, const char *path, struct error *error)
{
	pthread_mutex_init(&policy->lock, NULL);
	policy->config = xcalloc(1, sizeof(*policy->config));
	policy->path = path && *path ? xstrdup(path) : NULL;

	int r = policy_reload(policy, error);

	adopt_next(policy);
	policy->rate_tokens = (double)policy->config->rate_burst;
	return r;
}

void policy_release(struct policy *policy)
{
	adopt_next(policy);
	web_config_free(policy->config);
	tls_unref(policy->tls);
	strings_release(&policy->files);
	buf_release(&policy->stamps);
	free(policy->path);
	pthread_mutex_destroy(&policy->lock);
}

int policy_reload(struct policy *policy, struct error *error)
{
	if (!policy->path)
		return 0;
	pthread_mutex_lock(&policy->lock);

	int r = load(policy, error);

	pthread_mutex_unlock(&policy->lock);
	return r;
}

static bool files_changed(const struct policy *policy)
{
	CLEANUP(buf_release) struct buf stamps = { 0 };

	for (size_t i = 0; i < policy->files.count; i++)
		add_stamp(&stamps, policy->files.items[i]);
	return memcmp(buf_text(&stamps), buf_text(&policy->stamps), stamps.length) != 0;
}

void policy_refresh(struct policy *policy)
{
	struct error error;

	if (!policy->path)
		return;
	pthread_mutex_lock(&policy->lock);
	if (files_changed(policy)) {
		if (load(policy, &error) < 0)
			log_warn("%s The previous web config stays in force.", error.message);
		else
			log_info("read the web config again, as it or a file that it names has changed");
	}
	adopt_next(policy);
	pthread_mutex_unlock(&policy->lock);
}

bool policy_admit(struct policy *policy, int64_t now_ns)
{
	const struct web_config *config = policy->config;

	if (!config->rate_interval_ns)
		return true;
	policy->rate_tokens += (double)(now_ns - policy->rate_refilled_ns) / (double)config->rate_interval_ns;
	policy->rate_tokens = MIN(policy->rate_tokens, (double)config->rate_burst);
	policy->rate_refilled_ns = now_ns;
	if (policy->rate_tokens < 1)
		return false;
	policy->rate_tokens--;
	return true;
}
