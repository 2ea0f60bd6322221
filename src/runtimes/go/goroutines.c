#include "runtimes/go/goroutines.h"

#include "elf/go_table.h"
#include "runtimes/go/census.h"

/* A program that is only starting has no goroutines yet, so it takes this many polls to be sure. */
#define FAILURES_BEFORE_NOTE 8

struct goroutines {
	struct runtime_host *host;
	struct go_code clues[CLUE_COUNT];
	bool has_clues;
	struct go_layout *layout; /* NULL until it is known */
	unsigned int failures;
	struct go_census census;
};

static bool claims_file(const char *path, struct file *file, const struct image *image)
{
	autoclose int fd = file->borrow(file);

	(void)path;
	return fd >= 0 && go_table_is_present(image, fd);
}

/* Nothing is read until the first poll, which many brief processes never meet. */
static void *detect(struct runtime_host *host)
{
	struct loaded_file loaded;

	if (!host->find_claimed(host, &goroutine_runtime, &loaded))
		return NULL;

	struct goroutines *goroutines = xcalloc(1, sizeof(*goroutines));

	goroutines->host = host;
	return goroutines;
}

static void free_goroutines(void *state)
{
	struct goroutines *goroutines = state;

	free(goroutines->layout);
	vec_free(&goroutines->census.marks);
	free(goroutines);
}

static bool learn_layout(struct goroutines *goroutines)
{
	struct runtime_host *host = goroutines->host;
	struct loaded_file loaded;

	if (!goroutines->has_clues && host->find_claimed(host, &goroutine_runtime, &loaded)) {
		go_clues_find(goroutines->clues, &loaded);
		goroutines->has_clues = true;
	}

	autofree struct go_layout *layout = xcalloc(1, sizeof(*layout));

	if (go_layout_read(layout, goroutines->clues, host) && host->charge(host, sizeof(*layout)))
		goroutines->layout = take(layout);
	else
		goroutines->failures++;
	return goroutines->layout;
}

static bool poll_tasks(void *state, const struct task_walker *walker, struct task_poll *poll)
{
	struct goroutines *goroutines = state;

	return (goroutines->layout || learn_layout(goroutines)) &&
	       go_census_take(&goroutines->census, goroutines->layout, goroutines->host, walker,
			      poll);
}

static const char *note(void *state)
{
	const struct goroutines *goroutines = state;

	if (goroutines->layout || goroutines->failures < FAILURES_BEFORE_NOTE)
		return NULL;
	return "A Go program's goroutines could not be found, so only its threads are shown. "
	       "offcpu needs Go 1.19 or later, not obfuscated, and the right to read its memory.";
}

const struct runtime goroutine_runtime = {
	.claims_file = claims_file,
	.detect_in_process = detect,
	.free = free_goroutines,
	.poll_tasks = poll_tasks,
	.note = note,
};
