#include "elf/image.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "base/io.h"
#include "bpf/regs.h"

#ifdef OFFCPU_X86
#define OWN_MACHINE EM_X86_64
#else
#define OWN_MACHINE EM_AARCH64
#endif

#define MAX_SEGMENTS 256
#define MAX_SECTION_NAMES_BYTES (16 * MIB)
#define MAX_NOTE_BYTES 2048
#define MAX_DYNAMIC_ENTRIES 128

static void read_build_id(struct image *image, const Elf64_Phdr *segment, int fd)
{
	uint8_t notes[MAX_NOTE_BYTES];
	size_t bytes = MIN(segment->p_filesz, sizeof(notes));
	size_t alignment = segment->p_align == 8 ? 8 : 4;
	struct cursor cursor = cursor_over(notes, bytes);

	if (!io_read_at(fd, notes, bytes, segment->p_offset))
		return;
	while (cursor.left) {
		const uint8_t *name, *id;
		Elf64_Nhdr note;

		cursor_copy(&cursor, &note, sizeof(note));
		name = cursor_bytes(&cursor, note.n_namesz);
		cursor_bytes(&cursor, (cursor.left - bytes) % alignment);
		id = cursor_bytes(&cursor, note.n_descsz);
		if (id && note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) &&
		    note.n_descsz <= IMAGE_MAX_BUILD_ID_BYTES) {
			for (size_t i = 0; i < note.n_descsz; i++)
				snprintf(image->build_id + 2 * i, 3, "%02x", id[i]);
			return;
		}
		cursor_bytes(&cursor, (cursor.left - bytes) % alignment);
	}
}

/*
 * A program names its interpreter. The dynamic linker and a static program do not, and are told
 * from libraries by needing no other library.
 */
static bool is_program(const struct image *image, int fd)
{
	const Elf64_Phdr *dynamic = image_segment_of_type(image, PT_DYNAMIC);
	Elf64_Dyn entries[MAX_DYNAMIC_ENTRIES];
	size_t count;

	if (!dynamic || image_segment_of_type(image, PT_INTERP))
		return true;
	count = MIN(dynamic->p_filesz / sizeof(*entries), ARRAY_SIZE(entries));
	if (!io_read_at(fd, entries, count * sizeof(*entries), dynamic->p_offset))
		return false;
	for (size_t i = 0; i < count && entries[i].d_tag != DT_NULL; i++) {
		if (entries[i].d_tag == DT_NEEDED)
			return false;
	}
	return true;
}

static bool read_headers(struct image *image, int fd)
{
	Elf64_Ehdr *header = &image->header;

	if (!io_read_at(fd, header, sizeof(*header), 0) ||
	    memcmp(header->e_ident, ELFMAG, SELFMAG) || header->e_ident[EI_CLASS] != ELFCLASS64 ||
	    header->e_ident[EI_DATA] != ELFDATA2LSB || header->e_machine != OWN_MACHINE ||
	    (header->e_phnum && header->e_phentsize != sizeof(Elf64_Phdr)) ||
	    header->e_phnum > MAX_SEGMENTS)
		return false;
	vec_reserve(&image->segments, header->e_phnum);
	image->segments.count = header->e_phnum;
	return io_read_at(fd, image->segments.items, header->e_phnum * sizeof(Elf64_Phdr),
			  header->e_phoff);
}

bool image_read(struct image *image, int fd)
{
	memset(image, 0, sizeof(*image));
	if (!read_headers(image, fd)) {
		image_free(image);
		return false;
	}
	vec_each(segment, &image->segments) {
		if (segment->p_type == PT_NOTE && !image->build_id[0])
			read_build_id(image, segment, fd);
	}
	if (image->header.e_entry && is_program(image, fd))
		image->entry = image->header.e_entry;
	return true;
}

void image_free(struct image *image)
{
	free(image->segments.items);
	memset(image, 0, sizeof(*image));
}

