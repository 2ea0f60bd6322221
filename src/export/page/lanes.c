/* The data of the page's timeline. assets/lanes.js reads it back. */
#include "export/page/parts.h"
#include "profile/rounding.h"

/* The busiest threads get these, and any others share one more. */
#define MAX_LANES 100
/* A lane is drawn in bands: one for each state, and a last one for idle time. */
#define BANDS (STATE_COUNT + 1)
/* One more, which is not drawn, holds what the view leaves out. */
#define HIDDEN_BAND BANDS
/* Time between samples is drawn as the samples within this many buckets have it. */
#define NEARBY_BUCKETS 8
/* Heights are written in 31sts of a lane, so that each takes one character. */
#define HEIGHT_PARTS 31

#define NO_LANE UINT32_MAX

struct bucket {
	double alive_ns; /* or on the critical path, in a view of that */
	double exact_ns[BANDS + 1];
	double estimated_ns[BANDS + 1];
};

struct lane {
	const struct thread *thread; /* NULL for the shared lane */
	struct bucket buckets[PAGE_BUCKETS];
	double estimated_ns[BANDS + 1];
};

struct page_lanes {
	const struct report *report;
	bool of_tasks; /* whose time no thread's life limits */
	struct lane *items;
	size_t count;
	size_t sharing;
	uint32_t *of_thread; /* NO_LANE for one that the view leaves out */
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

static double bucket_ns(const struct page_lanes *lanes)
{
	return (double)MAX(lanes->report->tally.duration_ns, 1) / PAGE_BUCKETS;
}

static double overlap(struct extent extent, int bucket)
{
	return MIN(extent.to, bucket + 1) - MAX(extent.from, bucket);
}

static void add_alive(struct page_lanes *lanes, uint32_t thread, int64_t from_ns, int64_t to_ns)
{
	struct extent life = page_extent(lanes->report, from_ns, to_ns);

	if (lanes->of_thread[thread] == NO_LANE)
		return;
	for (int bucket = (int)life.from; bucket < life.to; bucket++)
		lanes->items[lanes->of_thread[thread]].buckets[bucket].alive_ns +=
			bucket_ns(lanes) * overlap(life, bucket);
}

struct page_lanes *page_lanes_new(const struct report *report, const struct profile *profile,
				  const struct view *view)
{
	const struct recording *recording = report->recording;
	struct page_lanes *lanes = xmalloc(sizeof(*lanes));
	autovec VEC(struct thread_tally) chosen = { 0 };

	vec_each(thread, &report->tally.threads)
		if (view->tasks ? thread->latest->has_tasks
				: spans_show_thread(
					  profile, view,
					  (uint32_t)(thread->latest - recording->threads.items)))
			vec_push(&chosen, *thread);
	vec_sort(&chosen, compare_busiest);

	size_t candidates = chosen.count;

	chosen.count = MIN(chosen.count, MAX_LANES);
	vec_sort(&chosen, compare_ids);

	*lanes = (struct page_lanes){
		.report = report,
		.of_tasks = view->tasks,
		.items = xcalloc(chosen.count + 1, sizeof(*lanes->items)),
		.sharing = candidates - chosen.count,
		.of_thread = xcalloc(recording->threads.count, sizeof(*lanes->of_thread)),
	};
	lanes->count = chosen.count + (lanes->sharing > 0);
	for (size_t i = 0; i < chosen.count; i++)
		lanes->items[i].thread = chosen.items[i].latest;
	for (uint32_t i = 0; i < recording->threads.count; i++) {
		const struct thread *thread = report_thread(report, i);
		int64_t offset_ns = recording_part_of(recording, i)->offset_ns;
		bool shown = view->tasks || spans_show_thread(profile, view, i);

		lanes->of_thread[i] = shown ? find_lane(lanes, thread) : NO_LANE;
		if (!view->critical_path)
			add_alive(lanes, i, thread->start_ns + offset_ns,
				  thread->last.at_ns + offset_ns);
	}
	vec_each(stretch, &profile->path.stretches)
		add_alive(lanes, profile->path.fits[stretch->lineage].thread, stretch->from_ns,
			  stretch->to_ns);
	return lanes;
}

void page_lanes_free(struct page_lanes *lanes)
{
	free(lanes->items);
	free(lanes->of_thread);
	free(lanes);
}

uint32_t page_lanes_tid(const struct page_lanes *lanes, uint32_t thread)
{
	uint32_t lane = lanes->of_thread[thread];

	return lane != NO_LANE && lanes->items[lane].thread ? lanes->items[lane].thread->tid : 0;
}

void page_lanes_add(struct page_lanes *lanes, const struct span *span, struct extent extent)
{
	if (lanes->of_thread[span->thread] == NO_LANE)
		return;

	struct lane *lane = &lanes->items[lanes->of_thread[span->thread]];
	int band = span->hidden ? HIDDEN_BAND : span->idle ? STATE_COUNT : (int)span->state;

	/* A sample is drawn as long as the time that it stands for, or running would be dots. */
	if (!span->tasks)
		extent.from = MAX(0, MIN(extent.from, extent.to - span->ns / bucket_ns(lanes)));

	double density = span->ns / (extent.to - extent.from);

	if (span->estimated)
		lane->estimated_ns[band] += span->ns;
	for (int at = (int)extent.from; at < extent.to; at++) {
		struct bucket *bucket = &lane->buckets[at];

		(span->estimated ? bucket->estimated_ns : bucket->exact_ns)[band] +=
			density * overlap(extent, at);
	}
}

void page_lanes_write_about(struct json *json, const struct page_lanes *lanes)
{
	const struct report *report = lanes->report;

	json_uint(json, "sharingLane", lanes->sharing);
	json_array(json, "lanes");
	for (const struct lane *lane = lanes->items; lane->thread; lane++) {
		json_object(json, NULL);
		json_string(json, "name", report_thread_name(report, lane->thread->last.name));
		json_string(json, "command", report_text(report, lane->thread->command));
		json_uint(json, "pid", lane->thread->pid);
		json_uint(json, "tid", lane->thread->tid);
		json_end(json);
	}
	json_end(json);
}

static double sum_bands(const double ns[BANDS + 1])
{
	double sum = 0;

	for (int band = 0; band <= BANDS; band++)
		sum += ns[band];
	return sum;
}

/* Shares out `gap_ns` as the nearby estimates are, or else the lane's. With neither, it ran. */
static void fill_gap(const struct lane *lane, int at, double gap_ns, double ns[BANDS + 1])
{
	double nearby[BANDS + 1] = { 0 };

	for (int i = MAX(at - NEARBY_BUCKETS, 0); i <= MIN(at + NEARBY_BUCKETS, PAGE_BUCKETS - 1);
	     i++)
		for (int band = 0; band <= BANDS; band++)
			nearby[band] += lane->buckets[i].estimated_ns[band];

	const double *mix = sum_bands(nearby) > 0 ? nearby : lane->estimated_ns;
	double sum = sum_bands(mix);

	for (int band = 0; band <= BANDS; band++)
		ns[band] += gap_ns * (sum > 0 ? mix[band] / sum : band == STATE_RUNNING);
}

/* Samples fall unevenly, so estimates are fitted to the time that exact waits leave of a life. */
static void fit_bucket(const struct page_lanes *lanes, const struct lane *lane, int at,
		       double ns[BANDS + 1])
{
	const struct bucket *bucket = &lane->buckets[at];
	double estimated_ns = sum_bands(bucket->estimated_ns);
	double room_ns = lanes->of_tasks ? estimated_ns
					 : MAX(bucket->alive_ns - sum_bands(bucket->exact_ns), 0);
	double scale = estimated_ns > room_ns ? room_ns / estimated_ns : 1;

	for (int band = 0; band <= BANDS; band++)
		ns[band] = bucket->exact_ns[band] + scale * bucket->estimated_ns[band];
	if (room_ns > estimated_ns)
		fill_gap(lane, at, room_ns - estimated_ns, ns);
}

/* A bit for each band that shows, and then their heights. */
static void write_bucket(FILE *out, const double ns[BANDS + 1], double full_ns)
{
	uint64_t heights[BANDS], shown = 0;
	double sum = sum_bands(ns), carried = 0;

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
	for (size_t lane = 0; lane < lanes->count; lane++) {
		for (int bucket = 0; bucket < PAGE_BUCKETS; bucket++) {
			double ns[BANDS + 1];

			fit_bucket(lanes, &lanes->items[lane], bucket, ns);
			write_bucket(out, ns, bucket_ns(lanes));
		}
	}
}
