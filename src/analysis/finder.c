#include "analysis/finder.h"

#include "base/search.h"
#include "profile/labels.h"

/* Sixteen bins for each doubling, so a quantile is within about 3% of the true one. */
#define BIN_BITS 4
/* Past this many, new overlaps keep no trail; past twice as many, none is kept. */
#define MAX_OVERLAPS (1U << 18)
/* How long the processes of a recording may take to die. */
#define DYING_NS ((int64_t)NS_PER_S / 2)

static span_visitor add_whole_span;

struct finder *finder_new(const struct idle_judge *judge, const struct view *view)
{
	const struct recording *recording = judge->recording;
	struct finder *finder = xcalloc(1, sizeof(*finder));
	cleanup(intern_free) struct intern identities = { 0 };

	finder->recording = recording;
	finder->judge = judge;
	finder->pieces = (struct pieces){ recording, add_whole_span, .context = finder };
	finder->lineages = xcalloc(recording->threads.count, sizeof(*finder->lineages));
	for (uint32_t i = 0; i < recording->threads.count; i++)
		finder->lineages[i] = recording_identify(recording, i, &identities);
	trails_init(&finder->trails, recording, view->lines);
	return finder;
}

void finder_free(struct finder *finder)
{
	vec_each(site, &finder->sites) {
		vec_free(&site->bins);
		vec_free(&site->overlaps);
		vec_free(&site->rows);
	}
	vec_each(spans, &finder->histories)
		vec_free(spans);
	trails_free(&finder->trails);
	intern_free(&finder->row_keys);
	intern_free(&finder->site_keys);
	intern_free(&finder->overlap_keys);
	vec_free(&finder->rows);
	vec_free(&finder->sites);
	vec_free(&finder->overlap_ns);
	vec_free(&finder->histories);
	free(finder->lineages);
	free(finder);
}

/* Where a thread runs, or waits for a CPU, has no bearing on why. */
static uint32_t site_for(struct finder *finder, const struct row_key *row, const struct span *span)
{
	uint32_t key[] = { row->thread_name, row->reason, row->idle, 0, 0, row->hidden };

	if (span->state > STATE_RUNNABLE) {
		const struct trail *trail =
			trails_get(&finder->trails, trails_of_stack(&finder->trails, row->stack));

		key[3] = trail->steps[0];
		key[4] = trail->steps[1];
	}

	uint32_t id = intern_add(&finder->site_keys, key, sizeof(key));

	if (id == finder->sites.count)
		vec_push(&finder->sites,
			 (struct site_sums){
				 .thread_name = row->thread_name,
				 .reason = span->reason,
				 .idle = span->idle,
				 .hidden = span->hidden,
				 .lock = span->wait &&
					 idle_is_lock(finder->judge, span->wait, span->reason),
			 });
	return id;
}

static struct row *row_for(struct finder *finder, const struct span *span)
{
	const struct thread *threads = finder->recording->threads.items;
	const struct waker *waker = span_waker(span);
	struct row_key key = {
		.thread_name = threads[span->thread].last.name,
		.stack = span->stack,
		.reason = (uint8_t)span->reason,
		.hidden = span->hidden,
		.idle = span->idle,
	};

	if (waker) {
		key.waker_kind = (uint8_t)waker->kind;
		key.waker_name = recording_waker_name(finder->recording, waker);
		key.waker_stack = waker->stack;
	}

	uint32_t id = intern_add(&finder->row_keys, &key, sizeof(key));

	if (id == finder->rows.count) {
		uint32_t site = site_for(finder, &key, span);

		vec_push(&finder->rows,
			 (struct row){ .site = site,
				       .waker = waker ? waker_name(finder->recording, waker) : NULL,
				       .trail = trails_of_stack(&finder->trails, key.stack) });
		vec_push(&finder->sites.items[site].rows, id);
	}
	return &finder->rows.items[id];
}

static struct bin *bin_for(struct site_sums *site, uint64_t length_ns)
{
	uint32_t shift = (uint32_t)MAX(63 - __builtin_clzll(length_ns | 1) - BIN_BITS, 0);
	uint32_t number = (shift << BIN_BITS) + (uint32_t)(length_ns >> shift);
	size_t low = SEARCH_FIRST(i, site->bins.count, site->bins.items[i].number >= number);

	if (low == site->bins.count || site->bins.items[low].number != number) {
		size_t after = site->bins.count - low;

		vec_at(&site->bins, site->bins.count);
		memmove(&site->bins.items[low + 1], &site->bins.items[low],
			after * sizeof(struct bin));
		site->bins.items[low] = (struct bin){ .number = number };
	}
	return &site->bins.items[low];
}

