#include "process/copies.h"

#include "base/cursor.h"

/* A piece is nearly always read for the very next stack, and its runtime then keeps the name. */
#define MAX_BYTES (8 * MIB)

struct function_key {
	uint64_t function;
	uint32_t check;
	pid_t pid;
};

/* Returns the piece's bytes, or NULL at the end. */
static const uint8_t *next_piece(struct cursor *in, struct managed_piece *piece)
{
	cursor_copy(in, piece, sizeof(*piece));

	const uint8_t *data = cursor_bytes(in, roundup((uint64_t)piece->bytes, 8));

	return in->failed ? NULL : data;
}

void copies_add(struct copies *copies, pid_t pid, const void *series, size_t bytes)
{
	struct cursor in = cursor_over(series, bytes);
	uint32_t previous = INTERN_NONE;
	struct managed_piece piece;

	if (copies->bytes.count + bytes > MAX_BYTES)
		copies_free(copies);
	for (const uint8_t *data; (data = next_piece(&in, &piece));) {
		struct function_key key = { piece.function, piece.check, pid };
		uint32_t number = intern_add(&copies->functions, &key, sizeof(key));
		struct piece_run *run = vec_at(&copies->runs, number);

		if (number != previous)
			run->start = copies->bytes.count;
		buffer_add(&copies->bytes, &piece, sizeof(piece));
		buffer_add(&copies->bytes, data, roundup(piece.bytes, 8));
		run->end = copies->bytes.count;
		previous = number;
	}
}

bool copies_read(const struct copies *copies, pid_t pid, const struct managed_frame *frame,
		 uint64_t address, void *to, size_t bytes)
{
	struct function_key key = { frame->function, frame->check, pid };
	uint32_t number = intern_find(&copies->functions, &key, sizeof(key));
	struct managed_piece piece;

	if (number == INTERN_NONE)
		return copies->older && copies_read(copies->older, pid, frame, address, to, bytes);

	struct piece_run run = copies->runs.items[number];
	struct cursor in = cursor_over(copies->bytes.items + run.start, run.end - run.start);

	for (const uint8_t *data; (data = next_piece(&in, &piece));) {
		uint64_t offset = address - piece.address;

		if (offset < piece.bytes && bytes <= piece.bytes - offset) {
			memcpy(to, data + offset, bytes);
			return true;
		}
	}
	return false;
}

static void drop_older(struct copies *copies)
{
	if (copies->older)
		copies_free(copies->older);
	free(take(copies->older));
}

void copies_age(struct copies *copies)
{
	struct copies *older = xmalloc(sizeof(*older));

	drop_older(copies);
	*older = *copies;
	*copies = (struct copies){ .older = older };
}

void copies_free(struct copies *copies)
{
	drop_older(copies);
	intern_free(&copies->functions);
	vec_free(&copies->runs);
	vec_free(&copies->bytes);
	*copies = (struct copies){ 0 };
}
