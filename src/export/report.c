#include "export/report.h"

#include <time.h>

#include "base/text.h"
#include "base/thread.h"
#include "base/units.h"
#include "export/notes.h"
#include "export/route_text.h"
#include "profile/fold.h"

static char *make_title(const struct report *report)
{
	const char *target = report_text(report, report_info(report)->target);
	size_t parts = report->recording->parts.count;

	return parts > 1 && !report->view->latest ? xasprintf("%s (%zu recordings)", target, parts)
						  : xstrdup(target);
}

static char *make_subtitle(const struct report *report)
{
	const struct run_info *info = report_info(report);
	bool latest = report->view->latest;
	time_t moment =
		(time_t)(report_unix_ns(report, latest ? report->recording->duration_ns : 0) /
			 NS_PER_S);
	char when[64] = "";
	struct tm local;

	if (localtime_r(&moment, &local))
		strftime(when, sizeof(when), "%Y-%m-%d %H:%M:%S %Z", &local);
	return xasprintf("%s%s, %s, on %s (Linux %s), %s", latest ? "Last " : "",
			 units_duration((double)report->tally.duration_ns).text,
			 units_counted(report->tally.threads.count, "thread").text,
			 report_text(report, info->host), report_text(report, info->kernel), when);
}

struct analysis {
	struct report *report;
	pthread_t thread;
	bool in_background;
	bool done;
};

/* A recording that cannot be read fails the tally's pass too, which reports it. */
static void *analyse(void *context)
{
	struct report *report = context;

	error_free(analysis_run(&report->profile, &report->judge, report->view, &report->findings));
	return NULL;
}

static void start_analysis(struct report *report)
{
	struct analysis *analysis = report->analysis = xcalloc(1, sizeof(*analysis));
	struct error *no_thread = thread_start(&analysis->thread, "offcpu-find", analyse, report);

	analysis->report = report;
	analysis->in_background = !no_thread;
	error_free(no_thread);
}

void report_await_findings(const struct report *report)
{
	struct analysis *analysis = report->analysis;

	if (!analysis || analysis->done)
		return;
	if (analysis->in_background)
		pthread_join(analysis->thread, NULL);
	else
		analyse(analysis->report);
	analysis->done = true;
}

static void fold_span(void *folder, const struct span *span)
{
	folder_add(folder, span);
}

struct error *report_init(struct report *report, const struct recording *recording,
			  const struct view *view, bool with_flame)
{
	struct folder folder = { .recording = recording, .view = view };

	*report = (struct report){ recording, view, .mark = tally_marks(recording) };
	TRY(profile_init(&report->profile, recording));
	TRY(idle_judge_init(&report->judge, &report->profile, view));
	if (view->critical_path)
		TRY(analysis_trace_path(&report->profile, &report->judge, view, &report->findings));
	start_analysis(report);

	struct error *error = tally_make(&report->profile, view, &report->tally,
					 with_flame ? fold_span : NULL, &folder);

	folder_finish(&folder, &report->flame);
	TRY(error);
	notes_make(recording, view, &report->tally, &report->mark, &report->notes);
	vec_each(glob, &report->judge.rulings.unmatched) {
		autofree char *clean = text_clean(*glob, strlen(*glob));

		vec_push(&report->notes,
			 xasprintf("No frame or object matches '%s' of --idle or --not-idle.",
				   clean));
	}
	report->caption = (struct caption){
		.title = make_title(report),
		.subtitle = make_subtitle(report),
		.notes = (const char *const *)report->notes.items,
		.note_count = report->notes.count,
	};
	return NULL;
}

void report_free(struct report *report)
{
	report_await_findings(report);
	free(report->analysis);
	idle_judge_free(&report->judge);
	profile_free(&report->profile);
	tally_free(&report->tally);
	flame_free(&report->flame);
	findings_free(&report->findings);
	vec_each(note, &report->notes)
		free(*note);
	vec_free(&report->notes);
	free((char *)report->caption.title);
	free((char *)report->caption.subtitle);
}

char *report_route(const struct report *report, const struct route *route)
{
	return route_text(report->recording, route, report->view->lines);
}

void report_write_route(struct json *json, const struct report *report, const char *key,
			const struct route *route)
{
	autofree char *text = route ? report_route(report, route) : NULL;

	json_string(json, key, text);
}

/* The last to have begun by then, or else any. */
static const struct part *part_at(const struct recording *recording, int64_t at_ns)
{
	const struct part *found = recording->parts.items;

	vec_each(part, &recording->parts)
		if (part->offset_ns <= MAX(at_ns, 0) &&
		    (found->offset_ns > at_ns || part->offset_ns > found->offset_ns))
			found = part;
	return found;
}

uint64_t report_unix_ns(const struct report *report, int64_t at_ns)
{
	const struct part *part = part_at(report->recording, at_ns);

	return part->info.began_unix_ns + (uint64_t)(at_ns - part->offset_ns);
}

enum ending report_ending(const struct report *report)
{
	uint32_t ending = part_at(report->recording, INT64_MAX)->mark.ending;

	return ending < ENDING_COUNT ? ending : ENDING_UNKNOWN;
}

const char *report_command(const struct report *report, uint32_t thread)
{
	const struct thread *known = report_thread(report, thread);

	return report_thread_name(report, known->command ?: known->last.name);
}
