#include "elf/exports.h"

#include "elf/dynamic.h"

bool exports_read(struct exports *exports, const struct image *image, int fd)
{
	Elf64_Shdr symbols, names;

	*exports = (struct exports){ 0 };
	if (fd < 0 || !dynamic_find_symbols(image, fd, &symbols, &names))
		return false;
	exports->symbols = section_read(&symbols, fd);
	exports->names = section_read(&names, fd);
	if (!exports->symbols || !exports->names)
		return false;
	exports->count = symbols.sh_size / sizeof(Elf64_Sym);
	exports->names_bytes = names.sh_size;
	return true;
}

void exports_free(struct exports *exports)
{
	free(exports->symbols);
	free(exports->names);
}

const Elf64_Sym *exports_symbol(const struct exports *exports, const char *name)
{
	for (size_t i = 0; i < exports->count; i++) {
		const Elf64_Sym *symbol = &exports->symbols[i];

		if (symbol->st_shndx != SHN_UNDEF && symbol->st_name < exports->names_bytes &&
		    !strcmp(exports->names + symbol->st_name, name))
			return symbol;
	}
	return NULL;
}

uint64_t exports_find(const struct exports *exports, const char *name)
{
	const Elf64_Sym *symbol = exports_symbol(exports, name);

	return symbol ? symbol->st_value : 0;
}
