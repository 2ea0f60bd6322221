/* Asks an ELF file's DWARF for the inlined functions and lines at the samples' addresses. */
#include "elf_file.h"
#include "symbols/debug_info.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	cleanup(debug_file_close) struct debug_file file;
	cleanup(spellings_free) struct spellings spellings = { 0 };
	struct source_names found = { 0 };

	/* A link would be looked for in a process's root, and there is no process. */
	if (!elf_file_open(&file, data, bytes) ||
	    sections_find(&file.sections, ".gnu_debugaltlink"))
		return 0;

	struct debug_info *info = debug_info_load(&file, UNLIMITED_FILE);

	for (uint64_t offset = 0; info && offset < SAMPLE_CODE_BYTES; offset += 4)
		debug_info_name(info, SAMPLE_CODE + offset, &spellings, &found);
	vec_each(name, &found.all)
		fuzz_require((!name->function || strlen(name->function) <= 16 * KIB) &&
			     !name->file == !name->line);
	vec_free(&found.all);
	debug_info_free(info);
	return 0;
}

void fuzz_make_seeds(seed_list *seeds)
{
	seed_with_samples(seeds);
}
