#include "runtimes/hotspot/vm.h"

#define NUMBER_MAX_BYTES 5
#define NUMBER_GOES_ON 192
#define FIRST_WITHOUT_ZERO_BYTES 20

void vm_forget(struct vm *vm)
{
	memset(vm->line_addresses, 0, sizeof(vm->line_addresses));
}

bool vm_is_alive(const struct vm *vm)
{
	uint8_t byte;

	return vm->host->read(vm->host, vm_offset(vm, HOTSPOT_HEAPS), &byte, 1);
}

static const uint8_t *line_at(struct vm *vm, uint64_t address)
{
	size_t slot = address / VM_LINE_BYTES % VM_LINES;

	if (!address)
		return NULL;
	if (vm->line_addresses[slot] != address) {
		vm->line_addresses[slot] = 0;
		if (!vm->host->read(vm->host, address, vm->lines[slot], VM_LINE_BYTES))
			return NULL;
		vm->line_addresses[slot] = address;
	}
	return vm->lines[slot];
}

bool vm_read(struct vm *vm, uint64_t address, void *to, size_t bytes)
{
	for (size_t done = 0; done < bytes;) {
		size_t skipped = (address + done) % VM_LINE_BYTES;
		size_t part = MIN(bytes - done, VM_LINE_BYTES - skipped);
		const uint8_t *line = line_at(vm, address + done - skipped);

		if (!line)
			return false;
		memcpy((uint8_t *)to + done, line + skipped, part);
		done += part;
	}
	return true;
}

uint64_t vm_word(struct vm *vm, uint64_t address)
{
	uint64_t word;

	return vm_read(vm, address, &word, sizeof(word)) ? word : 0;
}

uint64_t vm_member(struct vm *vm, uint64_t object, enum hotspot_field_id id)
{
	const struct hotspot_field *field = &vm->layout.fields[id];
	unsigned int spare_bits = 64 - 8 * field->bytes;
	uint64_t value = 0;

	if (!field->bytes || !vm_read(vm, object + field->offset, &value, field->bytes))
		return 0;
	return field->is_signed ? (uint64_t)((int64_t)(value << spare_bits) >> spare_bits) : value;
}

uint8_t vm_stream_byte(struct vm_stream *stream)
{
	uint8_t byte = 0;

	stream->failed = stream->failed || !vm_read(stream->vm, stream->at++, &byte, 1);
	return byte;
}

/* UNSIGNED5, from Pack200: each byte counts 64 times as much as the one before. */
uint32_t vm_stream_number(struct vm_stream *stream)
{
	uint32_t least = stream->vm->layout.version >= FIRST_WITHOUT_ZERO_BYTES, sum = 0;

	for (int i = 0; i < NUMBER_MAX_BYTES; i++) {
		uint32_t byte = vm_stream_byte(stream);

		stream->failed |= byte < least;
		sum += (byte - least) << 6 * i;
		if (byte < NUMBER_GOES_ON)
			break;
	}
	return stream->failed ? 0 : sum;
}
