#include "export/text/summary_threads.h"

#include "base/units.h"
#include "export/text/screen.h"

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
void summary_write_threads(FILE *out, const struct report *report)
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
		autofree char *label = rows.items[i].threads > 1 ? xasprintf("   %s x%zu", name,
									     rows.items[i].threads)
								 : xasprintf("   %s", name);

		screen_cell(out, label, NAME_COLUMNS + 2);
		write_durations(out, rows.items[i].ns);
	}
	if (rows.count > 1) {
		screen_cell(out, "   all threads", NAME_COLUMNS + 2);
		write_durations(out, all_ns);
	}
}
