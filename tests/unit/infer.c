/* Rules from instructions agree with the C library's own tables, and any bytes are safe to read. */
#include "support.h"

#include <dlfcn.h>
#include <fcntl.h>

#include "elf/cfi.h"
#include "unwind/cfi_rule.h"
#include "unwind/idioms.h"
#include "unwind/infer.h"

struct span {
	uint64_t address;
	const uint8_t *bytes;
	size_t count;
};

static bool read_span(const void *context, uint64_t address, uint8_t *to, size_t bytes)
{
	const struct span *span = context;
	uint64_t start = MAX(address, span->address);
	uint64_t end = MIN(address + bytes, span->address + span->count);

	if (start < end)
		memcpy(to + (start - address), span->bytes + (start - span->address), end - start);
	return start < end;
}

static struct rule infer(const struct span *span, uint64_t address, bool is_caller)
{
	cleanup(decoder_free) struct decoder *decoder = decoder_new();
	cleanup(intern_free) struct intern expressions = { 0 };
	struct code_source code = { .read = read_span, .context = span, .decoder = decoder };
	struct rule rule = { 0 }, unframed = { .kind = RULE_FRAME_POINTER };

	assert_non_null(decoder);
	infer_rule(&code, address, is_caller, &expressions, &rule);
	infer_unframed(&code, address, is_caller, &unframed);
	assert_true(code.decoded_count <= INFER_MAX_INSTRUCTIONS + 2 * PATHS_MAX_INSTRUCTIONS);
	assert_true(rule.count <= USER_REG_COUNT && unframed.count <= USER_REG_COUNT);
	return rule;
}

/*
 * Where the caller's frame pointer is, from the CFA: 0 if it is in its register, 1 if it is lost.
 */
static int32_t frame_pointer_slot(const struct rule *rule)
{
	for (size_t i = 0; i < rule->count; i++) {
		const struct recovery *recovery = &rule->recoveries[i];

		if (recovery->reg == USER_REG_FP && recovery->kind == RECOVER_AT_OFFSET)
			return recovery->operand;
		if (recovery->reg == USER_REG_FP)
			return recovery->operand != USER_REG_FP;
	}
	return 0;
}

struct score {
	size_t right, wrong, unknown;
};

static void judge(const struct span *text, struct cfi *cfi, uint64_t address, bool is_caller,
		  struct score *score)
{
	cleanup(intern_free) struct intern expressions = { 0 };
	autofree Dwarf_Frame *row = cfi_row(cfi, address - is_caller);
	struct rule table = { 0 }, rule;

	if (row)
		cfi_rule_reduce(&expressions, row, &table);
	if (table.kind != RULE_TABLE || table.cfa_reg == CFA_BY_EXPRESSION)
		return;
	rule = infer(text, address, is_caller);
	if (rule.kind == RULE_NONE) {
		score->unknown++;
		return;
	}
	/* With a frame pointer, either register can give the CFA. */
	if (rule.kind == RULE_TABLE && rule.cfa_reg != table.cfa_reg)
		return;
	if (rule.kind == RULE_TABLE && rule.cfa_operand == table.cfa_operand &&
	    (!is_caller || frame_pointer_slot(&rule) == frame_pointer_slot(&table)))
		score->right++;
	else
		score->wrong++;
}

static void assert_agrees(const char *what, const struct score *score)
{
	size_t count = score->right + score->wrong + score->unknown;

	print_message("%s: %zu right, %zu wrong, %zu unknown\n", what, score->right, score->wrong,
		      score->unknown);
	assert_true(count > 200);
	assert_true(score->right >= count * 90 / 100);
	/* Mostly cold code that aborts. The walker refuses the callers that such a rule gives. */
	assert_true(score->wrong <= count / 50);
}

TEST(rules_are_those_of_the_tables_in_libc)
{
	cleanup(decoder_free) struct decoder *decoder = decoder_new();
	cleanup(image_free) struct image image = { 0 };
	cleanup(sections_free) struct sections sections = { 0 };
	cleanup(cfi_free) struct cfi cfi = { 0 };
	struct score scores[2] = { 0 };
	Dl_info libc;

	assert_true(dladdr(dlsym(RTLD_NEXT, "gnu_get_libc_version"), &libc));

	autoclose int fd = open(libc.dli_fname, O_RDONLY | O_CLOEXEC);

	assert_true(image_read(&image, fd));
	sections_read(&sections, &image, fd);
	cfi_load(&cfi, CFI_EH_FRAME, &image, fd);

	const Elf64_Shdr *section = sections_find(&sections, ".text");
	autofree uint8_t *bytes = section_read(section, fd);
	struct span text = { section->sh_addr, bytes, section->sh_size };
	struct code_source code = { .read = read_span, .context = &text, .decoder = decoder };
	size_t call_count = 0;

	for (uint64_t at = text.address; at < text.address + text.count;) {
		struct instruction instruction;
		struct code_window window = { 0 };

		if (!code_decode(&code, at, &instruction)) {
			at += 4;
			continue;
		}
		if (code.decoded_count % 499 == 0 && instruction.flow != FLOW_PADDING)
			judge(&text, &cfi, at, false, &scores[0]);
		at = instruction.next;
		if (instruction.flow != FLOW_CALL)
			continue;
		read_span(&text, at - CODE_BEFORE_BYTES, window.bytes, sizeof(window.bytes));
		assert_true(idioms_follows_call(&window));
		if (++call_count % 23 == 0)
			judge(&text, &cfi, at, true, &scores[1]);
	}
	assert_agrees("instructions", &scores[0]);
	assert_agrees("return addresses", &scores[1]);
}

/* Half of the inputs are real code with some bytes changed, since noise soon ends every path. */
TEST(any_bytes_take_bounded_work)
{
	unsigned int seed = 13;
	uint8_t bytes[1024];

	for (int turn = 0; turn < 400; turn++) {
		struct span span = { turn % 8 ? 0x1000 : -sizeof(bytes) - 1, bytes, sizeof(bytes) };

		memcpy(bytes, (const void *)infer_rule, sizeof(bytes));
		for (size_t i = 0; i < sizeof(bytes); i += turn % 2 ? 1 : 1 + rand_r(&seed) % 64)
			bytes[i] = (uint8_t)rand_r(&seed);
		infer(&span, span.address + rand_r(&seed) % sizeof(bytes), turn % 3);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rules_are_those_of_the_tables_in_libc),
		cmocka_unit_test(any_bytes_take_bounded_work),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
