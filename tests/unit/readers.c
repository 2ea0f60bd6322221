/* The readers of ELF files agree with libdw on real files, and do bounded work on costly ones. */
#include <dlfcn.h>
#include <dwarf.h>
#include <zlib.h>

#include "../fuzz/elf_file.h"
#include "elf/cfi.h"
#include "elf/debug_copy.h"
#include "elf/go_table.h"
#include "elf/stubs.h"
#include "support.h"
#include "symbols/debug_info.h"
#include "symbols/debug_unit.h"
#include "symbols/symbols.h"

#define OPENED(name, file)                                \
	cleanup(debug_file_close) struct debug_file name; \
	assert_true(elf_file_open(&name, (file).items, (file).count))

#define BYTES(...) (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ })

static void repeat(struct buffer *out, size_t times, const void *data, size_t bytes)
{
	while (times--)
		buffer_add(out, data, bytes);
}

static void assert_same_operations(const Dwarf_Op *a, size_t count, const Dwarf_Op *b, size_t other)
{
	assert_int_equal(count, other);
	assert_int_equal(!a, !b);
	for (size_t i = 0; a && b && i < count; i++)
		assert_true(a[i].atom == b[i].atom && a[i].number == b[i].number &&
			    a[i].number2 == b[i].number2);
}

static void assert_same_row(Dwarf_Frame *a, Dwarf_Frame *b)
{
	Dwarf_Op storage[2][3], *ops[2];
	Dwarf_Addr ends[2];
	size_t counts[2];
	bool signals[2];

	assert_int_equal(dwarf_frame_info(a, NULL, &ends[0], &signals[0]),
			 dwarf_frame_info(b, NULL, &ends[1], &signals[1]));
	assert_true(ends[0] == ends[1] && signals[0] == signals[1]);
	assert_false(dwarf_frame_cfa(a, &ops[0], &counts[0]));
	assert_false(dwarf_frame_cfa(b, &ops[1], &counts[1]));
	assert_same_operations(ops[0], counts[0], ops[1], counts[1]);
	for (int reg = 0; reg < USER_REG_COUNT; reg++) {
		assert_false(dwarf_frame_register(a, reg, storage[0], &ops[0], &counts[0]));
		assert_false(dwarf_frame_register(b, reg, storage[1], &ops[1], &counts[1]));
		assert_same_operations(ops[0], counts[0], ops[1], counts[1]);
	}
}

TEST(rows_are_those_that_libdw_finds_in_the_whole_of_libc)
{
	cleanup(debug_file_close) struct debug_file libc;
	cleanup(cfi_free) struct cfi cfi;
	size_t rows = 0;
	Dl_info where;

	assert_true(dladdr(stdout, &where));
	assert_true(debug_file_adopt(&libc, open(where.dli_fname, O_RDONLY | O_CLOEXEC), "libc"));
	cfi_load(&cfi, CFI_EH_FRAME, &libc.image, libc.fd);
	elf_version(EV_CURRENT);

	const Elf64_Shdr *text = sections_find(&libc.sections, ".text");
	Elf *elf = elf_begin(libc.fd, ELF_C_READ, NULL);
	Dwarf_CFI *whole = dwarf_getcfi_elf(elf);

	for (uint64_t offset = 0; offset < text->sh_size; offset += 61) {
		/* The second half is found without the linker's index. */
		if (offset > text->sh_size / 2)
			cfi.index.count = 0;

		autofree Dwarf_Frame *ours = cfi_row(&cfi, text->sh_addr + offset), *theirs = NULL;

		assert_int_equal(!ours,
				 !!dwarf_cfi_addrframe(whole, text->sh_addr + offset, &theirs));
		if (ours)
			assert_same_row(ours, theirs);
		rows += !!ours;
	}
	assert_true(rows > 10000);
	dwarf_cfi_end(whole);
	elf_end(elf);
}

