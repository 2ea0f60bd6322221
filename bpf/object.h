/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the BPF programs tell user space about the thing that a wait was on. */
#pragma once

#include "bpf/records.h"

#define UNIX_PATH_BYTES 108
#define PATH_BYTES 1024
#define PATH_MAX_STEPS 48

enum found_kind {
	FOUND_NOTHING,
	FOUND_FUTEX,
	FOUND_FILE,
	FOUND_DEVICE,
	FOUND_TERMINAL,
	FOUND_FIFO,
	FOUND_PIPE,
	FOUND_SOCKET_PAIR,
	FOUND_PEER,
	FOUND_CLIENT,
	FOUND_LISTENER,
	FOUND_SOCKET,	 /* none of those */
	FOUND_ANONYMOUS, /* such as an eventfd */
	FOUND_CHILD,
};

/* OBJECT flags. */
#define CALL_HAS_LIMIT 0x1
#define CALL_WRITES 0x2
#define CALL_INTERRUPTED 0x4 /* a signal ended the wait, so the waker had no part in the object */
#define CALL_LOCKS_FILE 0x8

struct futex_call {
	__u64 address;
	__u32 operation;
	__u32 expected;
};

/* It comes between a blocked wait's own record and its stacks. */
struct object_record {
	struct record_head head;
	__u64 wait_start_ns;
	__u32 kind;
	__u32 family; /* of a socket */
	union {
		struct {
			struct futex_call call;
			__u64 space; /* differs after an exec */
			__u32 owner; /* as futex_owner gives it; not read for an open wait */
		} futex;
		struct {
			__u64 path;  /* a key of the map of paths */
			__u64 inode; /* for a socket pair, the other end's */
			__u32 device;
		} file;
		struct {
			__u8 address[16];
			__u16 port;
		} inet;
		struct thread_id child; /* zeros if it could be any of several */
		/* A Unix socket's path, or the kernel's name for an anonymous file. */
		char text[UNIX_PATH_BYTES + 4];
	};
};

/* The names from the file up to the root, each with its NUL. */
struct stored_path {
	__u32 bytes;
	__u32 reached_root;
	char names[PATH_BYTES];
};

_Static_assert(sizeof(struct object_record) == sizeof(struct record_head) + 128, "no padding");
