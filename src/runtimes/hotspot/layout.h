/*
 * Where a Java virtual machine keeps its compiled code. HotSpot describes its own structures to
 * debuggers in exported tables, so nothing here depends on a version number.
 */
#pragma once

#include "runtimes/runtime.h"

struct hotspot_field {
	bool found;
	uint8_t bytes;
	uint64_t offset; /* or the address, for a static one */
};

enum hotspot_field_id {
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
	/* A version has one of these two. */
	HOTSPOT_BLOB_CODE_ADDRESS,
	HOTSPOT_BLOB_CODE_OFFSET,
	HOTSPOT_FIELD_COUNT
};

struct hotspot_layout {
	struct hotspot_field fields[HOTSPOT_FIELD_COUNT];
	uint64_t block_header_bytes;
};

/* False unless the process runs HotSpot and has every field. */
bool hotspot_layout_load(struct hotspot_layout *layout, const struct runtime_host *host);
