#include "elf/debug_copy.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/io.h"
#include "elf/unpack.h"

#define MAX_COPY_BYTES (1 * GIB)
/* Zeros after each section end a string or a number that a damaged one leaves open. */
#define GAP_BYTES 32

static const char *const needed[] = { "info",	     "abbrev", "str",	 "line",     "line_str",
				      "str_offsets", "addr",   "ranges", "rnglists", "aranges" };

struct front {
	Elf64_Ehdr header;
	Elf64_Shdr sections[2 + ARRAY_SIZE(needed)]; /* after the null one and the names */
	char names[24 * ARRAY_SIZE(needed)];
};

static void add_section(struct front *front, const char *name, uint64_t offset, uint64_t bytes)
{
	Elf64_Shdr *names = &front->sections[1];

	front->sections[front->header.e_shnum++] = (Elf64_Shdr){ .sh_name = names->sh_size,
								 .sh_type = SHT_PROGBITS,
								 .sh_offset = offset,
								 .sh_size = bytes,
								 .sh_addralign = 1 };
	names->sh_size += 1 + snprintf(front->names + names->sh_size,
				       sizeof(front->names) - names->sh_size, ".debug_%s", name);
}

/* Returns the size of the ELF file that it wrote, or 0. */
static uint64_t write_copy(const struct debug_file *from, int fd)
{
	struct front front = { .header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3,
							ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
					   .e_type = ET_DYN,
					   .e_machine = from->image.header.e_machine,
					   .e_version = EV_CURRENT,
					   .e_shoff = offsetof(struct front, sections),
					   .e_ehsize = sizeof(Elf64_Ehdr),
					   .e_shentsize = sizeof(Elf64_Shdr),
					   .e_shnum = 2,
					   .e_shstrndx = 1 },
			       .sections[1] = { .sh_type = SHT_STRTAB,
						.sh_offset = offsetof(struct front, names),
						.sh_size = 1 } };
	uint64_t end = sizeof(front);

	for (size_t i = 0; i < ARRAY_SIZE(needed); i++) {
		const Elf64_Shdr *section = sections_find_debug(&from->sections, needed[i]);
		uint64_t bytes;

		if (!section)
			continue;
		bytes = unpack_section(from, section, fd, end);
		if (!bytes || end + bytes > MAX_COPY_BYTES)
			return 0;
		add_section(&front, needed[i], end, bytes);
		end = roundup(end + bytes + GAP_BYTES, 8);
	}
	return io_write_at(fd, &front, sizeof(front), 0) && !ftruncate(fd, (off_t)end) ? end : 0;
}

void debug_copy_load(struct debug_copy *copy, const struct debug_file *from)
{
	autoclose int fd = io_open_scratch();
	uint64_t bytes = fd < 0 ? 0 : write_copy(from, fd);
	/* libelf takes memory that it is given to be writable. */
	void *map =
		bytes ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) : MAP_FAILED;

	if (map == MAP_FAILED)
		return;
	elf_version(EV_CURRENT);
	*copy = (struct debug_copy){ .map = map, .bytes = bytes, .elf = elf_memory(map, bytes) };
	debug_copy_restart(copy);
}

void debug_copy_free(struct debug_copy *copy)
{
	dwarf_end(copy->dwarf);
	elf_end(copy->elf);
	if (copy->map)
		munmap(copy->map, copy->bytes);
}

void debug_copy_restart(struct debug_copy *copy)
{
	dwarf_end(copy->dwarf);
	copy->dwarf = copy->elf ? dwarf_begin_elf(copy->elf, DWARF_C_READ, NULL) : NULL;
}

void debug_copy_release_pages(const struct debug_copy *copy)
{
	if (copy->map)
		madvise(copy->map, copy->bytes, MADV_DONTNEED);
}
