#include "collect/draft.h"

/* Set in a stack's number if it is a slot's. */
#define SLOT_BIT 0x80000000U
/* A wait's stacks follow its record within microseconds, unless they were lost. */
#define STACKS_FOLLOW_NS (10 * NS_PER_MS)

enum entry_kind {
	PENDING_STACK,
	PENDING_SAMPLE,
	PENDING_STATUS,
	PENDING_MARK,
};

struct pending_stack {
	stack_slot slot;
	uint32_t kernel_part;
	uint32_t user_stack;
	bool awaited;	/* the inspector has yet to answer */
	bool has_user;	/* `user_stack` is set */
	bool read_late; /* the thread may have left its wait before its memory was read */
	/* It is written once the records up to this time have been seen. */
	uint64_t sure_ns;
};

struct pending {
	enum entry_kind kind;
	uint32_t thread; /* of a status */
	bool awaits_holder;
	union {
		struct pending_stack stack;
		struct sample sample;
		struct thread_status status;
		struct mark mark;
	};
};

struct open_wait {
	uint64_t thread_key;
	uint64_t start_ns;
};

struct draft {
	uint32_t period;
	struct inspector *inspector;
	struct resolver resolver;
	struct objects objects;

	/* An entry's ticket is its place among all that the draft has had. */
	VEC(struct pending) entries;
	uint64_t first_ticket;
	size_t marks;
	uint64_t marks_due_ns; /* or 0 */
	VEC(uint32_t) slots;
	struct intern open_waits;
	VEC(uint64_t) open_tickets; /* for each of those, the last that reads its stack */
	uint64_t last_open_ticket;
	struct intern task_pids;
	VEC(struct task_owner) task_owners; /* for each of those */
	struct buffer request;		    /* room that each one reuses */

	bool ended;
	struct mark last_mark;
	bool asked_for_names;
	bool named;
	bool lacks_frames;
};

struct draft *draft_new(uint32_t period, struct recorder *recorder, struct inspector *inspector,
			struct kernel_names *kernel)
{
	struct draft *draft = xcalloc(1, sizeof(*draft));

	draft->period = period;
	draft->inspector = inspector;
	draft->resolver = (struct resolver){ .recorder = recorder, .kernel = kernel };
	draft->objects = (struct objects){ .period = period, recorder, inspector };
	vec_push(&draft->slots, EMPTY_STACK);
	return draft;
}

struct resolver *draft_resolver(struct draft *draft)
{
	return &draft->resolver;
}

struct objects *draft_objects(struct draft *draft)
{
	return &draft->objects;
}

static uint64_t next_ticket(const struct draft *draft)
{
	return draft->first_ticket + draft->entries.count;
}

/* NULL if it has been written. */
static struct pending_stack *stack_of(struct draft *draft, uint64_t ticket)
{
	return ticket < draft->first_ticket
		       ? NULL
		       : &draft->entries.items[ticket - draft->first_ticket].stack;
}

/* With a `read_tid`, `raw` gives only the number of bytes to read. */
static bool ask_to_unwind(struct draft *draft, uint64_t ticket, pid_t pid, pid_t read_tid,
			  uint64_t time_ns, const struct raw_stacks *raw)
{
	struct unwind_request request = { draft->period,
					  pid,
					  read_tid,
					  (uint32_t)raw->user_bytes,
					  ticket,
					  time_ns,
					  *raw->regs,
					  raw->tid,
					  (uint32_t)managed_stack_bytes(raw->managed),
					  raw->thread_pointer };
	struct buffer *head = &draft->request;

	head->count = 0;
	buffer_add(head, &request, sizeof(request));
	buffer_add(head, raw->managed, request.managed_bytes);

	bool asked = inspector_ask(draft->inspector, ASK_UNWIND, head->items, head->count,
				   raw->user, read_tid ? 0 : raw->user_bytes);

	draft->lacks_frames |= !asked;
	return asked;
}

static uint32_t add_stack(struct draft *draft, stack_slot *slot, pid_t pid, pid_t read_tid,
			  uint64_t time_ns, const struct raw_stacks *raw)
{
	bool has_user_part;
	uint32_t kernel_part = resolver_kernel_part(&draft->resolver, raw, &has_user_part);

	if (!has_user_part)
		return resolver_join(&draft->resolver, EMPTY_STACK, kernel_part);
	if (!*slot) {
		*slot = (stack_slot)draft->slots.count;
		vec_push(&draft->slots, EMPTY_STACK);
	}

	bool asked = ask_to_unwind(draft, next_ticket(draft), pid, read_tid, time_ns, raw);

	vec_push(&draft->entries,
		 (struct pending){
			 .kind = PENDING_STACK,
			 .stack = { .slot = *slot, .kernel_part = kernel_part, .awaited = asked },
		 });
	return SLOT_BIT | *slot;
}

