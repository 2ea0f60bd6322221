#include "export/report.h"

#include <time.h>

#include "base/units.h"
#include "export/notes.h"
#include "profile/fold.h"

static char *make_title(const struct report *report)
{
	const char *target = report_text(report, report_info(report)->target);
	size_t parts = report->recording->parts.count;

	return parts > 1 ? xasprintf("%s (%zu recordings)", target, parts) : xstrdup(target);
}

static char *make_subtitle(const struct report *report)
{
	const struct run_info *info = report_info(report);
	time_t began = (time_t)(info->began_unix_ns / NS_PER_S);
	char when[64] = "";
	struct tm utc;

	if (gmtime_r(&began, &utc))
		strftime(when, sizeof(when), "%Y-%m-%d %H:%M:%S UTC", &utc);
	return xasprintf("%s, %s, on %s (Linux %s), %s",
			 units_duration((double)report->tally.duration_ns).text,
			 units_counted(report->tally.threads.count, "thread").text,
			 report_text(report, info->host), report_text(report, info->kernel), when);
}

struct folds {
	struct finder *finder;
	struct folder folder;
	bool with_flame;
};

static void fold_span(void *context, const struct span *span)
{
	struct folds *folds = context;

	finder_add(folds->finder, span);
	if (folds->with_flame)
		folder_add(&folds->folder, span);
}

struct error *report_init(struct report *report, const struct recording *recording,
			  const struct view *view, bool with_flame)
{
	*report = (struct report){ recording, view, .mark = tally_marks(recording) };
	TRY(profile_init(&report->profile, recording));

	struct folds folds = { finder_new(&report->profile),
			       { .recording = recording, .view = view },
			       with_flame };
	struct error *error = tally_make(&report->profile, view, &report->tally, fold_span, &folds);

	finder_finish(folds.finder, &report->findings);
	folder_finish(&folds.folder, &report->flame);
	TRY(error);
	prose_make(report, &report->prose);
	notes_make(report, &report->notes);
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
	profile_free(&report->profile);
	tally_free(&report->tally);
	flame_free(&report->flame);
	findings_free(&report->findings);
	prose_free(&report->prose);
	vec_each(note, &report->notes)
		free(*note);
	vec_free(&report->notes);
	free((char *)report->caption.title);
	free((char *)report->caption.subtitle);
}
