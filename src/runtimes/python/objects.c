#include "runtimes/python/objects.h"

/* In a string's state, above the bits that tell how it is interned. */
#define STATE_WIDTH 0x7
#define STATE_COMPACT 0x8
#define STATE_ASCII 0x10
#define LAST_CHARACTER 0x10ffff
/* A file name's bytes that were not UTF-8 are kept as these. */
#define FIRST_ESCAPE 0xdc80
#define LAST_ESCAPE 0xdcff

static void add_utf8(struct buffer *text, uint32_t character)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

	if (character >= FIRST_ESCAPE && character <= LAST_ESCAPE)
		more = 0;
	vec_push(text, (uint8_t)(leads[more] | character >> 6 * more));
	while (more--)
		vec_push(text, (uint8_t)(0x80 | (character >> 6 * more & 0x3f)));
}

static uint64_t state_of(const struct python_memory *memory, uint64_t object)
{
	const struct python_layout *layout = memory->layout;
	int interned_bits = layout->free_threaded && layout->minor >= 14 ? 8 : 2;

	return python_member(memory, object, PY_STRING_STATE) >> interned_bits;
}

char *python_read_string(const struct python_memory *memory, uint64_t object)
{
	const struct python_layout *layout = memory->layout;
	uint64_t length = python_member(memory, object, PY_STRING_LENGTH);
	uint64_t state = state_of(memory, object), width = state & STATE_WIDTH;
	uint64_t data = object + layout->at[PY_STRING_ASCII_DATA];
	uint8_t characters[4 * (PYTHON_MAX_CHARACTERS + 1)];
	autovec struct buffer text = { 0 };

	/* Other strings first have a place for their UTF-8 form, and until 3.11 a wide one. */
	if (!(state & STATE_ASCII))
		data += layout->minor <= 11 ? 24 : 16;
	if (!(state & STATE_COMPACT) || (width != 1 && width != 2 && width != 4) ||
	    length > PYTHON_MAX_CHARACTERS ||
	    !python_read(memory, data, characters, (length + 1) * width))
		return NULL;
	for (size_t i = 0; i <= length; i++) {
		uint32_t character = 0;

		memcpy(&character, characters + i * width, width);
		if (character > LAST_CHARACTER || !character != (i == length))
			return NULL;
		add_utf8(&text, character);
	}
	return (char *)take(text.items);
}

bool python_read_bytes(const struct python_memory *memory, uint64_t object, struct buffer *bytes)
{
	const uint32_t *at = memory->layout->at;
	uint64_t size;

	if (!python_read(memory, object + at[PY_BYTES_SIZE], &size, sizeof(size)) ||
	    size > PYTHON_MAX_BYTES)
		return false;
	vec_reserve(bytes, size + 1);
	bytes->count = size;
	return !size || python_read(memory, object + at[PY_BYTES_DATA], bytes->items, size);
}

uint64_t python_digest_string(const struct python_memory *memory, uint64_t object)
{
	const uint32_t *at = memory->layout->at;
	struct python_text text = { 0 };

	if (python_read(memory, object + at[PY_STRING_LENGTH], &text,
			offsetof(struct python_text, tail))) {
		uint64_t bytes = MIN(text.length, PYTHON_TAIL_BYTES);

		python_read(memory, object + at[PY_STRING_ASCII_DATA] + text.length - bytes,
			    text.tail, bytes);
	}
	return python_digest(&text);
}
