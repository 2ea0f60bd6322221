/* Loads the Go table of an ELF file, and asks it for names and frames. */
#include "elf/go_table.h"
#include "elf_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	cleanup(debug_file_close) struct debug_file file;
	struct go_table *table =
		elf_file_open(&file, data, bytes) ? go_table_load(&file.image, file.fd) : NULL;

	if (table)
		go_table_load_inlined(table, &file.image, file.fd);
	for (uint64_t offset = 0; table && offset < SAMPLE_CODE_BYTES; offset += 7) {
		struct source_names found = { 0 };
		struct go_frame frame;
		bool named = go_table_name(table, SAMPLE_CODE + offset, &found);

		fuzz_require(go_table_frame(table, SAMPLE_CODE + offset, &frame) == named);
		fuzz_require(!named || !strcmp(found.all.items[0].function, frame.function));
		vec_each(name, &found.all)
			fuzz_require(*name->function &&
				     (!name->file || strlen(name->file) < bytes));
		vec_free(&found.all);
	}
	go_table_free(table);
	return 0;
}

void fuzz_make_seeds(seed_list *seeds)
{
	Elf64_Rela text = { .r_offset = 24, .r_addend = SAMPLE_CODE };
	struct buffer *seed = seed_new(seeds);

	elf_file_start(seed);
	add_go_table(seed, SAMPLE_CODE);

	seed = seed_new(seeds);
	elf_file_start(seed);
	add_go_table(seed, 0);

	Elf64_Shdr *relocations = elf_file_add(seed, ".rela", &text, sizeof(text));

	relocations->sh_type = SHT_RELA;
	relocations->sh_flags = SHF_ALLOC;
}
