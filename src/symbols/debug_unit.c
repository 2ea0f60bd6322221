#include "symbols/debug_unit.h"

#include <dwarf.h>

#include "base/search.h"
#include "symbols/demangle.h"

#define MAX_NESTING 64
#define MAX_SCOPES 256
/* Entries can share one long list of ranges, so the file's size alone does not bound these. */
#define MAX_ENTRY_RANGES 65536
#define MAX_RANGES (1U << 20)

uint64_t debug_unit_add_ranges(struct ranges *ranges, const struct split_unit *split,
			       Dwarf_Die *entry, uint32_t value, struct allowance *allowance)
{
	Dwarf_Addr base, start, end;
	uint64_t discarded = 0;
	ptrdiff_t next = 0;

	for (size_t i = 0; i < MAX_ENTRY_RANGES && ranges->all.count < MAX_RANGES; i++) {
		next = split_unit_ranges(split, entry, next, &base, &start, &end);
		if (next <= 0 || !allowance_remains(allowance))
			break;
		/* Linkers move discarded code to address 0 or 1, where it can overlap real code. */
		if (start <= 1)
			discarded = MAX(discarded, end);
		else if (end > start)
			ranges_add(ranges, start, end - start, value);
	}
	return discarded;
}

/* A function can be defined inside a namespace, a type or another function. */
static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
	       tag == DW_TAG_lexical_block || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

static void add_functions(struct debug_unit *unit, Dwarf_Die *root, struct allowance *allowance)
{
	Dwarf_Die path[MAX_NESTING];
	int depth = dwarf_child(root, &path[0]) ? -1 : 0;

	while (depth >= 0 && allowance_remains(allowance)) {
		Dwarf_Die *entry = &path[depth];
		int tag = dwarf_tag(entry);

		if (tag == DW_TAG_subprogram) {
			uint64_t discarded =
				debug_unit_add_ranges(&unit->functions, unit->split, entry,
						      dwarf_dieoffset(entry), allowance);

			unit->discarded_end = MAX(unit->discarded_end, discarded);
		}
		if (may_hold_functions(tag) && depth + 1 < MAX_NESTING &&
		    !dwarf_child(entry, entry + 1)) {
			depth++;
			continue;
		}
		while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]))
			depth--;
	}
	ranges_sort(&unit->functions);
}

static void add_files(struct debug_unit *unit, Dwarf_Die *root, struct spellings *spellings)
{
	Dwarf_Files *files;
	size_t count;

	if (dwarf_getsrcfiles(root, &files, &count))
		return;
	for (size_t i = 0; i < count; i++) {
		const char *path = dwarf_filesrc(files, i, NULL, NULL);

		/* libdw makes up a file 0 for the DWARF versions that count from 1. */
		vec_push(&unit->files,
			 path && strcmp(path, "???") ? spellings_keep(spellings, path) : NULL);
	}
}

/* libdw sorts the rows. Of those at one address, the last describes the instruction. */
static void add_rows(struct debug_unit *unit, Dwarf_Die *root)
{
	Dwarf_Lines *lines;
	size_t count;

	if (dwarf_getsrclines(root, &lines, &count))
		return;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *line = dwarf_onesrcline(lines, i);
		struct line_row row = { 0 };
		Dwarf_Files *files;
		size_t file;
		bool is_end;
		int number;

		if (dwarf_lineaddr(line, &row.address))
			continue;
		if (!dwarf_lineendsequence(line, &is_end) && !is_end &&
		    !dwarf_lineno(line, &number) && !dwarf_line_file(line, &files, &file)) {
			row.line = MAX(number, 0);
			row.file = file;
		}
		if (unit->rows.count &&
		    unit->rows.items[unit->rows.count - 1].address == row.address)
			unit->rows.count--;
		vec_push(&unit->rows, row);
	}
}

