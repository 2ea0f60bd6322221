/* Finds CPython in an ELF file, and where that version keeps the members that are read. */
#pragma once

#include "runtimes/runtime.h"

#define PYTHON_OLDEST_MINOR 9
#define PYTHON_NEWEST_MINOR 15

/* Each is an offset into the structure that its name starts with. */
enum python_member {
	PY_RUNTIME_INTERPRETERS,
	PY_INTERPRETER_NEXT,
	PY_INTERPRETER_THREADS,
	PY_THREAD_NEXT,
	PY_THREAD_ID,	 /* pthread_self() */
	PY_THREAD_FRAME, /* in 3.11 and 3.12, a _PyCFrame, which points to the frame */
	PY_CFRAME_FRAME, /* only in those two */
	PY_FRAME_PREVIOUS,
	PY_FRAME_CODE,
	PY_FRAME_INSTRUCTION, /* a 32-bit position until 3.10, then a pointer */
	PY_FRAME_ENTRY,	      /* `is_entry` in 3.11, then `owner` */
	PY_CODE_FILE,
	PY_CODE_QUALIFIED_NAME, /* the plain one until 3.10 */
	PY_CODE_LINES,
	PY_CODE_FIRST_LINE,
	PY_CODE_BYTECODE,	 /* from 3.11 */
	PY_CODE_BYTECODE_COPIES, /* only in free-threaded builds from 3.14 */
	PY_BYTES_SIZE,
	PY_BYTES_DATA,
	PY_STRING_STATE,
	PY_STRING_LENGTH,
	PY_STRING_ASCII_DATA,
	PY_MEMBER_COUNT,
};

struct python_span {
	uint64_t start;
	uint64_t bytes;
};

struct python_layout {
	unsigned int minor; /* 11 for Python 3.11 */
	bool free_threaded;
	uint64_t runtime;	      /* the run-time address of _PyRuntime */
	struct python_span code;      /* all of the interpreter's */
	struct python_span evaluator; /* _PyEval_EvalFrameDefault, without any cold part */
	uint32_t at[PY_MEMBER_COUNT];
};

/* In 3.11's _PyCFrame. */
#define PYTHON_CFRAME_PREVIOUS 16
/* From 3.12, a frame with this owner or a higher one has no code, and marks an entry. */
#define PYTHON_ENTRY_OWNER 3

/* How much of _PyRuntime python_layout_describe wants. */
#define PYTHON_DEBUG_WORDS 128

enum python_finding {
	PYTHON_ABSENT,
	PYTHON_UNKNOWN, /* it is CPython, but only `minor` can be relied on, and that may be 0 */
	PYTHON_KNOWN,
};

/* Reads only the file, so it works before the interpreter has started and after it has gone. */
enum python_finding python_layout_load(struct python_layout *layout,
				       const struct loaded_file *loaded);
/* Fills in the offsets, given `minor` and the start of _PyRuntime. False if they are unknown. */
bool python_layout_describe(struct python_layout *layout, const uint64_t debug[PYTHON_DEBUG_WORDS]);
