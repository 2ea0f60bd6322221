/*
 * fixture [diff.]html|svg COUNTED TITLE SUBTITLE [NOTE...] < FOLDED
 *
 * Draws folded stacks, whose numbers are microseconds if COUNTED is "time". A stack that does not
 * end in a state is running. The lines of a diff have two numbers: before, after.
 */
#include "export/page/page.h"
#include "export/svg/svg.h"
#include "recorded.h"

/* Takes the suffix off the name. */
static enum flame_kind take_kind(char *name)
{
	static const char *const suffixes[FLAME_KIND_COUNT] = {
		[FLAME_KERNEL] = "_[k]",
		[FLAME_JIT] = "_[j]",
		[FLAME_INLINED] = "_[i]",
	};

	for (int kind = 0; kind < FLAME_KIND_COUNT; kind++) {
		if (suffixes[kind] && text_ends(name, suffixes[kind])) {
			name[strlen(name) - strlen(suffixes[kind])] = 0;
			return kind;
		}
	}
	if (*name != '[' && strcmp(name, "--"))
		return FLAME_USER;
	return state_of(name) < 0 ? FLAME_MARKER : FLAME_STATE;
}

static void add_stack(struct flame *flame, const char *stack, uint64_t weight)
{
	autofree char *copy = xstrdup(stack);
	char *line = copy;
	uint64_t scale = flame->unit == FLAME_NANOSECONDS ? NS_PER_US : 1;
	int state = STATE_RUNNING;
	uint32_t node = 0;

	if (!weight)
		return;
	for (char *raw; (raw = strsep(&line, ";"));) {
		autofree char *name = text_clean(raw, strlen(raw));
		enum flame_kind kind = node ? take_kind(name) : FLAME_THREAD;

		if (kind == FLAME_STATE)
			state = state_of(name);
		node = flame_child(flame, node, flame_label_id(flame, name, kind));
	}
	flame_add(flame, node, state, weight * scale);
}

/* Cuts the last number off the line. */
static uint64_t take_number(char *line)
{
	char *space = strrchr(line, ' ');

	if (!space)
		return 0;
	*space = 0;
	return strtoull(space + 1, NULL, 10);
}

static void read_stacks(struct flame *before, struct flame *after, bool is_diff)
{
	autofree char *line = NULL;
	size_t capacity = 0;

	while (getline(&line, &capacity, stdin) > 0) {
		uint64_t last = take_number(line);

		if (is_diff) {
			uint64_t first = take_number(line);

			add_stack(before, line, first);
		}
		add_stack(after, line, last);
	}
	flame_finish(before);
	flame_finish(after);
}

static void write_report(const char *event, const struct caption *caption)
{
	struct script script = script_begin(event);
	struct view view = VIEW_OF_EVERYTHING;
	struct recording recording;
	struct report report;
	autofree char *line = NULL;
	size_t capacity = 0;

	while (getline(&line, &capacity, stdin) > 0)
		script_add(&script, line, take_number(line));
	script_finish(&script, &recording);
	view.weight = event ? WEIGHT_EVENT : WEIGHT_TIME;
	view.event = event;
	require(report_init(&report, &recording, &view, false));

	struct caption own = report.caption;

	report.caption = *caption;
	require(page_write(stdout, &report));
	report.caption = own;
	report_free(&report);
	recording_free(&recording);
}

int main(int argc, char **argv)
{
	struct flame before, after;

	if (argc < 5) {
		fputs("usage: fixture [diff.]html|svg COUNTED TITLE SUBTITLE [NOTE...] < FOLDED\n",
		      stderr);
		return 2;
	}

	struct caption caption = { argv[3], argv[4], (const char *const *)argv + 5,
				   (size_t)argc - 5 };
	bool is_diff = text_starts(argv[1], "diff."), is_svg = text_ends(argv[1], "svg");

	if (!is_diff && !is_svg) {
		write_report(strcmp(argv[2], "time") ? argv[2] : NULL, &caption);
		return fflush(stdout) != 0;
	}
	flame_init(&before);
	flame_init(&after);
	if (strcmp(argv[2], "time")) {
		before.unit = after.unit = FLAME_OCCURRENCES;
		before.counted = after.counted = argv[2];
	}
	read_stacks(&before, &after, is_diff);
	if (is_diff) {
		struct diff diff;

		diff_init(&diff, &before, &after, 1);
		(is_svg ? svg_write_diff : page_write_diff)(stdout, &diff, &caption);
		diff_free(&diff);
	} else {
		svg_write(stdout, &after, &caption);
	}
	flame_free(&before);
	flame_free(&after);
	return fflush(stdout) != 0;
}
