/*
 * A goroutine's header is cheap to read, and its stack is not. So headers are sorted into classes
 * that nearly always share a stack, and in a large class only some stacks are read, each of which
 * stands for the members up to the next. A few goroutines are thus found among very many others.
 */
#include "runtimes/go/census.h"

#define WHOLE_CLASS 32 /* this many of a class all have their stacks read */
#define GAP_DIVISOR 8  /* after that, gaps reach this fraction of the members so far */
#define MAX_GAP 512
#define MAX_HEADERS (1U << 18) /* in one poll; past that, a share of the batches is read */
#define MAX_STACKS 16384
#define MAX_STACK_BYTES (64 * KIB)
#define MAX_POLL_STACK_BYTES (64 * MIB)
#define BATCH 512
#define ATTEMPTS 3
/* Go's allocator packs headers into pages of this size. */
#define PAGE_BYTES (8 * KIB)
#define CACHED_PAGES 31
#define STATUS_BEING_SCANNED 0x1000

enum status {
	STATUS_RUNNABLE = 1,
	STATUS_RUNNING = 2,
	STATUS_SYSCALL = 3,
	STATUS_WAITING = 4,
	STATUS_PREEMPTED = 9,
	STATUS_LEAKED = 10, /* waiting, and the collector has found that nothing can wake it */
};

struct goroutine {
	struct class_key {
		uint64_t pc, depth, creator, start;
		uint32_t status;
		uint16_t reason;
		bool arrived, born;
	} key;
	uint64_t sp, link, frame_pointer;
	uint32_t mark; /* the low bits of its id, then a byte that changes when it runs */
};

struct class
{
	uint64_t members;
	uint64_t next_read; /* the member whose stack is read next */
	uint32_t kind;	    /* of the last that was read */
};

struct pass {
	struct go_census *census;
	const struct go_layout *layout;
	const struct runtime_host *host;
	const struct task_walker *walker;
	struct task_poll *poll;
	uint64_t weight;
	size_t stacks_read, stack_bytes_read;
	struct intern keys;
	VEC(struct class) classes; /* for each key */
	uint32_t last_class;
	struct walked_stack walked;
	VEC(uint64_t) addresses;
	uint64_t page_addresses[CACHED_PAGES];
	/* The rest is not zeroed. Fields are read as 8 bytes, so a page has room after it. */
	uint8_t pages[CACHED_PAGES][PAGE_BYTES + 8];
	uint8_t stack[MAX_STACK_BYTES];
};

static uint64_t random_below(struct go_census *census, uint64_t limit)
{
	census->random = census->random * 6364136223846793005ULL + 1442695040888963407ULL;
	return (census->random >> 33) % limit;
}

static uint64_t field(const struct pass *pass, const uint8_t *g, enum go_field which)
{
	uint64_t value;

	memcpy(&value, g + pass->layout->at[which], sizeof(value));
	return value;
}

/* The status is 0 unless the goroutine is alive. */
static struct goroutine decode(const struct pass *pass, const uint8_t *g)
{
	uint32_t status = (uint32_t)field(pass, g, G_STATUS) & ~STATUS_BEING_SCANNED;
	struct goroutine found = {
		.key = { .creator = field(pass, g, G_CREATOR), .start = field(pass, g, G_START) },
		.mark = (uint32_t)field(pass, g, G_ID) << 8 | (uint8_t)field(pass, g, G_RUNS),
	};

	if (status == STATUS_LEAKED)
		status = STATUS_WAITING;
	if (status == STATUS_PREEMPTED)
		status = STATUS_RUNNABLE;
	/* One that works for the collector is marked as waiting, but keeps its thread. */
	if (status == STATUS_WAITING && field(pass, g, G_THREAD))
		status = STATUS_RUNNING;
	found.key.status = status <= STATUS_WAITING ? status : 0;
	if (!found.key.status || status == STATUS_RUNNING)
		return found;
	found.sp = field(pass, g, status == STATUS_SYSCALL ? G_SYSCALL_SP : G_SP);
	found.key.pc = field(pass, g, status == STATUS_SYSCALL ? G_SYSCALL_PC : G_PC);
	found.key.reason = status == STATUS_WAITING ? (uint8_t)field(pass, g, G_REASON) : 0;
	found.link = field(pass, g, G_LINK);
	found.frame_pointer = field(pass, g, G_FRAME_POINTER);
	if (found.sp >= field(pass, g, G_STACK_LOW))
		found.key.depth = minus_or_zero(field(pass, g, G_STACK_HIGH), found.sp);
	return found;
}

