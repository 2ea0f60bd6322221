/* What a reader must know so as not to be misled: what is lost, cut short or left out. */
#pragma once

#include "profile/tally.h"

typedef VEC(char *) note_list;

/* Adds a sentence or two for each. */
void notes_make(const struct recording *recording, const struct view *view,
		const struct tally *tally, const struct mark *mark, note_list *notes);
