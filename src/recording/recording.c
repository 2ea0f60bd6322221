#include "recording/recording.h"

uint32_t recording_add_marker_stack(struct recording *recording, const char *name)
{
	vec_push(&recording->frames,
		 (struct frame){ .first_name = (uint32_t)recording->names.count, .name_count = 1 });
	vec_push(&recording->names,
		 (struct frame_name){ .function = intern_string(&recording->strings, name) });
	vec_push(&recording->stacks,
		 (struct stack){ EMPTY_STACK, (uint32_t)recording->frames.count - 1 });
	return (uint32_t)recording->stacks.count - 1;
}

void recording_init(struct recording *recording)
{
	*recording = (struct recording){ 0 };
	intern_string(&recording->strings, "");
	vec_at(&recording->files, 0);
	vec_at(&recording->stacks, EMPTY_STACK);
	vec_at(&recording->objects, NO_OBJECT);
	vec_at(&recording->aliases, NO_ALIAS);
	recording->unsampled_stack = recording_add_marker_stack(recording, MARKER_UNSAMPLED);
	recording->lost_stack = recording_add_marker_stack(recording, MARKER_LOST);
}

void recording_free(struct recording *recording)
{
	vec_each(part, &recording->parts) {
		free(part->name);
		spool_close(&part->spool);
		vec_free(&part->strings);
	}
	intern_free(&recording->strings);
	vec_free(&recording->files);
	vec_free(&recording->frames);
	vec_free(&recording->names);
	vec_free(&recording->stacks);
	vec_free(&recording->threads);
	vec_free(&recording->aliases);
	vec_free(&recording->objects);
	vec_free(&recording->notes);
	intern_free(&recording->task_kinds);
	vec_free(&recording->task_stacks);
	vec_free(&recording->parts);
}

static int compare_beginnings(const void *left, const void *right)
{
	const struct part *a = *(struct part *const *)left, *b = *(struct part *const *)right;

	return COMPARE(a->info.began_unix_ns, b->info.began_unix_ns);
}

/* Parts keep their order and their overlaps, but the gaps between them are closed. */
void recording_lay_out(struct recording *recording)
{
	autovec VEC(struct part *) order = { 0 };
	uint64_t end_unix_ns = 0;

	vec_each(part, &recording->parts)
		vec_push(&order, part);
	vec_sort(&order, compare_beginnings);
	recording->duration_ns = 0;
	vec_each(each, &order) {
		struct part *part = *each;
		uint64_t began_ns = part->info.began_unix_ns;

		part->offset_ns =
			recording->duration_ns - (int64_t)minus_or_zero(end_unix_ns, began_ns);
		end_unix_ns = MAX(end_unix_ns, began_ns + (uint64_t)part->duration_ns);
		recording->duration_ns =
			MAX(recording->duration_ns, part->offset_ns + part->duration_ns);
	}
}

/* A caller comes before its callees, so it has already been dealt with. */
void recording_hide_interpreters(struct recording *recording)
{
	vec_each(stack, &recording->stacks)
		if (stack->caller && recording_leaf(recording, stack->caller)->is_interpreter)
			stack->caller = recording_caller(recording, stack->caller);
}

uint32_t recording_identify(const struct recording *recording, uint32_t thread,
			    struct intern *identities)
{
	uint64_t key[] = { recording_part_of(recording, thread)->info.boot_id,
			   recording->threads.items[thread].identity };

	return intern_add(identities, key, sizeof(key));
}