/* Whether there is a row for a function whose instructions are these, `times` over. */
static bool has_row(size_t times, const uint8_t *instructions, size_t bytes)
{
	autovec struct buffer table = { 0 }, file = { 0 };
	cleanup(cfi_free) struct cfi cfi;

	buffer_add(&table, BYTES(12, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0x78, 16, DW_CFA_def_cfa, 7, 8));
	seed_put(&table, uint32_t, 20 + times * bytes);
	seed_put(&table, uint32_t, 20);
	seed_put(&table, uint64_t, SAMPLE_CODE);
	seed_put(&table, uint64_t, SAMPLE_CODE_BYTES);
	repeat(&table, times, instructions, bytes);
	elf_file_start(&file);
	elf_file_add(&file, ".eh_frame", table.items, table.count);
	OPENED(opened, file);
	cfi_load(&cfi, CFI_EH_FRAME, &opened.image, opened.fd);

	autofree Dwarf_Frame *row = cfi_row(&cfi, SAMPLE_CODE);

	return row;
}

TEST(costly_unwind_instructions_give_no_row)
{
	assert_true(has_row(8, BYTES(DW_CFA_undefined, 100, DW_CFA_remember_state)));
	assert_true(has_row(1000, BYTES(DW_CFA_remember_state, DW_CFA_restore_state)));
	assert_false(
		has_row(8, BYTES(DW_CFA_undefined, 0xff, 0xff, 0xff, 3, DW_CFA_remember_state)));
	assert_false(has_row(1000, BYTES(DW_CFA_remember_state)));
	assert_false(has_row(MIB, BYTES(DW_CFA_nop)));
}

static uint64_t bytes_read_so_far(void)
{
	autofree char *text = io_read_kernel_text("/proc/self/io");

	if (!text)
		skip();
	return text ? strtoull(text + strlen("rchar:"), NULL, 10) : 0;
}

TEST(go_relocations_are_read_up_to_a_limit)
{
	autovec struct buffer file = { 0 };
	const size_t sections = 1000;

	elf_file_start(&file);
	add_go_table(&file, 0);

	struct excerpt front = *elf_file_front(&file);

	vec_at(&file, MIB - 1);
	buffer_add(&file, front.sections, front.header.e_shnum * sizeof(Elf64_Shdr));
	repeat(&file, sections,
	       &(Elf64_Shdr){ .sh_type = SHT_RELA, .sh_flags = SHF_ALLOC, .sh_size = MIB },
	       sizeof(Elf64_Shdr));
	elf_file_front(&file)->header.e_shoff = MIB;
	elf_file_front(&file)->header.e_shnum += sections;
	OPENED(opened, file);

	uint64_t before = bytes_read_so_far();

	assert_null(go_table_load(&opened.image, opened.fd));
	assert_in_range(bytes_read_so_far() - before, MIB, 100 * MIB);
}

TEST(the_go_table_that_seeds_the_fuzzer_is_valid)
{
	autovec struct buffer file = { 0 };
	struct source_names found = { 0 };

	elf_file_start(&file);
	add_go_table(&file, SAMPLE_CODE);
	OPENED(opened, file);

	struct go_table *table = go_table_load(&opened.image, opened.fd);

	assert_false(go_table_name(table, SAMPLE_CODE - 1, &found));
	assert_false(go_table_name(table, SAMPLE_CODE + 64, &found));
	assert_true(go_table_name(table, SAMPLE_CODE + 63, &found));
	assert_int_equal(found.all.count, 1);
	assert_string_equal(found.all.items[0].function, "main.f");
	assert_string_equal(found.all.items[0].file, "f.go");
	assert_int_equal(found.all.items[0].line, 7);
	vec_free(&found.all);
	go_table_free(table);
}

