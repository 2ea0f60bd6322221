/* Sites, and who holds up whom. */
#include "story.h"

TEST(a_site_has_the_figures_of_its_waits)
{
	cleanup(story_free) struct story story;

	story_begin(&story);

	uint32_t thread = story_thread(&story, "writer");

	for (int i = 0; i < 9; i++)
		story_wait(&story, thread, "main;save" ON_DISK, 10 * i, 10 * i + 4,
			   (struct sample){ 0 });
	story_wait(&story, thread, "main;save" ON_DISK, 100, 150, (struct sample){ 0 });

	const struct site *site = story_end(&story, 200)->sites.items;

	assert_route(&story, &site->stack, "fsync < save < main");
	assert_int_equal(site->ns, MS(86));
	assert_int_equal(site->waits, 10);
	assert_int_equal(site->median_ns, MS(4));
	assert_int_equal(site->max_ns, MS(50));
}

TEST(a_chain_leads_through_two_locks_to_the_disk)
{
	cleanup(story_free) struct story story;

	story_begin(&story);

	uint32_t first = story_thread(&story, "first"), second = story_thread(&story, "second");
	uint32_t third = story_thread(&story, "third");

	story_wait(&story, third, "flush" ON_DISK, 0, 80, (struct sample){ 0 });
	story_wait(&story, second, "inner" ON_MUTEX, 1, 81,
		   (struct sample){ .waker = story_waker(&story, third, "unlock_inner") });
	story_wait(&story, first, "outer" ON_MUTEX, 1, 82,
		   (struct sample){ .waker = story_waker(&story, second, "unlock_outer") });

	const struct site *site = story_end(&story, 100)->sites.items;

	assert_string_equal(site->waker, "second");
	assert_route(&story, &site->waker_stack, "unlock_outer");
	assert_int_equal(site->chain_length, 2);
	assert_int_equal(site->chain[1].reason, REASON_DISK);
	assert_route(&story, &site->chain[1].stack, "fsync < flush");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_site_has_the_figures_of_its_waits),
		cmocka_unit_test(a_chain_leads_through_two_locks_to_the_disk),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