static struct goroutine read_afresh(const struct pass *pass, uint64_t address)
{
	uint8_t g[GO_MAX_G_BYTES] = { 0 };

	if (!pass->host->read(pass->host, address, g, pass->layout->g_bytes))
		return (struct goroutine){ 0 };
	return decode(pass, g);
}

static struct goroutine read_cached(struct pass *pass, uint64_t address)
{
	uint64_t offset = address % PAGE_BYTES, page = address - offset;
	size_t slot = page / PAGE_BYTES % CACHED_PAGES;

	if (!page || offset + pass->layout->g_bytes > PAGE_BYTES)
		return read_afresh(pass, address);
	if (pass->page_addresses[slot] != page) {
		pass->page_addresses[slot] = 0;
		if (!pass->host->read(pass->host, page, pass->pages[slot], PAGE_BYTES))
			return (struct goroutine){ 0 };
		pass->page_addresses[slot] = page;
	}
	return decode(pass, pass->pages[slot] + offset);
}

/* Stacks are moved and reused, so a copy counts only if the header is the same afterwards. */
static bool copy_stack(struct pass *pass, uint64_t address, const struct goroutine *before,
		       size_t bytes)
{
	pass->stacks_read++;
	pass->stack_bytes_read += bytes;
	if (!bytes || !pass->host->read(pass->host, before->sp, pass->stack, bytes))
		return false;

	struct goroutine after = read_afresh(pass, address);

	return after.mark == before->mark && after.sp == before->sp &&
	       after.key.status == before->key.status && after.key.pc == before->key.pc &&
	       after.key.reason == before->key.reason && after.key.depth == before->key.depth;
}

/* Fills in the addresses. Tells whether they reach the root. */
static bool walk(struct pass *pass, const struct goroutine *goroutine, size_t bytes)
{
	struct user_regs regs = { .abi = USER_ABI_64,
				  .known = REG_BIT(USER_REG_PC) | REG_BIT(USER_REG_SP) |
					   REG_BIT(USER_REG_FP) };

	/* On x86-64 the return address is the pc, so the pc is set later. */
	regs.known |= REG_BIT(REG_RETURN);
	regs.value[REG_RETURN] = goroutine->link;
	regs.value[USER_REG_PC] = goroutine->key.pc;
	regs.value[USER_REG_SP] = goroutine->sp;
	regs.value[USER_REG_FP] = goroutine->frame_pointer;
	walk_stack(&(struct user_snapshot){ .regs = &regs,
					    .stack = pass->stack,
					    .stack_bytes = bytes },
		   pass->walker->find_rule, pass->walker->context, &pass->walked);
	vec_each(frame, &pass->walked.frames) {
		/* A goroutine stops in a call, unless it has yet to start. */
		bool follows_call = pass->addresses.count ? frame->follows_call
							  : frame->pc != goroutine->key.start;

		vec_push(&pass->addresses, frame->pc - follows_call);
	}
	return pass->walked.reached_root;
}

static const char *reason_of(const struct pass *pass, const struct class_key *key)
{
	if (key->status == STATUS_SYSCALL)
		return "syscall";
	return key->reason < GO_MAX_REASONS ? pass->layout->reasons[key->reason] : "";
}

static bool may_read_stacks(const struct pass *pass)
{
	return pass->stacks_read < MAX_STACKS && pass->stack_bytes_read < MAX_POLL_STACK_BYTES;
}

