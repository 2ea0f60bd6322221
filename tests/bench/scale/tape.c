#include "tape.h"

#include <time.h>
#include <unistd.h>

#include "base/intern.h"
#include "base/thread.h"
#include "capture/decode.h"
#include "capture/ring.h"
#include "capture/sampler.h"

/* Where the fields are in a perf record: its header and its event's id come first. */
#define OUTPUT_TIME_AT 16
#define OUTPUT_DATA_AT 28
#define SAMPLE_TID_AT 20
#define SAMPLE_TIME_AT 24
/* The waits of the capture are as long as its queue for a CPU, so they are cut to this. */
#define WAIT_NS NS_PER_MS

/* The records of one kept wait or one on-CPU sample. */
struct clip {
	struct buffer records;
	uint32_t pid;
	uint32_t types; /* a bit for each record_type */
};

struct reel {
	struct intern keys;
	VEC(struct clip) clips;
	uint64_t per_second;
	double due;
};

static struct {
	struct reel waits;
	struct reel samples;
	struct intern tids;
	VEC(uint32_t) last_samples; /* for each of those, its clip plus one */
	bool finished;
	struct decoder decoder;
	struct ring rings[TAPE_RINGS];
	pthread_t player;
	const volatile unsigned *halvings;
	bool stopping;
	struct tape_tally tally;
} tape;

void real_decode_record(void *context, const void *record,
			size_t bytes) __asm__("__real_decode_record");
void keep_record(void *context, const void *record, size_t bytes) __asm__("__wrap_decode_record");
void real_rings_take(struct rings *rings, struct merge *merge) __asm__("__real_rings_take");
void take_played(struct rings *rings, struct merge *merge) __asm__("__wrap_rings_take");
struct error *real_sampler_init(struct sampler *sampler, const struct sampler_options *options,
				struct tracer *tracer) __asm__("__real_sampler_init");
struct error *init_large_sampler(struct sampler *sampler, const struct sampler_options *options,
				 struct tracer *tracer) __asm__("__wrap_sampler_init");

static uint64_t word_at(const uint8_t *at)
{
	uint64_t word;

	memcpy(&word, at, sizeof(word));
	return word;
}

static struct source *source_of(struct decoder *decoder, const uint8_t *record)
{
	uint64_t id = word_at(record + sizeof(struct perf_event_header));
	struct source *source;

	HASH_FIND(hh, decoder->sources, &id, sizeof(id), source);
	return source;
}

static uint32_t *last_sample_of(const void *tid)
{
	return vec_at(&tape.last_samples, intern_add(&tape.tids, tid, sizeof(uint32_t)));
}

static struct clip *clip_for_output(const uint8_t *data)
{
	struct record_head head;
	struct clip *clip;

	memcpy(&head, data, sizeof(head));
	if (head.type == RECORD_SAMPLED) {
		clip = vec_push(&tape.samples.clips, (struct clip){ 0 });
		*last_sample_of(&head.thread.tid) = (uint32_t)tape.samples.clips.count;
	} else if (head.type == RECORD_WAIT || head.type == RECORD_STACKS ||
		   head.type == RECORD_WAKER || head.type == RECORD_OBJECT) {
		/* In each of these, the wait's start follows the head. */
		uint64_t key[] = { head.thread.key, word_at(data + sizeof(head)) };

		clip = vec_at(&tape.waits.clips, intern_add(&tape.waits.keys, key, sizeof(key)));
	} else {
		return NULL;
	}
	clip->pid = head.thread.pid;
	clip->types |= 1U << head.type;
	return clip;
}

static struct clip *clip_for_sample(const uint8_t *record)
{
	uint32_t *last = last_sample_of(record + SAMPLE_TID_AT);
	struct clip *clip = *last ? &tape.samples.clips.items[*last - 1]
				  : vec_push(&tape.samples.clips, (struct clip){ 0 });

	*last = 0;
	memcpy(&clip->pid, record + SAMPLE_TID_AT - sizeof(clip->pid), sizeof(clip->pid));
	clip->types |= 1;
	return clip;
}

void keep_record(void *context, const void *record, size_t bytes)
{
	const struct perf_event_header *header = record;
	bool wanted = !tape.finished && header->type == PERF_RECORD_SAMPLE;
	struct source *source = wanted ? source_of(context, record) : NULL;

	real_decode_record(context, record, bytes);
	if (!source)
		return;
	if (!source_of(&tape.decoder, record)) {
		struct source *copy = xcalloc(1, sizeof(*copy));

		*copy = *source;
		HASH_ADD(hh, tape.decoder.sources, id, sizeof(uint64_t), copy);
	}

	struct clip *clip = source->selector == EVENT_OUTPUT
				    ? clip_for_output((const uint8_t *)record + OUTPUT_DATA_AT)
				    : clip_for_sample(record);

	if (clip)
		buffer_add(&clip->records, record, bytes);
}

static void keep_whole_clips(struct reel *reel, uint32_t types, struct intern *pids)
{
	size_t kept = 0;

	vec_each(clip, &reel->clips) {
		if ((clip->types & types) != types) {
			vec_free(&clip->records);
			continue;
		}
		intern_add(pids, &clip->pid, sizeof(clip->pid));
		reel->clips.items[kept++] = *clip;
	}
	reel->clips.count = kept;
}

