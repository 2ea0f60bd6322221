#include "unwind/expression.h"

#include <dwarf.h>

#define MAX_DEPTH 32
#define MAX_STEPS 256
#define BRANCH_BYTES 3

struct machine {
	uint64_t stack[MAX_DEPTH];
	size_t depth;
	bool failed;
};

static void push(struct machine *machine, uint64_t value)
{
	if (machine->depth == MAX_DEPTH)
		machine->failed = true;
	else
		machine->stack[machine->depth++] = value;
}

static uint64_t peek(struct machine *machine, uint64_t below_top)
{
	if (below_top < machine->depth)
		return machine->stack[machine->depth - 1 - below_top];
	machine->failed = true;
	return 0;
}

static uint64_t pop(struct machine *machine)
{
	uint64_t value = peek(machine, 0);

	machine->depth -= machine->depth > 0;
	return value;
}

static uint64_t combine(struct machine *machine, uint32_t code, uint64_t a, uint64_t b)
{
	switch (code) {
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_div:
		if (!b)
			break;
		return (int64_t)b == -1 ? -a : (uint64_t)((int64_t)a / (int64_t)b);
	case DW_OP_mod:
		if (!b)
			break;
		return a % b;
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return (int64_t)a >> MIN(b, 63);
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_lt:
		return (int64_t)a < (int64_t)b;
	case DW_OP_le:
		return (int64_t)a <= (int64_t)b;
	case DW_OP_gt:
		return (int64_t)a > (int64_t)b;
	case DW_OP_ge:
		return (int64_t)a >= (int64_t)b;
	}
	machine->failed = true;
	return 0;
}

/* Moves the top item under the next `count`. */
static void sink(struct machine *machine, size_t count)
{
	uint64_t top = peek(machine, 0), *lowest;

	peek(machine, count);
	if (machine->failed)
		return;
	lowest = &machine->stack[machine->depth - 1 - count];
	memmove(lowest + 1, lowest, count * sizeof(*lowest));
	*lowest = top;
}

static void push_register(struct machine *machine, const struct frame_state *frame, uint64_t reg,
			  uint64_t offset)
{
	uint64_t value = 0;

	machine->failed |= !frame_get(frame, reg, &value);
	push(machine, value + offset);
}

static void dereference(struct machine *machine, const struct frame_state *frame, uint64_t bytes)
{
	uint64_t value = 0;

	machine->failed |= !frame_read(frame, pop(machine), &value);
	push(machine, bytes < 8 ? value & ((1ULL << 8 * bytes) - 1) : value);
}

static void execute(struct machine *machine, const struct operation *operation,
		    const struct frame_state *frame, uint64_t cfa)
{
	uint64_t top;

	switch (operation->code) {
	case DW_OP_nop:
		break;
	case DW_OP_lit0 ... DW_OP_lit31:
		push(machine, operation->code - DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_consts:
		push(machine, operation->first);
		break;
	case DW_OP_call_frame_cfa:
		push(machine, cfa);
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(machine, frame, operation->code - DW_OP_breg0, operation->first);
		break;
	case DW_OP_bregx:
		push_register(machine, frame, operation->first, operation->second);
		break;
	case DW_OP_deref:
		dereference(machine, frame, 8);
		break;
	case DW_OP_deref_size:
		dereference(machine, frame, operation->first);
		break;
	case DW_OP_dup:
		push(machine, peek(machine, 0));
		break;
	case DW_OP_over:
		push(machine, peek(machine, 1));
		break;
	case DW_OP_pick:
		push(machine, peek(machine, operation->first));
		break;
	case DW_OP_drop:
		pop(machine);
		break;
	case DW_OP_swap:
		sink(machine, 1);
		break;
	case DW_OP_rot:
		sink(machine, 2);
		break;
	case DW_OP_plus_uconst:
		push(machine, pop(machine) + operation->first);
		break;
	case DW_OP_neg:
		push(machine, -pop(machine));
		break;
	case DW_OP_not:
		push(machine, ~pop(machine));
		break;
	case DW_OP_abs:
		top = pop(machine);
		push(machine, (int64_t)top < 0 ? -top : top);
		break;
	default:
		top = pop(machine);
		push(machine, combine(machine, operation->code, pop(machine), top));
	}
}

static size_t branch_target(const struct operation *operations, size_t count,
			    const struct operation *branch)
{
	int64_t offset = (int64_t)branch->offset + BRANCH_BYTES + (int16_t)branch->first;
	size_t at = 0;

	while (at < count && operations[at].offset < offset)
		at++;
	return at;
}

bool expression_run(const struct operation *operations, size_t count,
		    const struct frame_state *frame, uint64_t cfa, uint64_t *result)
{
	struct machine machine = { 0 };

	for (size_t at = 0, steps = 0; at < count; steps++) {
		const struct operation *operation = &operations[at++];

		if (machine.failed || steps == MAX_STEPS)
			return false;
		if (operation->code != DW_OP_skip && operation->code != DW_OP_bra)
			execute(&machine, operation, frame, cfa);
		else if (operation->code == DW_OP_skip || pop(&machine))
			at = branch_target(operations, count, operation);
	}
	*result = pop(&machine);
	return !machine.failed;
}
