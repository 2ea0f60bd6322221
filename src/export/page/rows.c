/* The data from which the page builds its flame graphs. assets/rows.js reads it back. */
#include "export/page/parts.h"
#include "profile/labels.h"
#include "profile/rounding.h"

/* Wakers, objects and threads multiply the number of stacks. Beyond this, new rows go without. */
#define MAX_DETAILED_ROWS 250000
/* With more cells than this plus CELLS_PER_ROW for each row, the resolution of time is halved. */
#define SPARE_CELLS 500000
#define CELLS_PER_ROW 2
/* A cell's weight is written as a share of its row's, in these parts. */
#define SHARE_PARTS (1 << 24)

/* Spans come nearly in order of time, so a row's latest few cells catch nearly all repeats. */
#define RECENT_BUCKETS 4

struct row_key {
	uint32_t thread_name;
	uint32_t pid;
	uint32_t tid;
	uint32_t stack;
	uint32_t object_name;
	struct waker waker; /* as waker_key gives it */
	uint16_t state;
	uint16_t idle;
};

/* The weight that shares one row_key. Its cells say when that weight fell. */
struct row {
	double weight;
	uint32_t waker;			     /* one more than its place in `wakers`, or 0 */
	uint32_t recent[RECENT_BUCKETS + 1]; /* its latest cells: of one bucket, then of a run */
};

/* Weight that is spread evenly over a run of buckets. Cells may repeat, and then add up. */
struct cell {
	uint32_t row;
	uint16_t first;
	uint16_t last;
	double weight;
};

/* Stacks and wakers are chains of labels, and stacks share their callers. Link 0 ends a chain. */
struct link {
	uint32_t label;
	uint32_t next;
	uint32_t file; /* a place in `files`, if `line` is not 0 */
	uint32_t line;
};

struct labelled_row {
	uint32_t thread;
	uint32_t state;
	uint32_t stack_chain;
	uint32_t waker_chain;
};

struct page_rows {
	const struct recording *recording;
	const struct view *view;
	struct intern keys;
	VEC(struct row) rows;
	VEC(struct cell) cells;
	unsigned int halvings;
	struct intern waker_keys;
	VEC(struct waker) wakers;
	bool details_dropped;
	VEC(struct link) links;
	struct intern files;
	VEC(struct labelled_row) labelled;
};

struct page_rows *page_rows_new(const struct recording *recording, const struct view *view)
{
	struct page_rows *rows = xmalloc(sizeof(*rows));

	*rows = (struct page_rows){ .recording = recording, .view = view };
	return rows;
}

void page_rows_free(struct page_rows *rows)
{
	intern_free(&rows->keys);
	vec_free(&rows->rows);
	vec_free(&rows->cells);
	intern_free(&rows->waker_keys);
	vec_free(&rows->wakers);
	vec_free(&rows->links);
	intern_free(&rows->files);
	vec_free(&rows->labelled);
	free(rows);
}

/* Threads of one name are one waker. */
static struct waker waker_key(const struct recording *recording, const struct waker *waker)
{
	if (!waker)
		return (struct waker){ .kind = WAKER_NONE };
	if (waker->thread == NO_THREAD)
		return *waker;
	return (struct waker){ waker->kind, .name = recording_waker_name(recording, waker),
			       .stack = waker->stack };
}

static uint32_t waker_id(struct page_rows *rows, const struct waker *waker)
{
	struct waker key = waker_key(rows->recording, waker);
	uint32_t id = intern_add(&rows->waker_keys, &key, sizeof(key));

	if (id == rows->wakers.count)
		vec_push(&rows->wakers, *waker);
	return id + 1;
}

static uint32_t row_id(struct page_rows *rows, const struct span *span, uint32_t tid)
{
	const struct thread *thread = &rows->recording->threads.items[span->thread];
	const struct waker *waker = span_waker(span);
	struct row_key key = {
		.thread_name = span->name,
		.pid = thread->pid,
		.tid = tid,
		.stack = span->stack,
		.object_name = recording_object(rows->recording, span->object)->name,
		.waker = waker_key(rows->recording, waker),
		.state = (uint16_t)span->state,
		.idle = span->idle,
	};

	if (rows->rows.count >= MAX_DETAILED_ROWS &&
	    intern_find(&rows->keys, &key, sizeof(key)) == INTERN_NONE) {
		waker = NULL;
		key.waker = waker_key(rows->recording, NULL);
		key.pid = key.tid = 0;
		key.object_name = span_object_name(rows->recording, rows->view, span);
		rows->details_dropped = true;
	}

	uint32_t id = intern_add(&rows->keys, &key, sizeof(key));

	if (id == rows->rows.count)
		vec_push(&rows->rows, (struct row){ .waker = waker ? waker_id(rows, waker) : 0 });
	return id;
}

