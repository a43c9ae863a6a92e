/* A sample's call stack. */
#pragma once

#include "perf/sample_stream.h"

/* In the order of --unwind. */
enum unwinding { UNWIND_FRAME_POINTERS, UNWIND_DWARF };

enum { DEEPEST_STACK = 512 };

struct call_stack {
	struct code frames[DEEPEST_STACK]; /* the leaf first; a caller's is inside its call instruction */
	size_t depth;
	bool is_cut; /* it lacks callers in user space */
};

/* Asks the kernel for what that needs. False if this architecture does not have it. */
bool unwind_prepare(enum unwinding unwinding, struct stream_request *request);

void unwind(enum unwinding unwinding, struct symbolizer *symbolizer, const struct tape_sample *sample,
	    struct call_stack *stack);

/* Compilers for x86 give leaves no frame record even when asked, and no link register makes up for it. */
#if defined(__x86_64__)
#define FRAME_POINTER_ADVICE "Record with --unwind dwarf."
#else
#define FRAME_POINTER_ADVICE "Build with -fno-omit-frame-pointer, or record with --unwind dwarf."
#endif
