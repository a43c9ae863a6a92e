/* The cipher suites that a web config may name, as GnuTLS spells their parts. */
#pragma once

#include <stddef.h>

struct suite {
	const char *name, *exchange, *cipher, *mac;
};

extern const struct suite cipher_suites[];
extern const size_t cipher_suite_count;

/* By IANA's name; NULL if it is not one of them. */
const struct suite *cipher_suite_find(const char *name);