uint32_t draft_stack(struct draft *draft, stack_slot *slot, pid_t pid, uint64_t time_ns,
		     const struct raw_stacks *raw)
{
	return add_stack(draft, slot, pid, 0, time_ns, raw);
}

/* The ticket of the entry, still unwritten, that reads this wait's stack; or NULL. */
static const uint64_t *find_open(struct draft *draft, const struct record_head *head,
				 uint64_t start_ns)
{
	struct open_wait wait = { head->thread.key, start_ns };

	if (!draft->open_tickets.count)
		return NULL;

	uint32_t index = intern_find(&draft->open_waits, &wait, sizeof(wait));

	if (index == INTERN_NONE || draft->open_tickets.items[index] < draft->first_ticket)
		return NULL;
	return &draft->open_tickets.items[index];
}

uint32_t draft_open_stack(struct draft *draft, stack_slot *slot, const struct stacks_record *stacks,
			  size_t stack_bytes)
{
	struct open_wait wait = { stacks->head.thread.key, stacks->wait_start_ns };
	struct raw_stacks raw = RAW_STACKS_OF(stacks);
	uint64_t ticket = next_ticket(draft);

	if (find_open(draft, &stacks->head, stacks->wait_start_ns))
		return SLOT_BIT | *slot;
	raw.user_bytes = stack_bytes;

	uint32_t stack = add_stack(draft, slot, (pid_t)stacks->owner.pid, (pid_t)stacks->owner.tid,
				   stacks->wait_start_ns, &raw);

	if (stack & SLOT_BIT) {
		*vec_at(&draft->open_tickets, intern_add(&draft->open_waits, &wait, sizeof(wait))) =
			ticket;
		draft->last_open_ticket = ticket;
	}
	return stack;
}

void draft_see_wait(struct draft *draft, const struct wait_record *wait)
{
	const uint64_t *ticket = find_open(draft, &wait->head, wait->start_ns);
	struct pending_stack *stack = ticket ? stack_of(draft, *ticket) : NULL;

	if (!stack || stack->read_late || (stack->has_user && stack->sure_ns < wait->end_ns))
		return;
	stack->read_late = true;
	stack->awaited = stack->has_user = false;
	stack->sure_ns = wait->end_ns + STACKS_FOLLOW_NS;
}

void draft_see_stacks(struct draft *draft, const struct stacks_record *stacks)
{
	const uint64_t *ticket = find_open(draft, &stacks->head, stacks->wait_start_ns);
	struct pending_stack *stack = ticket ? stack_of(draft, *ticket) : NULL;

	if (!stack || !stack->read_late || stack->awaited || stack->has_user)
		return;
	stack->sure_ns = 0;
	stack->awaited = ask_to_unwind(draft, *ticket, (pid_t)stacks->owner.pid, 0,
				       stacks->wait_start_ns, &RAW_STACKS_OF(stacks));
}

void draft_sample(struct draft *draft, struct sample sample)
{
	vec_push(&draft->entries, (struct pending){ PENDING_SAMPLE, .sample = sample });
}

void draft_status(struct draft *draft, uint32_t thread, struct thread_status status)
{
	vec_push(&draft->entries, (struct pending){ PENDING_STATUS, thread, .status = status });
}

void draft_ask_for_holder(struct draft *draft, const struct object_record *found)
{
	struct object_request request = { draft->period, next_ticket(draft) - 1, *found };

	draft->entries.items[draft->entries.count - 1].awaits_holder =
		inspector_ask(draft->inspector, ASK_HOLDER, &request, sizeof(request), NULL, 0);
}

void draft_take_holder(struct draft *draft, const struct party_answer *holder)
{
	if (holder->period != draft->period || holder->ticket < draft->first_ticket)
		return;

	struct pending *entry = &draft->entries.items[holder->ticket - draft->first_ticket];
	struct sample *wait =
		entry->kind == PENDING_STATUS ? &entry->status.open_wait : &entry->sample;

	entry->awaits_holder = false;
	wait->holder = (struct holder){ (uint32_t)holder->id,
					recorder_string(draft->resolver.recorder, holder->name) };
}

