#include "capture/cut.h"

#include "base/cursor.h"

void cut_index(struct cut *cut)
{
	struct cursor in = cursor_over(cut->reports.items, cut->reports.count);

	cut->threads.count = 0;
	while (in.left) {
		struct cut_thread thread = { .status = cursor_bytes(&in, sizeof(*thread.status)) };

		if (thread.status && thread.status->head.flags & STATUS_OBJECT)
			thread.object = cursor_bytes(&in, sizeof(*thread.object));
		if (thread.status && thread.status->head.flags & STATUS_STACKS)
			thread.stacks = cursor_bytes(&in, sizeof(*thread.stacks));
		if (thread.stacks)
			cursor_bytes(&in, 8ULL * thread.stacks->kernel_frames);
		if (!in.failed)
			vec_push(&cut->threads, thread);
	}
}

void cut_free(struct cut *cut)
{
	vec_free(&cut->threads);
	vec_free(&cut->reports);
}