struct debug_unit *debug_unit_load(Dwarf_Die *root, struct split_unit *split, bool with_lines,
				   struct spellings *spellings, struct allowance *allowance)
{
	struct debug_unit *unit = xcalloc(1, sizeof(*unit));

	unit->split = split;
	add_functions(unit, split ? &split->root : root, allowance);
	if (with_lines) {
		add_files(unit, root, spellings);
		add_rows(unit, root);
	}
	return unit;
}

void debug_unit_free(struct debug_unit *unit)
{
	if (!unit)
		return;
	vec_free(&unit->functions.all);
	vec_free(&unit->rows);
	vec_free(&unit->files);
	split_unit_free(unit->split);
	free(unit);
}

static void set_line(const struct debug_unit *unit, struct source_name *name, uint64_t file,
		     uint64_t line)
{
	name->file = line && file < unit->files.count ? unit->files.items[file] : NULL;
	name->line = name->file ? line : 0;
}

static void set_line_at(const struct debug_unit *unit, struct source_name *name, uint64_t address)
{
	const struct line_row *rows = unit->rows.items;
	size_t past = SEARCH_FIRST(i, unit->rows.count, rows[i].address > address);

	if (past && rows[past - 1].address >= unit->discarded_end)
		set_line(unit, name, rows[past - 1].file, rows[past - 1].line);
}

static uint64_t number_of(Dwarf_Die *entry, unsigned int name, uint64_t otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) ? otherwise : number;
}

static const char *text_of(Dwarf_Die *entry, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

/* A mangled name has the scope in it. In C, a linkage name is only an alias for the assembler. */
static const char *function_of(Dwarf_Die *entry, struct spellings *spellings)
{
	const char *name =
		text_of(entry, DW_AT_linkage_name) ?: text_of(entry, DW_AT_MIPS_linkage_name);

	if (name && demangle_applies(name))
		return spellings_of_symbol(spellings, name);
	name = text_of(entry, DW_AT_name);
	return name && name[0] ? spellings_keep(spellings, name) : NULL;
}

static bool holds(const struct debug_unit *unit, Dwarf_Die *entry, uint64_t address)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t next = 0;

	while ((next = split_unit_ranges(unit->split, entry, next, &base, &start, &end)) > 0)
		if (address >= start && address < end)
			return true;
	return false;
}

/* Moves to the block or inlined call, directly inside the scope, that holds the address. */
static bool enter_scope(const struct debug_unit *unit, Dwarf_Die *scope, uint64_t address,
			struct allowance *allowance)
{
	Dwarf_Die child;

	for (int end = dwarf_child(scope, &child); !end && allowance_remains(allowance);
	     end = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
		     tag == DW_TAG_try_block || tag == DW_TAG_catch_block) &&
		    holds(unit, &child, address)) {
			*scope = child;
			return true;
		}
	}
	return false;
}

void debug_unit_name(const struct debug_unit *unit, Dwarf *dwarf, uint64_t address,
		     struct spellings *spellings, struct allowance *allowance,
		     struct source_names *found)
{
	const struct range *function = ranges_find(&unit->functions, address);
	struct source_name *name = vec_push(&found->all, (struct source_name){ 0 });
	Dwarf_Die scope;
	bool in_function = function && dwarf_offdie(unit->split ? unit->split->dwarf : dwarf,
						    function->value, &scope);

	if (in_function)
		name->function = function_of(&scope, spellings);
	for (int depth = 0; in_function && enter_scope(unit, &scope, address, allowance); depth++) {
		struct source_name inlined = { 0 };

		if (depth == MAX_SCOPES)
			return;
		if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
			continue;
		set_line(unit, name, number_of(&scope, DW_AT_call_file, UINT64_MAX),
			 number_of(&scope, DW_AT_call_line, 0));
		inlined.function = function_of(&scope, spellings);
		/* Going on would show the deeper functions under the wrong caller. */
		if (!inlined.function)
			return;
		name = vec_push(&found->all, inlined);
	}
	set_line_at(unit, name, address);
}
