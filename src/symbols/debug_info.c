#include "symbols/debug_info.h"

#include <dwarf.h>

#include "base/intern.h"
#include "base/log.h"
#include "elf/debug_copy.h"
#include "symbols/debug_unit.h"

/* libdw keeps every line table that it has read, at several times the size of ours. */
#define RESTART_AFTER_ROWS 50000
#define RELEASE_AFTER_ANSWERS 64
/* One byte of a line table can be a row, for which libdw takes over 100. */
#define MAX_LINE_TABLE_BYTES (4 * MIB)
#define MAX_KEPT_ROWS (1U << 24)
/*
 * A file's allowance starts with the first, and each address that is asked about adds the second.
 */
#define FIRST_ALLOWANCE_NS (10 * NS_PER_S)
#define ALLOWANCE_PER_ANSWER_NS (5 * NS_PER_MS)

struct debug_info {
	struct debug_copy main;
	struct debug_copy alternate;
	struct split_source split;
	struct ranges code;		/* each value is a unit's number */
	struct intern roots;		/* numbers the units, by the offset of their first entry */
	VEC(struct debug_unit *) units; /* NULL until needed */
	bool has_unlisted; /* `code` includes the units that .debug_aranges leaves out */
	struct allowance allowance;
	size_t kept_rows;
	size_t rows_in_libdw;
	size_t answers;
};

static void release_pages(const struct debug_info *info)
{
	debug_copy_release_pages(&info->main);
	debug_copy_release_pages(&info->alternate);
	debug_copy_release_pages(&info->split.package);
}

/*
 * To reach a unit, libdw reads the header of every one before it, which would make nearly all the
 * pages resident at once. Visiting the units in order lets us release pages on the way. With
 * `unlisted`, this also indexes the units that .debug_aranges leaves out, as with clang and Go.
 */
static void visit_units(struct debug_info *info, bool unlisted)
{
	Dwarf_Off next, released = 0;
	size_t header_bytes;

	for (Dwarf_Off at = 0;
	     !dwarf_nextcu(info->main.dwarf, at, &next, &header_bytes, NULL, NULL, NULL) &&
	     next > at;
	     at = next) {
		Dwarf_Off offset = at + header_bytes;
		Dwarf_Die root;

		if (!allowance_remains(&info->allowance) ||
		    !dwarf_offdie(info->main.dwarf, offset, &root))
			break;
		if (unlisted && intern_find(&info->roots, &offset, sizeof(offset)) == INTERN_NONE)
			debug_unit_add_ranges(&info->code, NULL, &root,
					      intern_add(&info->roots, &offset, sizeof(offset)),
					      &info->allowance);
		if (at - released > DEBUG_COPY_RELEASE_BYTES) {
			release_pages(info);
			released = at;
		}
	}
	release_pages(info);
}

static void start_reading(struct debug_info *info)
{
	if (info->main.dwarf && info->alternate.dwarf)
		dwarf_setalt(info->main.dwarf, info->alternate.dwarf);
	info->rows_in_libdw = 0;
	visit_units(info, false);
}

static void index_listed_units(struct debug_info *info)
{
	Dwarf_Aranges *list;
	size_t count;

	if (dwarf_getaranges(info->main.dwarf, &list, &count))
		return;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Addr start;
		Dwarf_Word bytes;
		Dwarf_Off root;

		if (!dwarf_getarangeinfo(dwarf_onearange(list, i), &start, &bytes, &root) &&
		    start > 1)
			ranges_add(&info->code, start, bytes,
				   intern_add(&info->roots, &root, sizeof(root)));
	}
	ranges_sort(&info->code);
}

struct debug_info *debug_info_load(const struct debug_file *from, struct file *file)
{
	cleanup(debug_file_close) struct debug_file alternate = DEBUG_FILE_CLOSED;
	struct debug_info *info;

