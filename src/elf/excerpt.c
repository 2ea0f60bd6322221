#include "elf/excerpt.h"

#include <assert.h>
#include <pthread.h>
#include <string.h>

#define NAMES_SECTION 1

void excerpt_start(struct excerpt *excerpt, uint16_t machine)
{
	*excerpt = (struct excerpt){
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					 ELFDATA2LSB, EV_CURRENT },
			    .e_type = ET_DYN,
			    .e_machine = machine,
			    .e_version = EV_CURRENT,
			    .e_shoff = offsetof(struct excerpt, sections),
			    .e_ehsize = sizeof(Elf64_Ehdr),
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = NAMES_SECTION + 1,
			    .e_shstrndx = NAMES_SECTION },
		.sections[NAMES_SECTION] = { .sh_type = SHT_STRTAB,
					     .sh_offset = offsetof(struct excerpt, names),
					     .sh_size = 1 },
	};
}

uint64_t excerpt_add(struct excerpt *excerpt, const char *name, uint64_t offset, uint64_t bytes)
{
	Elf64_Shdr *names = &excerpt->sections[NAMES_SECTION];
	size_t name_bytes = strlen(name) + 1;

	assert(excerpt->header.e_shnum < ARRAY_SIZE(excerpt->sections) &&
	       names->sh_size + name_bytes <= sizeof(excerpt->names));
	excerpt->sections[excerpt->header.e_shnum++] = (Elf64_Shdr){ .sh_name = names->sh_size,
								     .sh_type = SHT_PROGBITS,
								     .sh_offset = offset,
								     .sh_size = bytes,
								     .sh_addralign = 1 };
	memcpy(excerpt->names + names->sh_size, name, name_bytes);
	names->sh_size += name_bytes;
	return roundup(offset + bytes + EXCERPT_GAP_BYTES, 8);
}

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

Elf *excerpt_open(void *file, size_t bytes)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start_libelf);
	return elf_memory(file, bytes);
}
