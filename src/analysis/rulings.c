#include "analysis/rulings.h"

#include <fnmatch.h>

#include "analysis/known_names.h"
#include "base/text.h"
#include "profile/labels.h"

struct glob {
	const char *given;
	char *text;
	enum ruling ruling;
	bool matched;
};

typedef VEC(struct glob) glob_list;

/* A name may have been copied from folded stacks, with the mark of its kind. */
static void add_glob(glob_list *globs, const char *given, enum ruling ruling)
{
	char *text = vec_push(globs, (struct glob){ given, xstrdup(given), ruling, false })->text;

	if (text_ends(text, "_[k]") || text_ends(text, "_[j]") || text_ends(text, "_[i]"))
		text[strlen(text) - strlen("_[k]")] = 0;
}

/* A name such as "[::1]:80" stands for itself, though it would be a pattern for others. */
static enum ruling rule_on(glob_list *globs, const char *name)
{
	enum ruling ruling = RULING_NONE;

	vec_each(glob, globs) {
		if (*name && (!strcmp(glob->text, name) || !fnmatch(glob->text, name, 0))) {
			glob->matched = true;
			ruling = MAX(ruling, glob->ruling);
		}
	}
	return ruling;
}

/* A function is also known without its template arguments, and without its file. */
static enum ruling rule_on_function(glob_list *globs, char *name)
{
	char plain[PLAIN_NAME_BYTES], *file = strstr(name, " (");
	enum ruling whole = rule_on(globs, name);

	if (file)
		*file = 0;
	known_names_plain(name, plain);

	enum ruling shortened = rule_on(globs, plain);

	return MAX(whole, shortened);
}

static uint8_t *rule_on_stacks(const struct recording *recording, glob_list *globs)
{
	autofree uint8_t *of_frames = xcalloc(recording->frames.count, 1);
	uint8_t *of_stacks = xcalloc(recording->stacks.count, 1);

	for (size_t i = 0; i < recording->frames.count; i++) {
		const struct frame *frame = &recording->frames.items[i];

		for (uint32_t nth = 0; nth < MAX(frame->name_count, 1); nth++) {
			autofree char *name = frame_text(recording, frame, nth, false);

			of_frames[i] = rule_on_function(globs, name) ?: of_frames[i];
		}
	}
	for (uint32_t stack = 1; stack < recording->stacks.count; stack++)
		of_stacks[stack] = of_frames[recording->stacks.items[stack].frame]
					   ?: of_stacks[recording_caller(recording, stack)];
	return of_stacks;
}

void rulings_init(struct rulings *rulings, const struct recording *recording,
		  const struct view *view)
{
	autovec glob_list globs = { 0 };

	*rulings = (struct rulings){ 0 };
	vec_each(given, &view->idle)
		add_glob(&globs, *given, RULING_IDLE);
	vec_each(given, &view->not_idle)
		add_glob(&globs, *given, RULING_NOT_IDLE);
	if (!globs.count)
		return;
	rulings->of_stacks = rule_on_stacks(recording, &globs);
	rulings->of_objects = xcalloc(recording->objects.count, 1);
	for (uint32_t i = 1; i < recording->objects.count; i++) {
		const struct object *object = recording_object(recording, i);
		enum ruling named = rule_on(&globs, recording_text(recording, object->name));
		enum ruling held = rule_on(&globs, recording_text(recording, object->symbol));

		rulings->of_objects[i] = MAX(named, held);
	}
	vec_each(glob, &globs) {
		if (!glob->matched)
			vec_push(&rulings->unmatched, glob->given);
		free(glob->text);
	}
}

void rulings_free(struct rulings *rulings)
{
	free(take(rulings->of_stacks));
	free(take(rulings->of_objects));
	vec_free(&rulings->unmatched);
}
