#include "base/text.h"
#include "base/units.h"
#include "export/brief.h"
#include "export/prose.h"
#include "export/route_text.h"
#include "export/text/screen.h"
#include "export/text/summary.h"
#include "export/text/summary_threads.h"

/* With the gap before it and the line for the files after it, this makes 45. */
#define SCREEN_ROWS 43
/* Kept free whether or not there are notes, which so never push a finding out. */
#define NOTE_ROWS 4
#define NO_BLOCK SIZE_MAX

/* Lower ranks get their room first. */
enum {
	RANK_HEADER = 0,
	RANK_IDLE = 16,
	RANK_THREADS = 34,
	RANK_AFTER_MINOR = 25,
	RANK_AFTER_OPTIONAL = 14,
	RANK_NEVER = 1000, /* unless a block that needs it is shown */
};

/* The rank of a topic's first finding, and how far each further one falls behind. */
static const struct {
	unsigned int first, step;
} ranks[TOPIC_COUNT] = {
	[TOPIC_DEADLOCK] = { 1, 1 }, [TOPIC_STUCK] = { 2, 6 },	 [TOPIC_PATH] = { 3, 3 },
	[TOPIC_WAITS] = { 4, 5 },    [TOPIC_RUNNING] = { 6, 7 }, [TOPIC_STALLS] = { 5, 6 },
	[TOPIC_TASKS] = { 3, 2 },
};

/* Lines that are shown together or not at all. */
struct block {
	char *text;
	size_t rows;
	unsigned int rank;
	size_t needs; /* an earlier block */
	bool shown;
};

struct layout {
	size_t columns;
	VEC(struct block) blocks;
};

/* Takes over the text. */
static size_t add_block(struct layout *layout, char *text, unsigned int rank, size_t needs)
{
	struct block *block =
		vec_push(&layout->blocks, (struct block){ text, .rank = rank, .needs = needs });

	for (const char *at = text; *at; at++)
		block->rows += *at == '\n';
	return layout->blocks.count - 1;
}

/* What `write` prints. */
#define PRINTED(out, write)                                  \
	({                                                   \
		char *text_ = NULL;                          \
		size_t bytes_;                               \
		FILE *out = open_memstream(&text_, &bytes_); \
                                                             \
		if (!out)                                    \
			alloc_failed();                      \
		write;                                       \
		if (fclose(out))                             \
			alloc_failed();                      \
		text_;                                       \
	})

/* Further lines hang, so that each sentence's start stands out. */
static char *wrapped(const struct layout *layout, const char *prefix, const char *text)
{
	return PRINTED(out, screen_wrap(out, prefix, strlen(prefix) + 2, text, layout->columns));
}

static size_t add_heading(struct layout *layout, const char *heading)
{
	autofree char *text = wrapped(layout, "", heading);

	return add_block(layout, xasprintf("\n%s", text), RANK_NEVER, NO_BLOCK);
}

/* Returns the last of the finding's essential blocks, which needs all the others. */
static size_t add_finding(struct layout *layout, const struct told *told, const char *prefix,
			  unsigned int rank, size_t needs)
{
	autofree char *first =
		xasprintf("%s%s%s", told->amount ?: "", told->amount ? ": " : "", told->headline);
	autofree char *joined = told->figures ? xasprintf("%s (%s)", first, told->figures) : NULL;
	bool joins = joined && strlen(prefix) + text_columns(joined) <= layout->columns;
	const char *indent = "     ";
	size_t last = add_block(layout, wrapped(layout, prefix, joins ? joined : first), RANK_NEVER,
				needs);

	vec_each(detail, &told->details) {
		size_t block =
			add_block(layout, wrapped(layout, indent, detail->text),
				  detail->optional ? rank + RANK_AFTER_OPTIONAL : RANK_NEVER, last);

		last = detail->optional ? last : block;
	}
	if (told->figures && !joins)
		add_block(layout, wrapped(layout, indent, told->figures),
			  rank + RANK_AFTER_OPTIONAL / 2, last);
	vec_at(&layout->blocks, last)->rank = rank;
	return last;
}

