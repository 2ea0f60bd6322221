#include "process/moved_text.h"

#include <sys/uio.h>

#include "base/io.h"
#include "base/search.h"

/* Segments that are aligned for huge pages can be this far apart. */
#define MAX_GAP_BYTES (4 * MIB)
#define MAX_TEXT_BYTES (1 * GIB)
#define STEP_BYTES (64 * KIB)

static bool has_same_bytes(const struct mapping *text, uint64_t offset, pid_t tid)
{
	autoclose int fd = mapped_file_borrow(text->module->source);
	autofree uint8_t *in_file = xmalloc(2 * STEP_BYTES);
	uint8_t *in_memory = in_file + STEP_BYTES;

	for (uint64_t at = text->start; at < text->end; at += STEP_BYTES) {
		size_t bytes = MIN(STEP_BYTES, text->end - at);
		struct iovec here = { in_memory, bytes };
		struct iovec there = { (void *)at, bytes }; // NOLINT(performance-no-int-to-ptr)

		if (process_vm_readv(tid, &here, 1, &there, 1, 0) != (ssize_t)bytes ||
		    !io_read_at(fd, in_file, bytes, offset + at - text->start) ||
		    memcmp(in_file, in_memory, bytes) != 0)
			return false;
	}
	return true;
}

/* `text` has its module and bias, and gets its bounds. */
static bool holds_code_of(struct mapping *text, const struct mapping *copy, pid_t tid)
{
	vec_each(segment, &text->module->image.segments) {
		uint64_t start = segment->p_vaddr + text->bias;

		text->start = MAX(copy->start, start);
		text->end = MIN(copy->end, start + segment->p_filesz);
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    text->start < text->end && text->end - text->start <= MAX_TEXT_BYTES)
			return has_same_bytes(text, segment->p_offset + text->start - start, tid);
	}
	return false;
}

static bool try_neighbour(struct mapping *found, const struct mapping *copy,
			  const struct mapping_info *neighbour, struct module_set *modules,
			  struct file_view *view)
{
	if (neighbour->start > copy->end + MAX_GAP_BYTES ||
	    neighbour->end + MAX_GAP_BYTES < copy->start)
		return false;
	*found = module_set_resolve(modules, view, neighbour);
	if (!found->file)
		return false;
	/* Segments can share a page of the file, so the neighbour may be any of several. */
	vec_each(segment, &found->module->image.segments) {
		if (segment->p_type != PT_LOAD ||
		    segment->p_offset >=
			    neighbour->file_offset + neighbour->end - neighbour->start ||
		    segment->p_offset + segment->p_filesz <= neighbour->file_offset)
			continue;
		found->bias = neighbour->start - neighbour->file_offset + segment->p_offset -
			      segment->p_vaddr;
		if (holds_code_of(found, copy, view->tid))
			return true;
	}
	return false;
}

bool moved_text_find(struct mapping *found, const struct mapping *copy,
		     const struct proc_maps *maps, struct module_set *modules,
		     struct file_view *view)
{
	const struct mapping_info *files = maps->files.items;
	size_t before = SEARCH_FIRST(i, maps->files.count, files[i].end > copy->start);
	size_t after = SEARCH_FIRST(i, maps->files.count, files[i].start >= copy->end);

	return (before && try_neighbour(found, copy, &files[before - 1], modules, view)) ||
	       (after < maps->files.count &&
		try_neighbour(found, copy, &files[after], modules, view));
}
