/* A config that is being edited. A change is tried on a copy, and kept only if it brings no new error. */
#pragma once

#include "config/config.h"
#include "table/read.h"

/* Start it zeroed but for `core`. */
struct draft {
	struct core_identity core;
	bool core_is_given;       /* otherwise a table that names a core brings that one with it */
	char *path;               /* where to save it; NULL if that is not known yet */
	bool owns_path;           /* the file there is this config, and may be replaced */
	struct document document; /* a file may hold tables for other cores too */
	size_t position;          /* of the table that is edited */
	struct table *resolved;   /* what the core would use */
	struct findings findings;
	bool is_unsaved;
};

void draft_release(struct draft *draft);

static inline const struct table *draft_table(const struct draft *draft)
{
	return draft->document.tables[draft->position];
}

/* Starts again from "nothing", "auto", the name of a built-in table, or files of any format. */
int draft_start(struct draft *draft, const struct strings *sources, struct error *error);

int draft_open(struct draft *draft, const char *path, struct error *error);

/* Takes `changed`, a changed copy of draft_table(), whether it is kept or not. */
int draft_commit(struct draft *draft, struct table *changed, struct error *error);

/* What can be named in a formula: the resolved table over the core's built-in one. The caller frees it. */
struct table *draft_catalog(const struct draft *draft);

/* `path` may be NULL. The file appears whole or not at all, and only if the draft has no error. */
int draft_save(struct draft *draft, const char *path, struct error *error);
void draft_write(const struct draft *draft, struct buf *out);
