/* Loads an ELF file's unwind tables, and asks for the rules at both ends of its functions. */
#include "elf/cfi.h"
#include "elf_file.h"

#define MAX_FUNCTIONS 16

static void read_row(struct cfi *cfi, uint64_t address)
{
	autofree Dwarf_Frame *row = cfi_row(cfi, address);
	Dwarf_Op storage[3], *ops;
	size_t count;

	if (!row)
		return;
	dwarf_frame_info(row, NULL, NULL, NULL);
	dwarf_frame_cfa(row, &ops, &count);
	for (int reg = 0; reg < USER_REG_COUNT; reg++)
		dwarf_frame_register(row, reg, storage, &ops, &count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	cleanup(debug_file_close) struct debug_file file;

	if (!elf_file_open(&file, data, bytes))
		return 0;
	for (enum cfi_kind kind = 0; kind < CFI_KIND_COUNT; kind++) {
		cleanup(cfi_free) struct cfi cfi;
		struct ranges functions = { 0 };

		cfi_load(&cfi, kind, &file.image, file.fd);
		cfi_list_functions(&cfi, &functions);
		read_row(&cfi, SAMPLE_CODE);
		for (size_t i = 0; i < MIN(functions.all.count, MAX_FUNCTIONS); i++) {
			const struct range *function = &functions.all.items[i];

			read_row(&cfi, function->start);
			read_row(&cfi, function->start + function->bytes - 1);
		}
		vec_free(&functions.all);
	}
	return 0;
}

void fuzz_make_seeds(seed_list *seeds)
{
	seed_with_samples(seeds);

	struct buffer plain = seeds->items[0], *seed = seed_new(seeds);

	/* Without sections, the table is found through its segment. */
	buffer_add(seed, plain.items, plain.count);
	elf_file_front(seed)->header.e_shnum = 0;
}
