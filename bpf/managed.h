/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Frames that move or vanish, which BPF reads when it takes a sample: what a runtime tells it about
 * their layout, and what it gives back.
 */
#pragma once

#include "bpf/regs.h"

/* Of a deeper stack, the frames nearest to the leaf are kept. */
#define MANAGED_MAX_FRAMES 256

enum managed_kind {
	MANAGED_NONE,
	MANAGED_PYTHON,
	MANAGED_V8,
	MANAGED_GO, /* see goroutine.h */
};

/* In place of an offset: this version has no such field. */
#define MANAGED_ABSENT 0xffff

/* Offsets in bytes, unless a comment says otherwise. */
struct python_description {
	__u16 state_thread_id; /* in PyThreadState */
	__u16 state_frame;     /* of `frame`, `cframe` or `current_frame` */
	__u16 cframe_frame;    /* in _PyCFrame; absent except in 3.11 and 3.12 */
	__u16 cframe_previous; /* 3.11 only, where a _PyCFrame is the anchor */

	__u16 frame_previous;
	__u16 frame_code;	 /* the pointer's two low bits are ignored */
	__u16 frame_instruction; /* a pointer, or the int f_lasti if frame_entry is absent */
	__u16 frame_entry;	 /* the byte `is_entry` or `owner`; absent if all are entries */
	/*
	 * A value: from 3.12, a frame with this owner or a higher one has no code, and marks the
	 * frame before it as an entry. 0 in 3.11.
	 */
	__u16 entry_owner;

	__u16 code_first_line;
	__u16 code_name; /* co_qualname, or co_name before 3.11 */
	__u16 code_file;
	__u16 code_line_table;
	__u16 object_length; /* of a bytes' size, and of a str's length, which its hash follows */
	__u16 string_ascii;  /* of the text, in a str that has only ASCII */
};

/* Instance types, then offsets in bytes. `shared` is a function's SharedFunctionInfo. */
struct v8_description {
	__u16 type_function;
	__u16 type_shared;
	__u16 type_scope;

	__u16 function_shared;
	__u16 shared_name; /* a string, or the ScopeInfo that holds it */
	__u16 shared_script;
	__u16 shared_id;
	__u16 script_id;
	__u16 script_name;
	__u16 scope_local_count;
	__u16 scope_locals;
};

struct go_description {
	__s32 tls_g;  /* where the thread keeps its g, from the thread pointer */
	__s32 m_curg; /* in runtime.m */
};

/*
 * Holds for every process that runs the same executable, so it has no addresses. Forks and later
 * runs are therefore read from their first instruction on.
 */
struct managed_description {
	__u32 kind;
	__u32 tag; /* tells descriptions apart; filled in for the runtime */
	union {
		struct python_description python;
		struct v8_description v8;
		struct go_description go;
		__u16 room[60];
	};
};

/* The interpreter was called from native code to run this frame: its caller is not the next one. */
#define MANAGED_ENTRY 0x1

struct managed_frame {
	__u64 function; /* CPython: the code object. V8: the tagged SharedFunctionInfo */
	__u64 position; /* CPython: the instruction pointer, or f_lasti with its sign extended */
	/*
	 * An address within the native frame that runs this one, or 0. CPython gives it for entries
	 * only: the _PyCFrame in 3.11, and the frame without code from 3.12. V8 gives the frame
	 * pointer.
	 */
	__u64 anchor;
	__u32 check; /* differs for another function at the same address */
	__u32 flags;
};

/* The walk did not reach the outermost frame: the stack is too deep, or a read failed. */
#define MANAGED_TRUNCATED 0x1

struct managed_stack {
	__u32 kind;
	__u32 tag; /* of the description that was used */
	__u32 flags;
	__u32 count;
	struct managed_frame frames[]; /* leaf first */
};

static inline __u64 managed_mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

/*
 * New code often has the very addresses of the code that was freed before it, its strings' too, and
 * few strings have stored their hash. So the check covers the ends of their text.
 */
#define PYTHON_TAIL_BYTES 64

struct python_text {
	__u64 length;
	__u64 hash;
	__u64 tail[PYTHON_TAIL_BYTES /
		   8]; /* where ASCII text would end; zeros follow a shorter one */
};

static inline __u64 python_digest(const struct python_text *text)
{
	__u64 digest = managed_mix(text->length, text->hash);

	for (int i = 0; i < PYTHON_TAIL_BYTES / 8; i++)
		digest = managed_mix(digest, text->tail[i]);
	return digest;
}

/* From the digests of a code object's name and file, and its table of lines with that one's size.
 */
static inline __u32 python_check(__u64 name, __u64 file, __u64 lines, __u32 lines_bytes,
				 __u32 first_line)
{
	return (__u32)managed_mix(managed_mix(managed_mix(managed_mix(0, name), file), lines),
				  (__u64)lines_bytes << 32 | first_line);
}

/*
 * The first time that BPF meets a function in a process, it copies what will name it, since the
 * process may be gone before user space can look. For CPython that is the code object's head, and
 * the whole objects of its name, file and line table, each up to MANAGED_PIECE_MAX_BYTES.
 */
#define MANAGED_PIECE_MAX_BYTES 4096

/* The bytes follow, padded to 8. */
struct managed_piece {
	__u64 function;
	__u64 address;
	__u32 check;
	__u32 bytes;
};

_Static_assert(sizeof(struct managed_description) == 128, "no padding");
_Static_assert(sizeof(struct managed_frame) == 32, "no padding");
