#include "elf/debug_copy.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/io.h"
#include "elf/excerpt.h"
#include "elf/unpack.h"

#define MAX_COPY_BYTES (1 * GIB)
/* libdw takes about 100 bytes for each 16 of .debug_aranges, and over 1 KiB for each unit. */
#define MAX_ARANGES_BYTES (32 * MIB)
#define MAX_UNITS (1U << 18)

const char *debug_section_name(enum debug_section section)
{
	static const char *const names[DEBUG_SECTION_COUNT] = {
		"info", "abbrev", "str",      "line",	 "line_str", "str_offsets",
		"addr", "ranges", "rnglists", "aranges", "cu_index",
	};

	return names[section];
}

/* Returns the size of the ELF file that it wrote, or 0. `places` is where each section went. */
static uint64_t write_copy(const struct debug_file *from, const char *suffix, int fd,
			   Elf64_Shdr *places)
{
	struct excerpt front;
	uint64_t end = sizeof(front);

	excerpt_start(&front, from->image.header.e_machine);
	for (enum debug_section i = 0; i < DEBUG_SECTION_COUNT; i++) {
		autofree char *wanted =
			xasprintf("%s%s", debug_section_name(i), i == DEBUG_CU_INDEX ? "" : suffix);
		const Elf64_Shdr *section = sections_find_debug(&from->sections, wanted);
		/* Without .debug_aranges, the units themselves say where their code is. */
		bool optional = i == DEBUG_ARANGES;
		uint64_t room = MIN(minus_or_zero(MAX_COPY_BYTES, end),
				    optional ? MAX_ARANGES_BYTES : IMAGE_MAX_SECTION_BYTES);
		uint64_t bytes =
			section ? unpack_section(&from->sections, section, from->fd, fd, end, room)
				: 0;

		if (!bytes && section && !optional)
			return 0;
		if (!bytes)
			continue;
		places[i] = (Elf64_Shdr){ .sh_offset = end, .sh_size = bytes };

		autofree char *name = xasprintf(".debug_%s", debug_section_name(i));

		end = excerpt_add(&front, name, end, bytes);
	}
	return io_write_at(fd, &front, sizeof(front), 0) && !ftruncate(fd, (off_t)end) ? end : 0;
}

static bool has_too_many_units(const struct debug_copy *copy)
{
	Dwarf_Off at = 0, next, released = 0;

	for (size_t count = 0; !dwarf_nextcu(copy->dwarf, at, &next, NULL, NULL, NULL, NULL);
	     at = next) {
		if (++count > MAX_UNITS)
			return true;
		if (at - released > DEBUG_COPY_RELEASE_BYTES) {
			debug_copy_release_pages(copy);
			released = at;
		}
	}
	return false;
}

static void map_copy(struct debug_copy *copy, const struct debug_file *from, const char *suffix)
{
	autoclose int fd = io_open_scratch();
	Elf64_Shdr places[DEBUG_SECTION_COUNT] = { 0 };
	uint64_t bytes = fd < 0 ? 0 : write_copy(from, suffix, fd, places);
	/* libelf takes memory that it is given to be writable. */
	uint8_t *map =
		bytes ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) : MAP_FAILED;

	if (map == MAP_FAILED)
		return;
	*copy = (struct debug_copy){ .map = map, .bytes = bytes };
	for (enum debug_section i = 0; i < DEBUG_SECTION_COUNT; i++)
		copy->sections[i] = cursor_over(map + places[i].sh_offset, places[i].sh_size);
}

void debug_copy_load(struct debug_copy *copy, const struct debug_file *from)
{
	map_copy(copy, from, "");
	if (!copy->map)
		return;
	copy->elf = excerpt_open(copy->map, copy->bytes);
	debug_copy_restart(copy);
	if (has_too_many_units(copy))
		debug_copy_free(copy);
}

void debug_copy_load_split(struct debug_copy *copy, const struct debug_file *from)
{
	map_copy(copy, from, ".dwo");
}

void debug_copy_free(struct debug_copy *copy)
{
	dwarf_end(copy->dwarf);
	elf_end(copy->elf);
	if (copy->map)
		munmap(copy->map, copy->bytes);
	*copy = (struct debug_copy){ 0 };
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
