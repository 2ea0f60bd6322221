/*
 * Gives each thread its place in a timeline. A thread keeps one track through its execs and through
 * consecutive recordings. Other hosts, and recordings made at the same time, get other tracks.
 */
#pragma once

#include "profile/spans.h"

/* Viewers know one space of IDs. An ID that is taken is replaced with one that Linux never uses. */
struct track {
	uint32_t pid;
	uint32_t tid;
	const struct thread *latest;
	bool leads; /* it gives its process a name: the main thread's track, or else the first */
	int64_t end_ns;
};

struct placement {
	uint32_t track;
	int64_t free_from_ns; /* anything earlier would overlap what is on the track */
	bool placed;
};

struct tracks {
	VEC(struct track) all;
	struct placement *placements; /* for each of the recording's threads that the view has */
	uint32_t next_spare_id;
};

void tracks_init(struct tracks *tracks, const struct profile *profile, const struct view *view);
void tracks_free(struct tracks *tracks);

static inline const struct track *tracks_of(const struct tracks *tracks, uint32_t thread)
{
	return &tracks->all.items[tracks->placements[thread].track];
}
