#include "symbols/split_unit.h"

#include <dwarf.h>

/* Each keeps a mapping, of which a process may have about 65,000. */
#define MAX_LOOSE_FILES 4096
#define MAX_COLUMNS 16
#define RNGLISTS_HEADER_BYTES 12
/*
 * To dwarf_ranges the offsets 0 and 1 are no offsets, so it gets .debug_ranges from this far back.
 */
#define RANGES_LEAD_BYTES 16

static const char *text_of(Dwarf_Die *entry, unsigned int name, unsigned int older_name)
{
	Dwarf_Attribute found;

	return dwarf_formstring(dwarf_attr(entry, name, &found)
					?: dwarf_attr(entry, older_name, &found));
}

/* As it is written: libdw would check it against a section that the unit may not have. */
static uint32_t offset_of(Dwarf_Die *entry, unsigned int name)
{
	Dwarf_Attribute found;
	uint32_t offset = 0;

	if (dwarf_attr(entry, name, &found) && found.form == DW_FORM_sec_offset)
		memcpy(&offset, found.valp, sizeof(offset));
	return offset;
}

bool split_unit_is_skeleton(Dwarf_Die *root)
{
	return dwarf_hasattr(root, DW_AT_dwo_name) || dwarf_hasattr(root, DW_AT_GNU_dwo_name);
}

static struct cursor skip(struct cursor whole, uint64_t bytes)
{
	cursor_bytes(&whole, bytes);
	return whole;
}

static uint32_t word_at(struct cursor words, uint64_t index)
{
	words = skip(words, 4 * index);
	return cursor_u32(&words);
}

/* Cuts a package's sections down to one unit's parts, by its index. */
static bool narrow_to_unit(struct cursor *sections, uint64_t id)
{
	struct cursor index = sections[DEBUG_CU_INDEX];
	uint32_t version = cursor_u32(&index), columns = cursor_u32(&index);
	uint64_t units = cursor_u32(&index), slots = cursor_u32(&index), row = 0;
	struct cursor ids = cursor_part(&index, 8 * slots), rows = cursor_part(&index, 4 * slots);

	for (uint64_t slot = 0; !row && ids.left; slot++)
		if (cursor_u64(&ids) == id)
			row = word_at(rows, slot);
	if (!row || row > units || columns > MAX_COLUMNS)
		return false;
	for (uint32_t column = 0; column < columns; column++) {
		uint32_t kind = word_at(index, column);
		struct cursor *section =
			kind == DW_SECT_INFO			   ? &sections[DEBUG_INFO]
			: kind == DW_SECT_ABBREV		   ? &sections[DEBUG_ABBREV]
			: kind == DW_SECT_STR_OFFSETS		   ? &sections[DEBUG_STR_OFFSETS]
			: kind == DW_SECT_RNGLISTS && version == 5 ? &sections[DEBUG_RNGLISTS]
								   : NULL;

		if (!section)
			continue;

		struct cursor rest = skip(*section, word_at(index, row * columns + column));

		*section = cursor_part(&rest, word_at(index, (units + row) * columns + column));
	}
	return true;
}

/* Each section is declared with a placeholder, and its data is then pointed at the real bytes. */
static void show_to_libdw(struct split_unit *unit, const struct cursor *sections, uint16_t machine)
{
	Elf_Scn *section;

	excerpt_start(&unit->headers.front, machine);
	for (enum debug_section i = 0; i < DEBUG_SECTION_COUNT; i++) {
		autofree char *name = xasprintf(".debug_%s", debug_section_name(i));

		if (sections[i].left)
			excerpt_add(&unit->headers.front, name, sizeof(unit->headers.front), 1);
	}
	unit->elf = excerpt_open(&unit->headers, sizeof(unit->headers));
	section = elf_getscn(unit->elf, unit->headers.front.header.e_shstrndx);
	for (enum debug_section i = 0; i < DEBUG_SECTION_COUNT; i++) {
		if (!sections[i].left)
			continue;
		section = elf_nextscn(unit->elf, section);

		Elf_Data *data = elf_getdata(section, NULL);

		if (!data)
			return;
		data->d_buf = (void *)sections[i].at;
		data->d_size = sections[i].left;
	}
	unit->dwarf = dwarf_begin_elf(unit->elf, DWARF_C_READ, NULL);
}

static bool find_root(struct split_unit *unit, uint64_t wanted)
{
	Dwarf_CU *each = NULL;
	uint8_t type, offset_bytes;
	uint64_t id;

	while (unit->dwarf && !dwarf_get_units(unit->dwarf, each, &each, NULL, NULL, NULL, NULL))
		if (!dwarf_cu_info(each, NULL, &type, &unit->root, NULL, &id, NULL,
				   &offset_bytes) &&
		    type == DW_UT_split_compile && id == wanted && offset_bytes == 4)
			return true;
	return false;
}

static void close_view(struct split_unit *unit)
{
	dwarf_end(take(unit->dwarf));
	elf_end(take(unit->elf));
}