TEST(symbols_that_share_a_long_name_are_read_up_to_a_limit)
{
	autovec struct buffer file = { 0 }, table = { 0 }, name = { 0 };
	cleanup(symbols_free) struct symbols symbols = { 0 };
	Elf64_Sym symbol = { .st_info = STT_FUNC, .st_shndx = 1, .st_value = 1, .st_size = 1 };

	repeat(&name, 16 * KIB, "f", 1);
	repeat(&table, 20000, &symbol, sizeof(symbol));
	symbol.st_value = 2;
	buffer_add(&table, &symbol, sizeof(symbol));
	elf_file_start(&file);
	elf_file_add(&file, ".strtab", name.items, name.count);
	elf_file_add(&file, ".symtab", table.items, table.count)->sh_link = 2;
	OPENED(opened, file);
	symbols_load(&symbols, &opened.image, opened.fd);
	assert_non_null(symbols_find(&symbols, SYMBOL_FUNCTION, 1, NULL));
	assert_null(symbols_find(&symbols, SYMBOL_FUNCTION, 2, NULL));
}

/* As lld wrote them, plain and with -z pac-plt. The slots are those of their relocations. */
TEST(arm64_stubs_lead_to_their_slots)
{
	const uint32_t plain[] = { 0x90000110, 0xf9424e11, 0x91126210, 0xd61f0220 };
	const uint32_t checked[] = { 0x90000110, 0xf942aa11, 0x91154210, 0xd503219f, 0xd61f0220 };
	autovec struct stub_list stubs = { 0 };

	stubs_decode(&stubs, EM_AARCH64, (const uint8_t *)plain, sizeof(plain), 0x103c0);
	stubs_decode(&stubs, EM_AARCH64, (const uint8_t *)checked, sizeof(checked), 0x10450);
	stubs_decode(&stubs, EM_AARCH64, (const uint8_t *)plain, sizeof(plain) - 1, 0x103c0);
	assert_int_equal(stubs.all.count, 2);
	assert_int_equal(stubs.all.items[0].slot, 0x30498);
	assert_int_equal(stubs.all.items[1].slot, 0x30550);
	assert_int_equal(stubs.all.items[1].bytes, sizeof(checked));
}

/* DWARF 4 units, each with `functions` that share a list of ranges, and with line table 0. */
static void start_dwarf(struct buffer *file, size_t units, size_t functions)
{
	autovec struct buffer unit = { 0 }, info = { 0 };

	seed_put(&unit, uint32_t, 29 + 5 * functions);
	buffer_add(&unit, BYTES(4, 0, 0, 0, 0, 0, 8, 1, 0, 0, 0, 0));
	seed_put(&unit, uint64_t, SAMPLE_CODE);
	seed_put(&unit, uint64_t, SAMPLE_CODE_BYTES);
	repeat(&unit, functions, BYTES(2, 0, 0, 0, 0));
	buffer_add(&unit, BYTES(0));
	repeat(&info, units, unit.items, unit.count);
	elf_file_start(file);
	elf_file_add(file, ".debug_info", info.items, info.count);
	elf_file_add(file, ".debug_abbrev",
		     BYTES(1, DW_TAG_compile_unit, 1, DW_AT_stmt_list, DW_FORM_sec_offset,
			   DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_data8, 0, 0, 2,
			   DW_TAG_subprogram, 0, DW_AT_ranges, DW_FORM_sec_offset, 0, 0, 0));
}

static bool has_dwarf(const struct buffer *file)
{
	cleanup(debug_copy_free) struct debug_copy copy = { 0 };

	OPENED(opened, *file);
	debug_copy_load(&copy, &opened);
	return copy.dwarf;
}

static bool opens_with_units(size_t units)
{
	autovec struct buffer file = { 0 };

	start_dwarf(&file, units, 0);
	return has_dwarf(&file);
}

TEST(dwarf_with_too_many_units_is_not_read)
{
	assert_true(opens_with_units(1000));
	assert_false(opens_with_units(300000));
}