void draft_mark(struct draft *draft, struct mark mark)
{
	vec_push(&draft->entries, (struct pending){ PENDING_MARK, .mark = mark });
	draft->marks++;
}

void draft_end(struct draft *draft, struct mark mark)
{
	draft->ended = true;
	draft->last_mark = mark;
}

void draft_ask_for_tasks(struct draft *draft, uint64_t period_start_ns, uint64_t now_ns,
			 bool is_last)
{
	struct tasks_request request = { draft->period, is_last, period_start_ns, now_ns };

	inspector_ask(draft->inspector, ASK_TASKS, &request, sizeof(request), NULL, 0);
}

struct task_owner *draft_task_owner(struct draft *draft, pid_t pid)
{
	uint32_t index = intern_add(&draft->task_pids, &pid, sizeof(pid));

	if (index == draft->task_owners.count)
		vec_push(&draft->task_owners, (struct task_owner){ .thread = NO_THREAD });
	return &draft->task_owners.items[index];
}

static void take_tasks(struct draft *draft, const struct tasks_answer *answer)
{
	static const uint32_t states[] = { [POLLED_RUNNING] = STATE_RUNNING,
					   [POLLED_RUNNABLE] = STATE_RUNNABLE,
					   [POLLED_PARKED] = STATE_SLEEPING };
	struct resolver *resolver = &draft->resolver;
	const struct task_owner *owner = draft_task_owner(draft, answer->pid);
	int64_t start_ns = MAX(answer->start_ns, owner->start_ns);

	if (owner->thread == NO_THREAD || start_ns >= answer->end_ns)
		return;

	uint64_t length_ns = (uint64_t)(answer->end_ns - start_ns);
	struct task_sample tasks = {
		.thread = owner->thread,
		.stack = resolver_user_stack(resolver, (const void *)(answer + 1)),
		.reason = recorder_string(resolver->recorder, answer->reason),
		.state = states[answer->state],
		.start_ns = start_ns,
		.end_ns = answer->end_ns,
		.count = answer->counts.all,
		.ns = MIN(answer->counts.all, TIME_MAX_NS / length_ns) * length_ns,
		.arrived = answer->counts.arrived,
		.born = answer->counts.born,
	};

	if (answer->creator != PLACE_UNMAPPED)
		tasks.creator = recorder_stack(resolver->recorder, EMPTY_STACK,
					       resolver->place_frames.items[answer->creator]);
	recorder_tasks(resolver->recorder, tasks);
}

static void take_chain(struct draft *draft, const struct chain_answer *chain, uint64_t now_ns)
{
	struct pending_stack *stack = stack_of(draft, chain->ticket);

	if (!stack || (chain->was_read && stack->read_late))
		return;
	stack->user_stack = resolver_user_stack(&draft->resolver, chain);
	stack->has_user = true;
	stack->awaited = false;
	stack->sure_ns = chain->was_read ? now_ns : 0;
}

void draft_take_answer(struct draft *draft, const struct letter *answer, uint64_t now_ns)
{
	const void *body = answer + 1;

	if (*(const uint32_t *)body != draft->period)
		return;
	if (answer->kind == TELL_PLACE)
		resolver_take_place(&draft->resolver, body);
	else if (answer->kind == TELL_CHAIN)
		take_chain(draft, body, now_ns);
	else if (answer->kind == TELL_OTHER_END)
		objects_take_party(&draft->objects, body);
	else if (answer->kind == TELL_NAMES &&
		 ((const struct names_answer *)body)->place & PLACE_IS_OBJECT)
		objects_take_symbol(&draft->objects, body);
	else if (answer->kind == TELL_NAMES)
		resolver_take_names(&draft->resolver, body);
	else if (answer->kind == TELL_TASKS)
		take_tasks(draft, body);
	else if (answer->kind == TELL_NOTE)
		recorder_note(draft->resolver.recorder, (const char *)body + sizeof(uint32_t));
	else if (answer->kind == TELL_NAMED)
		draft->named = true;
}

static void write_stack(struct draft *draft, const struct pending_stack *stack,
			uint64_t delivered_ns)
{
	struct resolver *resolver = &draft->resolver;
	uint32_t user_stack = stack->has_user && stack->sure_ns <= delivered_ns
				      ? stack->user_stack
				      : resolver_marker_stack(resolver, MARKER_UNREAD);

	draft->lacks_frames |= stack->awaited;
	draft->slots.items[stack->slot] = resolver_join(resolver, user_stack, stack->kernel_part);
}

