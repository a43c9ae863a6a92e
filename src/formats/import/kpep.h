/* Apple's kpep plists. Whoever calls these links libplist, so only pmuctl does. */
#pragma once

#include "formats/import/import.h"

enum { APPLE_IMPLEMENTER = 0x61 };

/* Each event that has a number, with the counters that can count it. */
int kpep_read(struct reader *reader, const struct buf *bytes);

/* The same without Apple's descriptions, and with a mask only where the file gives one: for Linux's files. */
int kpep_read_bare(struct reader *reader, const struct buf *bytes);

/*
 * libplist recurses without a limit, copies an object for each reference to it, and aborts on a NUL in a
 * string. So a plist is looked over before it is parsed. The first also counts the keys.
 */
bool plist_xml_is_modest(const char *text, size_t *keys);
bool plist_binary_is_modest(const struct buf *bytes);
