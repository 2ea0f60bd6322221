#include "runtimes/v8/optimized.h"

#include "base/cursor.h"

#define BLOCK_BYTES 4096
#define MAX_CODE_BYTES (256 * KIB)
#define MAX_CANDIDATES 64
#define MAX_TABLE_BYTES (256 * KIB)

/* V8 exports no constants for these. What they lead to is checked. */
#define SHARED_DATA 8
#define WRAPPER_SHARED 8
#define CODE_STREAM 32
#define CODE_START 40
#define ARRAY_LENGTH 8
#define WEAK_BIT 2

/* An item of the table of inlinings. */
struct inlining {
	uint64_t call_position;
	int32_t literal; /* negative for the outermost function */
	uint32_t padding;
};

/* Instructions lie in an InstructionStream. Its second word is its Code, which points back. */
static uint64_t find_code(const struct v8_heap *heap, uint64_t pc)
{
	uint64_t words[BLOCK_BYTES / 8], next = 0;
	int candidates = 0;

	for (uint64_t block = pc & -(uint64_t)BLOCK_BYTES; pc - block < MAX_CODE_BYTES;
	     block -= BLOCK_BYTES) {
		if (!heap->host->read(heap->host, block, words, sizeof(words)))
			return 0;
		for (size_t i = MIN((pc - block) / 8, ARRAY_SIZE(words)); i--; next = words[i]) {
			if (!v8_is_object(words[i]) || !v8_is_object(next))
				continue;
			if (v8_word(heap, next, CODE_STREAM) == block + 8 * i + V8_TAG)
				return v8_is(heap, next, V8_TYPE_CODE) ? next : 0;
			if (++candidates == MAX_CANDIDATES)
				return 0;
		}
	}
	return 0;
}

static uint32_t length_of(const struct v8_heap *heap, uint64_t array)
{
	return v8_small(v8_word(heap, array, ARRAY_LENGTH));
}

static uint64_t item_of(const struct v8_heap *heap, uint64_t array, uint64_t index)
{
	if (index >= length_of(heap, array))
		return 0;
	return v8_word(heap, array, V8_ARRAY_ITEMS + 8 * index) & ~(uint64_t)WEAK_BIT;
}

static uint64_t as_shared(const struct v8_heap *heap, uint64_t object)
{
	if (!v8_is(heap, object, V8_TYPE_SHARED))
		object = v8_word(heap, object, WRAPPER_SHARED);
	return v8_is(heap, object, V8_TYPE_SHARED) ? object : 0;
}

/* The table is pairs of steps: in the code, with flags as the lowest bits, and in the position. */
static uint64_t find_position(const struct v8_heap *heap, uint64_t table, uint64_t offset)
{
	uint32_t bytes = MIN(length_of(heap, table), MAX_TABLE_BYTES);
	autofree uint8_t *steps = xmalloc(bytes + 1);
	int flag_bits = heap->layout->major >= 14 ? 2 : 1;
	uint64_t at = 0, position = 0;

	if (!v8_read(heap, table, V8_ARRAY_ITEMS, steps, bytes))
		return 0;
	for (struct cursor cursor = cursor_over(steps, bytes); cursor.left;) {
		at += cursor_varint(&cursor) >> flag_bits;
		if (at > offset)
			return position;

		uint64_t zigzag = cursor_varint(&cursor);

		position += zigzag >> 1 ^ -(zigzag & 1);
	}
	return bytes < MAX_TABLE_BYTES ? position : 0;
}

/* Counts from 1. It is 0 in the outermost function. */
static uint32_t inlining_of(uint64_t position)
{
	return position >> 31 & 0xffff;
}

static bool find_inlined(const struct v8_heap *heap, uint64_t data, uint64_t position,
			 struct v8_optimized *found)
{
	const uint16_t *at = heap->layout->at;
	uint64_t inlinings = item_of(heap, data, at[V8_DEOPTIMIZATION_INLININGS]);
	uint64_t literals = item_of(heap, data, at[V8_DEOPTIMIZATION_LITERALS]);
	struct inlining inlining;

	for (uint32_t id; (id = inlining_of(position)); position = inlining.call_position) {
		if (found->count == V8_MAX_INLINED ||
		    id * sizeof(inlining) > length_of(heap, inlinings) ||
		    !v8_read(heap, inlinings, V8_ARRAY_ITEMS + (id - 1) * sizeof(inlining),
			     &inlining, sizeof(inlining)))
			return false;
		found->inlined[found->count++] =
			inlining.literal < 0 ? found->shared
					     : item_of(heap, literals, inlining.literal);
	}
	return true;
}

bool v8_optimized_find(const struct v8_heap *heap, uint64_t pc, struct v8_optimized *found)
{
	const uint16_t *at = heap->layout->at;
	uint64_t code = find_code(heap, pc);
	uint64_t data = v8_word(heap, code, at[V8_CODE_DEOPTIMIZATION]);
	uint64_t table = v8_word(heap, code, at[V8_CODE_DEOPTIMIZATION] + 8);
	uint64_t start = v8_word(heap, code, CODE_START);

	/* The function comes just before the inlinings. */
	found->shared = as_shared(heap, item_of(heap, data, at[V8_DEOPTIMIZATION_INLININGS] - 1));
	found->count = 0;
	if (!found->shared || pc - start > MAX_CODE_BYTES)
		return false;
	if (!find_inlined(heap, data, find_position(heap, table, pc - start), found))
		found->count = 0;
	return true;
}

/* Baseline code takes the bytecode's place, and holds it where other code has its data. */
uint64_t v8_bytecode_of(const struct v8_heap *heap, uint64_t shared)
{
	uint64_t data = v8_word(heap, shared, SHARED_DATA);

	return v8_is(heap, data, V8_TYPE_CODE)
		       ? v8_word(heap, data, heap->layout->at[V8_CODE_DEOPTIMIZATION])
		       : data;
}
