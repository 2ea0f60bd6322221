#include "elf/dynamic.h"

#include "base/cursor.h"

#define MAX_DYNAMIC_BYTES (64 * KIB)
#define MAX_HASH_BYTES (8 * MIB)

/* From the address on, for at most `bytes`, within its segment. */
static Elf64_Shdr span_at(const struct image *image, uint64_t address, uint64_t bytes)
{
	const Elf64_Phdr *segment = address ? image_segment_at(image, address) : NULL;
	uint64_t skipped = segment ? address - segment->p_vaddr : 0;

	if (!segment)
		return (Elf64_Shdr){ 0 };
	return (Elf64_Shdr){ .sh_offset = segment->p_offset + skipped,
			     .sh_size = MIN(bytes, segment->p_filesz - skipped) };
}

static uint64_t value_of(struct cursor entries, int64_t tag)
{
	Elf64_Dyn entry;

	do {
		cursor_copy(&entries, &entry, sizeof(entry));
	} while (entry.d_tag != tag && entry.d_tag != DT_NULL);
	return entry.d_tag == tag ? entry.d_un.d_val : 0;
}

/* The GNU table has no count: the last symbol ends the chain that starts last. */
static uint64_t count_in_gnu_hash(struct cursor table)
{
	uint32_t buckets = cursor_u32(&table);
	uint32_t first = cursor_u32(&table);
	uint64_t filter_words = cursor_u32(&table);
	uint64_t last = 0;

	cursor_bytes(&table, sizeof(uint32_t) + filter_words * sizeof(uint64_t));
	for (uint32_t i = 0; i < buckets && !table.failed; i++) {
		uint32_t start = cursor_u32(&table);

		last = MAX(last, start);
	}
	if (last < first)
		return 0;
	cursor_bytes(&table, (last - first) * sizeof(uint32_t));
	while (!(cursor_u32(&table) & 1) && !table.failed)
		last++;
	return table.failed ? 0 : last + 1;
}

static uint64_t count_symbols(const struct image *image, int fd, struct cursor entries)
{
	uint64_t classic = value_of(entries, DT_HASH);
	Elf64_Shdr span = span_at(image, classic ?: value_of(entries, DT_GNU_HASH), MAX_HASH_BYTES);
	autofree void *bytes = section_read(&span, fd);
	struct cursor table = cursor_over(bytes, bytes ? span.sh_size : 0);

	if (!classic)
		return count_in_gnu_hash(table);
	cursor_u32(&table);
	return cursor_u32(&table);
}

bool dynamic_find_symbols(const struct image *image, int fd, Elf64_Shdr *symbols,
			  Elf64_Shdr *strings)
{
	const Elf64_Phdr *segment = image_segment_of_type(image, PT_DYNAMIC);
	autofree void *bytes = NULL;
	struct cursor entries;
	Elf64_Shdr span;

	if (!segment)
		return false;
	span = span_at(image, segment->p_vaddr, MIN(segment->p_filesz, MAX_DYNAMIC_BYTES));
	bytes = section_read(&span, fd);
	entries = cursor_over(bytes, bytes ? span.sh_size : 0);
	*symbols = span_at(image, value_of(entries, DT_SYMTAB),
			   count_symbols(image, fd, entries) * sizeof(Elf64_Sym));
	*strings = span_at(image, value_of(entries, DT_STRTAB), value_of(entries, DT_STRSZ));
	return symbols->sh_size && strings->sh_size;
}
