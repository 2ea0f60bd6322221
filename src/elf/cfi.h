/* A file's call frame information (CFI), copied into memory. One thread uses each copy. */
#pragma once

#include <elfutils/libdw.h>

#include "base/buffer.h"
#include "elf/cfi_entry.h"
#include "elf/image.h"
#include "elf/ranges.h"

enum cfi_kind {
	CFI_EH_FRAME,
	CFI_DEBUG_FRAME,
	CFI_KIND_COUNT
};

/* A zeroed one is empty. */
struct cfi {
	void *table; /* NULL if the file has none of this kind */
	struct cfi_section section;
	uint16_t machine;
	/* The linker's sorted index, from .eh_frame_hdr. Both fields count from index_address. */
	VEC(struct cfi_index_item {
		int32_t code;
		int32_t entry;
	}) index;
	uint64_t index_address;
	/* For a table without an index, made on first use. Each value is an entry's offset. */
	struct ranges functions;
	bool has_functions;
	/* What libdw was given for the latest row. */
	struct buffer excerpt;
	Elf *elf;
	Dwarf_CFI *interpreter;
};

void cfi_load(struct cfi *cfi, enum cfi_kind kind, const struct image *image, int fd);
void cfi_free(struct cfi *cfi);

/* The row for an address, or NULL. The caller frees it, and may use it until the next call. */
Dwarf_Frame *cfi_row(struct cfi *cfi, uint64_t address);
/* Adds the code of each function, unsorted, with the offset of its entry as the value. */
void cfi_list_functions(const struct cfi *cfi, struct ranges *functions);
