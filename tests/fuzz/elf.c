/* Reads an ELF file's headers, symbols and MiniDebugInfo, and looks up each symbol. */
#include <lzma.h>

#include "elf/unpack.h"
#include "elf_file.h"
#include "symbols/symbols.h"

static void read_symbols(const struct debug_file *file)
{
	cleanup(symbols_free) struct symbols symbols = { 0 };

	symbols_load(&symbols, &file->image, file->fd);
	vec_each(range, &symbols.of[SYMBOL_FUNCTION].all) {
		const char *name = symbols_find(&symbols, SYMBOL_FUNCTION, range->start, NULL);

		fuzz_require(name && name[0]);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	cleanup(debug_file_close) struct debug_file file, mini = DEBUG_FILE_CLOSED;

	if (!elf_file_open(&file, data, bytes))
		return 0;
	image_mapping_address(&file.image, 0, bytes);
	read_symbols(&file);
	if (unpack_mini_debug(&mini, &file))
		read_symbols(&mini);
	return 0;
}

void fuzz_make_seeds(seed_list *seeds)
{
	uint8_t packed[16 * KIB];
	size_t bytes = 0;

	seed_with_samples(seeds);

	struct buffer plain = seeds->items[0], *seed = seed_new(seeds);

	/* Without sections, symbols come from the dynamic segment. */
	buffer_add(seed, plain.items, plain.count);
	elf_file_front(seed)->header.e_shnum = 0;

	fuzz_require(lzma_easy_buffer_encode(0, LZMA_CHECK_NONE, NULL, plain.items, plain.count,
					     packed, &bytes, sizeof(packed)) == LZMA_OK);
	seed = seed_new(seeds);
	elf_file_start(seed);
	elf_file_add(seed, ".gnu_debugdata", packed, bytes);
}