static void add_cell(struct page_rows *rows, uint32_t row, int first, int last, double weight)
{
	uint32_t *recent =
		&rows->rows.items[row]
			 .recent[first == last ? first % RECENT_BUCKETS : RECENT_BUCKETS];

	if (*recent < rows->cells.count) {
		struct cell *cell = &rows->cells.items[*recent];

		if (cell->row == row && cell->first == first && cell->last == last) {
			cell->weight += weight;
			return;
		}
	}
	*recent = (uint32_t)rows->cells.count;
	vec_push(&rows->cells, (struct cell){ row, (uint16_t)first, (uint16_t)last, weight });
}

/* Three cells at most: the bucket that it starts in, those that it fills, and the last. */
static void spread(struct page_rows *rows, uint32_t row, struct extent extent, double weight)
{
	int first = (int)extent.from, last = (int)extent.to;
	double density = weight / (extent.to - extent.from);

	if (extent.to <= first + 1) {
		add_cell(rows, row, first, first, weight);
		return;
	}
	if (extent.from > first) {
		add_cell(rows, row, first, first, density * (first + 1 - extent.from));
		first++;
	}
	if (last > first)
		add_cell(rows, row, first, last - 1, density * (last - first));
	if (extent.to > last)
		add_cell(rows, row, last, last, density * (extent.to - last));
}

static void halve_resolution(struct page_rows *rows)
{
	autofree struct cell *finer = rows->cells.items;
	size_t count = rows->cells.count;

	memset(&rows->cells, 0, sizeof(rows->cells));
	for (const struct cell *cell = finer; cell < finer + count; cell++)
		spread(rows, cell->row,
		       (struct extent){ cell->first / 2.0, (cell->last + 1) / 2.0 }, cell->weight);
	rows->halvings++;
}

void page_rows_add(struct page_rows *rows, const struct span *span, struct extent extent,
		   uint32_t tid)
{
	double weight = span_weight(rows->recording, rows->view, span);

	if (!(weight > 0))
		return;

	uint32_t row = row_id(rows, span, tid);
	double merged = 1U << rows->halvings;

	rows->rows.items[row].weight += weight;
	spread(rows, row, (struct extent){ extent.from / merged, extent.to / merged }, weight);
	while (rows->cells.count > SPARE_CELLS + CELLS_PER_ROW * rows->rows.count)
		halve_resolution(rows);
}

static uint32_t add_chain(struct page_rows *rows, const uint32_t *labels, size_t count,
			  uint32_t rest)
{
	uint32_t first = (uint32_t)rows->links.count;

	for (uint32_t i = 0; i < count; i++)
		vec_push(&rows->links,
			 (struct link){ labels[i], .next = i + 1 < count ? first + i + 1 : rest });
	return count ? first : rest;
}

/* Gives the links from `link` to the last their lines of code. They are those of `stack`. */
static void add_lines(struct page_rows *rows, size_t link, uint32_t stack)
{
	const struct recording *recording = rows->recording;

	for (; stack && link < rows->links.count; stack = recording_caller(recording, stack)) {
		const struct frame *frame = recording_leaf(recording, stack);

		link += !frame->name_count;
		for (uint32_t nth = frame->name_count; nth-- && link < rows->links.count; link++) {
			const struct frame_name *name =
				&recording->names.items[frame->first_name + nth];

			if (!name->source || !name->line)
				continue;
			rows->links.items[link].file = intern_string(
				&rows->files, recording_text(recording, name->source));
			rows->links.items[link].line = name->line;
		}
	}
}

/* `chains` caches the first link of each stack, and is 0 for those not yet seen. */
static uint32_t stack_chain(struct page_rows *rows, struct labeller *labeller, uint32_t *chains,
			    uint32_t leaf)
{
	const struct recording *recording = rows->recording;
	autovec label_list labels = { 0 };
	uint32_t stack = leaf, fresh = 0;

	if (chains[leaf])
		return chains[leaf];
	labeller_add_stack(labeller, leaf, &labels);
	for (; stack != EMPTY_STACK && !chains[stack]; stack = recording_caller(recording, stack)) {
		chains[stack] = (uint32_t)rows->links.count + fresh;
		fresh += MAX(recording_leaf(recording, stack)->name_count, 1);
	}

	size_t first = rows->links.count;
	uint32_t chain = add_chain(rows, labels.items, MIN(fresh, labels.count), chains[stack]);

	add_lines(rows, first, leaf);
	return chain;
}