	if (!sections_find_debug(&from->sections, "info"))
		return NULL;
	info = xcalloc(1, sizeof(*info));
	info->split.file = file;
	debug_copy_load(&info->main, from);
	if (!info->main.dwarf) {
		debug_info_free(info);
		return NULL;
	}
	if (debug_file_find_alternate(&alternate, file, from))
		debug_copy_load(&info->alternate, &alternate);
	/* Half as much again stands for what will be parsed from the copies. */
	if (!file->charge(file, (info->main.bytes + info->alternate.bytes) / 2 * 3, NEED_DETAIL)) {
		debug_info_free(info);
		return NULL;
	}
	info->allowance.left_ns = FIRST_ALLOWANCE_NS;
	allowance_resume(&info->allowance);
	start_reading(info);
	index_listed_units(info);
	allowance_pause(&info->allowance);
	return info;
}

void debug_info_free(struct debug_info *info)
{
	if (!info)
		return;
	vec_each(unit, &info->units)
		debug_unit_free(*unit);
	vec_free(&info->units);
	vec_free(&info->code.all);
	intern_free(&info->roots);
	debug_copy_free(&info->main);
	debug_copy_free(&info->alternate);
	debug_copy_free(&info->split.package);
	free(info);
}

static const struct range *find_code(struct debug_info *info, uint64_t address)
{
	if (!info->has_unlisted && !ranges_find(&info->code, address)) {
		info->has_unlisted = true;
		visit_units(info, true);
		ranges_sort(&info->code);
	}
	return ranges_find(&info->code, address);
}

static bool is_unit_of_code(Dwarf_Die *root)
{
	uint8_t type;

	return !dwarf_cu_info(root->cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) &&
	       (type == DW_UT_compile || type == DW_UT_partial || split_unit_is_skeleton(root));
}

static bool can_afford_lines(const struct debug_info *info, Dwarf_Die *root)
{
	struct cursor table = info->main.sections[DEBUG_LINE];
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	if (dwarf_formudata(dwarf_attr(root, DW_AT_stmt_list, &attribute), &offset))
		return false;
	cursor_bytes(&table, offset);

	uint32_t length = cursor_u32(&table);

	return (length == UINT32_MAX ? cursor_u64(&table) : length) <= MAX_LINE_TABLE_BYTES &&
	       info->kept_rows < MAX_KEPT_ROWS;
}

static const struct debug_unit *find_unit(struct debug_info *info, uint32_t number,
					  struct spellings *spellings)
{
	const Dwarf_Off *offset = intern_key(&info->roots, number);
	struct debug_unit **unit = vec_at(&info->units, number);
	Dwarf_Die root;

	if (*unit || !dwarf_offdie(info->main.dwarf, *offset, &root) || !is_unit_of_code(&root))
		return *unit;

	struct split_unit *split = split_unit_is_skeleton(&root)
					   ? split_unit_open(&info->split, &info->main, &root)
					   : NULL;

	*unit = debug_unit_load(&root, split, can_afford_lines(info, &root), spellings,
				&info->allowance);
	release_pages(info);
	info->kept_rows += (*unit)->rows.count;
	info->rows_in_libdw += (*unit)->rows.count;
	if (info->rows_in_libdw > RESTART_AFTER_ROWS) {
		debug_copy_restart(&info->main);
		debug_copy_restart(&info->alternate);
		start_reading(info);
	}
	return *unit;
}

void debug_info_name(struct debug_info *info, uint64_t address, struct spellings *spellings,
		     struct source_names *found)
{
	size_t first = found->all.count;

	if (info->allowance.left_ns <= 0)
		return;
	info->allowance.left_ns += ALLOWANCE_PER_ANSWER_NS;
	allowance_resume(&info->allowance);

	const struct range *code = find_code(info, address);
	const struct debug_unit *unit = code ? find_unit(info, code->value, spellings) : NULL;

	if (unit)
		debug_unit_name(unit, info->main.dwarf, address, spellings, &info->allowance,
				found);
	allowance_pause(&info->allowance);
	if (info->allowance.left_ns <= 0) {
		found->all.count = first;
		log_warning("a file's DWARF takes too long to read, so some inlined functions and "
			    "lines are missing");
	}
	if (++info->answers % RELEASE_AFTER_ANSWERS == 0)
		release_pages(info);
}