static bool opens_with_packed_zeros(size_t bytes)
{
	autovec struct buffer file = { 0 }, packed = { 0 };
	autofree uint8_t *zeros = xcalloc(1, bytes);
	uLongf room = compressBound(bytes);

	seed_put(&packed, Elf64_Chdr, .ch_type = ELFCOMPRESS_ZLIB, .ch_size = bytes);
	vec_reserve(&packed, packed.count + room);
	assert_int_equal(compress(packed.items + packed.count, &room, zeros, bytes), Z_OK);
	start_dwarf(&file, 1, 0);
	elf_file_add(&file, ".debug_str", packed.items, packed.count + room)->sh_flags =
		SHF_COMPRESSED;
	return has_dwarf(&file);
}

TEST(a_small_section_does_not_unpack_to_a_large_one)
{
	assert_true(opens_with_packed_zeros(MIB));
	assert_false(opens_with_packed_zeros(16 * MIB));
}

static uint32_t line_in_table_of(size_t rows)
{
	autovec struct buffer file = { 0 }, lines = { 0 };
	cleanup(spellings_free) struct spellings spellings = { 0 };
	struct source_names found = { 0 };

	seed_put(&lines, uint32_t, 44 + rows);
	buffer_add(&lines, BYTES(4, 0, 27, 0, 0, 0, 1, 1, 1, 0, 1, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0,
				 0, 1, 0, 'f', '.', 'c', 0, 0, 0, 0));
	buffer_add(&lines, BYTES(0, 0, 9, DW_LNE_set_address));
	seed_put(&lines, uint64_t, SAMPLE_CODE);
	/* With this header, opcode 14 moves on by one byte and adds a row. */
	repeat(&lines, rows, BYTES(14));
	start_dwarf(&file, 1, 0);
	elf_file_add(&file, ".debug_line", lines.items, lines.count);
	OPENED(opened, file);

	struct debug_info *info = debug_info_load(&opened, UNLIMITED_FILE);

	debug_info_name(info, SAMPLE_CODE + 2, &spellings, &found);
	assert_int_equal(found.all.count, 1);

	uint32_t line = found.all.items[0].line;

	vec_free(&found.all);
	debug_info_free(info);
	return line;
}

TEST(a_huge_line_table_is_not_read)
{
	assert_int_equal(line_in_table_of(64), 1);
	assert_int_equal(line_in_table_of(5 * MIB), 0);
}

/* Unchecked, this takes 6,000 million steps. */
TEST(functions_that_share_a_long_list_use_up_the_allowance)
{
	autovec struct buffer file = { 0 }, list = { 0 };
	cleanup(debug_copy_free) struct debug_copy copy = { 0 };
	struct allowance allowance = { .left_ns = 20 * NS_PER_MS };
	Dwarf_Die root;

	repeat(&list, 60000, (uint64_t[]){ 1, 1 }, 2 * sizeof(uint64_t));
	start_dwarf(&file, 1, 100000);
	elf_file_add(&file, ".debug_ranges", list.items, list.count);
	OPENED(opened, file);
	debug_copy_load(&copy, &opened);
	assert_non_null(dwarf_offdie(copy.dwarf, 11, &root));
	allowance_resume(&allowance);
	debug_unit_free(debug_unit_load(&root, NULL, false, NULL, &allowance));
	allowance_pause(&allowance);
	assert_in_range(-allowance.left_ns, 0, NS_PER_S);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rows_are_those_that_libdw_finds_in_the_whole_of_libc),
		cmocka_unit_test(costly_unwind_instructions_give_no_row),
		cmocka_unit_test(go_relocations_are_read_up_to_a_limit),
		cmocka_unit_test(the_go_table_that_seeds_the_fuzzer_is_valid),
		cmocka_unit_test(symbols_that_share_a_long_name_are_read_up_to_a_limit),
		cmocka_unit_test(arm64_stubs_lead_to_their_slots),
		cmocka_unit_test(dwarf_with_too_many_units_is_not_read),
		cmocka_unit_test(a_small_section_does_not_unpack_to_a_large_one),
		cmocka_unit_test(a_huge_line_table_is_not_read),
		cmocka_unit_test(functions_that_share_a_long_list_use_up_the_allowance),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
