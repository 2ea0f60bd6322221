/* A file's call frame information, copied into memory for libdw. One thread uses each copy. */
#pragma once

#include <elfutils/libdw.h>

#include "elf/image.h"

enum cfi_kind {
	CFI_EH_FRAME,
	CFI_DEBUG_FRAME,
	CFI_KIND_COUNT
};

struct cfi {
	enum cfi_kind kind;
	void *bytes;
	Elf *elf;
	Dwarf *dwarf;
	Dwarf_CFI *table; /* NULL if the file has none of this kind */
	Elf_Data *data;	  /* the section */
	uint64_t address; /* of the section */
};

void cfi_load(struct cfi *cfi, enum cfi_kind kind, const struct image *image, int fd);
void cfi_free(struct cfi *cfi);

/* The row for an address, for the caller to free, or NULL. */
Dwarf_Frame *cfi_row(const struct cfi *cfi, uint64_t address);
