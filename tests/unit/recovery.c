/* Tables that have been full, or were refused by the budget, come back into use. */
#include "support.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/io.h"
#include "collect/descriptions.h"
#include "runtimes/hotspot/places.h"
#include "runtimes/jit/jit.h"

/* Above the kernel's highest pid, so nothing comes from /proc. */
#define GONE 5000000
#define OLD_CODE 0x1000
#define NEW_CODE 0x2000

static bool run_program(int map, struct spaces *spaces, uint32_t program)
{
	spaces_fork(spaces, GONE, GONE + (pid_t)program);
	spaces_set_program(spaces, GONE + (pid_t)program, program);
	return descriptions_add(map, spaces, program, &(struct managed_description){ 0 });
}

static bool is_described(int map, uint32_t program)
{
	struct managed_description description;

	return !bpf_map_lookup_elem(map, &program, &description);
}

TEST(descriptions_make_room_but_never_at_a_running_programs_cost)
{
	autoclose int map = bpf_map_create(BPF_MAP_TYPE_HASH, NULL, sizeof(uint32_t),
					   sizeof(struct managed_description), 4, NULL);

	if (map < 0 && !getenv("CI")) {
		print_message("needs the right to make BPF maps\n");
		skip();
	}
	assert_true(map >= 0);

	struct spaces *spaces = spaces_new(16);

	assert_true(run_program(map, spaces, 1));
	for (uint32_t program = 10; program < 50; program++) {
		assert_true(run_program(map, spaces, program));
		spaces_exit(spaces, GONE + (pid_t)program);
	}
	for (uint32_t program = 2; program <= 4; program++)
		assert_true(run_program(map, spaces, program));
	assert_false(run_program(map, spaces, 5));
	spaces_exit(spaces, GONE + 3);
	assert_true(run_program(map, spaces, 5));
	for (uint32_t program = 1; program <= 5; program++)
		assert_int_equal(is_described(map, program), program != 3);
	spaces_free(spaces);
}

/* The test's own process, with a perf map in a folder of its own. */
struct subject {
	struct runtime_host host;
	bool is_refused;
	char folder[32];
	int tmp;
	char *path;
	FILE *map;
	void *jit;
};

static bool charge(struct runtime_host *host, __attribute__((unused)) uint64_t bytes)
{
	return !((struct subject *)host)->is_refused;
}

static int open_tmp(struct runtime_host *host)
{
	return ((struct subject *)host)->tmp;
}

static void subject_begin(struct subject *subject)
{
	*subject = (struct subject){ { .tid = getpid(), .open_tmp = open_tmp, .charge = charge },
				     .folder = "/tmp/offcpu-recovery-XXXXXX" };
	assert_non_null(mkdtemp(subject->folder));
	subject->tmp = open(subject->folder, O_PATH | O_CLOEXEC);
	subject->path = xasprintf("%s/perf-%d.map", subject->folder, getpid());
	subject->map = fopen(subject->path, "w");
	subject->jit = jit_runtime.detect_in_process(&subject->host);
}

static void subject_free(struct subject *subject)
{
	jit_runtime.free(subject->jit);
	fclose(subject->map);
	unlink(subject->path);
	free(subject->path);
	close(subject->tmp);
	rmdir(subject->folder);
}

static void list(struct subject *subject, uint64_t start, uint64_t bytes, const char *name)
{
	dprintf(fileno(subject->map), "%lx %lx %s\n", start, bytes, name);
}

static const char *name_at(struct subject *subject, uint64_t pc, uint64_t second)
{
	struct merged_frame frame = { .native.pc = pc, .is_generated = true };
	autovec struct source_names names = { 0 };

	jit_runtime.expand(subject->jit, &(struct user_snapshot){ .time_ns = second * NS_PER_S },
			   &(struct merged_stack){ .frames = { &frame, 1, 1 } });
	jit_runtime.name(subject->jit, pc, frame.function, &names);
	return names.all.count ? names.all.items[0].function : "?";
}

TEST(a_full_perf_map_starts_afresh_without_stale_names)
{
	cleanup(subject_free) struct subject subject;

	subject_begin(&subject);
	list(&subject, OLD_CODE, 16, "stale");
	assert_string_equal(name_at(&subject, OLD_CODE, 10), "stale");
	for (uint64_t i = 1; i <= 200; i++)
		list(&subject, i << 24, 16 * MIB, "giant");
	list(&subject, OLD_CODE, 16, "missed");
	assert_string_equal(name_at(&subject, OLD_CODE, 20), "?");
	list(&subject, NEW_CODE, 16, "later");
	assert_string_equal(name_at(&subject, NEW_CODE, 30), "later");
	assert_string_equal(name_at(&subject, OLD_CODE, 30), "?");
}

TEST(a_perf_map_has_all_its_names_once_the_budget_allows)
{
	cleanup(subject_free) struct subject subject;

	subject_begin(&subject);
	subject.is_refused = true;
	list(&subject, OLD_CODE, 16, "earlier");
	assert_string_equal(name_at(&subject, OLD_CODE, 10), "?");
	list(&subject, NEW_CODE, 16, "later");
	assert_string_equal(name_at(&subject, OLD_CODE, 20), "?");
	subject.is_refused = false;
	assert_string_equal(name_at(&subject, OLD_CODE, 30), "earlier");
	assert_string_equal(name_at(&subject, NEW_CODE, 30), "later");
}

TEST(java_names_are_taken_again_once_the_budget_allows)
{
	struct subject subject = { .host.charge = charge, .is_refused = true };
	cleanup(places_free) struct places places = { .host = &subject.host };

	intern_string(&places.names.texts, "Cart.total");
	for (uint64_t second = 1; second <= 3; second++) {
		subject.is_refused = second < 3;
		places_begin(&places, second * NS_PER_S);
		assert_int_equal(places.is_full, subject.is_refused);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(descriptions_make_room_but_never_at_a_running_programs_cost),
		cmocka_unit_test(a_full_perf_map_starts_afresh_without_stale_names),
		cmocka_unit_test(a_perf_map_has_all_its_names_once_the_budget_allows),
		cmocka_unit_test(java_names_are_taken_again_once_the_budget_allows),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
