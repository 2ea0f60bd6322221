/* Where HotSpot keeps its code and methods, from the tables that it exports for debuggers. */
#pragma once

#include "runtimes/runtime.h"

/* The tables tell where fields are, but not how debug information is encoded. */
#define HOTSPOT_OLDEST 11
#define HOTSPOT_NEWEST 25

struct hotspot_field {
	bool found;
	bool is_signed;
	uint8_t bytes;
	uint64_t offset; /* or the address, for a static one */
};

/* CODE is HotSpot's nmethod, POINT its PcDesc, and BODY its ConstMethod. */
enum hotspot_field_id {
	/* Unwinding needs all of these. */
	HOTSPOT_HEAPS,
	HOTSPOT_ARRAY_LENGTH,
	HOTSPOT_ARRAY_DATA,
	HOTSPOT_HEAP_MEMORY,
	HOTSPOT_HEAP_MAP,
	HOTSPOT_HEAP_SHIFT,
	HOTSPOT_SPACE_LOW,
	HOTSPOT_SPACE_HIGH,
	HOTSPOT_BLOCK_USED,
	HOTSPOT_BLOB_NAME,
	HOTSPOT_BLOB_FRAME_WORDS,
	HOTSPOT_BLOB_FRAME_COMPLETE,
	/* Names need all of these. */
	HOTSPOT_VERSION,
	HOTSPOT_CODE_ID,
	HOTSPOT_CODE_METHOD,
	HOTSPOT_CODE_SAVED_PC,
	HOTSPOT_CODE_POINTS,
	HOTSPOT_CODE_SCOPES,
	HOTSPOT_CODE_DEOPT,
	HOTSPOT_POINT_PC,
	HOTSPOT_POINT_SCOPE,
	HOTSPOT_METHOD_BODY,
	HOTSPOT_BODY_POOL,
	HOTSPOT_BODY_FLAGS,
	HOTSPOT_BODY_CODE_BYTES,
	HOTSPOT_BODY_NAME,
	HOTSPOT_POOL_CLASS,
	HOTSPOT_POOL_CACHE,
	HOTSPOT_POOL_LENGTH,
	HOTSPOT_CLASS_NAME,
	HOTSPOT_SYMBOL_LENGTH,
	HOTSPOT_SYMBOL_TEXT,
	/* Each version has some of these. */
	HOTSPOT_BLOB_CODE_ADDRESS,
	HOTSPOT_BLOB_CODE_OFFSET,
	HOTSPOT_BLOB_DATA_OFFSET,
	HOTSPOT_BLOB_MUTABLE,
	HOTSPOT_BLOB_RELOCATION_BYTES,
	HOTSPOT_CODE_IMMUTABLE,
	HOTSPOT_CODE_METADATA,
	HOTSPOT_CODE_DEPENDENCIES,
	HOTSPOT_CODE_HANDLE_DEOPT,
	HOTSPOT_POOL_SOURCE,
	HOTSPOT_CLASS_SOURCE,
	HOTSPOT_BLOB_BYTES,
	HOTSPOT_THREAD_LIST,
	HOTSPOT_THREAD_FIRST,
	HOTSPOT_THREAD_NEXT,
	HOTSPOT_THREAD_ANCHOR,
	HOTSPOT_LIST_LENGTH,
	HOTSPOT_LIST_THREADS,
	HOTSPOT_ANCHOR_SP,
	HOTSPOT_ANCHOR_FP,
	HOTSPOT_ANCHOR_PC,
	HOTSPOT_COUNTERS,
	HOTSPOT_OBJECT_HEAP,
	HOTSPOT_OBJECT_HEAP_COLLECTIONS,
	HOTSPOT_FIELD_COUNT
};

enum hotspot_type_id {
	HOTSPOT_TYPE_BLOCK,
	HOTSPOT_TYPE_POINT,
	HOTSPOT_TYPE_BODY,
	HOTSPOT_TYPE_POOL,
	HOTSPOT_TYPE_COUNT
};

struct hotspot_layout {
	struct hotspot_field fields[HOTSPOT_FIELD_COUNT];
	uint64_t type_bytes[HOTSPOT_TYPE_COUNT];
	uint64_t library_start, library_end;
	uint32_t version;
	bool has_frames, has_names;
};

/* False unless the process runs HotSpot, of whatever version. */
bool hotspot_layout_load(struct hotspot_layout *layout, const struct runtime_host *host);
