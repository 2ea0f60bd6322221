#include "export/notes.h"

#include "analysis/critical.h"
#include "base/text.h"
#include "base/units.h"
#include "export/advice.h"
#include "profile/labels.h"

/* A share below this gets no note. The stacks still show it. */
#define NOTABLE_SHARE 0.02
/* One stray sample is a large share of a program that hardly runs. */
#define NOTABLE_TRUNCATED_NS (10.0 * NS_PER_MS)

printf_like(2, 3) static void note(note_list *notes, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	autofree char *text = xvasprintf(format, args);
	va_end(args);
	vec_push(notes, text_clean(text, strlen(text)));
}

static void note_incomplete(const struct recording *recording, note_list *notes)
{
	vec_each(part, &recording->parts)
		if (!part->mark.final)
			note(notes, "%s is %s after %s.", part->name,
			     part->damaged ? "damaged, and so incomplete: nothing can be read"
					   : "incomplete: it was cut off",
			     units_duration((double)part->duration_ns).text);
}

static void note_losses(const struct mark *mark, const struct tally *tally, note_list *notes)
{
	if (mark->lost_records)
		note(notes,
		     "%s records were lost; %s shows as [lost]. Raise --buffer-size or "
		     "--threshold.",
		     units_count(mark->lost_records).text, units_duration(tally->lost_ns).text);
	if (mark->overflow_threads)
		note(notes, "The totals of %s threads are merged into one named [lost].",
		     units_count(mark->overflow_threads).text);
	if (mark->untracked_threads)
		note(notes, "%s threads are missing: the table of threads had no room for them.",
		     units_count(mark->untracked_threads).text);
	if (mark->skipped_hooks)
		note(notes,
		     "The kernel skipped offcpu's hooks %s, so an exec or a switch may be placed late.",
		     units_counted(mark->skipped_hooks, "time").text);
	if (mark->throttles)
		note(notes, "The kernel throttled sampling %s times. Lower -F.",
		     units_count(mark->throttles).text);
}

static const char *truncation_advice(const struct tally *tally)
{
	static const char *const advice[TRUNCATION_COUNT] = {
		[TRUNCATED_UNTOLD] = "Their outer callers are missing.",
		[TRUNCATED_BY_DEPTH] =
			"Most are deeper than the copy: lower -F, and leave out any --stack-size or small --buffer-size.",
		[TRUNCATED_BY_CODE] =
			"Most end in code without unwind tables: install its debug package, or build it with -fasynchronous-unwind-tables.",
		[TRUNCATED_BY_ABI] = "Most are of 32-bit processes, which are not unwound.",
	};
	double all_ns = tally->truncated_running_ns + tally->truncated_waiting_ns;

	for (int cause = 0; cause < TRUNCATION_COUNT; cause++)
		if (tally->truncated_by_ns[cause] > all_ns / 2)
			return advice[cause];
	return advice[TRUNCATED_UNTOLD];
}

/* Idle time is left out, and the rest is split, so that neither kind can hide the other's loss. */
static void note_truncated(const struct tally *tally, note_list *notes)
{
	double running_ns = tally->ns[STATE_RUNNING];
	double waiting_ns = MAX(tally->total_ns - tally->idle_ns - running_ns, 0);

	if (tally->truncated_running_ns > MAX(NOTABLE_SHARE * running_ns, NOTABLE_TRUNCATED_NS) ||
	    tally->truncated_waiting_ns > MAX(NOTABLE_SHARE * waiting_ns, NOTABLE_TRUNCATED_NS))
		note(notes,
		     "%s of running time and %s of waiting time are in [truncated] stacks. %s",
		     units_share(tally->truncated_running_ns, running_ns).text,
		     units_share(tally->truncated_waiting_ns, waiting_ns).text,
		     truncation_advice(tally));
}

static void note_stacks(const struct tally *tally, note_list *notes)
{
	note_truncated(tally, notes);
	if (tally->unsampled_ns > NOTABLE_SHARE * tally->total_ns)
		note(notes,
		     "%s of the time is [unsampled], too brief to get a stack. Raise -F or "
		     "lower --threshold.",
		     units_share(tally->unsampled_ns, tally->total_ns).text);
}

static void note_path(const struct recording *recording, const struct path *path, note_list *notes)
{
	const struct thread *end = &recording->threads.items[path->end];

	note(notes, "Only the critical path is shown: the %s that led up to the %s of %s (%u).%s",
	     units_duration((double)path->elapsed_ns).text,
	     end->last.ended ? "end" : "last recorded moment",
	     thread_text(recording, end->last.name), end->tid,
	     path->sampled ? " It passes through sampled waits, so its shares are estimates." : "");
	if (!end->last.ended && end->last.has_open_wait)
		note(notes, "That thread was still waiting, so the path may not show for whom.");
}

static void note_go_path(const struct recording *recording, const struct view *view,
			 note_list *notes)
{
	if (view->critical_path && recording_has_tasks(recording))
		note(notes, "The path follows threads, not goroutines: in a Go program it may "
			    "end in the idle scheduler. See --tasks.");
	else if (!view->tasks && critical_is_hidden(recording) && recording_has_children(recording))
		note(notes,
		     "No critical path: it follows threads, and Go's work moves between them.");
}

static void note_view(const struct view *view, const struct tally *tally, note_list *notes)
{
	double all_ns = 0;

	vec_each(thread, &tally->threads)
		all_ns += (double)state_sum(thread->ns);
	if (!tally->threads.count && view->threads.count && !tally->path)
		note(notes, "No thread matches --thread '%s'.", view->threads.items[0]);
	else if (!tally->threads.count)
		note(notes, "No thread of the target was alive in this time.");
	else if (!view->tasks && (view->states != ALL_STATES || view_filters_waits(view)))
		note(notes, "The filters leave %s of %s.",
		     units_share(tally->total_ns,
				 tally->path ? (double)tally->path->elapsed_ns : all_ns)
			     .text,
		     tally->path ? "the path" : "these threads' time");
	if (tally->hidden_ns > 0)
		note(notes, "--hide-idle left out %s.", units_duration(tally->hidden_ns).text);
	if (view_has_window(view) && view->latest)
		note(notes, "Totals are estimates.");
	else if (view_has_window(view))
		note(notes, "Only %s to %s is shown; its totals are estimates.",
		     units_duration((double)view->from_ns).text,
		     units_duration((double)(view->from_ns + tally->duration_ns)).text);
}

void notes_make(const struct recording *recording, const struct view *view,
		const struct tally *tally, const struct mark *mark, note_list *notes)
{
	if (view->tasks)
		note(notes, "%s",
		     recording_has_tasks(recording)
			     ? "These are goroutines, not threads. Their time is estimated by polling."
			     : "No goroutine was seen.");
	if (tally->path)
		note_path(recording, tally->path, notes);
	note_go_path(recording, view, notes);
	note_incomplete(recording, notes);
	note_losses(mark, tally, notes);
	if (mark->skipped_children)
		note(notes, "-p left out %s child process%s that already ran. Add --tree.",
		     units_count(mark->skipped_children).text,
		     mark->skipped_children == 1 ? "" : "es");
	vec_each(text, &recording->notes)
		note(notes, "%s", recording_text(recording, *text));
	if (mark->unseen_wakeups)
		note(notes, "The kernel did not show %s, whose waker is unknown.",
		     units_counted(mark->unseen_wakeups, "wake-up").text);
	if (!view->tasks)
		note_stacks(tally, notes);
	note_view(view, tally, notes);

	char *advice = advice_on_names(recording, tally);

	if (advice)
		vec_push(notes, advice);
}
