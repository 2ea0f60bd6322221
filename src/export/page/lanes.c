/* The data of the page's timeline. assets/timeline.js reads it back. */
#include "export/page/parts.h"
#include "profile/rounding.h"

/* The busiest threads get these, and any others share one more. */
#define MAX_LANES 100
/* A lane is drawn in bands: one for each state, and a last one for idle time. */
#define BANDS (STATE_COUNT + 1)
/* Heights are written in 31sts of a lane, so that each takes one character. */
#define HEIGHT_PARTS 31

struct lane {
	const struct thread *thread; /* NULL for the shared lane */
	double ns[PAGE_BUCKETS][BANDS];
};

struct page_lanes {
	const struct report *report;
	struct lane *items;
	size_t count;
	size_t sharing;
	uint32_t *of_thread;
};

static uint64_t busy_ns(const struct thread_tally *thread)
{
	return state_sum(thread->ns) - thread->ns[STATE_SLEEPING];
}

static int compare_busiest(const void *left, const void *right)
{
	const struct thread_tally *a = left, *b = right;

	return COMPARE(busy_ns(b), busy_ns(a)) ?: COMPARE(a->latest, b->latest);
}

static int compare_ids(const void *left, const void *right)
{
	const struct thread *a = ((const struct thread_tally *)left)->latest;
	const struct thread *b = ((const struct thread_tally *)right)->latest;

	return COMPARE(a->pid, b->pid) ?: COMPARE(a->tid, b->tid) ?: COMPARE(a, b);
}

/* A thread keeps its lane through execs and periods. */
static uint32_t find_lane(const struct page_lanes *lanes, const struct thread *thread)
{
	uint32_t lane = 0;

	for (const struct thread *own; (own = lanes->items[lane].thread); lane++)
		if (own->identity == thread->identity && own->pid == thread->pid)
			break;
	return lane;
}

struct page_lanes *page_lanes_new(const struct report *report)
{
	const struct recording *recording = report->recording;
	struct page_lanes *lanes = xmalloc(sizeof(*lanes));
	autovec VEC(struct thread_tally) chosen = { 0 };

	vec_each(thread, &report->tally.threads)
		if (!report->view->tasks || thread->latest->has_tasks)
			vec_push(&chosen, *thread);
	vec_sort(&chosen, compare_busiest);

	size_t candidates = chosen.count;

	chosen.count = MIN(chosen.count, MAX_LANES);
	vec_sort(&chosen, compare_ids);

	*lanes = (struct page_lanes){
		.report = report,
		.items = xcalloc(chosen.count + 1, sizeof(*lanes->items)),
		.sharing = candidates - chosen.count,
		.of_thread = xcalloc(recording->threads.count, sizeof(*lanes->of_thread)),
	};
	lanes->count = chosen.count + (lanes->sharing > 0);
	for (size_t i = 0; i < chosen.count; i++)
		lanes->items[i].thread = chosen.items[i].latest;
	for (size_t i = 0; i < recording->threads.count; i++)
		lanes->of_thread[i] = find_lane(lanes, &recording->threads.items[i]);
	return lanes;
}

void page_lanes_free(struct page_lanes *lanes)
{
	free(lanes->items);
	free(lanes->of_thread);
	free(lanes);
}

static double bucket_ns(const struct page_lanes *lanes)
{
	return (double)MAX(lanes->report->tally.duration_ns, 1) / PAGE_BUCKETS;
}

void page_lanes_add(struct page_lanes *lanes, const struct span *span, struct extent extent)
{
	struct lane *lane = &lanes->items[lanes->of_thread[span->thread]];
	int band = span->idle ? STATE_COUNT : (int)span->state;

	/* A sample is drawn as long as the time that it stands for, or running would be dots. */
	if (!span->tasks)
		extent.from = MAX(0, MIN(extent.from, extent.to - span->ns / bucket_ns(lanes)));

	double density = span->ns / (extent.to - extent.from);

	for (int bucket = (int)extent.from; bucket < extent.to; bucket++)
		lane->ns[bucket][band] +=
			density * (MIN(extent.to, bucket + 1) - MAX(extent.from, bucket));
}

void page_lanes_write_about(struct json *json, const struct page_lanes *lanes)
{
	const struct report *report = lanes->report;

	json_int(json, "fromNs", report->view->from_ns);
	json_int(json, "durationNs", report->tally.duration_ns);
	json_uint(json, "buckets", PAGE_BUCKETS);
	json_uint(json, "sharingLane", lanes->sharing);
	json_array(json, "lanes");
	for (const struct lane *lane = lanes->items; lane->thread; lane++) {
		json_object(json, NULL);
		json_string(json, "name", report_text(report, lane->thread->last.name));
		json_uint(json, "tid", lane->thread->tid);
		json_end(json);
	}
	json_end(json);
}

/* A bit for each band that shows, and then their heights. */
static void write_bucket(FILE *out, const double ns[BANDS], double full_ns)
{
	uint64_t heights[BANDS], shown = 0;
	double sum = 0, carried = 0;

	for (int band = 0; band < BANDS; band++)
		sum += ns[band];
	for (int band = 0; band < BANDS; band++) {
		heights[band] =
			round_carrying(HEIGHT_PARTS * ns[band] / MAX(sum, full_ns), &carried);
		shown |= (uint64_t)(heights[band] > 0) << band;
	}
	page_write_number(out, shown);
	for (int band = 0; band < BANDS; band++)
		if (heights[band])
			page_write_number(out, heights[band]);
}

void page_lanes_write(FILE *out, const struct page_lanes *lanes)
{
	for (size_t lane = 0; lane < lanes->count; lane++)
		for (int bucket = 0; bucket < PAGE_BUCKETS; bucket++)
			write_bucket(out, lanes->items[lane].ns[bucket], bucket_ns(lanes));
}
