/* The parts from which the findings' sentences are put together. */
#pragma once

#include "export/report.h"
#include "export/spot.h"

/* Each line leaves room for an indent of this much. */
#define PROSE_INDENT 5

struct detail {
	char *text; /* "in fdatasync < flush", "cause (95%): writer runs in compact" */
	bool optional;
	struct spot spot;
};

struct told {
	double share;	/* from 0 to 1, of what its section's heading says; or 0 */
	char *amount;	/* "45%, 3.60 s", "14:03:07.250, 200 ms"; or NULL */
	char *headline; /* "worker x4 waits for the lock cache_mutex" */
	char *figures;	/* "~5,210 waits, median ~1.2 ms, p99 ~9 ms, max 30 ms"; or NULL */
	VEC(struct detail) details;
	bool minor; /* the first to go where room is short */
	struct spot spot;
};

struct teller {
	const struct report *report;
	size_t columns;
	const char *joint; /* between a function and its caller */
};

/* The caller frees each of these. */

/* "worker", "worker x4". */
char *phrase_threads(const struct teller *teller, uint32_t group, size_t threads);
/* With the object of this id: "waits for the lock cache_mutex", "waits for the disk on /db". */
char *phrase_doing(const struct teller *teller, enum reason reason, bool lock, uint32_t id,
		   const struct route *stack);
/* The words, and then " in " and as much of the stack as suits a line with `taken` columns less. */
char *phrase_in(const struct teller *teller, const char *words, const struct route *stack,
		size_t taken);
/* "45%, 3.60 s". */
char *phrase_amount(double ns, double whole_ns, bool estimated);
char *phrase_figures(const struct site *site);
char *phrase_figures_of_main_object(const struct site *site);
/* "14:03:07.250" in the local zone, with the date if the recording began on another. */
char *phrase_time(const struct teller *teller, int64_t at_ns);
/* NULL if nothing was idle. */
char *phrase_idle(const struct teller *teller);

void told_free(struct told *told);

/* Each of these adds details to a finding, if there are any to add. */

/* The stack of the finding's own spot. */
void tell_stack(const struct teller *teller, struct told *told);
void tell_objects(const struct teller *teller, const struct site *site, struct told *told);
void tell_holder(const struct teller *teller, struct holder holder, uint32_t object, bool ended,
		 struct told *told);
/* Returns false if no cause but the wait itself is worth naming. */
bool tell_causes(const struct teller *teller, const struct causes *causes, struct told *told);
/* What a process mostly did on the critical path. */
void tell_activity(const struct teller *teller, const struct causes *causes, struct told *told);
/* What the waker waited for, where the largest cause lies with a third thread. */
bool tell_go_between(const struct teller *teller, const struct site *site, struct told *told);
void tell_waker(const struct teller *teller, const struct site *site, bool optional,
		struct told *told);
