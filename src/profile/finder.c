#include "profile/finder.h"

#include "profile/idle.h"

/* Sixteen bins for each doubling, so a quantile is within about 3% of the true one. */
#define BIN_BITS 4
#define MAX_OVERLAPS 24

struct finder *finder_new(const struct profile *profile)
{
	struct finder *finder = xcalloc(1, sizeof(*finder));

	finder->profile = profile;
	finder->trails.recording = profile->recording;
	return finder;
}

void finder_free(struct finder *finder)
{
	vec_each(site, &finder->sites) {
		vec_free(&site->bins);
		vec_free(&site->overlaps);
		vec_free(&site->rows);
	}
	vec_each(recent, &finder->recents)
		free(*recent);
	trails_free(&finder->trails);
	intern_free(&finder->row_keys);
	intern_free(&finder->site_keys);
	vec_free(&finder->rows);
	vec_free(&finder->sites);
	vec_free(&finder->recents);
	free(finder);
}

/* Where a thread runs, or waits for a CPU, has no bearing on why. */
static uint32_t site_for(struct finder *finder, const struct row_key *row, const struct span *span)
{
	uint32_t key[] = { row->thread_name, row->reason, row->idle, 0, 0 };

	if (span->state > STATE_RUNNABLE) {
		const struct trail *trail =
			trails_get(&finder->trails, trails_of_stack(&finder->trails, row->stack));

		key[3] = trail->names[0];
		key[4] = trail->names[1];
	}

	uint32_t id = intern_add(&finder->site_keys, key, sizeof(key));

	if (id == finder->sites.count)
		vec_push(&finder->sites,
			 (struct site_sums){
				 .thread_name = row->thread_name,
				 .reason = span->reason,
				 .idle = span->idle,
				 .lock = span->wait &&
					 idle_is_lock(finder->profile, span->wait, span->reason),
			 });
	return id;
}

static struct row *row_for(struct finder *finder, const struct span *span)
{
	const struct thread *threads = finder->profile->recording->threads.items;
	const struct waker *waker = span_waker(span);
	struct row_key key = {
		.thread_name = threads[span->thread].last.name,
		.stack = span->stack,
		.reason = span->reason,
		.idle = span->idle,
	};

	if (waker) {
		key.waker_kind = (uint8_t)waker->kind;
		key.waker_name = recording_waker_name(finder->profile->recording, waker);
		key.waker_stack = waker->stack;
	}

	uint32_t id = intern_add(&finder->row_keys, &key, sizeof(key));

	if (id == finder->rows.count) {
		uint32_t site = site_for(finder, &key, span);

		vec_push(&finder->rows, (struct row){ .site = site });
		vec_push(&finder->sites.items[site].rows, id);
	}
	return &finder->rows.items[id];
}

static struct bin *bin_for(struct site_sums *site, uint64_t length_ns)
{
	uint32_t shift = (uint32_t)MAX(63 - __builtin_clzll(length_ns | 1) - BIN_BITS, 0);
	uint32_t number = (shift << BIN_BITS) + (uint32_t)(length_ns >> shift);
	size_t low = 0, high = site->bins.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (site->bins.items[middle].number < number)
			low = middle + 1;
		else
			high = middle;
	}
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

static void add_overlap(struct site_sums *site, uint32_t other, double ns)
{
	struct overlap *least = site->overlaps.items;

	vec_each(overlap, &site->overlaps) {
		if (overlap->site == other) {
			overlap->ns += ns;
			return;
		}
		if (overlap->ns < least->ns)
			least = overlap;
	}
	if (site->overlaps.count < MAX_OVERLAPS)
		vec_push(&site->overlaps, (struct overlap){ other, ns });
	else
		*least = (struct overlap){ other, ns };
}

/* Spans arrive as they end, so the waker's last few are those that this wait overlapped. */
static void follow_waker(struct finder *finder, struct site_sums *site, const struct span *span,
			 uint32_t waker)
{
	const struct recent *recent = *vec_at(&finder->recents, waker);

	for (uint32_t i = 0; recent && i < MIN(recent->count, RECENT_SPANS); i++) {
		const struct recent_span *earlier =
			&recent->spans[(recent->count - 1 - i) % RECENT_SPANS];

		if (earlier->part.end_ns < span->start_ns)
			break;

		double ns = profile_clip(earlier->part, span->start_ns, span->end_ns).ns;

		if (ns > 0)
			add_overlap(site, earlier->site,
				    ns * span->ns / (double)(span->end_ns - span->start_ns));
	}
}

static void remember(struct finder *finder, const struct span *span, uint32_t site)
{
	struct recent **recent = vec_at(&finder->recents, span->thread);

	if (!*recent)
		*recent = xcalloc(1, sizeof(**recent));
	(*recent)->spans[(*recent)->count++ % RECENT_SPANS] =
		(struct recent_span){ { span->start_ns, span->end_ns, span->ns }, site };
}

static void note_stuck(const struct recording *recording, struct site_sums *site,
		       const struct span *span)
{
	const struct part *part = recording_part_of(recording, span->thread);
	int64_t length_ns =
		MIN(span->wait->woken_ns - span->wait->start_ns, recording->duration_ns);
	bool throughout = span->wait->start_ns <= 0 && length_ns == recording->duration_ns;

	/* Under --every, an earlier period leaves open the waits that a later one ends. */
	if (part->offset_ns + span->wait->woken_ns < recording->duration_ns ||
	    (!throughout && length_ns < MAX((int64_t)NS_PER_S, recording->duration_ns / 2)))
		return;
	site->stuck.throughout = throughout && (site->stuck.throughout || !site->stuck.threads);
	site->stuck.ns = site->stuck.threads++ ? MIN(site->stuck.ns, length_ns) : length_ns;
}

void finder_add(struct finder *finder, const struct span *span)
{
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
		follow_waker(finder, site, span, waker->thread);
	if (span->wait && site->lock && span->wait->flags & WAITED_OPEN)
		note_stuck(finder->profile->recording, site, span);
	if (span->ns > 0 && (span->wait || span->event))
		remember(finder, span, row->site);
}
