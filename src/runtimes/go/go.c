#include "runtimes/go/go.h"

#include "elf/go_table.h"

#ifdef OFFCPU_X86
#define REG_STACK_BEFORE_VDSO 12
#define COMPARE_RESULT_WITH_ZERO "\x48\x83\xf8\0"
#else
#define REG_STACK_BEFORE_VDSO 20
#define COMPARE_RESULT_WITH_ZERO "\x1f\0\x1f\xeb"
#endif
/* By here a caller of the vDSO has copied its stack pointer, and has not changed it yet. */
#define VDSO_PROLOGUE_BYTES 32

enum role {
	ROLE_PLAIN,
	ROLE_ROOT,
	ROLE_SWITCH, /* does the runtime's work on the thread's own stack */
	ROLE_CALL_C,
	ROLE_VDSO,     /* aligns the stack, after moving to the thread's own if it was not there */
	ROLE_INJECTED, /* a signal handler made it look as if the interrupted code had called it */
	ROLE_CLONE,
	ROLE_CALLBACK, /* changes stacks, and builds a frame of the same shape on the new one */
};

static enum role find_role(const char *function)
{
	static const struct {
		const char *name;
		enum role role;
	} roles[] = {
		{ "runtime.goexit", ROLE_ROOT },
		{ "runtime.mstart", ROLE_ROOT },
		{ "runtime.rt0_go", ROLE_ROOT },
		/* The frame pointer leads on to a goroutine that the thread has given up. */
		{ "runtime.mcall", ROLE_ROOT },
		/* These start again at the base of the thread's own stack. */
		{ "runtime.morestack", ROLE_ROOT },
		{ "runtime.systemstack", ROLE_SWITCH },
		{ "runtime.asmcgocall", ROLE_CALL_C },
		{ "runtime.nanotime1", ROLE_VDSO },
		{ "runtime.vgetrandom1", ROLE_VDSO },
		{ "runtime.walltime", ROLE_VDSO },
		{ "runtime.walltime1", ROLE_VDSO },
		{ "runtime.asyncPreempt", ROLE_INJECTED },
		{ "runtime.sigpanic", ROLE_INJECTED },
		{ "runtime.sigpanic0", ROLE_INJECTED },
		{ "runtime.clone", ROLE_CLONE },
		{ "runtime.cgocallback", ROLE_CALLBACK },
#ifdef OFFCPU_X86
		{ "time.now", ROLE_VDSO },
#endif
	};

	for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
		if (!strcmp(function, roles[i].name))
			return roles[i].role;
	}
	return ROLE_PLAIN;
}

static void add(struct rule *rule, int reg, enum recovery_kind kind, int32_t operand)
{
	rule->recoveries[rule->count++] = (struct recovery){ reg, kind, operand };
}

static void describe_frame(int32_t used_bytes, struct rule *rule)
{
	*rule = (struct rule){ .kind = RULE_TABLE, .cfa_reg = USER_REG_SP };
	if (used_bytes < -8 || used_bytes > INT32_MAX - 8) {
		rule->kind = RULE_NONE;
		return;
	}
#ifdef OFFCPU_X86
	rule->cfa_operand = used_bytes + 8;
	/* Around vfork the return address is kept in r12, where the child cannot overwrite it. */
	if (used_bytes < 0)
		add(rule, REG_RETURN, RECOVER_REGISTER, 12);
	else
		add(rule, REG_RETURN, RECOVER_AT_OFFSET, -8);
	if (used_bytes > 0)
		add(rule, USER_REG_FP, RECOVER_AT_OFFSET, -16);
#else
	rule->cfa_operand = used_bytes;
	if (used_bytes > 0)
		add(rule, REG_RETURN, RECOVER_AT_OFFSET, -used_bytes);
#endif
}

/* The return address that is planted where a goroutine left its stack for C code. */
static bool is_switch_marker(const struct go_table *table, uint64_t address)
{
	struct go_frame frame;

	return go_table_frame(table, address, &frame) && !frame.offset &&
	       !strcmp(frame.function, "runtime.systemstack_switch");
}

static bool find_rule(void *table, uint64_t address, bool is_caller, const struct code_window *code,
		      struct rule *rule)
{
	struct go_frame frame;

	if (is_caller && is_switch_marker(table, address)) {
		describe_frame(0, rule);
		rule->flags = RULE_NOT_CALLED;
		return true;
	}
	if (!go_table_frame(table, address - is_caller, &frame))
		return false;
	describe_frame(frame.used_bytes, rule);
	switch (find_role(frame.function)) {
	case ROLE_ROOT:
		*rule = (struct rule){ .kind = RULE_ROOT };
		break;
	case ROLE_SWITCH:
		*rule = (struct rule){ .kind = RULE_ROOT, .flags = RULE_LEFT_GOROUTINE };
		break;
	case ROLE_CALL_C:
		*rule = (struct rule){ .kind = RULE_NONE, .flags = RULE_LEFT_GOROUTINE };
		break;
	case ROLE_VDSO:
		if (frame.used_bytes > 0 && frame.offset >= VDSO_PROLOGUE_BYTES) {
			rule->cfa_reg = REG_STACK_BEFORE_VDSO;
			rule->flags = RULE_MAY_BE_ROOT;
		}
		break;
	case ROLE_INJECTED:
#ifdef OFFCPU_X86
		rule->flags = RULE_INTERRUPTED;
#else
		/* The handler also pushed the link register, which a rule cannot restore. */
		*rule = (struct rule){ .kind = RULE_NONE };
#endif
		break;
	case ROLE_CLONE:
		if (!is_caller && CODE_HAS(code, 0, COMPARE_RESULT_WITH_ZERO))
			rule->flags = RULE_AFTER_CLONE;
		else
			*rule = (struct rule){ .kind = RULE_NONE };
		break;
	case ROLE_CALLBACK:
		break;
	case ROLE_PLAIN:
		if (frame.moves_stack)
			*rule = (struct rule){ .kind = RULE_NONE };
	}
	return true;
}

static void *detect(struct file *file, const struct image *image, int fd)
{
	struct go_table *table = go_table_load(image, fd);

	if (table && !file->charge(file, go_table_bytes(table), NEED_STACKS_OR_NAMES))
		go_table_free(take(table));
	return table;
}

static void free_table(void *table)
{
	go_table_free(table);
}

const struct runtime go_runtime = { .detect_in_file = detect,
				    .free = free_table,
				    .rule = find_rule };
