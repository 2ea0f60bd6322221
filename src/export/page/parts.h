/* What the page's writers share. */
#pragma once

#include "base/json.h"
#include "export/report.h"
#include "profile/diff.h"

/* The timeline's resolution. A power of two, so that it can be halved down to one. */
#define PAGE_BUCKETS 512

/* A varint in characters that HTML leaves alone: five bits each, and a sixth for "more". */
static inline void page_write_number(FILE *out, uint64_t value)
{
	for (; value >= 32; value >>= 5)
		fputc_unlocked('?' + 32 + (int)(value & 31), out);
	fputc_unlocked('?' + (int)value, out);
}

/* Where a span lies on the timeline, in buckets: 0 <= from < to <= PAGE_BUCKETS. */
struct extent {
	double from;
	double to;
};

/* An instant gets a length, so that its weight has a density. */
static inline struct extent page_extent(const struct report *report, int64_t start_ns,
					int64_t end_ns)
{
	const double instant = 1e-6;
	double scale = PAGE_BUCKETS / (double)MAX(report->tally.duration_ns, 1);
	double from = (double)(start_ns - report->view->from_ns) * scale;
	double to = (double)(end_ns - report->view->from_ns) * scale;

	from = MAX(0, MIN(from, PAGE_BUCKETS - instant));
	to = MAX(to, from + instant);
	return (struct extent){ from, MIN(to, PAGE_BUCKETS) };
}

/* Weights by thread, stack, object, state, idleness and waker, and when they fell. */
struct page_rows;

struct page_rows *page_rows_new(const struct recording *recording, const struct view *view);
void page_rows_free(struct page_rows *rows);
/* `tid` is 0 for a thread that need not be told from others of its name and process. */
void page_rows_add(struct page_rows *rows, const struct span *span, struct extent extent,
		   uint32_t tid);
/* Call it once, after the last add. It adds the rows' labels to `labels`. */
void page_rows_label(struct page_rows *rows, struct flame *labels);
void page_rows_write_about(struct json *json, const struct page_rows *rows);
void page_rows_write_chains(FILE *out, const struct page_rows *rows);
void page_rows_write(FILE *out, const struct page_rows *rows);

/* What each thread did in each bucket. */
struct page_lanes;

struct page_lanes *page_lanes_new(const struct report *report, const struct profile *profile,
				  const struct view *view);
void page_lanes_free(struct page_lanes *lanes);
/* 0 unless the thread has a lane of its own. */
uint32_t page_lanes_tid(const struct page_lanes *lanes, uint32_t thread);
/* It takes hidden spans too. */
void page_lanes_add(struct page_lanes *lanes, const struct span *span, struct extent extent);
void page_lanes_write_about(struct json *json, const struct page_lanes *lanes);
void page_lanes_write(FILE *out, const struct page_lanes *lanes);

/* The report's own view comes first. The critical path and goroutines may follow. */
struct page_layers {
	struct page_layer {
		struct view view;
		struct page_rows *rows;
		struct page_lanes *lanes;
	} items[3];
	size_t count;
};

/* `layers` starts zeroed. Free it even after an error. */
must_check struct error *page_layers_make(struct page_layers *layers, const struct report *report);
void page_layers_free(struct page_layers *layers);
void page_layers_write_about(struct json *json, const struct page_layers *layers,
			     const struct report *report);

/* Like the other writers of `about`, it adds members to the open object. */
void page_findings_write_about(struct json *json, const struct report *report);

void page_diff_write_frames(FILE *out, const struct diff *diff);
void page_diff_write_stacks(FILE *out, const struct diff *diff);