/* INTERN_NONE if the goroutine moved while it was read. */
static uint32_t read_kind(struct pass *pass, uint64_t address, const struct goroutine *goroutine)
{
	const struct class_key *key = &goroutine->key;
	size_t bytes = MIN(key->depth, MAX_STACK_BYTES);
	struct polled_kind kind = { .state = key->status == STATUS_RUNNING    ? POLLED_RUNNING
					     : key->status == STATUS_RUNNABLE ? POLLED_RUNNABLE
									      : POLLED_PARKED,
				    .reached_root = true };

	pass->addresses.count = 0;
	if (!may_read_stacks(pass)) {
		vec_push(&pass->addresses, TASK_FRAMES_UNKNOWN);
	} else if (key->status == STATUS_RUNNING) {
		pass->stacks_read++;
		vec_push(&pass->addresses, TASK_FRAMES_UNKNOWN);
		vec_push(&pass->addresses, key->start);
	} else if (copy_stack(pass, address, goroutine, bytes)) {
		kind.reached_root = walk(pass, goroutine, bytes);
	} else {
		return INTERN_NONE;
	}
	kind.creator = may_read_stacks(pass) ? minus_or_zero(key->creator, 1) : 0;
	kind.stack = intern_add(&pass->poll->stacks, pass->addresses.items,
				pass->addresses.count * sizeof(uint64_t));
	strncpy(kind.reason, reason_of(pass, key), sizeof(kind.reason) - 1);
	return intern_add(&pass->poll->kinds, &kind, sizeof(kind));
}

static struct class *class_of(struct pass *pass, const struct class_key *key)
{
	if (!pass->classes.count ||
	    memcmp(key, intern_key(&pass->keys, pass->last_class), sizeof(*key)) != 0)
		pass->last_class = intern_add(&pass->keys, key, sizeof(*key));
	return vec_at(&pass->classes, pass->last_class);
}

/* False if the goroutine moved while it was read. */
static bool count(struct pass *pass, uint64_t address, const struct goroutine *goroutine)
{
	struct class *class = class_of(pass, &goroutine->key);

	if (!class->members || (class->members >= class->next_read && may_read_stacks(pass))) {
		uint32_t kind = read_kind(pass, address, goroutine);

		if (kind == INTERN_NONE)
			return false;
		class->kind = kind;
		class->next_read = class->members + 1;
		if (class->members >= WHOLE_CLASS)
			class->next_read += random_below(
				pass->census, MIN(class->members / GAP_DIVISOR, MAX_GAP));
	}
	class->members++;

	struct polled_counts *counts = vec_at(&pass->poll->counts, class->kind);

	counts->all += pass->weight;
	counts->arrived += goroutine->key.arrived;
	counts->born += goroutine->key.born;
	return true;
}

/* `mark` is the goroutine's at the last poll, or NULL. */
static void visit(struct pass *pass, uint64_t address, uint32_t *mark)
{
	struct goroutine goroutine = read_cached(pass, address);

	for (int attempt = 0; goroutine.key.status && attempt < ATTEMPTS; attempt++) {
		if (mark && pass->census->has_marks) {
			goroutine.key.born = goroutine.mark >> 8 != *mark >> 8;
			goroutine.key.arrived = goroutine.mark != *mark;
		}
		if (count(pass, address, &goroutine))
			break;
		goroutine = read_afresh(pass, address);
	}
	if (mark)
		*mark = goroutine.mark;
}

static bool make_marks(struct go_census *census, struct runtime_host *host, size_t count)
{
	size_t more = minus_or_zero(count, census->marks.count);

	if (count > MAX_HEADERS || (more && !host->charge(host, more * sizeof(uint32_t))))
		return false;
	(void)vec_at(&census->marks, count - 1);
	return true;
}

bool go_census_take(struct go_census *census, const struct go_layout *layout,
		    struct runtime_host *host, const struct task_walker *walker,
		    struct task_poll *poll)
{
	struct go_slice list;

	if (!go_list_read(&list, layout->list, host))
		return false;

	autofree struct pass *pass = xmalloc(sizeof(*pass));
	bool has_marks = make_marks(census, host, list.count);

	memset(pass, 0, offsetof(struct pass, pages));
	pass->census = census;
	pass->layout = layout;
	pass->host = host;
	pass->walker = walker;
	pass->poll = poll;
	pass->weight = howmany(list.count, MAX_HEADERS);
	for (uint64_t first = BATCH * random_below(census, pass->weight); first < list.count;
	     first += BATCH * pass->weight) {
		uint64_t batch[BATCH], size = MIN(BATCH, list.count - first);

		if (!host->read(host, list.items + first * sizeof(*batch), batch,
				size * sizeof(*batch)))
			break;
		for (size_t i = 0; i < size; i++)
			visit(pass, batch[i], has_marks ? &census->marks.items[first + i] : NULL);
	}
	census->has_marks = has_marks;
	intern_free(&pass->keys);
	vec_free(&pass->classes);
	vec_free(&pass->walked.frames);
	vec_free(&pass->addresses);
	return true;
}
