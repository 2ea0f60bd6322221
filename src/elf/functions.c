#include "elf/functions.h"

#include "elf/cfi.h"

void functions_load(struct ranges *functions, const struct image *image, int fd)
{
	for (enum cfi_kind kind = 0; kind < CFI_KIND_COUNT; kind++) {
		cleanup(cfi_free) struct cfi cfi;

		cfi_load(&cfi, kind, image, fd);
		cfi_list_functions(&cfi, functions);
	}
	ranges_sort(functions);
}
