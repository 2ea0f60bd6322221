/* Where the caller is when HotSpot's code is interrupted at a return. */
#include "support.h"

#include "runtimes/hotspot/frames.h"

#ifdef OFFCPU_X86
#define RETURN "\xc3"
#else
#define RETURN "\xc0\x03\x5f\xd6"
#endif

static struct rule at_a_return(struct blob blob)
{
	struct code_window code = { 0 };

	memcpy(code.bytes + CODE_BEFORE_BYTES, RETURN, sizeof(RETURN) - 1);
	return frame_rule(&blob, 0x1000, false, &code);
}

TEST(compiled_code_has_taken_its_frame_down)
{
	struct rule rule = at_a_return((struct blob){ .kind = BLOB_COMPILED, .frame_bytes = 64 });

	assert_int_equal(rule.cfa_reg, USER_REG_SP);
	assert_true(rule.cfa_operand <= 8);
}

#ifdef OFFCPU_X86
TEST(the_interpreter_is_still_in_its_frame)
{
	assert_int_equal(at_a_return((struct blob){ .kind = BLOB_INTERPRETER }).cfa_reg,
			 USER_REG_FP);
}
#endif

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(compiled_code_has_taken_its_frame_down),
#ifdef OFFCPU_X86
		cmocka_unit_test(the_interpreter_is_still_in_its_frame),
#endif
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
