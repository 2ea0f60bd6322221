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

/* Weights by thread name, stack, state, idleness and waker, and when they fell. */
struct page_rows;

struct page_rows *page_rows_new(const struct report *report);
void page_rows_free(struct page_rows *rows);
void page_rows_add(struct page_rows *rows, const struct span *span, struct extent extent);
/* Call it once, after the last add. It adds the rows' labels to `labels`. */
void page_rows_label(struct page_rows *rows, struct flame *labels);
void page_rows_write_about(struct json *json, const struct page_rows *rows);
void page_rows_write_chains(FILE *out, const struct page_rows *rows);
void page_rows_write(FILE *out, const struct page_rows *rows);

/* What each thread did in each bucket. */
struct page_lanes;

struct page_lanes *page_lanes_new(const struct report *report);
void page_lanes_free(struct page_lanes *lanes);
void page_lanes_add(struct page_lanes *lanes, const struct span *span, struct extent extent);
void page_lanes_write_about(struct json *json, const struct page_lanes *lanes);
void page_lanes_write(FILE *out, const struct page_lanes *lanes);

/* Like the other writers of `about`, it adds members to the open object. */
void page_findings_write_about(struct json *json, const struct report *report);

void page_diff_write_frames(FILE *out, const struct diff *diff);
void page_diff_write_stacks(FILE *out, const struct diff *diff);
