/*
 * libdw runs whatever instructions a table leads it to, and a few bytes of those can take
 * gigabytes. So the entry for an address is found and checked here, and libdw gets a table of that
 * entry alone.
 */
#include "elf/cfi.h"

#include <dwarf.h>
#include <sys/mman.h>

#include "base/io.h"
#include "base/search.h"
#include "elf/excerpt.h"
#include "elf/unpack.h"

#define MAX_TABLE_BYTES (128 * MIB)
#define MAX_ENTRIES (1U << 22)

/* How .eh_frame_hdr begins, with the encodings that every linker uses. */
struct index_header {
	uint8_t version, table_encoding, count_encoding, item_encoding;
	int32_t table;
	uint32_t count;
};

static bool read_table(struct cfi *cfi, int fd, uint64_t offset, uint64_t bytes)
{
	autofree uint8_t *data = NULL;

	if (!bytes || bytes > MAX_TABLE_BYTES ||
	    !section_is_readable(&(Elf64_Shdr){ .sh_offset = offset, .sh_size = bytes }, fd))
		return false;
	data = xcalloc(1, bytes + EXCERPT_GAP_BYTES);
	if (!io_read_at(fd, data, bytes, offset))
		return false;
	cfi->section.data = cfi->table = take(data);
	cfi->section.bytes = bytes;
	return true;
}

