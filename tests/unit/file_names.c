#include "chains.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>

#include "base/io.h"
#include "process/module.h"
#include "symbols/demangle.h"

#define MUTATIONS 120

static void expect(const char *symbol, const char *wanted)
{
	autofree char *name = demangle_symbol(symbol);

	assert_string_equal(name, wanted);
}

static void test_demangling(void **state)
{
	(void)state;
	expect("_ZNK4shop5QueueIiE3popEiPKc.isra.0", "shop::Queue<int>::pop");
	expect("_ZN12_GLOBAL__N_14nameB5cxx11Ev", "(anonymous namespace)::name");
	expect("_ZZ5serveiENKUlvE_clEv", "serve::{lambda()#1}::operator()");
	expect("_ZN3std6thread5sleep17h0123456789abcdefE.llvm.42", "std::thread::sleep");
	expect("_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar");
	expect("flush.part.0.constprop.0.cold", "flush");
	expect("main.partition", "main.partition");
	expect("_Zbroken", "_Zbroken");
}

static void test_costly_symbols_stay_mangled(void **state)
{
	/* Binds 62^10 lifetimes, in a part of the symbol that is not printed. */
	const char *silent = "_RNvC1a1bINvC1a1bFGzzzzzzzzzz_EuE";
	char doubling[512] = "_Z1fI1AIiiE";

	(void)state;
	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++)
		snprintf(doubling + strlen(doubling), 16, "S0_IS%c_S%c_E", *digit, *digit);
	snprintf(doubling + strlen(doubling), 4, "Evv");
	expect(doubling, doubling);
	free(demangle_symbol(silent));
	expect("_Z4nextv", "next");
}

struct subject {
	struct file_pool pool;
	struct module module;
};

static void subject_open(struct subject *subject, const void *data, size_t bytes)
{
	autoclose int fd = -1;
	struct mapped_file *file;
	struct image image;

	file_pool_init(&subject->pool, 8, BUDGET_BYTES);
	file = mapped_file_from_memory(&subject->pool, data, bytes);
	fd = mapped_file_borrow(file);
	image_read(&image, fd);
	module_init(&subject->module, &subject->pool, 1, "");
	module_attach(&subject->module, file, &image);
	mapped_file_release(file);
}

static void subject_close(struct subject *subject)
{
	module_destroy(&subject->module);
	file_pool_free(&subject->pool);
}

static const char *name_at(struct subject *subject, uint64_t address)
{
	autovec struct source_names found = { 0 };

	module_name(&(struct code_place){ &subject->module, .address = address }, &found);
	vec_each(name, &found.all)
		assert_non_null(name->function);
	return found.all.count ? found.all.items[0].function : "";
}

/* Returns the contents of the file that holds a function, and the function's address in it. */
static char *read_holder(void *function, size_t *bytes, uint64_t *address)
{
	autoclose int fd = -1;
	struct link_map *map;
	Dl_info info;

	assert_true(dladdr1(function, &info, (void **)&map, RTLD_DL_LINKMAP));
	*address = (uintptr_t)function - map->l_addr;
	fd = open(map->l_name[0] ? map->l_name : "/proc/self/exe", O_RDONLY);
	return io_read_rest(fd, GIB, bytes);
}

static void test_libc_keeps_its_public_names(void **state)
{
	static const char *const names[] = { "read", "fdatasync", "nanosleep",
					     "pthread_mutex_lock" };
	void *libc = dlopen("libc.so.6", RTLD_NOW);
	uint64_t address;
	size_t bytes;
	char *anchor = dlsym(libc, "read");
	autofree char *data = read_holder(anchor, &bytes, &address);
	struct subject subject;

	(void)state;
	subject_open(&subject, data, bytes);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_string_equal(
			name_at(&subject, address + ((char *)dlsym(libc, names[i]) - anchor)),
			names[i]);
	subject_close(&subject);
	dlclose(libc);
}

/* Each round damages one section, or the headers, so that small ones get their share. */
static void mutate(char *data, const char *intact, uint64_t *seed)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)intact;
	const Elf64_Shdr *sections = (const Elf64_Shdr *)(intact + header->e_shoff);
	Elf64_Shdr victim;

	do {
		victim = sections[next_random(seed) % header->e_shnum];
	} while (victim.sh_type == SHT_NOBITS || (victim.sh_flags & SHF_ALLOC));
	if (!victim.sh_size)
		victim = (Elf64_Shdr){ .sh_offset = header->e_shoff,
				       .sh_size = header->e_shnum * sizeof(*sections) };
	for (uint64_t left = 1 + next_random(seed) % 300; left; left--)
		data[victim.sh_offset + next_random(seed) % victim.sh_size] =
			(char)next_random(seed);
}

static void test_damaged_files(void **state)
{
	uint64_t address, seed = 1;
	size_t bytes;
	autofree char *intact = read_holder(file_names_find, &bytes, &address);
	autofree char *data = xmalloc(bytes);
	struct subject subject;

	(void)state;
	subject_open(&subject, intact, bytes);
	assert_string_equal(name_at(&subject, address), "file_names_find");
	subject_close(&subject);
	for (int round = 0; round < MUTATIONS; round++) {
		memcpy(data, intact, bytes);
		mutate(data, intact, &seed);
		subject_open(&subject, data, bytes);
		for (int i = 0; i < 200; i++)
			name_at(&subject, address - 32 * KIB + next_random(&seed) % (64 * KIB));
		subject_close(&subject);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_demangling),
		cmocka_unit_test(test_costly_symbols_stay_mangled),
		cmocka_unit_test(test_libc_keeps_its_public_names),
		cmocka_unit_test(test_damaged_files),
	};

	unsetenv("DEBUGINFOD_URLS");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
