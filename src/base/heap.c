/*
 * Extends the rule of mem.h to every library. Given NULL, libplist and GnuTLS crash or loop, and jansson
 * reports a syntax error in a good file. So these stand in front of the allocator, whichever that is.
 */
#include <dlfcn.h>
#include <stdbool.h>
#include <unistd.h>

#include "base/log.h"
#include "base/mem.h"

void out_of_memory(void)
{
	log_error("out of memory. Free some, or raise this process's memory limit.");
	_exit(EXIT_FAILURE);
}

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

/* A sanitizer has its own, which also end the process. */
#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) &&                 \
	!__has_feature(address_sanitizer) && !__has_feature(thread_sanitizer)

static void *(*next_malloc)(size_t size);
static void *(*next_calloc)(size_t count, size_t size);
static void *(*next_realloc)(void *old, size_t size);

/* The first allocation comes before any thread. An old dlsym() asks for memory, and does without. */
static bool find_allocator(void)
{
	static bool is_looking;

	if (is_looking)
		return false;
	is_looking = true;
	next_malloc = dlsym(RTLD_NEXT, "malloc");
	next_calloc = dlsym(RTLD_NEXT, "calloc");
	next_realloc = dlsym(RTLD_NEXT, "realloc");
	return true;
}

static void *granted(void *block, bool is_empty)
{
	if (!block && !is_empty)
		out_of_memory();
	return block;
}

/* Weak, so that a test can count allocations. */
__attribute__((weak)) void *malloc(size_t size)
{
	return next_malloc || find_allocator() ? granted(next_malloc(size), !size) : NULL;
}

__attribute__((weak)) void *calloc(size_t nmemb, size_t size)
{
	return next_calloc || find_allocator() ? granted(next_calloc(nmemb, size), !nmemb || !size) : NULL;
}

__attribute__((weak)) void *realloc(void *ptr, size_t size)
{
	return next_realloc || find_allocator() ? granted(next_realloc(ptr, size), !size) : NULL;
}
#endif
