/* The names that a JIT compiler writes to /tmp/perf-PID.map. */
#pragma once

#include <time.h>

#include "host/host.h"
#include "symbols/symtab.h"

struct jit_names {
	pid_t pid;
	time_t started; /* the process is no older; 0 in a recording of another time */
	int fd;         /* starts as -1 */
	uid_t owner;    /* root if it is not known */
	bool is_loaded;
	struct symtab symtab;
};

/* Holds the file open if it exists. A process's own /tmp can be reached only while it runs. */
void jit_names_open(struct jit_names *names, const struct host *host);

struct symtab *jit_names_symtab(struct jit_names *names, const struct host *host);

/* The next use reads the file again. */
void jit_names_unload(struct jit_names *names);
void jit_names_release(struct jit_names *names);
