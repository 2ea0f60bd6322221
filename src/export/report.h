/* One view of one profile, with what several outputs share worked out once. */
#pragma once

#include "analysis/analysis.h"
#include "base/json.h"
#include "export/caption.h"
#include "export/notes.h"
#include "profile/flame.h"
#include "profile/tally.h"

struct report {
	const struct recording *recording;
	const struct view *view;
	struct profile profile;
	struct idle_judge judge;
	struct tally tally;
	struct mark mark;
	struct flame flame;
	struct analysis *analysis; /* makes the findings, on a thread of its own */
	struct findings findings;
	note_list notes;
	struct caption caption;
};

/* The flame is left empty unless it is asked for. Free it even after an error. */
must_check struct error *report_init(struct report *report, const struct recording *recording,
				     const struct view *view, bool with_flame);
/* Call this before reading `findings`. */
void report_await_findings(const struct report *report);
void report_free(struct report *report);

/* The caller frees the text. */
char *report_route(const struct report *report, const struct route *route);
/* Writes null for NULL. */
void report_write_route(struct json *json, const struct report *report, const char *key,
			const struct route *route);

/*
 * The time since 1970 at a place on the timeline, from which the gaps between parts are left out.
 */
uint64_t report_unix_ns(const struct report *report, int64_t at_ns);
/* Why the last of the recordings ended. */
enum ending report_ending(const struct report *report);
/* The program and arguments of a thread's process or, if they were not recorded, its name. */
const char *report_command(const struct report *report, uint32_t thread);

static inline const struct thread *report_thread(const struct report *report, uint32_t thread)
{
	return &report->recording->threads.items[thread];
}

static inline const struct run_info *report_info(const struct report *report)
{
	return &report->recording->parts.items[0].info;
}

static inline const char *report_text(const struct report *report, uint32_t string)
{
	return recording_text(report->recording, string);
}

static inline const char *report_group(const struct report *report, uint32_t group)
{
	return findings_group(&report->findings, group);
}

/* For other tools' formats, whose readers take an empty name for a missing one. */
static inline const char *report_thread_name(const struct report *report, uint32_t name)
{
	return name == EMPTY_STRING ? "[unnamed]" : report_text(report, name);
}