/* A finding is shown only with those before it, but minor ones may be passed over. */
static void add_section(struct layout *layout, const struct section *section)
{
	size_t major = add_heading(layout, section->heading), previous = major, number = 0;
	unsigned int rank = ranks[section->topic].first;

	vec_each(told, &section->findings) {
		autofree char *prefix =
			section->topic == TOPIC_WAITS || section->topic == TOPIC_TASKS
				? xasprintf("%zu. ", ++number)
				: xstrdup("   ");

		previous = told->minor ? add_finding(layout, told, prefix, rank + RANK_AFTER_MINOR,
						     previous)
				       : add_finding(layout, told, prefix, rank, major);
		if (!told->minor) {
			major = previous;
			rank += ranks[section->topic].step;
		}
	}
}

static void add_header(struct layout *layout, const struct report *report, const char *ending)
{
	autofree char *title = brief_command(report->caption.title, layout->columns);
	autofree char *subtitle =
		xasprintf("%s%s%s", report->caption.subtitle, ending ? "; " : "", ending ?: "");
	autofree char *rest = PRINTED(out, screen_wrap(out, "", 0, subtitle, layout->columns));

	add_block(layout, xasprintf("%s\n%s", title, rest), RANK_HEADER, NO_BLOCK);
}

static void add_closing(struct layout *layout, const struct report *report, const char *idle)
{
	size_t gap = add_block(layout, xstrdup("\n"), RANK_HEADER, NO_BLOCK);

	if (report->tally.threads.count && !report->view->tasks &&
	    layout->columns >= SCREEN_COLUMNS)
		add_block(layout, PRINTED(out, summary_write_threads(out, report)), RANK_THREADS,
			  gap);
	if (idle)
		add_block(layout,
			  PRINTED(out, screen_wrap(out, "Idle: ", 6, idle, layout->columns)),
			  RANK_IDLE, gap);
}

/* Shows the block and all that it needs, if they fit. Returns the rows that this took. */
static size_t show(struct layout *layout, size_t index, size_t room)
{
	struct block *blocks = layout->blocks.items;
	size_t rows = 0;

	for (size_t at = index; at != NO_BLOCK && !blocks[at].shown; at = blocks[at].needs)
		rows += blocks[at].rows;
	if (rows > room)
		return 0;
	for (size_t at = index; at != NO_BLOCK && !blocks[at].shown; at = blocks[at].needs)
		blocks[at].shown = true;
	return rows;
}

/* Returns the rows that it wrote. SIZE_MAX is room for everything. */
static size_t write_blocks(FILE *out, struct layout *layout, size_t room)
{
	size_t rows = 0;

	for (unsigned int rank = 0; room != SIZE_MAX && rank < RANK_NEVER; rank++)
		for (size_t i = 0; i < layout->blocks.count; i++)
			if (layout->blocks.items[i].rank == rank)
				rows += show(layout, i, room - rows);
	vec_each(block, &layout->blocks) {
		if (block->shown || room == SIZE_MAX)
			fputs(block->text, out);
		free(block->text);
	}
	vec_free(&layout->blocks);
	return rows;
}

static void write_notes(FILE *out, const note_list *notes, size_t columns, size_t room)
{
	for (size_t i = 0; i < notes->count; i++) {
		size_t rows = screen_wrap(NULL, "Note: ", 6, notes->items[i], columns);

		if (rows + (i + 1 < notes->count) > room) {
			fprintf(out, "Note: --top 5 shows %s.\n",
				units_counted(notes->count - i, "more note").text);
			return;
		}
		room -= screen_wrap(out, "Note: ", 6, notes->items[i], columns);
	}
}

void summary_write_within(FILE *out, const struct report *report, size_t columns, size_t rows)
{
	struct layout layout = { .columns = columns };
	size_t room = rows ?: SCREEN_ROWS;
	cleanup(prose_free) struct prose prose;
	bool whole = report->view->top;

	prose_make(report, layout.columns, ROUTE_JOINT, &prose);
	add_header(&layout, report, prose.ending);
	vec_each(section, &prose.sections)
		add_section(&layout, section);
	add_closing(&layout, report, prose.idle);

	size_t used = write_blocks(out, &layout,
				   whole ? SIZE_MAX : room - room * NOTE_ROWS / SCREEN_ROWS);

	write_notes(out, &report->notes, layout.columns, whole ? SIZE_MAX : room - used);
}

void summary_write_text(FILE *out, const struct report *report)
{
	summary_write_within(out, report, screen_columns(out), 0);
}
