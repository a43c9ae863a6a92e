#include <assert.h>

#include "base/file.h"
#include "http/web_config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(buf_release) struct buf text = { 0 };
	CLEANUP(web_config_freep) struct web_config *config = NULL;
	struct error error;

	buf_add(&text, data, size);
	if (file_decode_text("etc/web.yml", &text, NULL) < 0)
		return 0;
	if (web_config_parse("etc/web.yml", &text, &config, &error) < 0) {
		assert(text_after(error.message, "etc/web.yml:"));
		return 0;
	}
	for (size_t i = 0; i < config->n_users; i++)
		assert(strlen(config->users[i].value) == 60);
	for (size_t i = 0; i < config->n_headers; i++)
		assert(!strpbrk(config->headers[i].value, "\r\n"));
	assert(config->tls.enabled || !config->tls.client_auth);
	return 0;
}
