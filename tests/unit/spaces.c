/* Mappings, and the files behind them: replaced, deleted, damaged, or too many to hold open. */
#include "chains.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/io.h"
#include "process/mappings.h"

/* Above the kernel's highest pid, so nothing comes from /proc. */
#define GONE 5000000
#define BASE 0x10000000

/* The C library, as a real file to copy, and a place in it. */
static char *library;
static size_t library_bytes;
static uint64_t qsort_address;
static char *path;

static void test_new_mapping_replaces_what_it_overlaps(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < 200; round++) {
		autovec struct mappings mappings = { 0 };
		uint64_t truth[128] = { 0 };

		for (uint64_t bias = 1; bias < 40; bias++) {
			uint64_t start = next_random(&seed) % 96,
				 end = start + next_random(&seed) % 32;

			mappings_add(&mappings, &(struct mapping){ start, end, .bias = bias });
			for (uint64_t at = 0; at < ARRAY_SIZE(truth); at++) {
				const struct mapping *found = mappings_find(&mappings, at);

				if (at >= start && at < end)
					truth[at] = bias;
				assert_int_equal(found ? found->bias : 0, truth[at]);
			}
		}
	}
}

static struct mapping_info write_file(const void *data, size_t bytes)
{
	autoclose int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	struct stat status;

	assert_true(io_write_at(fd, data, bytes, 0));
	assert_int_equal(fstat(fd, &status), 0);
	return (struct mapping_info){ BASE,	     BASE + library_bytes, 0,
				      status.st_dev, status.st_ino,	   path };
}

static struct spaces *spaces_with(size_t descriptors, const struct mapping_info *mapping)
{
	struct spaces *spaces = spaces_new(descriptors);

	spaces_load(spaces, GONE);
	spaces_map(spaces, GONE, mapping);
	return spaces;
}

static void unwind_at(struct spaces *spaces, pid_t pid, uint64_t address, struct call_chain *chain)
{
	static const uint8_t zeros[256];
	struct user_regs regs = { .abi = USER_ABI_64, .known = USER_REGS_ALL };

	regs.value[USER_REG_PC] = BASE + address;
	spaces_unwind(spaces, pid,
		      &(struct user_snapshot){
			      .regs = &regs, .stack = zeros, .stack_bytes = sizeof(zeros) },
		      chain);
}

static void expect_name(struct spaces *spaces, pid_t pid, const char *name)
{
	autovec struct call_chain chain = { 0 };
	autofree char *text = NULL;

	unwind_at(spaces, pid, qsort_address, &chain);
	text = chain_text(&chain);
	assert_string_equal(text, name);
}

static void test_fork_exec_exit(void **state)
{
	struct mapping_info mapping = write_file(library, library_bytes);
	struct spaces *spaces = spaces_with(8, &mapping);

	(void)state;
	unlink(path);
	spaces_fork(spaces, GONE, GONE + 1);
	spaces_exec(spaces, GONE);
	spaces_trim(spaces);
	expect_name(spaces, GONE, "?;");
	expect_name(spaces, GONE + 1, "qsort;");
	spaces_exit(spaces, GONE + 1);
	spaces_trim(spaces);
	expect_name(spaces, GONE + 1, "?;");
	spaces_free(spaces);
}

#define CHILDREN 20
#define RELOAD_PAUSE_NS (10 * NS_PER_MS)

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* Counts the processes in which this very function is in its true file, and not in "stale". */
static size_t count_current(struct spaces *spaces, const pid_t pids[CHILDREN])
{
	autovec struct call_chain chain = { 0 };
	size_t count = 0;

	for (int i = 0; i < CHILDREN; i++) {
		unwind_at(spaces, pids[i], (uintptr_t)count_current - BASE, &chain);
		count += strcmp(module_info(chain.frames.items[0].module)->path, "stale") != 0;
	}
	return count;
}

