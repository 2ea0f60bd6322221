/*
 * Linkers order and size their stubs differently, so a stub's place says nothing of its function.
 * The pointer that it jumps through does: a relocation names what the loader puts there.
 */
#include "elf/stubs.h"

#include "base/cursor.h"
#include "base/search.h"

#define MAX_SECTION_BYTES (4 * MIB)
#define MAX_RELOCATION_BYTES (128 * MIB)

#define ARM_BTI_C 0xd503245fU
#define ARM_AUTIA1716 0xd503219fU
#define ARM_BR_X17 0xd61f0220U

struct relocations {
	VEC(Elf64_Rela) all;
};

static bool skip(struct cursor *code, const char *expected)
{
	size_t bytes = strlen(expected);

	return code->left >= bytes && !memcmp(code->at, expected, bytes) &&
	       cursor_bytes(code, bytes);
}

static bool decode_x86(struct cursor code, struct stub *stub)
{
	const uint8_t *first = code.at;
	bool is_marked = skip(&code, "\xf3\x0f\x1e\xfa"); /* endbr64 */

	stub->bytes = MIN(code.left + (code.at - first), 16);
	/* With IBT, the half that calls the loader stands apart: push $relocation. */
	if (is_marked && skip(&code, "\x68")) {
		stub->relocation = cursor_u32(&code);
		return !code.failed;
	}
	if (skip(&code, "\x41\xbb")) /* mold's mov $relocation, %r11d */
		cursor_u32(&code);
	skip(&code, "\xf2");	      /* bnd */
	if (!skip(&code, "\xff\x25")) /* jmp *distance(%rip) */
		return false;

	int32_t distance = (int32_t)cursor_u32(&code);

	stub->slot = stub->start + (code.at - first) + distance;
	/* A short stub has only padding left, where a lazy one goes on with a push. */
	if (code.at - first <= 8 && !skip(&code, "\x68"))
		stub->bytes = 8;
	return !code.failed;
}

static bool decode_arm(struct cursor code, struct stub *stub)
{
	const uint8_t *first = code.at;
	uint32_t adrp = cursor_u32(&code);
	uint64_t pc = stub->start;

	if (adrp == ARM_BTI_C) {
		adrp = cursor_u32(&code);
		pc += 4;
	}

	uint32_t load = cursor_u32(&code), next = cursor_u32(&code);
	uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);

	/* adrp x16, page; ldr x17, [x16, offset] */
	if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
		return false;
	if ((next & 0xffc003ff) == 0x91000210) /* add x16, x16, offset */
		next = cursor_u32(&code);
	if (next == ARM_AUTIA1716)
		next = cursor_u32(&code);
	pages = (pages ^ 1U << 20) - (1U << 20); /* it has a sign */
	stub->slot = (pc & ~0xfffULL) + (pages << 12) + (load >> 10 & 0xfff) * 8ULL;
	stub->bytes = (uint32_t)(code.at - first);
	return next == ARM_BR_X17;
}

void stubs_decode(struct stub_list *found, uint16_t machine, const uint8_t *code, size_t bytes,
		  uint64_t address)
{
	bool is_arm = machine == EM_AARCH64;

	for (size_t at = 0; at < bytes;) {
		struct stub stub = { .start = address + at };

		if ((is_arm ? decode_arm : decode_x86)(cursor_over(code + at, bytes - at), &stub))
			at += vec_push(&found->all, stub)->bytes;
		else
			at += is_arm ? 4 : 8;
	}
}

static void find_stubs(struct stub_list *found, const struct debug_file *file)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const Elf64_Shdr *section = sections_find(&file->sections, names[i]);
		autofree uint8_t *code = section && section->sh_size <= MAX_SECTION_BYTES
						 ? section_read(section, file->fd)
						 : NULL;

		if (code)
			stubs_decode(found, file->image.header.e_machine, code, section->sh_size,
				     section->sh_addr);
	}
}

static bool is_indirect(const Elf64_Rela *relocation)
{
	uint32_t type = ELF64_R_TYPE(relocation->r_info);

	return type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE;
}

static void add_relocations(struct relocations *to, const struct debug_file *file, const char *name,
			    bool only_functions)
{
	const Elf64_Shdr *section = sections_find(&file->sections, name);
	autofree Elf64_Rela *all =
		section && section->sh_type == SHT_RELA && section->sh_size <= MAX_RELOCATION_BYTES
			? section_read(section, file->fd)
			: NULL;

	for (size_t i = 0; all && i < section->sh_size / sizeof(*all); i++)
		if (!only_functions || ELF64_R_SYM(all[i].r_info) || is_indirect(&all[i]))
			vec_push(&to->all, all[i]);
}

static int compare_slots(const void *left, const void *right)
{
	const Elf64_Rela *a = left, *b = right;

	return COMPARE(a->r_offset, b->r_offset);
}

static void read_relocations(struct relocations *sorted, struct stub_list *stubs,
			     const struct debug_file *file)
{
	add_relocations(sorted, file, ".rela.plt", false);
	vec_each(stub, &stubs->all)
		if (!stub->slot && stub->relocation < sorted->all.count)
			stub->slot = sorted->all.items[stub->relocation].r_offset;
	add_relocations(sorted, file, ".rela.iplt", true);
	add_relocations(sorted, file, ".rela.dyn", true);
	vec_sort(&sorted->all, compare_slots);
}

void stubs_each(const struct debug_file *file, stub_visitor *visit, void *context)
{
	const Elf64_Shdr *table = sections_find(&file->sections, ".dynsym");
	const Elf64_Shdr *strings = sections_find(&file->sections, ".dynstr");
	autofree Elf64_Sym *symbols = table ? section_read(table, file->fd) : NULL;
	autofree char *names = symbols && strings ? section_read(strings, file->fd) : NULL;
	autovec struct relocations sorted = { 0 };
	autovec struct stub_list stubs = { 0 };

	find_stubs(&stubs, file);
	if (stubs.all.count)
		read_relocations(&sorted, &stubs, file);
	vec_each(stub, &stubs.all) {
		const Elf64_Rela *all = sorted.all.items;
		size_t at = SEARCH_FIRST(i, sorted.all.count, all[i].r_offset >= stub->slot);

		if (at == sorted.all.count || all[at].r_offset != stub->slot)
			continue;

		size_t index = ELF64_R_SYM(all[at].r_info);

		if (is_indirect(&all[at]))
			visit(context, stub, NULL, all[at].r_addend);
		else if (names && index && index < table->sh_size / sizeof(*symbols) &&
			 symbols[index].st_name < strings->sh_size)
			visit(context, stub, names + symbols[index].st_name, 0);
	}
}
