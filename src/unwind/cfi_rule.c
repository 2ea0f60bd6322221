#include "unwind/cfi_rule.h"

#include <dwarf.h>

#include "unwind/expression.h"

static int32_t add_expression(struct intern *expressions, const Dwarf_Op *ops, size_t count)
{
	autofree struct operation *operations = xcalloc(count, sizeof(*operations));

	for (size_t i = 0; i < count; i++)
		operations[i] = (struct operation){ ops[i].atom, (int32_t)ops[i].offset,
						    ops[i].number, ops[i].number2 };
	return (int32_t)intern_add(expressions, operations, count * sizeof(*operations));
}

static bool fits_operand(Dwarf_Word number)
{
	return (int64_t)number == (int32_t)number;
}

/* libdw presents every kind of rule as an expression. The common ones are folded back. */
static struct recovery reduce_register(struct intern *expressions, int reg, const Dwarf_Op *ops,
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
				  add_expression(expressions, ops, count) };
}

static bool reduce_cfa(struct intern *expressions, Dwarf_Frame *row, struct rule *rule)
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
		rule->cfa_operand = add_expression(expressions, ops, count);
	}
	return true;
}

void cfi_rule_reduce(struct intern *expressions, Dwarf_Frame *row, struct rule *rule)
{
	bool is_signal;
	int return_column = dwarf_frame_info(row, NULL, NULL, &is_signal);

	if (return_column < 0 || !reduce_cfa(expressions, row, rule))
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
			recovery = reduce_register(expressions, reg, ops, count);
		else if (column != reg && column < USER_REG_COUNT)
			recovery = (struct recovery){ reg, RECOVER_REGISTER, column };
		else
			continue;
		if (reg != USER_REG_SP || recovery.kind != RECOVER_OFFSET || recovery.operand)
			rule->recoveries[rule->count++] = recovery;
	}
}
