/* Takes its input for a Go program's memory, finds the layout in it, and polls the goroutines. */
#include "fuzz.h"
#include "input_memory.h"
#include "runtimes/go/census.h"

#define BASE 0x10000
#define CLUE_BYTES 32
#define PAGE_BYTES 8192

static bool charge(struct runtime_host *host, uint64_t bytes)
{
	(void)host, (void)bytes;
	return true;
}

static struct found_rule find_rule(void *context, uint64_t pc, bool is_caller)
{
	static const struct rule frame_pointer = { .kind = RULE_FRAME_POINTER };

	(void)context, (void)is_caller;
	return (struct found_rule){ .rule = pc ? &frame_pointer : NULL };
}

/* Returns how many goroutines the last poll found waiting to receive. */
static uint64_t poll_twice(const uint8_t *data, size_t bytes)
{
	struct input_memory memory = {
		{ .read = input_memory_read, .charge = charge }, BASE, data, bytes
	};
	struct go_code clues[CLUE_COUNT];
	struct go_census census = { 0 };
	struct go_layout layout;
	uint64_t receivers = 0;

	for (uint64_t i = 0; i < CLUE_COUNT; i++)
		clues[i] = (struct go_code){ BASE + i * CLUE_BYTES, CLUE_BYTES };
	if (!go_layout_read(&layout, clues, &memory.host))
		return 0;
	for (int round = 0; round < 2; round++) {
		cleanup(task_poll_free) struct task_poll poll = { 0 };

		go_census_take(&census, &layout, &memory.host,
			       &(struct task_walker){ find_rule, NULL }, &poll);
		fuzz_require(poll.counts.count == intern_count(&poll.kinds));
		receivers = 0;
		for (uint32_t i = 0; i < poll.counts.count; i++) {
			const struct polled_kind *kind = intern_key(&poll.kinds, i);
			const struct polled_counts *counts = &poll.counts.items[i];

			fuzz_require(counts->all && counts->all <= GO_MAX_GOROUTINES);
			fuzz_require(!counts->arrived && !counts->born);
			fuzz_require(kind->stack < intern_count(&poll.stacks));
			fuzz_require(!kind->reason[TASK_REASON_BYTES - 1]);
			receivers += strcmp(kind->reason, "chan receive") ? 0 : counts->all;
		}
	}
	vec_free(&census.marks);
	return receivers;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	poll_twice(data, bytes);
	return 0;
}

/* Appends the bytes, and returns their address. */
static uint64_t place(struct buffer *seed, const void *data, size_t bytes)
{
	uint64_t address = BASE + seed->count;

	buffer_add(seed, data, bytes);
	buffer_add(seed, &(uint64_t){ 0 }, -seed->count % 8);
	return address;
}

#define place_words(seed, ...) \
	place(seed, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

/* Each field takes 8 bytes, unless it has a type: then it takes 32. */
static uint64_t place_struct(struct buffer *seed, const char *const *names, const uint64_t *types)
{
	uint64_t fields[G_FIELD_COUNT][3], count = 0, offset = 0;

	for (; names[count]; count++) {
		char name[32];
		int length = snprintf(name, sizeof(name), "%c%c%s", 0, (int)strlen(names[count]),
				      names[count]);

		fields[count][0] = place(seed, name, length);
		fields[count][1] = types[count];
		fields[count][2] = offset;
		offset += types[count] ? 32 : 8;
	}

	uint64_t list = place(seed, fields, count * sizeof(*fields));

	return place_words(seed, offset, 0, 25ULL << 56, 0, 0, 0, 0, list, count, count);
}

/* Writes the clue's `nth` instruction that refers to an address. */
static void refer(struct buffer *seed, enum go_clue clue, uint32_t nth, uint64_t address)
{
	uint32_t at = clue * CLUE_BYTES + 8 * nth;
#ifdef OFFCPU_X86
	uint32_t code[] = { 0x058d4890, address - (BASE + at + 8) };
#else
	uint32_t code[] = { 0x90000000, 0x91000000 | (address - BASE) << 10 };
#endif

	memcpy(seed->items + at, code, sizeof(code));
}

void fuzz_make_seeds(seed_list *seeds)
{
	static const char *const stack_fields[] = { "lo", "hi", NULL };
	static const char *const sched_fields[] = { "sp", "pc", "lr", "bp", NULL };
	static const char *const g_fields[] = {
		"stack", "sched",      "syscallsp",   "syscallpc", "m",	      "atomicstatus",
		"goid",	 "waitreason", "trackingSeq", "gopc",	   "startpc", NULL,
	};
	struct buffer *seed = seed_new(seeds);
	uint64_t none[G_FIELD_COUNT] = { 0 }, types[G_FIELD_COUNT] = { 0 }, all[40];

	(void)vec_at(seed, CLUE_COUNT * CLUE_BYTES - 1);
	types[0] = place_struct(seed, stack_fields, none);
	types[1] = place_struct(seed, sched_fields, none);
	refer(seed, CLUE_TYPE, 0, place_struct(seed, g_fields, types));

	uint64_t reason = place(seed, "chan receive", 12);

	refer(seed, CLUE_REASONS, 0, place_words(seed, 0, 0, reason, 12));

	uint64_t sp = place_words(seed, 0, BASE, 0, 0);
	uint64_t g = place_words(seed, sp, sp + 32, 0, 0, sp, BASE, 0, sp, 0, 0, 0, 4, 1, 1, 0,
				 BASE + 1, BASE + 2);

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		all[i] = g;

	uint64_t items = place(seed, all, sizeof(all));
	uint64_t list = place_words(seed, items, ARRAY_SIZE(all), ARRAY_SIZE(all));

	refer(seed, CLUE_LIST, 0, list);
	refer(seed, CLUE_LIST, 1, list + 8);
	(void)vec_at(seed, PAGE_BYTES - 1);
	fuzz_require(poll_twice(seed->items, seed->count) == ARRAY_SIZE(all));
}
