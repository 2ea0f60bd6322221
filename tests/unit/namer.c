/* How long the namer holds on to generated code that has no name. */
#include "process/namer.h"
#include "support.h"

/* Above the kernel's highest pid, so nothing comes from /proc. */
#define GONE 5000000
#define BASE 0x10000000

static void refuse(void *context __attribute__((unused)), const struct naming *naming)
{
	fail_msg("%s was named", naming->names->function);
}

static void code_is_let_go_with_its_process_or_past_a_limit(void **state __attribute__((unused)))
{
	const size_t asked = 600000;
	struct spaces *spaces = spaces_new(16);
	struct user_regs regs = { .abi = USER_ABI_64,
				  .known = 1U << USER_REG_PC,
				  .value[USER_REG_PC] = BASE };
	struct call_chain chain = { 0 };
	struct namer *namer;

	spaces_load(spaces, GONE);
	spaces_map(spaces, GONE, &(struct mapping_info){ BASE, BASE + 4096, .path = "//anon" });
	spaces_unwind(spaces, GONE, &(struct user_snapshot){ .time_ns = 1, .regs = &regs }, &chain);

	struct module *module = chain.frames.items[0].module;

	assert_ok(namer_start(&namer));
	for (size_t tag = 0; tag < asked; tag++)
		namer_ask(namer, chain.frames.items, tag);
	assert_in_range(module->holds, 1, asked - 1);
	namer_try_generated(namer, 0, refuse, NULL);
	assert_in_range(module->holds, 1, asked / 2);

	spaces_exit(spaces, GONE);
	namer_try_generated(namer, 0, refuse, NULL);
	assert_int_equal(module->holds, 0);
	namer_free(namer);
	vec_free(&chain.frames);
	spaces_free(spaces);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(code_is_let_go_with_its_process_or_past_a_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