/* The kernel gives a ring all its pages at once, so writing to one never faults. */
static void make_rings(void)
{
	for (size_t i = 0; i < TAPE_RINGS; i++) {
		void *data = xcalloc(1, TAPE_RING_BYTES);

		explicit_bzero(data, TAPE_RING_BYTES);
		tape.rings[i] = (struct ring){ xcalloc(1, sizeof(struct perf_event_mmap_page)),
					       data, TAPE_RING_BYTES };
	}
}

size_t tape_finish(size_t warm_bytes)
{
	cleanup(intern_free) struct intern waited = { 0 }, sampled = { 0 };
	size_t both = 0;

	tape.finished = true;
	make_rings();
	merge_warm(&tape.decoder.messages, warm_bytes);
	keep_whole_clips(&tape.waits, 1U << RECORD_WAIT | 1U << RECORD_STACKS | 1U << RECORD_WAKER,
			 &waited);
	keep_whole_clips(&tape.samples, 1, &sampled);
	for (uint32_t i = 0; i < intern_count(&waited); i++)
		both += intern_find(&sampled, intern_key(&waited, i), sizeof(uint32_t)) !=
			INTERN_NONE;
	return both;
}

static void set_word(uint8_t *at, uint64_t word)
{
	memcpy(at, &word, sizeof(word));
}

/* The records of a clip come from several rings, so their types give their order. */
static void retime(uint8_t *record, uint64_t now_ns)
{
	uint8_t *data = record + OUTPUT_DATA_AT;
	uint16_t type;

	if (source_of(&tape.decoder, record)->selector != EVENT_OUTPUT)
		return set_word(record + SAMPLE_TIME_AT, now_ns);
	memcpy(&type, data, sizeof(type));
	set_word(record + OUTPUT_TIME_AT, now_ns - (type == RECORD_WAKER));
	set_word(data + sizeof(struct record_head), type == RECORD_SAMPLED ? 0 : now_ns - WAIT_NS);
	if (type == RECORD_WAIT) {
		set_word(data + offsetof(struct wait_record, woken_ns), now_ns - 1);
		set_word(data + offsetof(struct wait_record, end_ns), now_ns);
	}
}

static bool write_clip(struct ring *ring, struct buffer *records, uint64_t now_ns)
{
	uint64_t head = ring->page->data_head;
	uint64_t tail = __atomic_load_n(&ring->page->data_tail, __ATOMIC_ACQUIRE);
	size_t at = head % ring->bytes, first = MIN(records->count, ring->bytes - at);

	if (head - tail + records->count > ring->bytes)
		return false;
	for (uint8_t *record = records->items; record < records->items + records->count;
	     record += ((const struct perf_event_header *)record)->size)
		retime(record, now_ns);
	memcpy((uint8_t *)ring->data + at, records->items, first);
	memcpy((uint8_t *)ring->data, records->items + first, records->count - first);
	__atomic_store_n(&ring->page->data_head, head + records->count, __ATOMIC_RELEASE);
	tape.tally.bytes += records->count;
	return true;
}

static uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* Clips are drawn at random, so that no process stays in the caches. */
static void play_reel(struct reel *reel, uint64_t elapsed_ns, uint64_t *played)
{
	reel->due += (double)((reel->per_second >> *tape.halvings) * elapsed_ns) / NS_PER_S;
	for (; reel->due >= 1; reel->due--) {
		struct clip *clip = &reel->clips.items[(size_t)lrand48() % reel->clips.count];

		if (write_clip(&tape.rings[lrand48() % TAPE_RINGS], &clip->records,
			       clock_ns(CLOCK_MONOTONIC)))
			++*played;
		else
			tape.tally.lost++;
	}
}

static void *play(__attribute__((unused)) void *context)
{
	uint64_t played_ns = clock_ns(CLOCK_MONOTONIC);

	while (!__atomic_load_n(&tape.stopping, __ATOMIC_RELAXED)) {
		usleep(1000);

		uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

		play_reel(&tape.waits, now_ns - played_ns, &tape.tally.waits);
		play_reel(&tape.samples, now_ns - played_ns, &tape.tally.samples);
		played_ns = now_ns;
	}
	tape.tally.cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	return NULL;
}

struct error *tape_play(uint64_t waits, uint64_t samples, const volatile unsigned *halvings)
{
	tape.waits.per_second = waits;
	tape.samples.per_second = samples;
	tape.halvings = halvings;
	return thread_start(&tape.player, "tape", play, NULL);
}

struct tape_tally tape_stop(void)
{
	__atomic_store_n(&tape.stopping, true, __ATOMIC_RELAXED);
	pthread_join(tape.player, NULL);
	tape.tally.lost += tape.decoder.damaged;
	return tape.tally;
}

/* The room for unread records goes by the number of CPUs. */
struct error *init_large_sampler(struct sampler *sampler, const struct sampler_options *options,
				 struct tracer *tracer)
{
	TRY(real_sampler_init(sampler, options, tracer));
	sampler->backlog_bytes = TAPE_RINGS * TAPE_RING_BYTES;
	return NULL;
}

void take_played(struct rings *rings, struct merge *merge)
{
	static uint8_t spare[RING_MAX_RECORD_BYTES] __attribute__((aligned(8)));

	real_rings_take(rings, merge);
	for (size_t i = 0; i < TAPE_RINGS && tape.rings[i].page; i++)
		ring_drain(&tape.rings[i], spare, real_decode_record, &tape.decoder);
	merge_absorb(merge, &tape.decoder.messages);
}
