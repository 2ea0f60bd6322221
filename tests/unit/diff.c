#include "export/comparison_numbers.h"
#include "export/comparison_places.h"
#include "export/text/comparison.h"
#include "synthetic.h"

struct weighed {
	const char *frames; /* from the thread, parted by semicolons */
	enum thread_state state;
	uint64_t us;
};

static void build(struct report *report, int64_t seconds, const struct weighed *stacks)
{
	static const struct view view = { .states = ALL_STATES };
	struct recording *recording = xmalloc(sizeof(*recording));
	struct recorder *recorder = synthetic_begin();
	struct flame *flame = &report->flame;

	*report =
		(struct report){ recording, &view, .tally.duration_ns = seconds * (int64_t)NS_PER_S,
				 .caption = { .title = "server", .subtitle = "" } };
	flame_init(flame);
	for (; stacks->frames; stacks++) {
		autofree char *copy = xstrdup(stacks->frames);
		uint32_t node = 0;

		synthetic_stack(recorder, stacks->frames);
		for (char *rest = copy, *name; (name = strsep(&rest, ";"));)
			node = flame_child(
				flame, node,
				flame_label_id(flame, name, node ? FLAME_USER : FLAME_THREAD));
		flame_add(flame, node, stacks->state, stacks->us * NS_PER_US);
	}
	flame_finish(flame);
	synthetic_open(recorder, (struct mark){ 0 }, recording);
}

static void release(struct report *report)
{
	flame_free(&report->flame);
	vec_free(&report->notes);
	recording_free((struct recording *)report->recording);
	free((void *)report->recording);
}

#define REPORT(name, seconds, ...)           \
	cleanup(release) struct report name; \
	build(&name, seconds, (const struct weighed[]){ __VA_ARGS__, { 0 } })

static char *written(void (*write)(FILE *, const struct comparison *), const struct report *before,
		     const struct report *after, bool normalise)
{
	struct comparison *comparison = comparison_new(before, after, normalise);
	char *text = NULL;
	size_t bytes;
	FILE *out = open_memstream(&text, &bytes);

	write(out, comparison);
	fclose(out);
	comparison_free(comparison);
	return text;
}

static void assert_has(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("no \"%s\" in:\n%s", part, text);
}

TEST(stacks_meet_by_name_and_weigh_their_larger_side)
{
	REPORT(before, 1, { "t;old", STATE_RUNNING, 5 }, { "t;kept", STATE_SLEEPING, 2 });
	REPORT(after, 1, { "t;kept", STATE_SLEEPING, 3 }, { "t;kept;new", STATE_RUNNING, 7 });
	autofree char *folded = written(comparison_write_folded, &before, &after, false);
	cleanup(diff_free) struct diff diff;

	assert_string_equal(folded, "t;kept 2 3\nt;kept;new 0 7\nt;old 5 0\n");
	diff_init(&diff, &before.flame, &after.flame, 1);
	assert_int_equal(flame_total(diff.flame.nodes.items), 15000);
	assert_int_equal(diff_total(&diff, 0).before, 7000);
	assert_int_equal(diff_total(&diff, 0).after, 10000);
}

TEST(unlike_lengths_are_scaled_or_noted)
{
	REPORT(before, 4, { "t;f", STATE_RUNNING, 400 });
	REPORT(after, 1, { "t;f", STATE_RUNNING, 100 });
	autofree char *folded = written(comparison_write_folded, &before, &after, true);
	autofree char *text = written(comparison_write_text, &before, &after, false);

	assert_string_equal(folded, "t;f 100 100\n");
	assert_has(text, "--normalise");
}

TEST(an_empty_side_is_not_scaled)
{
	REPORT(before, 0, { 0 });
	REPORT(after, 1, { "t;f", STATE_RUNNING, 100 });
	autofree char *json = written(comparison_write_json, &before, &after, true);

	assert_has(json, "\"before_scale\": 1,");
	assert_has(json, "\"running\": {\"before\": 0, \"after\": 100000, \"change\": 100000}");
}

TEST(stacks_go_by_their_telling_frames)
{
	REPORT(before, 1, { "t;_start;main;old", STATE_RUNNING, 5 });
	REPORT(after, 1, { "t;_start;main;lock;__futex", STATE_SLEEPING, 3 },
	       { "t;_start;main;lock;syscall", STATE_SLEEPING, 4 });
	autofree char *text = written(comparison_write_text, &before, &after, false);

	assert_has(text, "+7.00 us    new  sleeping  t: syscall < lock < main\n");
	assert_has(text, "-5.00 us   gone  running  t: old < main\n");
}

TEST(notes_name_their_side_and_the_text_still_fits)
{
	REPORT(before, 1, { "t;a", 0, 1 }, { "t;b", 1, 1 }, { "t;c", 2, 1 }, { "t;d", 3, 1 });
	REPORT(after, 1, { "t;e", 4, 1 }, { "t;f", 0, 1 }, { "t;g", 0, 1 }, { "t;h", 0, 1 });
	autofree char *wide = xasprintf("%0200d", 0);
	size_t lines = 0;

	vec_push(&before.notes, (char *)"lost");
	vec_push(&before.notes, (char *)"unnamed");
	vec_push(&after.notes, (char *)"incomplete");
	vec_push(&after.notes, (char *)"unnamed");
	vec_push(&after.notes, wide);
	after.caption.title = wide;

	autofree char *text = written(comparison_write_text, &before, &after, false);

	assert_has(text, "Before: lost\nNote: After: incomplete\nNote: Both: unnamed\n");
	assert_has(text, "1 more note.");
	for (const char *line = text; *line; line = strchr(line, '\n') + 1, lines++)
		assert_in_range(strcspn(line, "\n"), 0, 80);
	assert_in_range(lines, 1, 22);
}

TEST(changes_read_well)
{
	assert_string_equal(change_relative((struct change){ 100, 150 }).text, "+50%");
	assert_string_equal(change_relative((struct change){ 100, 25 }).text, "-75%");
	assert_string_equal(change_relative((struct change){ 1, 12 }).text, "x12");
	assert_string_equal(change_relative((struct change){ 0, 0 }).text, "same");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stacks_meet_by_name_and_weigh_their_larger_side),
		cmocka_unit_test(unlike_lengths_are_scaled_or_noted),
		cmocka_unit_test(an_empty_side_is_not_scaled),
		cmocka_unit_test(stacks_go_by_their_telling_frames),
		cmocka_unit_test(notes_name_their_side_and_the_text_still_fits),
		cmocka_unit_test(changes_read_well),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
