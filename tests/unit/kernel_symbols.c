#include "chains.h"

#include <stdio.h>
#include <sys/mman.h>

#include "base/io.h"
#include "symbols/kernel.h"

static void expect(struct kernel_symbols *symbols, uint64_t address, const char *function,
		   const char *module)
{
	struct kernel_name name = kernel_symbols_find(symbols, address);

	assert_string_equal(name.function ?: "", function);
	assert_string_equal(name.module ?: "", module);
}

static uint32_t programs_loaded;

static uint32_t newest_program(uint32_t known)
{
	return MAX(known, programs_loaded);
}

static const char *kernel_says;

static bool ask(int program, struct address_query *query)
{
	(void)program;
	snprintf(query->text, sizeof(query->text), "%s", kernel_says);
	return true;
}

static void rewrite(int fd, const char *text)
{
	assert_true(io_write_at(fd, text, strlen(text) + 1, 0));
}

/* The files stay open, since a look-up may read them again. */
static int kallsyms_fd, modules_fd;

static struct kernel_symbols *load(const char *kallsyms, const char *modules)
{
	static char kallsyms_path[32], modules_path[32];

	kallsyms_fd = memfd_create("kallsyms", 0);
	modules_fd = memfd_create("modules", 0);
	rewrite(kallsyms_fd, kallsyms);
	rewrite(modules_fd, modules);
	snprintf(kallsyms_path, sizeof(kallsyms_path), "/proc/self/fd/%d", kallsyms_fd);
	snprintf(modules_path, sizeof(modules_path), "/proc/self/fd/%d", modules_fd);
	return kernel_symbols_load_from(&(struct kernel_source){
		kallsyms_path, modules_path, newest_program, kernel_says ? ask : NULL, -1 });
}

static void test_names_and_bounds(void **state)
{
	char kallsyms[] = "1000 T _stext\n1000 T startup_64\n"
			  "1100 t __pfx_read\n"
			  "1110 t __do_sys_read\n1110 T __ia32_sys_read\n1110 T __x64_sys_read\n"
			  "1200 T __sched_text_start\n1200 t __schedule\n"
			  "1300 t pipe_wait.isra.0.cold\n"
			  "2000 T _etext\n3000 D jiffies\n4000 T start_kernel\n"
			  "90000 t bpf_prog_ab_on_switch\t[bpf]\n"
			  "8040 t ext4_sync_file\t[ext4]\n"
			  "broken\n5";
	char modules[] = "ext4 4096 1 - Live 0x8000\nbroken";
	struct kernel_symbols *symbols = load(kallsyms, modules);

	(void)state;
	assert_false(kernel_symbols_hidden(symbols));
	expect(symbols, 0xfff, "", "");
	expect(symbols, 0x1108, "startup_64", "");
	expect(symbols, 0x1110, "__x64_sys_read", "");
	expect(symbols, 0x1234, "__schedule", "");
	expect(symbols, 0x1fff, "pipe_wait", "");
	expect(symbols, 0x2000, "", "");
	expect(symbols, 0x4010, "", "");
	expect(symbols, 0x8fff, "ext4_sync_file", "ext4");
	expect(symbols, 0x9000, "", "");
	expect(symbols, 0x90010, "bpf_prog_ab_on_switch", "bpf");
	expect(symbols, 0x190000, "", "");
	assert_int_equal(kernel_symbols_find(symbols, 0x1234).offset, 0x234);
	assert_int_equal(kernel_symbols_find(symbols, 0x8050).offset, 0x50);
	kernel_symbols_free(symbols);
}

static void test_hidden_addresses(void **state)
{
	char kallsyms[] = "0000000000000000 T _stext\n0000000000000000 T schedule\n";
	struct kernel_symbols *symbols = load(kallsyms, "");

	(void)state;
	assert_true(kernel_symbols_hidden(symbols));
	expect(symbols, 0x1000, "", "");
	kernel_symbols_free(symbols);
}

static void test_code_loaded_later(void **state)
{
	struct kernel_symbols *symbols =
		load("1000 T _stext\n1000 T idle\n2000 T _etext\n8000 t a\t[old]\n9000 t p\t[bpf]",
		     "old 4096 1 - Live 0x8000");

	(void)state;
	expect(symbols, 0x8010, "a", "old");

	rewrite(kallsyms_fd,
		"1000 T _stext\n1000 T idle\n2000 T _etext\n8000 t b\t[new]\n9000 t p\t[bpf]");
	rewrite(modules_fd, "new 4096 1 - Live 0x8000");
	expect(symbols, 0x8010, "b", "new");

	rewrite(kallsyms_fd,
		"1000 T _stext\n1000 T idle\n2000 T _etext\n9000 t p\t[bpf]\n9100 t q\t[bpf]");
	programs_loaded++;
	expect(symbols, 0x9110, "q", "bpf");

	/* Once reloads are rationed, a stale table names only the kernel proper. */
	for (int i = 0; i < 10; i++) {
		programs_loaded++;
		kernel_symbols_find(symbols, 0x9110);
	}
	programs_loaded++;
	expect(symbols, 0x9110, "", "");
	expect(symbols, 0x1010, "idle", "");
	kernel_symbols_free(symbols);
}

static void test_the_kernel_is_asked_first(void **state)
{
	kernel_says = "pipe_wait.isra.0+0x10/0x40";

	struct kernel_symbols *symbols =
		load("1000 T _stext\n1100 t __do_sys_pause\n1100 T __x64_sys_pause\n2000 T _etext\n"
		     "8040 t ext4_sync_file\t[ext4]",
		     "ext4 4096 1 - Live 0x8000");

	(void)state;
	assert_false(kernel_symbols_hidden(symbols));
	expect(symbols, 0x1310, "pipe_wait", "");
	assert_int_equal(kernel_symbols_find(symbols, 0x1310).offset, 0x310);
	kernel_says = "bpf_prog_0123456789abcdef_on_switch+0x8/0x40";
	expect(symbols, 0x9008, "bpf_prog_0123456789abcdef_on_switch", "bpf");
	kernel_says = "__do_sys_pause+0x8/0x40";
	expect(symbols, 0x1108, "__x64_sys_pause", "");
	kernel_says = "ext4_sync_file+0x10/0x40 [ext4]";
	expect(symbols, 0x8050, "ext4_sync_file", "ext4");
	kernel_says = "0x7000";
	expect(symbols, 0x7000, "", "");
	kernel_symbols_free(symbols);

	kernel_says = "schedule+0x10/0x40";
	symbols = load("0000 T _stext\n0000 T schedule\n", "");
	assert_true(kernel_symbols_hidden(symbols));
	expect(symbols, 0x1010, "", "");
	kernel_symbols_free(symbols);
	kernel_says = NULL;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_names_and_bounds),
		cmocka_unit_test(test_hidden_addresses),
		cmocka_unit_test(test_code_loaded_later),
		cmocka_unit_test(test_the_kernel_is_asked_first),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
