/* The findings of one topic, under their heading. */
#pragma once

#include "export/phrases.h"

enum topic {
	TOPIC_DEADLOCK,
	TOPIC_STUCK,
	TOPIC_PATH,
	TOPIC_TASKS,
	TOPIC_WAITS,
	TOPIC_RUNNING,
	TOPIC_STALLS,
	TOPIC_COUNT,
};

struct section {
	enum topic topic;
	char *heading;
	VEC(struct told) findings; /* at least one */
};

typedef VEC(struct section) section_list;

/* Takes over the heading. A section without findings is left out. */
static inline void sections_add(section_list *sections, struct section section, char *heading)
{
	section.heading = heading;
	if (section.findings.count)
		vec_push(sections, section);
	else
		free(heading);
}
