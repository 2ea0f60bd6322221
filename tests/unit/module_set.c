/* When modules are let go, and what the budget refuses. */
#include "chains.h"

#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "process/module_set.h"

#define START_NS NS_PER_S
#define FILE_COUNT 6

/* This program, as a real file to copy. */
static char *program;
static size_t program_bytes;
static char *paths[FILE_COUNT];
static struct module_set modules;

/* Files with the same padding have the same contents, and so share a module. */
static struct mapping map_file(int number, size_t padding)
{
	autoclose int fd = open(paths[number], O_WRONLY | O_CREAT | O_TRUNC, 0600);
	struct file_view view = { 0 };
	struct stat status;

	assert_true(io_write_at(fd, program, program_bytes, 0));
	assert_int_equal(ftruncate(fd, (off_t)(program_bytes + padding)), 0);
	assert_int_equal(fstat(fd, &status), 0);
	return module_set_resolve(&modules, &view,
				  &(struct mapping_info){ .end = program_bytes,
							  .device = status.st_dev,
							  .inode = status.st_ino,
							  .path = paths[number] });
}

/* Asks for the name of this very function. */
static struct source_name name_in(struct module *module)
{
	struct code_place place = { module,
				    .address = (uintptr_t)name_in - _r_debug.r_map->l_addr };
	autovec struct source_names found = { 0 };

	module_name(&place, &found);
	return found.all.count ? found.all.items[0] : (struct source_name){ .function = "?" };
}

static void expect_empty(void)
{
	assert_int_equal(modules.all.count, 0);
	assert_int_equal(modules.pool.open_count, 0);
	assert_int_equal(modules.pool.budget.pinned, 0);
	assert_int_equal(modules.pool.budget.bytes, 0);
	module_set_free(&modules);
}

static void test_idle_module_is_kept_briefly(void **state)
{
	(void)state;
	module_set_init(&modules, 64, BUDGET_BYTES);

	struct mapping mapping = map_file(0, 0);

	module_set_mark_mapping(&mapping);
	module_set_sweep(&modules, START_NS);
	module_set_sweep(&modules, 10 * START_NS);
	module_set_sweep(&modules, 10 * START_NS + MODULE_IDLE_NS - 1);
	assert_int_equal(modules.all.count, 1);
	module_set_sweep(&modules, 10 * START_NS + MODULE_IDLE_NS);
	expect_empty();
}

static void test_deleted_module_goes_once_it_is_released(void **state)
{
	(void)state;
	module_set_init(&modules, 64, BUDGET_BYTES);

	struct module *module = map_file(0, 0).module;

	module_hold(module);
	unlink(paths[0]);
	module_set_sweep(&modules, START_NS);
	assert_string_equal(name_in(module).function, "name_in");
	module_release(module);
	module_set_sweep(&modules, START_NS);
	expect_empty();
}

static void test_overwritten_file_keeps_its_names(void **state)
{
	(void)state;
	module_set_init(&modules, 64, BUDGET_BYTES);

	struct module *module = map_file(0, 0).module;

	assert_int_equal(truncate(paths[0], 0), 0);
	assert_string_equal(name_in(module).function, "name_in");
	module_set_sweep(&modules, START_NS);
	expect_empty();
}

/* With so few descriptors no private copy is made, and the module reads the file itself. */
static void test_shared_module_moves_to_a_file_in_use(void **state)
{
	(void)state;
	module_set_init(&modules, 3, BUDGET_BYTES);

	struct mapping first = map_file(0, 0), second = map_file(1, 0);

	assert_ptr_equal(first.module, second.module);
	unlink(paths[0]);
	module_set_mark_mapping(&second);
	module_set_sweep(&modules, START_NS);
	assert_int_equal(modules.pool.open_count, 1);
	assert_string_equal(name_in(second.module).function, "name_in");
	module_set_free(&modules);
}

static void test_new_modules_push_idle_ones_out(void **state)
{
	struct module *newest = NULL;

	(void)state;
	module_set_init(&modules, 64, 64 * (3 * program_bytes));
	for (int i = 0; i < FILE_COUNT; i++) {
		newest = map_file(i, 1 + i).module;
		module_set_sweep(&modules, START_NS + i);
	}
	assert_int_equal(modules.all.count, 2);
	assert_string_equal(name_in(newest).function, "name_in");
	module_set_free(&modules);
}

/* Lines are given up first, and then names. */
static void test_budget_is_never_exceeded(void **state)
{
	int without_name = 0, without_line = 0, whole = 0;

	(void)state;
	for (uint64_t bytes = 64; bytes < 16 * program_bytes; bytes *= 2) {
		module_set_init(&modules, 64, bytes);

		struct source_name name = name_in(map_file(0, 0).module);

		assert_true(modules.pool.budget.bytes <= bytes);
		if (!strcmp(name.function, "?"))
			without_name++;
		else if (name.line)
			whole++;
		else
			without_line++;
		module_set_free(&modules);
	}
	assert_true(without_name && without_line && whole);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_idle_module_is_kept_briefly),
		cmocka_unit_test(test_deleted_module_goes_once_it_is_released),
		cmocka_unit_test(test_overwritten_file_keeps_its_names),
		cmocka_unit_test(test_shared_module_moves_to_a_file_in_use),
		cmocka_unit_test(test_new_modules_push_idle_ones_out),
		cmocka_unit_test(test_budget_is_never_exceeded),
	};
	char directory[] = "/tmp/offcpu-modules-XXXXXX";
	autoclose int fd = open("/proc/self/exe", O_RDONLY);
	int failed;

	unsetenv("DEBUGINFOD_URLS");
	program = io_read_rest(fd, GIB, &program_bytes);
	if (!program || !mkdtemp(directory))
		return 1;
	for (int i = 0; i < FILE_COUNT; i++)
		paths[i] = xasprintf("%s/%d", directory, i);
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	for (int i = 0; i < FILE_COUNT; i++)
		unlink(paths[i]);
	rmdir(directory);
	return failed;
}
