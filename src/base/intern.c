/*
 * Open addressing over one arena. These tables hold millions of 8-byte keys, where uthash's
 * 56-byte handle and an allocation for each entry would be most of the program's memory.
 */
#include "base/intern.h"

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ (hash >> 29);
}

static uint32_t hash_bytes(const uint8_t *key, size_t size)
{
	uint64_t hash = size, word;

	for (; size >= sizeof(word); key += sizeof(word), size -= sizeof(word)) {
		memcpy(&word, key, sizeof(word));
		hash = mix(hash, word);
	}
	for (word = 0; size; size--)
		word = word << 8 | *key++;
	return (uint32_t)(mix(hash, word) >> 32);
}

/* Most keys are short, and a call to memcmp would cost more than the comparison. */
static bool same_bytes(const uint8_t *a, const uint8_t *b, size_t size)
{
	uint32_t one, other;

	if (size > 32)
		return !memcmp(a, b, size);
	for (; size >= sizeof(one); a += sizeof(one), b += sizeof(one), size -= sizeof(one)) {
		memcpy(&one, a, sizeof(one));
		memcpy(&other, b, sizeof(other));
		if (one != other)
			return false;
	}
	return !size || !memcmp(a, b, size);
}

/* While all keys have one size, a key's place follows from its id, which spares a cache miss. */
static bool is_key(const struct intern *table, uint32_t id, const void *key, size_t size)
{
	if (table->sizes_differ)
		return intern_key_size(table, id) == size &&
		       same_bytes(intern_key(table, id), key, size);
	return intern_key_size(table, 0) == size &&
	       same_bytes(table->bytes.items + id * ((size | 7) + 1), key, size);
}

/* The slot that holds the key, or the empty one where it belongs. */
static struct intern_slot *probe(const struct intern *table, const void *key, size_t size,
				 uint32_t hash)
{
	for (size_t at = hash;; at++) {
		struct intern_slot *slot = &table->slots[at & (table->slot_count - 1)];
		uint32_t id = slot->id_plus_one - 1;

		if (!slot->id_plus_one || (slot->hash == hash && is_key(table, id, key, size)))
			return slot;
	}
}

static void grow_slots(struct intern *table)
{
	size_t count = MAX(table->slot_count * 2, 16);
	struct intern_slot *slots = xcalloc(count, sizeof(*slots));

	for (size_t i = 0; i < table->slot_count; i++) {
		size_t at = table->slots[i].hash;

		if (!table->slots[i].id_plus_one)
			continue;
		while (slots[at & (count - 1)].id_plus_one)
			at++;
		slots[at & (count - 1)] = table->slots[i];
	}
	free(table->slots);
	table->slots = slots;
	table->slot_count = count;
}

uint32_t intern_add(struct intern *table, const void *key, size_t size)
{
	size = MIN(size, INTERN_MAX_KEY_BYTES);
	if (table->keys.count * 3 >= table->slot_count * 2)
		grow_slots(table);

	uint32_t hash = hash_bytes(key, size);
	struct intern_slot *slot = probe(table, key, size, hash);

	if (!slot->id_plus_one) {
		size_t offset = table->bytes.count;

		vec_at(&table->bytes, offset + (size | 7));
		if (size)
			memcpy(table->bytes.items + offset, key, size);
		vec_push(&table->keys, (struct intern_key){ .offset = offset, .size = size });
		table->sizes_differ |= size != intern_key_size(table, 0);
		*slot = (struct intern_slot){ hash, intern_count(table) };
	}
	return slot->id_plus_one - 1;
}

uint32_t intern_find(const struct intern *table, const void *key, size_t size)
{
	size = MIN(size, INTERN_MAX_KEY_BYTES);
	if (!table->slot_count)
		return INTERN_NONE;
	return probe(table, key, size, hash_bytes(key, size))->id_plus_one - 1;
}

void intern_free(struct intern *table)
{
	free(table->bytes.items);
	free(table->keys.items);
	free(table->slots);
	*table = (struct intern){ 0 };
}
