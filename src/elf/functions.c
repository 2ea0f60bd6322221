/* libdw tells the bounds of a row but not of its function, so the entries are decoded here. */
#include "elf/functions.h"

#include <dwarf.h>

#include "base/cursor.h"
#include "elf/cfi.h"

static uint64_t read_encoded(struct cursor *cursor, uint8_t encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cursor);
	case DW_EH_PE_udata4:
		return cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return (int32_t)cursor_u32(cursor);
	case DW_EH_PE_udata2:
		return cursor_u16(cursor);
	case DW_EH_PE_sdata2:
		return (int16_t)cursor_u16(cursor);
	case DW_EH_PE_uleb128:
		return cursor_varint(cursor);
	default:
		cursor_fail(cursor);
		return 0;
	}
}

static int read_entry(const struct cfi *cfi, Dwarf_Off offset, Dwarf_Off *next,
		      Dwarf_CFI_Entry *entry)
{
	return dwarf_next_cfi((const unsigned char *)elf_getident(cfi->elf, NULL), cfi->data,
			      cfi->kind == CFI_EH_FRAME, offset, next, entry);
}

/* How the functions that share the common entry at `offset` write their addresses. */
static uint8_t address_encoding(const struct cfi *cfi, Dwarf_Off offset)
{
	Dwarf_CFI_Entry entry;
	struct cursor data;
	Dwarf_Off next;

	if (read_entry(cfi, offset, &next, &entry) || !dwarf_cfi_cie_p(&entry))
		return DW_EH_PE_omit;
	if (entry.cie.augmentation[0] != 'z')
		return DW_EH_PE_absptr;
	data = cursor_over(entry.cie.augmentation_data, entry.cie.augmentation_data_size);
	for (const char *letter = entry.cie.augmentation; *letter; letter++) {
		if (*letter == 'R')
			return cursor_u8(&data);
		if (*letter == 'L')
			cursor_u8(&data);
		else if (*letter == 'P')
			read_encoded(&data, cursor_u8(&data));
	}
	return DW_EH_PE_absptr;
}

static void add_function(struct ranges *functions, const struct cfi *cfi, const Dwarf_FDE *entry)
{
	uint8_t encoding = address_encoding(cfi, entry->CIE_pointer);
	struct cursor cursor = cursor_over(entry->start, entry->end - entry->start);
	uint64_t start = read_encoded(&cursor, encoding);
	uint64_t bytes = read_encoded(&cursor, encoding);

	if ((encoding & 0xf0) == DW_EH_PE_pcrel)
		start += cfi->address + (entry->start - (const uint8_t *)cfi->data->d_buf);
	else if (encoding & 0xf0)
		return;
	/* The linker gives address 0 to the functions that it discards. */
	if (!cursor.failed && start)
		ranges_add(functions, start, bytes, 0);
}

void functions_load(struct ranges *functions, const struct image *image, int fd)
{
	for (enum cfi_kind kind = 0; kind < CFI_KIND_COUNT; kind++) {
		cleanup(cfi_free) struct cfi cfi;
		Dwarf_CFI_Entry entry;
		Dwarf_Off next;

		cfi_load(&cfi, kind, image, fd);
		for (Dwarf_Off at = 0; cfi.data && !read_entry(&cfi, at, &next, &entry);
		     at = next) {
			if (!dwarf_cfi_cie_p(&entry))
				add_function(functions, &cfi, &entry.fde);
		}
	}
	ranges_sort(functions);
}
