#include "capture/kernel_bugs.h"

#include "base/alloc.h"
#include "support.h"

static void expect(enum kernel_bug bug, struct kernel_identity kernel, const char *wanted)
{
	kernel.version = kernel.version ?: "#1 SMP PREEMPT_DYNAMIC";
	kernel.machine = kernel.machine ?: "x86_64";

	autofree char *fix = kernel_bug_fix(bug, &kernel);

	assert_string_equal(fix ?: "none", wanted);
}

#define KERNEL(...) ((struct kernel_identity){ .release = __VA_ARGS__ })

TEST(each_series_has_its_own_fix)
{
	expect(BUG_USERCOPY_DEADLOCK, KERNEL("5.15.30"), "none");
	expect(BUG_USERCOPY_DEADLOCK, KERNEL("5.19.17"), "6.1.36");
	expect(BUG_USERCOPY_DEADLOCK, KERNEL("6.1.35"), "6.1.36");
	expect(BUG_USERCOPY_DEADLOCK, KERNEL("6.1.36"), "none");
	expect(BUG_USERCOPY_DEADLOCK, KERNEL("6.2.16-arch1"), "6.3.10");
	expect(BUG_USERCOPY_DEADLOCK, KERNEL("6.4-rc1"), "none");
	expect(BUG_FILTER_FREE, KERNEL("6.12.76+deb13-amd64"), "6.12.77");
	expect(BUG_FILTER_FREE, KERNEL("7.0.1"), "none");
	expect(BUG_TASK_STORAGE_FREE, KERNEL("7.3.0-rc7"), "7.3.6");
}

TEST(a_distribution_names_the_upstream_version_elsewhere)
{
	expect(BUG_USERCOPY_DEADLOCK,
	       KERNEL("6.1.0-37-amd64", .version = "#1 SMP Debian 6.1.140-1 (2025-05-22)"), "none");
	expect(BUG_USERCOPY_DEADLOCK,
	       KERNEL("6.1.0-9-amd64", .version = "#1 SMP Debian 6.1.27-1 (2023-05-08)"), "6.1.36");
	expect(BUG_SET_OUTPUT_RACE,
	       KERNEL("5.15.0-91-generic", .version = "Ubuntu 5.15.0-91.101-generic 5.15.131\n"),
	       "none");
}

TEST(a_bug_of_one_cpu_spares_the_other)
{
	expect(BUG_SAMPLE_DURING_EXIT, KERNEL("6.6.94"), "none");
	expect(BUG_SAMPLE_DURING_EXIT, KERNEL("6.6.94", .machine = "aarch64"), "6.6.95");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_series_has_its_own_fix),
		cmocka_unit_test(a_distribution_names_the_upstream_version_elsewhere),
		cmocka_unit_test(a_bug_of_one_cpu_spares_the_other),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