static void fill_in(const struct draft *draft, uint32_t *stack)
{
	if (*stack & SLOT_BIT)
		*stack = draft->slots.items[*stack & ~SLOT_BIT];
}

static void write_entry(struct draft *draft, struct pending *entry, uint64_t delivered_ns)
{
	struct recorder *recorder = draft->resolver.recorder;

	switch (entry->kind) {
	case PENDING_STACK:
		write_stack(draft, &entry->stack, delivered_ns);
		break;
	case PENDING_SAMPLE:
		fill_in(draft, &entry->sample.stack);
		fill_in(draft, &entry->sample.waker.stack);
		recorder_sample(recorder, entry->sample);
		break;
	case PENDING_STATUS:
		fill_in(draft, &entry->status.open_wait.stack);
		recorder_status(recorder, entry->thread, entry->status);
		break;
	case PENDING_MARK:
		recorder_mark(recorder, entry->mark);
		draft->marks--;
		break;
	}
}

static void forget_written(struct draft *draft, size_t count)
{
	draft->first_ticket += count;
	draft->entries.count -= count;
	if (draft->entries.count && count)
		memmove(draft->entries.items, draft->entries.items + count,
			draft->entries.count * sizeof(*draft->entries.items));
	/* Gives back the room that a burst or a hang has taken. */
	if (!draft->entries.count && draft->entries.capacity * sizeof(struct pending) > MIB)
		vec_free(&draft->entries);
	if (draft->last_open_ticket < draft->first_ticket && draft->open_tickets.count) {
		intern_free(&draft->open_waits);
		draft->open_waits = (struct intern){ 0 };
		vec_free(&draft->open_tickets);
	}
}

void draft_advance(struct draft *draft, uint64_t delivered_ns)
{
	bool hung = inspector_has_hung(draft->inspector);
	size_t written = 0;

	if (draft->ended || delivered_ns >= draft->marks_due_ns)
		draft->marks_due_ns = 0;
	vec_each(entry, &draft->entries) {
		if (entry->kind == PENDING_STACK &&
		    (entry->stack.awaited ? !hung : entry->stack.sure_ns > delivered_ns))
			break;
		if (entry->awaits_holder && !hung)
			break;
		if (entry->kind == PENDING_MARK && draft->marks_due_ns)
			break;
		write_entry(draft, entry, delivered_ns);
		written++;
	}
	forget_written(draft, written);
	if (draft_has_all_stacks(draft) && !draft->asked_for_names)
		draft->asked_for_names = inspector_ask(draft->inspector, ASK_END, &draft->period,
						       sizeof(draft->period), NULL, 0);
}

struct recorder *draft_finish(struct draft *draft)
{
	struct recorder *recorder = draft->resolver.recorder;

	vec_each(entry, &draft->entries)
		write_entry(draft, entry, 0);
	if (draft->ended) {
		draft->last_mark.final &= !recorder_failure(recorder);
		recorder_mark(recorder, draft->last_mark);
	}
	resolver_free(&draft->resolver);
	objects_free(&draft->objects);
	vec_free(&draft->entries);
	vec_free(&draft->slots);
	intern_free(&draft->task_pids);
	vec_free(&draft->task_owners);
	vec_free(&draft->request);
	intern_free(&draft->open_waits);
	vec_free(&draft->open_tickets);
	free(draft);
	return recorder;
}

void draft_hold_marks(struct draft *draft, uint64_t until_ns)
{
	if (!draft->marks)
		draft->marks_due_ns = until_ns;
}

bool draft_holds_marks(const struct draft *draft)
{
	return draft->marks_due_ns;
}

bool draft_is_overdue(const struct draft *draft)
{
	return (draft->marks && !draft->marks_due_ns) || (draft->ended && draft->entries.count);
}

bool draft_has_all_stacks(const struct draft *draft)
{
	return draft->ended && !draft->entries.count;
}

bool draft_is_whole(const struct draft *draft)
{
	return draft_has_all_stacks(draft) &&
	       (draft->named || inspector_names_have_hung(draft->inspector));
}

bool draft_lacks_frames(const struct draft *draft)
{
	return draft->lacks_frames;
}

bool draft_has_all_names(const struct draft *draft)
{
	return draft->named;
}
