/*
 * fixture html|svg COUNTED TITLE SUBTITLE [NOTE...] < FOLDED
 *
 * Draws folded stacks, whose numbers are microseconds if COUNTED is "time". A stack that does not
 * end in a state is running.
 */
#include "base/text.h"
#include "export/graph.h"

static int state_of(const char *name)
{
	for (int state = 0; state < STATE_COUNT; state++) {
		autofree char *bracketed = xasprintf("[%s]", state_name(state));

		if (!strcmp(name, bracketed))
			return state;
	}
	return -1;
}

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
	if (*name != '[')
		return FLAME_USER;
	return state_of(name) < 0 ? FLAME_MARKER : FLAME_STATE;
}

static void add_line(struct flame *flame, char *line)
{
	char *number = strrchr(line, ' ');
	uint64_t scale = flame->unit == FLAME_NANOSECONDS ? NS_PER_US : 1;
	int state = STATE_RUNNING;
	uint32_t node = 0;

	if (!number)
		return;
	*number++ = 0;
	for (char *raw; (raw = strsep(&line, ";"));) {
		autofree char *name = text_clean(raw, strlen(raw));
		enum flame_kind kind = node ? take_kind(name) : FLAME_THREAD;

		if (kind == FLAME_STATE)
			state = state_of(name);
		node = flame_child(flame, node, flame_label_id(flame, name, kind));
	}
	flame_add(flame, node, state, strtoull(number, NULL, 10) * scale);
}

int main(int argc, char **argv)
{
	autofree char *line = NULL;
	size_t capacity = 0;
	struct flame flame;

	if (argc < 5) {
		fputs("usage: fixture html|svg COUNTED TITLE SUBTITLE [NOTE...] < FOLDED\n",
		      stderr);
		return 2;
	}

	struct caption caption = { argv[3], argv[4], (const char *const *)argv + 5,
				   (size_t)argc - 5 };

	flame_init(&flame);
	if (strcmp(argv[2], "time")) {
		flame.unit = FLAME_OCCURRENCES;
		flame.counted = argv[2];
	}
	while (getline(&line, &capacity, stdin) > 0)
		add_line(&flame, line);
	flame_finish(&flame);
	(strcmp(argv[1], "svg") ? page_write : svg_write)(stdout, &flame, &caption);
	flame_free(&flame);
	return fflush(stdout) != 0;
}
