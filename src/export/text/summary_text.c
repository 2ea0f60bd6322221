#include "base/text.h"
#include "base/units.h"
#include "export/prose.h"
#include "export/text/screen.h"
#include "export/text/summary.h"

/* With the messages before it and the line for the files, this fills a screen of 24. */
#define SCREEN_ROWS 20
#define THREAD_ROWS 3
#define NAME_COLUMNS 21

struct name_row {
	uint32_t name;
	size_t threads;
	uint64_t ns[STATE_COUNT];
};

static void write_durations(FILE *out, const uint64_t ns[STATE_COUNT])
{
	for (int state = 0; state < STATE_COUNT; state++)
		fprintf(out, "%*s", state == STATE_UNINTERRUPTIBLE ? 17 : 10,
			ns[state] ? units_duration((double)ns[state]).text : "-");
	fputc('\n', out);
}

static uint64_t busy_ns(const struct name_row *row)
{
	return row->ns[STATE_RUNNING] + row->ns[STATE_RUNNABLE] + row->ns[STATE_UNINTERRUPTIBLE];
}

static int compare_busy(const void *left, const void *right)
{
	const struct name_row *a = left, *b = right;

	return COMPARE(busy_ns(b), busy_ns(a)) ?: COMPARE(a->name, b->name);
}

/* Threads of one name share a row. */
static size_t write_threads(FILE *out, const struct report *report)
{
	cleanup(intern_free) struct intern names = { 0 };
	autovec VEC(struct name_row) rows = { 0 };
	uint64_t all_ns[STATE_COUNT] = { 0 };

	vec_each(thread, &report->tally.threads) {
		uint32_t name = thread->latest->last.name;
		struct name_row *row = vec_at(&rows, intern_add(&names, &name, sizeof(name)));

		row->name = name;
		row->threads++;
		for (int state = 0; state < STATE_COUNT; state++) {
			row->ns[state] += thread->ns[state];
			all_ns[state] += thread->ns[state];
		}
	}
	vec_sort(&rows, compare_busy);

	screen_cell(out, "Busiest threads", NAME_COLUMNS + 2);
	for (int state = 0; state < STATE_COUNT; state++)
		fprintf(out, "%*s", state == STATE_UNINTERRUPTIBLE ? 17 : 10, state_name(state));
	fputc('\n', out);
	for (size_t i = 0; i < MIN(rows.count, THREAD_ROWS); i++) {
		const char *name = report_text(report, rows.items[i].name);
		autofree char *label = rows.items[i].threads > 1
					       ? xasprintf("  %s x%zu", name, rows.items[i].threads)
					       : xasprintf("  %s", name);

		screen_cell(out, label, NAME_COLUMNS + 2);
		write_durations(out, rows.items[i].ns);
	}
	screen_cell(out, "  all threads", NAME_COLUMNS + 2);
	write_durations(out, all_ns);
	return MIN(rows.count, THREAD_ROWS) + 2;
}

static size_t cause_rows(const struct told_site *cause)
{
	return 2 + (*cause->waiting != 0) + !!cause->waking + !!cause->meanwhile;
}

/* The first cause is shown whole, even if that overflows. The rest get what room there is. */
static void write_causes(FILE *out, const struct report *report, const struct prose *prose,
			 size_t room)
{
	screen_line(out, "Top waits, of %s that is not idle",
		    units_duration(report->findings.waiting_ns).text);
	vec_each(cause, &prose->causes) {
		size_t number = (size_t)(cause - prose->causes.items) + 1;
		bool whole = number == 1 || room >= cause_rows(cause);

		if (number > 1 && !room)
			break;
		screen_line(out, "%zu. %s, %s: %s%s%s", number, units_share(cause->share, 1).text,
			    units_duration(cause->site->ns).text, cause->headline,
			    whole || !*cause->waiting ? "" : " ", whole ? "" : cause->waiting);
		room = minus_or_zero(room, whole ? cause_rows(cause) : 1);

		const char *details[] = { cause->waiting, cause->waking, cause->meanwhile,
					  cause->figures };

		for (size_t i = 0; whole && i < ARRAY_SIZE(details); i++)
			if (details[i] && *details[i])
				screen_line(out, "   %s", details[i]);
	}
}

/* A paragraph of about two lines at most. */
static size_t write_brief(FILE *out, const char *prefix, const char *text)
{
	size_t bytes = text_fit(text, 2 * SCREEN_COLUMNS - 30);
	autofree char *brief = xasprintf("%.*s%s", (int)bytes, text, text[bytes] ? ".." : "");

	return screen_paragraph(out, prefix, brief);
}

/* With `out` NULL it only counts the lines. */
static size_t write_closing(FILE *out, const struct report *report, const struct prose *prose)
{
	size_t rows = prose->stuck ? write_brief(out, "Stuck: ", prose->stuck) : 0;

	rows += write_brief(out, "Idle: ", prose->idle ?: "none");
	vec_each(note, &report->notes)
		rows += screen_paragraph(out, "Note: ", *note);
	return rows;
}

void summary_write_text(FILE *out, const struct report *report)
{
	cleanup(prose_free) struct prose prose;

	prose_make(report, &prose);

	/* The caption, two gaps and the heading of the causes. */
	size_t rows = 5 + write_closing(NULL, report, &prose);

	screen_line(out, "%s", report->caption.title);
	screen_line(out, "%s", report->caption.subtitle);
	fputc('\n', out);
	if (report->tally.threads.count) {
		rows += write_threads(out, report);
		fputc('\n', out);
	}
	if (prose.causes.count)
		write_causes(out, report, &prose, minus_or_zero(SCREEN_ROWS, rows));
	write_closing(out, report, &prose);
}
