#include "base/text.h"
#include "base/units.h"
#include "export/screen.h"
#include "export/summary.h"

#define THREAD_ROWS 4
#define WAIT_ROWS 5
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
static void write_threads(FILE *out, const struct report *report)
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
}

static int compare_self(const void *left, const void *right)
{
	const struct flame_node *a = *(struct flame_node *const *)left;
	const struct flame_node *b = *(struct flame_node *const *)right;

	return COMPARE(b->self, a->self) ?: COMPARE(a, b);
}

static void write_waits(FILE *out, const struct flame *flame)
{
	const struct flame_node *nodes = flame->nodes.items;
	autovec VEC(const struct flame_node *) waits = { 0 };

	vec_each(node, &flame->nodes)
		if (node->self && !node->by_state[STATE_RUNNING])
			vec_push(&waits, node);
	vec_sort(&waits, compare_self);
	if (waits.count)
		fputs("\nTop waits\n", out);
	for (size_t i = 0; i < MIN(waits.count, WAIT_ROWS); i++) {
		const struct flame_node *node = waits.items[i];
		size_t room = SCREEN_COLUMNS;

		room -= (size_t)fprintf(out, "%9s %s",
					flame->unit == FLAME_NANOSECONDS
						? units_duration((double)node->self).text
						: units_count(node->self).text,
					flame_label_name(flame, node->label));
		for (const char *joint = " "; node->parent && room > 8;) {
			node = &nodes[node->parent];
			if (flame_label(flame, node->label)->kind == FLAME_KERNEL)
				continue;
			room -= screen_clip(out, joint, room);
			room -= screen_clip(out, flame_label_name(flame, node->label), room);
			joint = " < ";
		}
		fputc('\n', out);
	}
}

void summary_write_text(FILE *out, const struct report *report)
{
	screen_line(out, "%s", report->caption.title);
	screen_line(out, "%s", report->caption.subtitle);
	if (report->tally.threads.count) {
		fputc('\n', out);
		write_threads(out, report);
		write_waits(out, &report->flame);
	}
	if (report->notes.count)
		fputc('\n', out);
	vec_each(note, &report->notes)
		screen_paragraph(out, "Note: ", *note);
}
