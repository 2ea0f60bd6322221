/*
 * The names that a thread goes by as time passes, and which of them each sample is recorded under.
 */
#pragma once

#include "base/intern.h"
#include "bpf/records.h"
#include "recording/recorder.h"

struct naming {
	char now[COMM_BYTES];
	char first[COMM_BYTES]; /* of the period, once `renamed` */
	bool renamed;		/* in this period */
	uint32_t aliases;	/* those written in this period */
	/* Until then, a new thread's first rename holds from its birth. Or 0. */
	uint64_t young_until_ns;
};

void naming_born(struct naming *naming, uint64_t born_ns);
/* Call it for each sample. Time that a new thread has waited for a CPU does not age it. */
void naming_age(struct naming *naming, uint64_t now_ns, uint64_t runnable_ns);
/* Takes the thread's name from a record that comes in the order of time. */
void naming_take(struct naming *naming, const char comm[COMM_BYTES]);
/* Keeps a last name, which may have been read ahead of the records, off the earlier samples. */
void naming_expect(struct naming *naming, const char comm[COMM_BYTES]);
void naming_restart(struct naming *naming);

/* What one recording has been told of names. Both tables are bounded. */
struct name_book {
	struct intern aliases;
	struct intern mentions;
};

void name_book_clear(struct name_book *book);
/* The name for a sample of `thread`: EMPTY_STRING as long as it has not been renamed. */
uint32_t name_book_alias(struct name_book *book, struct recorder *recorder, uint32_t thread,
			 struct naming *naming, const char comm[COMM_BYTES]);
/* The name of another party to a wait, such as a holder. */
uint32_t name_book_mention(struct name_book *book, struct recorder *recorder,
			   const char comm[COMM_BYTES]);
uint32_t comm_string(struct recorder *recorder, const char comm[COMM_BYTES]);