static void read_index(struct cfi *cfi, const Elf64_Shdr *index, int fd)
{
	struct index_header header;

	if (!section_is_readable(index, fd) ||
	    !io_read_at(fd, &header, sizeof(header), index->sh_offset) || header.version != 1 ||
	    (header.table_encoding & 0x07) != DW_EH_PE_udata4 ||
	    header.count_encoding != DW_EH_PE_udata4 ||
	    header.item_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return;

	size_t bytes = header.count * sizeof(*cfi->index.items);

	if (header.count > MAX_ENTRIES || sizeof(header) + bytes > index->sh_size)
		return;
	vec_reserve(&cfi->index, header.count);
	if (io_read_at(fd, cfi->index.items, bytes, index->sh_offset + sizeof(header)))
		cfi->index.count = header.count;
	cfi->index_address = index->sh_addr;
}

/* Without section headers, the index says where the table starts, and its segment bounds it. */
static void load_from_segments(struct cfi *cfi, const struct image *image, int fd)
{
	const Elf64_Phdr *index = image_segment_of_type(image, PT_GNU_EH_FRAME);
	struct index_header header;

	if (!index ||
	    !io_read_at(fd, &header, offsetof(struct index_header, count), index->p_offset) ||
	    header.table_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
		return;

	uint64_t address = index->p_vaddr + offsetof(struct index_header, table) + header.table;
	const Elf64_Phdr *segment = image_segment_at(image, address);
	uint64_t skipped = segment ? address - segment->p_vaddr : 0;

	cfi->section.address = address;
	if (segment && read_table(cfi, fd, segment->p_offset + skipped,
				  MIN(segment->p_filesz - skipped, MAX_TABLE_BYTES)))
		read_index(cfi,
			   &(Elf64_Shdr){ .sh_addr = index->p_vaddr,
					  .sh_offset = index->p_offset,
					  .sh_size = index->p_filesz },
			   fd);
}

static void load_eh_frame(struct cfi *cfi, const struct image *image,
			  const struct sections *sections, int fd)
{
	const Elf64_Shdr *table = sections_find(sections, ".eh_frame");
	const Elf64_Shdr *index = sections_find(sections, ".eh_frame_hdr");

	if (!table) {
		load_from_segments(cfi, image, fd);
		return;
	}
	cfi->section.address = table->sh_addr;
	if (read_table(cfi, fd, table->sh_offset, table->sh_size) && index)
		read_index(cfi, index, fd);
}

static void load_debug_frame(struct cfi *cfi, const struct sections *sections, int fd)
{
	const Elf64_Shdr *table = sections_find_debug(sections, "frame");
	autoclose int unpacked = table ? memfd_create("offcpu", MFD_CLOEXEC) : -1;

	if (unpacked >= 0)
		read_table(cfi, unpacked, 0,
			   unpack_section(sections, table, fd, unpacked, 0, MAX_TABLE_BYTES));
}

void cfi_load(struct cfi *cfi, enum cfi_kind kind, const struct image *image, int fd)
{
	cleanup(sections_free) struct sections sections;

	*cfi = (struct cfi){ .section.is_eh_frame = kind == CFI_EH_FRAME,
			     .machine = image->header.e_machine };
	sections_read(&sections, image, fd);
	if (kind == CFI_EH_FRAME)
		load_eh_frame(cfi, image, &sections, fd);
	else
		load_debug_frame(cfi, &sections, fd);
}

static void close_excerpt(struct cfi *cfi)
{
	dwarf_cfi_end(take(cfi->interpreter));
	elf_end(take(cfi->elf));
	cfi->excerpt.count = 0;
}

void cfi_free(struct cfi *cfi)
{
	close_excerpt(cfi);
	vec_free(&cfi->excerpt);
	vec_free(&cfi->index);
	vec_free(&cfi->functions.all);
	free(cfi->table);
}

void cfi_list_functions(const struct cfi *cfi, struct ranges *functions)
{
	uint64_t offset = 0, next;

	for (size_t i = 0; i < MAX_ENTRIES && offset < cfi->section.bytes; i++, offset = next) {
		struct cfi_entry entry;

		/* The linker gives address 0 to the functions that it discards. */
		if (cfi_entry_read(&cfi->section, offset, &entry, &next) && entry.start)
			ranges_add(functions, entry.start, entry.bytes, (uint32_t)offset);
		if (!next)
			break;
	}
}

/* The offset of the only entry that can cover the address, or one outside the table. */
static uint64_t find_entry(struct cfi *cfi, uint64_t address)
{
	const struct cfi_index_item *items = cfi->index.items;

	if (cfi->index.count) {
		size_t past = SEARCH_FIRST(i, cfi->index.count,
					   cfi->index_address + items[i].code > address);

		return past ? cfi->index_address + items[past - 1].entry - cfi->section.address
			    : UINT64_MAX;
	}
	if (!cfi->has_functions) {
		cfi->has_functions = true;
		cfi_list_functions(cfi, &cfi->functions);
		ranges_sort(&cfi->functions);
	}

	const struct range *function = ranges_find(&cfi->functions, address);

	return function ? function->value : UINT64_MAX;
}

static void add_signed(struct buffer *out, int64_t value)
{
	for (; value < -0x40 || value >= 0x40; value >>= 7)
		vec_push(out, (uint8_t)(value | 0x80));
	vec_push(out, (uint8_t)(value & 0x7f));
}

/* Returns where the entry starts, for end_entry to fill in its length. */
static size_t begin_entry(struct buffer *out, uint32_t id)
{
	uint32_t head[] = { 0, id };

	buffer_add(out, head, sizeof(head));
	return out->count - sizeof(head);
}

static void end_entry(struct buffer *out, size_t start, struct cursor instructions)
{
	uint32_t length = (uint32_t)(out->count + instructions.left - start - sizeof(length));

	buffer_add(out, instructions.at, instructions.left);
	memcpy(out->items + start, &length, sizeof(length));
}

/*
 * In the plainest form of .eh_frame, so that libdw finds just the instructions that were checked.
 */
static void add_table_of(struct buffer *out, const struct cfi_entry *entry)
{
	const char *augmentation = entry->is_signal_frame ? "zS" : "z";
	size_t common = begin_entry(out, 0);

	vec_push(out, 3); /* the version */
	buffer_add(out, augmentation, strlen(augmentation) + 1);
	buffer_varint(out, entry->code_factor);
	add_signed(out, entry->data_factor);
	buffer_varint(out, entry->return_column);
	buffer_varint(out, 0); /* bytes of augmentation */
	end_entry(out, common, entry->common_instructions);

	size_t own = begin_entry(out, (uint32_t)(out->count + sizeof(uint32_t) - common));

	buffer_add(out, &entry->start, sizeof(entry->start));
	buffer_add(out, &entry->bytes, sizeof(entry->bytes));
	buffer_varint(out, 0); /* bytes of augmentation */
	end_entry(out, own, entry->instructions);
}

static void open_excerpt(struct cfi *cfi, const struct cfi_entry *entry)
{
	struct buffer *file = &cfi->excerpt;
	struct excerpt front;

	excerpt_start(&front, cfi->machine);
	buffer_add(file, &front, sizeof(front));
	add_table_of(file, entry);
	vec_at(file, excerpt_add(&front, ".eh_frame", sizeof(front), file->count - sizeof(front)));
	memcpy(file->items, &front, sizeof(front));
	cfi->elf = excerpt_open(file->items, file->count);
	cfi->interpreter = cfi->elf ? dwarf_getcfi_elf(cfi->elf) : NULL;
}

Dwarf_Frame *cfi_row(struct cfi *cfi, uint64_t address)
{
	struct cfi_entry entry;
	Dwarf_Frame *row;
	uint64_t next;

	close_excerpt(cfi);
	if (!cfi->table ||
	    !cfi_entry_read(&cfi->section, find_entry(cfi, address), &entry, &next) ||
	    address - entry.start >= entry.bytes || !cfi_entry_is_cheap(&entry))
		return NULL;
	open_excerpt(cfi, &entry);
	return cfi->interpreter && !dwarf_cfi_addrframe(cfi->interpreter, address, &row) ? row
											 : NULL;
}
