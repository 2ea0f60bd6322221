/* One recording's objects: gives each a name and a number, from what the BPF programs found. */
#pragma once

#include "base/intern.h"
#include "capture/capture.h"
#include "collect/inspector.h"
#include "recording/recorder.h"

/* Of each kind, in one recording or period. Later ones share one object. */
#define OBJECTS_PER_KIND 4096

struct known_object {
	uint32_t id;
	struct object object;
};

/* The owner sets the first three, and zeroes the rest. */
struct objects {
	uint32_t period;
	struct recorder *recorder;
	struct inspector *inspector;

	struct intern keys;
	VEC(struct known_object) known; /* for each key */
	uint32_t counts[OBJECT_KIND_COUNT];
	uint32_t overflow[OBJECT_KIND_COUNT];
	struct intern lock_pids;
	VEC(uint32_t) lock_counts; /* for each of those */
	uint32_t searches;	   /* for the other end of a pipe */
};

/* A process, by its pid and a string of the recording. A pid of 0 means that it is unknown. */
struct party {
	uint32_t pid;
	uint32_t name;
};

void objects_free(struct objects *objects);

/* Whether the object is named after the process at its other end. */
bool objects_is_party(const struct object_record *found);
/* May be NO_OBJECT. `other` is that process. */
uint32_t objects_get(struct objects *objects, struct capture *capture,
		     const struct object_record *found, struct party other);
/* What had the CPU that a thread waited for. */
uint32_t objects_get_task(struct objects *objects, struct party task);

/* The inspector's answers, which rename a lock or a pipe. */
void objects_take_symbol(struct objects *objects, const struct names_answer *answer);
void objects_take_party(struct objects *objects, const struct party_answer *answer);