static void test_lost_records_reload_processes_in_turn(void **state)
{
	uint64_t here = (uintptr_t)count_current;
	struct mapping_info stale = { .start = here - 16, .end = here + 16, .path = "stale" };
	struct spaces *spaces = spaces_new(64);
	pid_t pids[CHILDREN];
	int hold[2];

	(void)state;
	assert_int_equal(pipe(hold), 0);
	for (int i = 0; i < CHILDREN; i++) {
		pids[i] = fork();
		if (!pids[i]) {
			close(hold[1]);
			_exit((int)read(hold[0], &i, 1));
		}
		spaces_load(spaces, pids[i]);
		spaces_map(spaces, pids[i], &stale);
	}
	assert_int_equal(count_current(spaces, pids), 0);

	uint64_t start_ns = now_ns();
	size_t current = 0;

	/* Losses that keep coming must neither hurry the turns nor starve a process. */
	while (current < CHILDREN) {
		spaces_distrust(spaces);
		current = count_current(spaces, pids);
		assert_in_range(current, 1, 1 + (now_ns() - start_ns) / RELOAD_PAUSE_NS);
		assert_true(now_ns() - start_ns < 30 * NS_PER_S);
		usleep(2000);
	}

	spaces_map(spaces, pids[0], &stale);
	spaces_forget(spaces);
	assert_int_equal(count_current(spaces, pids), CHILDREN);
	close(hold[0]);
	close(hold[1]);
	for (int i = 0; i < CHILDREN; i++)
		waitpid(pids[i], NULL, 0);
	spaces_free(spaces);
}

static void test_another_file_gives_no_names(void **state)
{
	struct mapping_info mapping = write_file(library, library_bytes);
	struct spaces *spaces;

	(void)state;
	mapping.inode++;
	spaces = spaces_with(8, &mapping);
	expect_name(spaces, GONE, "?;");
	spaces_free(spaces);
}

static void test_rewritten_file_gives_no_old_names(void **state)
{
	struct mapping_info mapping = write_file(library, library_bytes);
	struct spaces *spaces = spaces_with(8, &mapping);

	(void)state;
	expect_name(spaces, GONE, "qsort;");
	mapping = write_file("text", 4);
	spaces_map(spaces, GONE, &mapping);
	expect_name(spaces, GONE, "?;");
	spaces_free(spaces);
}

static void test_fifo_is_not_opened(void **state)
{
	struct spaces *spaces;
	struct stat status;

	(void)state;
	unlink(path);
	assert_int_equal(mkfifo(path, 0600), 0);
	assert_int_equal(stat(path, &status), 0);
	spaces = spaces_with(
		8, &(struct mapping_info){ BASE, 2 * BASE, 0, status.st_dev, status.st_ino, path });
	expect_name(spaces, GONE, "?;");
	spaces_free(spaces);
	unlink(path);
}