/* The run-queue part of a wait is a wait of its own here, though a thread's total counts one. */
static void count_wait(struct site_sums *site, const struct span *span)
{
	const struct sample *wait = span->wait;
	int64_t whole_ns = wait->end_ns - wait->start_ns;
	uint64_t length_ns =
		(uint64_t)(span->state == STATE_RUNNABLE ? wait->end_ns - wait->woken_ns
							 : wait->woken_ns - wait->start_ns);
	double waits = span->waits;

	if (waits <= 0 && !(wait->flags & WAITED_EARLIER))
		waits = span->estimated ? (double)wait->threshold_ns / (double)whole_ns : 1;

	struct bin *bin = bin_for(site, length_ns);

	bin->waits += waits;
	bin->ns += waits * (double)length_ns;
	site->waits += waits;
	site->max_ns = MAX(site->max_ns, length_ns);
}

static void add_overlap(struct finder *finder, struct overlap_key key, double ns)
{
	uint32_t id = intern_find(&finder->overlap_keys, &key, sizeof(key));

	if (id == INTERN_NONE) {
		if (finder->overlap_ns.count >= 2 * MAX_OVERLAPS)
			return;
		if (finder->overlap_ns.count >= MAX_OVERLAPS)
			key.trail = EMPTY_TRAIL;
		id = intern_add(&finder->overlap_keys, &key, sizeof(key));
	}
	if (id == finder->overlap_ns.count)
		vec_push(&finder->sites.items[key.from].overlaps, id);
	*vec_at(&finder->overlap_ns, id) += ns;
}

/* Spans arrive as they end, so the waker's last ones are those that this wait overlapped. */
static void follow_waker(struct finder *finder, uint32_t site, const struct span *span,
			 uint32_t waker)
{
	const history *spans = vec_at(&finder->histories, finder->lineages[waker]);

	for (size_t i = spans->count; i-- && spans->items[i].part.end_ns >= span->start_ns;) {
		const struct past *past = &spans->items[i];
		double ns = profile_clip(past->part, span->start_ns, span->end_ns).ns;

		if (ns > 0)
			add_overlap(finder, (struct overlap_key){ site, past->site, past->trail },
				    ns * span->ns / (double)(span->end_ns - span->start_ns));
	}
}

/* True if only the end of the recording, or a signal just before it, ended the wait. */
static bool lasted_to_the_end(const struct idle_judge *judge, const struct span *span)
{
	const struct recording *recording = judge->recording;
	int64_t left_ns = recording->duration_ns - span->wait->woken_ns -
			  recording_part_of(recording, span->thread)->offset_ns;

	/* Under --every, an earlier period leaves open the waits that a later one ends. */
	if (span->wait->flags & WAITED_OPEN)
		return left_ns <= 0;
	return left_ns < DYING_NS &&
	       judge->traits[span->wait->waker.stack].bits & TRAIT_INTERRUPTING;
}

static void note_stuck(const struct recording *recording, struct site_sums *site,
		       const struct span *span)
{
	int64_t length_ns =
		MIN(span->wait->woken_ns - span->wait->start_ns, recording->duration_ns);
	bool throughout = span->wait->start_ns <= 0 && length_ns == recording->duration_ns;

	if (!throughout && length_ns < MAX((int64_t)NS_PER_S, recording->duration_ns / 2))
		return;
	site->stuck.throughout = throughout && (site->stuck.throughout || !site->stuck.threads);
	site->stuck.ns = site->stuck.threads++ ? MIN(site->stuck.ns, length_ns) : length_ns;
}

static void add_whole_span(void *context, const struct span *span)
{
	struct finder *finder = context;

	if (span->ns <= 0 && span->waits <= 0)
		return;

	struct row *row = row_for(finder, span);
	struct site_sums *site = &finder->sites.items[row->site];
	const struct waker *waker = span_waker(span);

	row->ns += span->ns;
	site->ns += span->ns;
	site->estimated |= span->estimated;
	if (span->wait)
		count_wait(site, span);
	else
		site->waits += span->waits;
	if (waker && waker->thread != NO_THREAD && !span->idle && span->end_ns > span->start_ns)
		follow_waker(finder, row->site, span, waker->thread);
	if (span->wait && site->lock && lasted_to_the_end(finder->judge, span))
		note_stuck(finder->recording, site, span);
	if (span->ns > 0 && (span->wait || span->event))
		history_add(vec_at(&finder->histories, finder->lineages[span->thread]),
			    (struct past){ { span->start_ns, span->end_ns, span->ns },
					   row->site,
					   row->trail });
}

void finder_add(struct finder *finder, const struct span *span)
{
	pieces_add(&finder->pieces, finder->lineages[span->thread], span);
}
