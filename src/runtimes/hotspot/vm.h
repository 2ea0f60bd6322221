/* Reads a HotSpot process's structures. Neighbouring fields cost one system call between them. */
#pragma once

#include "runtimes/hotspot/layout.h"

#define VM_LINE_BYTES 256
#define VM_LINES 61

struct vm {
	const struct runtime_host *host;
	struct hotspot_layout layout;
	uint64_t line_addresses[VM_LINES]; /* 0 for an empty line */
	uint8_t lines[VM_LINES][VM_LINE_BYTES];
};

/* HotSpot's compressed numbers, one after another. After a failure, all are 0. */
struct vm_stream {
	struct vm *vm;
	uint64_t at;
	bool failed;
};

/* What is read after this is read afresh. */
void vm_forget(struct vm *vm);
/* Asks afresh, so a read that failed before a true answer did not fail for an exit. */
bool vm_is_alive(const struct vm *vm);
bool vm_read(struct vm *vm, uint64_t address, void *to, size_t bytes);
/* These two give 0 for what cannot be read. A signed field is extended. */
uint64_t vm_word(struct vm *vm, uint64_t address);
uint64_t vm_member(struct vm *vm, uint64_t object, enum hotspot_field_id id);

uint8_t vm_stream_byte(struct vm_stream *stream);
uint32_t vm_stream_number(struct vm_stream *stream);

static inline bool vm_has(const struct vm *vm, enum hotspot_field_id id)
{
	return vm->layout.fields[id].found;
}

static inline uint64_t vm_offset(const struct vm *vm, enum hotspot_field_id id)
{
	return vm->layout.fields[id].offset;
}
