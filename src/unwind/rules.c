#include "unwind/rules.h"

#include <dwarf.h>

#include "base/io.h"
#include "elf/debug_file.h"
#include "process/modules.h"
#include "runtimes/go_rules.h"
#include "unwind/expression.h"

/* Enough for the dynamic linker's _start and _dl_start_user together. */
#define MAX_ENTRY_BYTES 160
#define FIRST_SLOT_COUNT 64

/* Stripping moves .debug_frame into the debug file. */
static void load_table(struct module *module, enum cfi_kind kind, int fd)
{
	cleanup(debug_file_close) struct debug_file debug = DEBUG_FILE_CLOSED;
	struct cfi *cfi = &module->rules.tables[kind];

	cfi_load(cfi, kind, &module->image, fd);
	if (cfi->table || kind != CFI_DEBUG_FRAME || !debug_file_find_local(&debug, module->file))
		return;
	cfi_free(cfi);
	cfi_load(cfi, kind, &debug.image, debug.fd);
}

static Dwarf_Frame *find_row(struct module *module, uint64_t address, int fd)
{
	struct rules *rules = &module->rules;
	Dwarf_Frame *row = NULL;

	for (enum cfi_kind kind = 0; kind < CFI_KIND_COUNT && !row; kind++) {
		if (!rules->loaded[kind] && fd >= 0) {
			load_table(module, kind, fd);
			rules->loaded[kind] = true;
		}
		row = cfi_row(&rules->tables[kind], address);
	}
	return row;
}

static int32_t add_expression(struct rules *rules, const Dwarf_Op *ops, size_t count)
{
	autofree struct operation *operations = xcalloc(count, sizeof(*operations));

	for (size_t i = 0; i < count; i++)
		operations[i] = (struct operation){ ops[i].atom, (int32_t)ops[i].offset,
						    ops[i].number, ops[i].number2 };
	return (int32_t)intern_add(&rules->expressions, operations, count * sizeof(*operations));
}

static bool fits_operand(Dwarf_Word number)
{
	return (int64_t)number == (int32_t)number;
}

/* libdw presents every kind of rule as an expression. The common ones are folded back. */
static struct recovery reduce_register(struct rules *rules, int reg, const Dwarf_Op *ops,
				       size_t count)
{
	bool is_value = ops[count - 1].atom == DW_OP_stack_value;
	enum recovery_kind by_offset = is_value ? RECOVER_OFFSET : RECOVER_AT_OFFSET;

	count -= is_value;
	if (count == 1 && ops[0].atom == DW_OP_regx && ops[0].number < USER_REG_COUNT)
		return (struct recovery){ reg, RECOVER_REGISTER, (int32_t)ops[0].number };
	if (count == 1 && ops[0].atom == DW_OP_call_frame_cfa)
		return (struct recovery){ reg, by_offset, 0 };
	if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst &&
	    fits_operand(ops[1].number))
		return (struct recovery){ reg, by_offset, (int32_t)ops[1].number };
	return (struct recovery){ reg, is_value ? RECOVER_EXPRESSION : RECOVER_AT_EXPRESSION,
				  add_expression(rules, ops, count) };
}

static bool reduce_cfa(struct rules *rules, Dwarf_Frame *row, struct rule *rule)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(row, &ops, &count) || !count)
		return false;
	if (count == 1 && ops->atom == DW_OP_bregx && ops->number < USER_REG_COUNT &&
	    fits_operand(ops->number2)) {
		rule->cfa_reg = (uint8_t)ops->number;
		rule->cfa_operand = (int32_t)ops->number2;
	} else {
		rule->cfa_reg = CFA_BY_EXPRESSION;
		rule->cfa_operand = add_expression(rules, ops, count);
	}
	return true;
}

static void reduce_row(struct rules *rules, Dwarf_Frame *row, struct rule *rule)
{
	bool is_signal;
	int return_column = dwarf_frame_info(row, NULL, NULL, &is_signal);

	if (return_column < 0 || !reduce_cfa(rules, row, rule))
		return;
	rule->kind = RULE_TABLE;
	rule->flags = is_signal ? RULE_INTERRUPTED | RULE_NOT_CALLED : 0;
	for (int reg = 0; reg < USER_REG_COUNT; reg++) {
		int column = reg == REG_RETURN ? return_column : reg;
		Dwarf_Op storage[3], *ops;
		struct recovery recovery;
		size_t count;

		if (dwarf_frame_register(row, column, storage, &ops, &count))
			continue;
		/*
		 * No operations means undefined if `ops` is set, and else unchanged. Only the
		 * return address is taken at its word: libdw's defaults have bx as undefined.
		 */
		if (!count && ops && reg == REG_RETURN) {
			*rule = (struct rule){ .kind = RULE_ROOT };
			return;
		}
		if (count)
			recovery = reduce_register(rules, reg, ops, count);
		else if (column != reg && column < USER_REG_COUNT)
			recovery = (struct recovery){ reg, RECOVER_REGISTER, column };
		else
			continue;
		if (reg != USER_REG_SP || recovery.kind != RECOVER_OFFSET || recovery.operand)
			rule->recoveries[rule->count++] = recovery;
	}
}