/* The addresses stay in the program, and in DWARF 4 so do the ranges. */
static bool open_view(struct split_unit *unit, const struct debug_copy *from,
		      const struct debug_copy *main, Dwarf_Die *skeleton)
{
	struct cursor sections[DEBUG_SECTION_COUNT];
	struct cursor ranges =
		skip(main->sections[DEBUG_RANGES], offset_of(skeleton, DW_AT_GNU_ranges_base));
	uint64_t id;

	memcpy(sections, from->sections, sizeof(sections));
	if (!from->map || dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL) ||
	    (sections[DEBUG_CU_INDEX].left && !narrow_to_unit(sections, id)))
		return false;
	sections[DEBUG_CU_INDEX].left = 0;
	sections[DEBUG_ADDR] = skip(main->sections[DEBUG_ADDR],
				    offset_of(skeleton, DW_AT_addr_base)
					    ?: offset_of(skeleton, DW_AT_GNU_addr_base));
	if (ranges.left)
		sections[DEBUG_RANGES] =
			cursor_over(ranges.at - RANGES_LEAD_BYTES, ranges.left + RANGES_LEAD_BYTES);
	unit->range_lists = skip(sections[DEBUG_RNGLISTS], RNGLISTS_HEADER_BYTES);
	show_to_libdw(unit, sections, ((const Elf64_Ehdr *)main->map)->e_machine);
	if (find_root(unit, id))
		return true;
	close_view(unit);
	return false;
}

static void load_copy(struct debug_copy *copy, struct file *file, enum file_side side,
		      const char *path)
{
	cleanup(debug_file_close) struct debug_file found = DEBUG_FILE_CLOSED;

	if (path[0] == '/' && debug_file_adopt(&found, file->open_related(file, side, path), path))
		debug_copy_load_split(copy, &found);
}

static bool charge(struct file *file, const struct debug_copy *copy)
{
	return file->charge(file, copy->bytes / 2 * 3, NEED_DETAIL);
}

static void seek_package(struct split_source *source)
{
	autofree char *path = xasprintf("%s.dwp", source->file->path);

	source->has_sought_package = true;
	for (enum file_side side = FILE_IN_TARGET; side <= FILE_ON_HOST && !source->package.map;
	     side++)
		load_copy(&source->package, source->file, side, path);
	if (!charge(source->file, &source->package))
		debug_copy_free(&source->package);
}

/* Where it was compiled, and then beside the program. */
static bool open_loose(struct split_unit *unit, struct file *file, const struct debug_copy *main,
		       Dwarf_Die *skeleton)
{
	const char *name = text_of(skeleton, DW_AT_dwo_name, DW_AT_GNU_dwo_name) ?: "";
	const char *folder = text_of(skeleton, DW_AT_comp_dir, DW_AT_comp_dir) ?: "";
	int own_bytes = (int)(basename(file->path) - file->path);
	autofree char *built = name[0] == '/' ? xstrdup(name) : xasprintf("%s/%s", folder, name);
	autofree char *below = xasprintf("%.*s%s", own_bytes, file->path, name);
	autofree char *beside = xasprintf("%.*s%s", own_bytes, file->path, basename(name));
	const char *paths[] = { built, below, beside };

	for (enum file_side side = FILE_IN_TARGET; side <= FILE_ON_HOST; side++) {
		for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
			load_copy(&unit->loose, file, side, paths[i]);
			if (open_view(unit, &unit->loose, main, skeleton))
				return charge(file, &unit->loose);
			debug_copy_free(&unit->loose);
		}
	}
	return false;
}

struct split_unit *split_unit_open(struct split_source *source, const struct debug_copy *main,
				   Dwarf_Die *skeleton)
{
	struct split_unit *unit = xcalloc(1, sizeof(*unit));

	if (!source->has_sought_package)
		seek_package(source);
	if (dwarf_lowpc(skeleton, &unit->base))
		unit->base = 0;
	if (open_view(unit, &source->package, main, skeleton) ||
	    (source->loose_files++ < MAX_LOOSE_FILES &&
	     open_loose(unit, source->file, main, skeleton)))
		return unit;
	split_unit_free(unit);
	return NULL;
}

void split_unit_free(struct split_unit *unit)
{
	if (!unit)
		return;
	close_view(unit);
	debug_copy_free(&unit->loose);
	free(unit);
}

/* libdw cannot get the base from the skeleton, but takes ours when it goes on with a list. */
ptrdiff_t split_unit_ranges(const struct split_unit *unit, Dwarf_Die *entry, ptrdiff_t next,
			    Dwarf_Addr *base, Dwarf_Addr *start, Dwarf_Addr *end)
{
	Dwarf_Attribute list;
	Dwarf_Half version;
	Dwarf_Word index;

	if (!unit || next || !dwarf_attr(entry, DW_AT_ranges, &list))
		return dwarf_ranges(entry, next, base, start, end);
	if (dwarf_cu_info(entry->cu, &version, NULL, NULL, NULL, NULL, NULL, NULL))
		return -1;
	if (list.form == DW_FORM_sec_offset)
		next = (ptrdiff_t)offset_of(entry, DW_AT_ranges) +
		       (version < 5 ? RANGES_LEAD_BYTES : 0);
	else if (!dwarf_formudata(&list, &index) && index < unit->range_lists.left / 4)
		next = (ptrdiff_t)word_at(unit->range_lists, index) + RNGLISTS_HEADER_BYTES;
	*base = unit->base;
	return next ? dwarf_ranges(entry, next, base, start, end) : -1;
}