/* The walk stops at a mapping that only /proc knows of, and which holds no code. */
static void test_search_ends_in_a_file_named_like_a_jitdump(void **state)
{
	autofree char *name = xasprintf("%.*s/jit-1.dump", (int)(strrchr(path, '/') - path), path);
	autoclose int fd = open(name, O_RDWR | O_CREAT, 0600);
	autovec struct call_chain chain = { 0 };
	struct spaces *spaces = spaces_new(64);
	void *page;

	(void)state;
	assert_true(io_write_at(fd, "text", 4, 0));
	spaces_load(spaces, getpid());
	page = mmap(NULL, 4, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	assert_ptr_not_equal(page, MAP_FAILED);
	alarm(10);
	unwind_at(spaces, getpid(), (uintptr_t)page - BASE, &chain);
	alarm(0);
	assert_string_equal(module_info(chain.frames.items[0].module)->path, name);
	munmap(page, 4);
	unlink(name);
	spaces_free(spaces);
}

static int lowest_free_descriptor(void)
{
	autoclose int fd = open("/", O_PATH);

	return fd;
}

static void test_reopens_past_the_budget(void **state)
{
	struct mapping_info mapping = write_file(library, library_bytes);
	int lowest = lowest_free_descriptor();
	struct spaces *spaces = spaces_with(0, &mapping);

	(void)state;
	expect_name(spaces, GONE, "qsort;");
	assert_int_equal(lowest_free_descriptor(), lowest);
	spaces_free(spaces);
}

static void test_function_start_without_sections(void **state)
{
	autofree Elf64_Ehdr *copy = memcpy(xmalloc(library_bytes), library, library_bytes);
	autovec struct source_names found = { 0 };
	autovec struct call_chain chain = { 0 };
	struct mapping_info mapping;
	struct spaces *spaces;

	(void)state;
	copy->e_shnum = 0;
	/* These would give it names: dynamic symbols, and libc6-dbg by the build ID. */
	for (int i = 0; i < copy->e_phnum; i++) {
		Elf64_Phdr *segment = (Elf64_Phdr *)((char *)copy + copy->e_phoff) + i;

		if (segment->p_type == PT_NOTE || segment->p_type == PT_DYNAMIC)
			segment->p_type = PT_NULL;
	}
	mapping = write_file(copy, library_bytes);
	spaces = spaces_with(8, &mapping);
	unwind_at(spaces, GONE, qsort_address + 4, &chain);
	assert_int_equal(module_name(chain.frames.items, &found), qsort_address);
	assert_int_equal(found.all.count, 0);
	spaces_free(spaces);
}

static void test_damaged_files(void **state)
{
	autofree char *copy = xmalloc(library_bytes);
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < 60; round++) {
		autovec struct source_names found = { 0 };
		autovec struct call_chain chain = { 0 };
		struct mapping_info mapping;
		struct spaces *spaces;

		memcpy(copy, library, library_bytes);
		for (int i = 0; i < round; i++) {
			copy[next_random(&seed) % 1024] = (char)next_random(&seed);
			copy[library_bytes - 1 - next_random(&seed) % 4096] =
				(char)next_random(&seed);
		}
		for (int i = 0; i < 5000; i++)
			copy[next_random(&seed) % library_bytes] = (char)next_random(&seed);
		mapping = write_file(copy, round % 8 ? library_bytes
						     : next_random(&seed) % library_bytes);
		spaces = spaces_with(8, &mapping);
		for (int i = 0; i < 100; i++) {
			unwind_at(spaces, GONE, next_random(&seed) % library_bytes, &chain);
			assert_true(chain.frames.count > 0);
			module_name(chain.frames.items, &found);
		}
		spaces_free(spaces);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_new_mapping_replaces_what_it_overlaps),
		cmocka_unit_test(test_fork_exec_exit),
		cmocka_unit_test(test_lost_records_reload_processes_in_turn),
		cmocka_unit_test(test_another_file_gives_no_names),
		cmocka_unit_test(test_rewritten_file_gives_no_old_names),
		cmocka_unit_test(test_fifo_is_not_opened),
		cmocka_unit_test(test_search_ends_in_a_file_named_like_a_jitdump),
		cmocka_unit_test(test_reopens_past_the_budget),
		cmocka_unit_test(test_function_start_without_sections),
		cmocka_unit_test(test_damaged_files),
	};
	char directory[] = "/tmp/offcpu-stacks-XXXXXX";
	void *function = dlsym(dlopen(LIBC_SO, RTLD_LAZY), "qsort");
	autoclose int fd = -1;
	Dl_info where;
	int failed;

	if (!dladdr(function, &where) || !mkdtemp(directory))
		return 1;
	qsort_address = (char *)function - (char *)where.dli_fbase;
	fd = open(where.dli_fname, O_RDONLY);
	library = io_read_rest(fd, GIB, &library_bytes);
	path = xasprintf("%s/library.so", directory);
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	unlink(path);
	rmdir(directory);
	return failed;
}