const Elf64_Phdr *image_segment_of_type(const struct image *image, uint32_t type)
{
	for (size_t i = 0; i < image->segments.count; i++) {
		const Elf64_Phdr *segment = &image->segments.items[i];

		if (segment->p_type == type)
			return segment;
	}
	return NULL;
}

const Elf64_Phdr *image_segment_at(const struct image *image, uint64_t address)
{
	for (size_t i = 0; i < image->segments.count; i++) {
		const Elf64_Phdr *segment = &image->segments.items[i];

		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			return segment;
	}
	return NULL;
}

uint64_t image_mapping_address(const struct image *image, uint64_t offset, uint64_t bytes)
{
	const Elf64_Phdr *best = NULL;

	/* Segments can share a page of the file, and then the executable one is meant. */
	for (size_t i = 0; i < image->segments.count; i++) {
		const Elf64_Phdr *segment = &image->segments.items[i];

		if (segment->p_type != PT_LOAD || segment->p_offset >= offset + bytes ||
		    segment->p_offset + segment->p_filesz <= offset)
			continue;
		if (!best || (segment->p_flags & ~best->p_flags & PF_X))
			best = segment;
	}
	return best ? offset - best->p_offset + best->p_vaddr : offset;
}

bool section_is_readable(const Elf64_Shdr *section, int fd)
{
	struct stat status;

	return section->sh_type != SHT_NOBITS && section->sh_size <= IMAGE_MAX_SECTION_BYTES &&
	       !fstat(fd, &status) &&
	       section->sh_size <= minus_or_zero(status.st_size, section->sh_offset);
}

void *section_read(const Elf64_Shdr *section, int fd)
{
	autofree char *contents = NULL;

	if (!section_is_readable(section, fd))
		return NULL;
	contents = xmalloc(section->sh_size + 1);
	contents[section->sh_size] = 0;
	return io_read_at(fd, contents, section->sh_size, section->sh_offset) ? take(contents)
									      : NULL;
}

void sections_read(struct sections *sections, const struct image *image, int fd)
{
	const Elf64_Ehdr *header = &image->header;
	const Elf64_Shdr *names;

	memset(sections, 0, sizeof(*sections));
	if (header->e_shentsize != sizeof(Elf64_Shdr) || header->e_shstrndx >= header->e_shnum)
		return;
	vec_reserve(&sections->headers, header->e_shnum);
	if (!io_read_at(fd, sections->headers.items, header->e_shnum * sizeof(Elf64_Shdr),
			header->e_shoff))
		return;
	sections->headers.count = header->e_shnum;
	names = &sections->headers.items[header->e_shstrndx];
	if (names->sh_size <= MAX_SECTION_NAMES_BYTES)
		sections->names = section_read(names, fd);
	sections->names_bytes = sections->names ? names->sh_size : 0;
}

void sections_free(struct sections *sections)
{
	free(sections->headers.items);
	free(sections->names);
}

const Elf64_Shdr *sections_find(const struct sections *sections, const char *name)
{
	for (size_t i = 0; i < sections->headers.count; i++) {
		const Elf64_Shdr *section = &sections->headers.items[i];

		if (section->sh_type != SHT_NOBITS && section->sh_size &&
		    section->sh_name < sections->names_bytes &&
		    !strcmp(sections->names + section->sh_name, name))
			return section;
	}
	return NULL;
}

const Elf64_Shdr *sections_find_debug(const struct sections *sections, const char *name)
{
	autofree char *plain = xasprintf(".debug_%s", name);
	autofree char *packed = xasprintf(".zdebug_%s", name);

	return sections_find(sections, plain) ?: sections_find(sections, packed);
}

void image_find_build_id(struct image *image, const struct sections *sections, int fd)
{
	const Elf64_Shdr *note = sections_find(sections, ".note.gnu.build-id");

	if (note)
		read_build_id(
			image,
			&(Elf64_Phdr){ .p_offset = note->sh_offset, .p_filesz = note->sh_size },
			fd);
}
