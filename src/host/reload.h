/* Asking the daemon to reload, and hearing how it went: a socket in the runtime directory, for its owner. */
#pragma once

#include "base/error.h"

/* The daemon's side. Call it before privileges are dropped. Returns a descriptor to watch, or -errno. */
int reload_listen(const char *directory);

/* Takes one request. Returns its descriptor, or -errno if there is none. */
int reload_accept(int listener);

/* `fault` is NULL if the reload worked. It closes `request`. */
void reload_answer(int request, const char *fault);

/* The other side. Waits for the answer. */
int reload_request(const char *directory, struct error *error);
