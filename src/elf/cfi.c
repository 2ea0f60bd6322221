/*
 * Given the whole file, libdw would read every debug section to reach .debug_frame, at any size,
 * and would need the descriptor to stay open. It gets a small ELF file with just the table instead.
 */
#include "elf/cfi.h"

#include <dwarf.h>
#include <gelf.h>
#include <pthread.h>

#include "base/buffer.h"
#include "base/io.h"

struct excerpt {
	Elf64_Ehdr header;
	Elf64_Shdr sections[4]; /* null, names, the search index if there is one, the table */
	char names[64];
};

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

static Elf64_Shdr *add_header(struct excerpt *excerpt, const char *name, Elf64_Shdr section)
{
	Elf64_Shdr *added = &excerpt->sections[excerpt->header.e_shnum++];
	Elf64_Shdr *names = &excerpt->sections[excerpt->header.e_shstrndx];

	*added = section;
	added->sh_name = (uint32_t)names->sh_size;
	strcpy(excerpt->names + names->sh_size, name);
	names->sh_size += strlen(name) + 1;
	return added;
}

static void start_excerpt(struct buffer *buffer, const struct image *image)
{
	struct excerpt excerpt = { .header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3,
							    ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
					       .e_type = ET_DYN,
					       .e_machine = image->header.e_machine,
					       .e_version = EV_CURRENT,
					       .e_shoff = offsetof(struct excerpt, sections),
					       .e_ehsize = sizeof(Elf64_Ehdr),
					       .e_shentsize = sizeof(Elf64_Shdr),
					       .e_shnum = 1,
					       .e_shstrndx = 1 } };

	add_header(&excerpt, ".shstrtab",
		   (Elf64_Shdr){ .sh_type = SHT_STRTAB,
				 .sh_offset = offsetof(struct excerpt, names),
				 .sh_size = 1 });
	buffer_add(buffer, &excerpt, sizeof(excerpt));
}

static bool add_section(struct buffer *buffer, const char *name, const Elf64_Shdr *from, int fd)
{
	size_t offset = roundup(buffer->count, 8);
	Elf64_Chdr packed;

	if (!from || !section_is_readable(from, fd))
		return false;
	if ((from->sh_flags & SHF_COMPRESSED) &&
	    (!io_read_at(fd, &packed, sizeof(packed), from->sh_offset) ||
	     packed.ch_size > IMAGE_MAX_SECTION_BYTES))
		return false;
	/* The spare bytes cover a decoder that reads a word at the very end of a damaged table. */
	vec_reserve(buffer, offset + from->sh_size + 16);
	memset(buffer->items + offset + from->sh_size, 0, 16);
	if (!io_read_at(fd, buffer->items + offset, from->sh_size, from->sh_offset))
		return false;
	buffer->count = offset + from->sh_size;
	add_header((struct excerpt *)buffer->items, name,
		   (Elf64_Shdr){ .sh_type = SHT_PROGBITS,
				 .sh_flags = from->sh_flags & SHF_COMPRESSED,
				 .sh_addr = from->sh_addr,
				 .sh_offset = offset,
				 .sh_size = from->sh_size,
				 .sh_addralign = 1 });
	return true;
}

/* Without section headers, the index says where the table starts, and its segment bounds it. */
static bool add_from_segments(struct buffer *buffer, const struct image *image, int fd)
{
	const Elf64_Phdr *index = image_segment_of_type(image, PT_GNU_EH_FRAME);
	const Elf64_Phdr *segment;
	struct {
		uint8_t version, table_encoding, count_encoding, entry_encoding;
		int32_t table;
	} start;
	uint64_t address;

	if (!index || !io_read_at(fd, &start, sizeof(start), index->p_offset) ||
	    start.table_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
		return false;
	address = index->p_vaddr + 4 + start.table;
	segment = image_segment_at(image, address);
	if (!segment)
		return false;
	add_section(buffer, ".eh_frame_hdr",
		    &(Elf64_Shdr){ .sh_addr = index->p_vaddr,
				   .sh_offset = index->p_offset,
				   .sh_size = index->p_filesz },
		    fd);
	return add_section(
		buffer, ".eh_frame",
		&(Elf64_Shdr){ .sh_addr = address,
			       .sh_offset = segment->p_offset + address - segment->p_vaddr,
			       .sh_size = segment->p_vaddr + segment->p_filesz - address },
		fd);
}

static bool add_table(struct buffer *buffer, enum cfi_kind kind, const struct image *image, int fd)
{
	cleanup(sections_free) struct sections sections;
	const Elf64_Shdr *table;

	sections_read(&sections, image, fd);
	if (kind == CFI_DEBUG_FRAME)
		return add_section(buffer, ".debug_frame", sections_find(&sections, ".debug_frame"),
				   fd);
	table = sections_find(&sections, ".eh_frame");
	if (!table)
		return add_from_segments(buffer, image, fd);
	add_section(buffer, ".eh_frame_hdr", sections_find(&sections, ".eh_frame_hdr"), fd);
	return add_section(buffer, ".eh_frame", table, fd);
}

void cfi_load(struct cfi *cfi, enum cfi_kind kind, const struct image *image, int fd)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	autovec struct buffer buffer = { 0 };
	const struct excerpt *excerpt;
	size_t last;

	*cfi = (struct cfi){ .kind = kind };
	start_excerpt(&buffer, image);
	if (!add_table(&buffer, kind, image, fd))
		return;
	excerpt = cfi->bytes = take(buffer.items);
	last = excerpt->header.e_shnum - 1;
	cfi->address = excerpt->sections[last].sh_addr;

	pthread_once(&once, start_libelf);
	cfi->elf = elf_memory(cfi->bytes, buffer.count);
	if (!cfi->elf)
		return;
	if (kind == CFI_EH_FRAME) {
		cfi->table = dwarf_getcfi_elf(cfi->elf);
	} else {
		cfi->dwarf = dwarf_begin_elf(cfi->elf, DWARF_C_READ, NULL);
		cfi->table = dwarf_getcfi(cfi->dwarf);
	}
	if (cfi->table)
		cfi->data = elf_getdata(elf_getscn(cfi->elf, last), NULL);
}

void cfi_free(struct cfi *cfi)
{
	if (cfi->dwarf)
		dwarf_end(cfi->dwarf);
	else if (cfi->table)
		dwarf_cfi_end(cfi->table);
	elf_end(cfi->elf);
	free(cfi->bytes);
}

Dwarf_Frame *cfi_row(const struct cfi *cfi, uint64_t address)
{
	Dwarf_Frame *row;

	return cfi->table && !dwarf_cfi_addrframe(cfi->table, address, &row) ? row : NULL;
}