/* The entry function is the row that starts at the entry point, or the code there without one. */
static bool is_in_entry(struct module *module, uint64_t address, int fd)
{
	uint64_t entry = module->image.entry;

	if (!entry || address - entry >= MAX_ENTRY_BYTES)
		return false;
	for (uint64_t at = entry; at <= address; at++) {
		autofree Dwarf_Frame *row = find_row(module, at, fd);
		Dwarf_Addr end;

		if (row)
			return at == entry && dwarf_frame_info(row, NULL, &end, NULL) >= 0 &&
			       address < end;
	}
	return true;
}

static void read_code(const struct image *image, uint64_t address, int fd, struct code_window *code)
{
	const Elf64_Phdr *segment = image_segment_at(image, address);
	uint64_t inside, before, after;

	if (!segment)
		return;
	inside = address - segment->p_vaddr;
	before = MIN(inside, CODE_BEFORE_BYTES);
	after = MIN(segment->p_filesz - inside, CODE_AFTER_BYTES);
	io_read_at(fd, code->bytes + CODE_BEFORE_BYTES - before, before + after,
		   segment->p_offset + inside - before);
}

static void consult_tables(struct module *module, uint64_t address, int fd, struct rule *rule)
{
	autofree Dwarf_Frame *row = find_row(module, address, fd);

	if (row)
		reduce_row(&module->rules, row, rule);
	if (fd >= 0 && is_in_entry(module, address, fd))
		*rule = (struct rule){ .kind = RULE_ROOT };
}

static uint64_t work_out(struct module *module, uint64_t address, bool is_caller)
{
	struct rules *rules = &module->rules;
	autoclose int fd = file_borrow(module->file);
	struct rule rule = { .kind = RULE_FRAME_POINTER };
	struct code_window code = { 0 };
	uint32_t id;

	if (!rules->go_loaded && fd >= 0) {
		rules->go = go_table_load(&module->image, fd);
		rules->go_loaded = true;
	}
	read_code(&module->image, address, fd, &code);
	if (!go_rule(rules->go, address, is_caller, &code, &rule))
		consult_tables(module, address - is_caller, fd, &rule);
	idioms_apply(&code, is_caller, &rule);
#ifdef OFFCPU_ARM64
	/* Debian builds this vDSO without tables. Its functions call nothing and make no frame. */
	if (!is_caller && rule.kind == RULE_FRAME_POINTER &&
	    !strcmp(module_info(module)->path, "[vdso]"))
		rule = (struct rule){ .kind = RULE_TABLE, .cfa_reg = USER_REG_SP };
#endif
	id = intern_add(&rules->distinct, &rule,
			offsetof(struct rule, recoveries) + rule.count * sizeof(struct recovery));
	return rules->distinct.keys.items[id].offset;
}

static struct rule_slot *find_slot(const struct rules *rules, uint64_t key)
{
	for (size_t at = (key * 0x9e3779b97f4a7c15ULL) >> 32;; at++) {
		struct rule_slot *slot = &rules->slots[at & (rules->slot_count - 1)];

		if (slot->key == key || !slot->key)
			return slot;
	}
}

static void grow(struct rules *rules)
{
	autofree struct rule_slot *old = rules->slots;
	size_t old_count = rules->slot_count;

	rules->slot_count = MAX(2 * old_count, FIRST_SLOT_COUNT);
	rules->slots = xcalloc(rules->slot_count, sizeof(*old));
	for (size_t i = 0; i < old_count; i++) {
		if (old[i].key)
			*find_slot(rules, old[i].key) = old[i];
	}
}

const struct rule *rules_find(struct module *module, uint64_t address, bool is_caller)
{
	static const struct rule unknown = { .kind = RULE_FRAME_POINTER };
	uint64_t key = address << 2 | (uint64_t)is_caller << 1 | 1;
	struct rules *rules = &module->rules;
	struct rule_slot *slot;

	if (!module->file)
		return &unknown;
	if (2 * rules->used >= rules->slot_count)
		grow(rules);
	slot = find_slot(rules, key);
	if (!slot->key) {
		*slot = (struct rule_slot){ key, work_out(module, address, is_caller) };
		rules->used++;
	}
	return (const struct rule *)(rules->distinct.bytes.items + slot->offset);
}

void rules_free(struct rules *rules)
{
	for (enum cfi_kind kind = 0; kind < CFI_KIND_COUNT; kind++)
		cfi_free(&rules->tables[kind]);
	go_table_free(rules->go);
	generated_rules_free(&rules->generated);
	intern_free(&rules->distinct);
	intern_free(&rules->expressions);
	free(rules->slots);
}
