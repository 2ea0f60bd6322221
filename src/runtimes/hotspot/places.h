/*
 * Remembers what the places in a Java process are called. Names are copied when a place is first
 * seen, so they outlast its class and the process, and the place is read again to notice reuse.
 */
#pragma once

#include "base/intern.h"
#include "runtimes/hotspot/frames.h"
#include "runtimes/hotspot/reuse.h"

struct place {
	uint32_t function; /* for places_name; 0 if it has no name */
	uint8_t kind;	   /* enum blob_kind */
	bool is_in_code_cache;
	int32_t frame_bytes;	 /* 0 if it has no fixed frame */
	int32_t saved_pc_offset; /* see scopes_saved_pc_offset */
};

/* Zeroed but for `vm` and `host`, it is empty. */
struct places {
	struct vm vm;
	struct runtime_host *host;
	struct reuse reuse;
	struct intern keys;
	VEC(struct known_place) known; /* for each key */
	/* Functions are numbered on from one table to the next. */
	struct name_table {
		struct intern texts;
		struct intern functions; /* each is an array of struct name */
		uint32_t numbers_before;
	} names, former_names;
	uint64_t former_until_ns;
	uint64_t charged_bytes;
	bool is_full; /* so new names are dropped for now */
	uint64_t now_ns;
	uint64_t interpreter, interpreter_bytes;
	uint64_t first_look_ns, next_look_ns; /* at the threads' own stacks */
};

void places_free(struct places *places);
/* Call before each stack, with the present time on the samples' clock. */
void places_begin(struct places *places, uint64_t now_ns);
/* What was at the pc, or in the interpreter's frame, at that time. In doubt it has no name. */
struct place places_find_code(struct places *places, uint64_t pc, bool is_caller, uint64_t time_ns);
struct place places_find_bytecode(struct places *places, const struct interpreted_frame *frame,
				  uint64_t time_ns);
/* What was last read of the code at the pc, for when it has been freed or has exited. */
struct place places_recall_code(const struct places *places, uint64_t pc, bool is_caller);
void places_name(const struct places *places, uint64_t function, struct source_names *found);