static uint32_t waker_chain(struct page_rows *rows, struct labeller *labeller, uint32_t *chains,
			    uint32_t id)
{
	autovec label_list labels = { 0 };

	if (id && !chains[id]) {
		labeller_add_waker(labeller, &rows->wakers.items[id - 1], &labels);
		chains[id] = add_chain(rows, labels.items, labels.count, 0);
		/* The first link is "--". */
		add_lines(rows, chains[id] + 1, rows->wakers.items[id - 1].stack);
	}
	return chains[id];
}

void page_rows_label(struct page_rows *rows, struct flame *labels)
{
	cleanup(labeller_free) struct labeller labeller = { rows->recording, labels,
							    .lines = rows->view->lines };
	autofree uint32_t *stacks = xcalloc(rows->recording->stacks.count, sizeof(*stacks));
	autofree uint32_t *wakers = xcalloc(rows->wakers.count + 1, sizeof(*wakers));

	vec_push(&rows->links, (struct link){ 0 });
	for (uint32_t id = 0; id < rows->rows.count; id++) {
		const struct row_key *row = intern_key(&rows->keys, id);
		struct labelled_row labelled;

		labelled.thread = labeller_thread(&labeller, row->thread_name);
		labelled.state = labeller_state(&labeller, row->state);
		labelled.stack_chain = stack_chain(rows, &labeller, stacks, row->stack);
		if (row->object_name) {
			uint32_t object = labeller_object(&labeller, row->object_name);

			labelled.stack_chain = add_chain(rows, &object, 1, labelled.stack_chain);
		}
		labelled.waker_chain =
			waker_chain(rows, &labeller, wakers, rows->rows.items[id].waker);
		vec_push(&rows->labelled, labelled);
	}
}

void page_rows_write_about(struct json *json, const struct page_rows *rows)
{
	json_uint(json, "steps", PAGE_BUCKETS >> rows->halvings);
	json_bool(json, "detailsDropped", rows->details_dropped);
	json_array(json, "files");
	for (uint32_t id = 0; id < intern_count(&rows->files); id++)
		json_string(json, NULL, intern_text(&rows->files, id));
	json_end(json);
}

/*
 * The count, then per link: four times its label, plus one if a `next` follows that is not
 * adjacent, plus two if a file and a line follow.
 */
void page_rows_write_chains(FILE *out, const struct page_rows *rows)
{
	page_write_number(out, rows->links.count);
	for (size_t i = 0; i < rows->links.count; i++) {
		struct link link = rows->links.items[i];
		bool jumps = link.next != i + 1;

		page_write_number(out, 4ULL * link.label + (link.line ? 2 : 0) + jumps);
		if (jumps)
			page_write_number(out, link.next);
		if (link.line) {
			page_write_number(out, link.file);
			page_write_number(out, link.line);
		}
	}
}

static void write_numbers(FILE *out, const uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		page_write_number(out, numbers[i]);
}

/* The rows and then the cells, each after their count. */
void page_rows_write(FILE *out, const struct page_rows *rows)
{
	double carried = 0;

	page_write_number(out, rows->labelled.count);
	for (uint32_t id = 0; id < rows->labelled.count; id++) {
		const struct row_key *row = intern_key(&rows->keys, id);
		const struct labelled_row *labels = &rows->labelled.items[id];
		uint64_t weight = round_carrying(rows->rows.items[id].weight, &carried);
		uint64_t numbers[] = { labels->thread, labels->stack_chain,
				       labels->state,  labels->waker_chain,
				       row->state,     row->idle,
				       weight,	       row->pid,
				       row->tid };

		write_numbers(out, numbers, ARRAY_SIZE(numbers));
	}
	page_write_number(out, rows->cells.count);
	vec_each(cell, &rows->cells) {
		double share = cell->weight / rows->rows.items[cell->row].weight;
		uint64_t numbers[] = { cell->row, cell->first, cell->last + 1U - cell->first,
				       MAX(round_weight(share * SHARE_PARTS), 1) };

		write_numbers(out, numbers, ARRAY_SIZE(numbers));
	}
}
