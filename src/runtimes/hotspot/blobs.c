#include "runtimes/hotspot/blobs.h"

#define MAX_HEAPS 8
#define MAX_HOPS 4096
#define MAX_FRAME_WORDS (1 << 20)
#define FREE_SEGMENT 0xff

/* A heap's map has a byte for each segment: how many to go back towards the start of its block. */
static uint64_t find_in_heap(struct vm *vm, uint64_t heap, uint64_t address)
{
	uint64_t memory = heap + vm_offset(vm, HOTSPOT_HEAP_MEMORY);
	uint64_t low = vm_member(vm, memory, HOTSPOT_SPACE_LOW), map, shift, segment, block;
	uint8_t back;

	if (address < low || address >= vm_member(vm, memory, HOTSPOT_SPACE_HIGH))
		return 0;
	map = vm_member(vm, heap + vm_offset(vm, HOTSPOT_HEAP_MAP), HOTSPOT_SPACE_LOW);
	shift = vm_member(vm, heap, HOTSPOT_HEAP_SHIFT) & 63;
	segment = (address - low) >> shift;
	for (int hops = 0;; hops++, segment -= back) {
		if (hops == MAX_HOPS || !vm_read(vm, map + segment, &back, 1) ||
		    back == FREE_SEGMENT || back > segment)
			return 0;
		if (!back)
			break;
	}
	block = low + (segment << shift);
	if (!vm_member(vm, block, HOTSPOT_BLOCK_USED))
		return 0;
	return block + vm->layout.type_bytes[HOTSPOT_TYPE_BLOCK];
}

static enum blob_kind kind_of(const char *name)
{
	if (!strcmp(name, "nmethod"))
		return BLOB_COMPILED;
	if (!strcmp(name, "native nmethod"))
		return BLOB_NATIVE_WRAPPER;
	if (!strcmp(name, "Interpreter"))
		return BLOB_INTERPRETER;
	return strcasestr(name, "continuation") ? BLOB_CONTINUATION : BLOB_STUB;
}

static bool read_blob(struct vm *vm, uint64_t at, struct blob *blob)
{
	uint64_t words = vm_member(vm, at, HOTSPOT_BLOB_FRAME_WORDS);
	int64_t complete = (int64_t)vm_member(vm, at, HOTSPOT_BLOB_FRAME_COMPLETE);

	*blob = (struct blob){ .address = at,
			       .code = vm_member(vm, at, HOTSPOT_BLOB_CODE_ADDRESS)
					       ?: at + vm_member(vm, at,
								 HOTSPOT_BLOB_CODE_OFFSET) };
	blob->body = complete < 0 ? 0 : blob->code + complete;
	if (words >= 2 && words <= MAX_FRAME_WORDS)
		blob->frame_bytes = (int32_t)(8 * words);
	if (!vm_read(vm, vm_member(vm, at, HOTSPOT_BLOB_NAME), blob->name, sizeof(blob->name) - 1))
		return false;
	blob->kind = kind_of(blob->name);
	if (blob->kind == BLOB_COMPILED || blob->kind == BLOB_NATIVE_WRAPPER)
		blob->compile_id = (uint32_t)vm_member(vm, at, HOTSPOT_CODE_ID);
	return true;
}

bool blob_find(struct vm *vm, uint64_t address, struct blob *blob)
{
	uint64_t array = vm_member(vm, 0, HOTSPOT_HEAPS), heaps[MAX_HEAPS];
	uint64_t count = vm_member(vm, array, HOTSPOT_ARRAY_LENGTH);

	if (count > MAX_HEAPS ||
	    !vm_read(vm, vm_member(vm, array, HOTSPOT_ARRAY_DATA), heaps, count * sizeof(*heaps)))
		return false;
	for (size_t i = 0; i < count; i++) {
		uint64_t at = find_in_heap(vm, heaps[i], address);

		if (at)
			return read_blob(vm, at, blob);
	}
	return false;
}
