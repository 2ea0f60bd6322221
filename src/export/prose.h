/* The findings in words, for the terminal and the page. All of it is clean text. */
#pragma once

#include "export/section.h"

struct prose {
	section_list sections; /* in the order of their topics */
	char *idle;	       /* how much time is idle or hidden, and whose; or NULL */
	const char *ending;    /* "ended by a signal"; or NULL */
};

/* Stacks, names and commands are shortened to suit lines of this width. They may still wrap. */
void prose_make(const struct report *report, size_t columns, const char *joint,
		struct prose *prose);
void prose_free(struct prose *prose);

/* One step of the critical path, for whoever shows more of them than prose_make does. */
struct told prose_tell_step(const struct teller *teller, const struct path_step *step,
			    size_t command_columns);
