/* Hands each of capture's records to the part that uses it, and takes the cuts. */
#include "collect/collector_state.h"

/* How long a closing cut waits for threads that are reaped but have yet to leave their CPU. */
#define STRAGGLER_NS (500 * NS_PER_MS)

static void take_exit(struct collector *collector, const struct exit_record *record)
{
	struct period *period = &collector->period;
	struct tracked *thread = tracked_get(&period->threads, &record->head);

	if (thread->ended)
		return;
	totals_update(thread, &record->last);
	if (period->draft) {
		samples_give_up_waiting(period, thread);
		totals_write(period, thread, record->last.since_ns, true);
	}
	tracked_end(&period->threads, thread, record->head.flags & LIFE_EXEC);
}

static void tell_program(struct collector *collector, struct tracked *thread, uint32_t program)
{
	if (!thread || !program || program == thread->program)
		return;
	thread->program = program;
	inspector_tell_process(collector->inspector, ASK_PROGRAM,
			       (struct process_request){ .pid = (pid_t)thread->head.thread.pid,
							 .program = program });
}

static void take_birth(struct collector *collector, const struct birth_record *birth)
{
	tracked_born(&collector->period.threads, birth);
	tell_program(collector, tracked_by_key(&collector->period.threads, birth->head.thread.key),
		     birth->program);
}

static void take_pieces(struct collector *collector, const struct pieces_record *pieces)
{
	inspector_ask(collector->inspector, ASK_PIECES, pieces, sizeof(*pieces), pieces + 1,
		      pieces->bytes);
}

static void take_tracer_record(struct collector *collector, const struct message *message)
{
	const void *record = message->body;

	switch (((const struct record_head *)record)->type) {
	case RECORD_BIRTH:
		take_birth(collector, record);
		break;
	case RECORD_SAMPLED:
		samples_take_sampled(&collector->period, record);
		break;
	case RECORD_PIECES:
		take_pieces(collector, record);
		break;
	case RECORD_WAIT:
		vec_each(draft, &collector->drafts)
			draft_see_wait(*draft, record);
		samples_take_wait(&collector->period, record);
		break;
	case RECORD_STACKS:
		vec_each(draft, &collector->drafts)
			draft_see_stacks(*draft, record);
		samples_take_stacks(&collector->period, record);
		break;
	case RECORD_OBJECT:
		samples_take_object(&collector->period, record);
		break;
	case RECORD_WAKER:
		samples_take_waker(&collector->period, record, message->time_ns);
		break;
	case RECORD_EXIT:
		take_exit(collector, record);
		break;
	default:
		break;
	}
}

void intake_message(void *context, const struct message *message)
{
	struct collector *collector = context;
	struct inspector *inspector = collector->inspector;
	const struct task_message *task = message->body;
	const struct map_message *map = message->body;

	switch (message->kind) {
	case MESSAGE_TRACER:
		take_tracer_record(collector, message);
		break;
	case MESSAGE_SAMPLE:
		samples_take_event(&collector->period, message->body, message->time_ns);
		break;
	case MESSAGE_MAP:
		inspector_ask(inspector, ASK_MAP, map, sizeof(*map), map->path,
			      strlen(map->path) + 1);
		if (tracked_has_process(&collector->period.threads, map->pid))
			collector->mapped_ns = message->time_ns;
		break;
	case MESSAGE_EXEC:
		inspector_tell_process(inspector, ASK_EXEC,
				       (struct process_request){ .pid = task->pid });
		break;
	case MESSAGE_RENAME:
		tracked_rename(&collector->period.threads, message->body);
		break;
	case MESSAGE_LOST:
		inspector_signal(inspector, ASK_DISTRUST);
		break;
	default:
		break;
	}
}

/* Returns the thread, unless it was not alive at the cut. */
static struct tracked *take_account(struct collector *collector, const struct record_head *head,
				    const struct account *account)
{
	if (head->born_ns > collector->cut.time_ns)
		return NULL;

	struct tracked *thread = tracked_get(&collector->period.threads, head);

	if (thread->ended)
		return NULL;
	totals_update(thread, account);
	thread->cuts_missed = 0;
	return thread;
}

/* Sees the records from after the cut, and uses those that tell of the time before it. */
static void look_back(void *context, const struct message *message)
{
	struct collector *collector = context;
	const struct record_head *head = message->body;
	const struct exit_record *gone = message->body;
	const struct wait_record *wait = message->body;
	const struct stacks_record *stacks = message->body;
	const struct object_record *object = message->body;
	uint64_t cut_ns = collector->cut.time_ns;

	if (message->kind != MESSAGE_TRACER)
		return;
	if (head->type == RECORD_EXIT && gone->cut_ns == cut_ns)
		take_account(collector, head, &gone->at_cut);
	else if (head->type == RECORD_PIECES ||
		 (head->type == RECORD_EXIT && gone->last.since_ns <= cut_ns) ||
		 (head->type == RECORD_WAIT && wait->start_ns < cut_ns) ||
		 (head->type == RECORD_OBJECT && object->wait_start_ns < cut_ns) ||
		 ((head->type == RECORD_STACKS || head->type == RECORD_WAKER) &&
		  stacks->wait_start_ns < cut_ns))
		take_tracer_record(collector, message);
}

static bool anyone_missing(const struct collector *collector)
{
	hash_each(thread, collector->period.threads.by_key)
		if (!thread->ended && thread->cuts_missed == 1)
			return true;
	return false;
}

static void take_open_stacks(struct collector *collector, struct tracked *thread,
			     const struct cut_thread *reported)
{
	const struct stacks_record *stacks = reported->stacks;
	struct fetch_request fetch = { MAX(
		reported->status->stack_bytes,
		capture_sampler(collector->capture)->sampling.stack_bytes) };

	if (collector->period.draft)
		samples_take_open_stacks(&collector->period, thread, stacks, fetch.stack_bytes);
	else if (!collector->started && collector->period.stacks_come_first)
		inspector_ask(collector->inspector, ASK_FETCH, &fetch, sizeof(fetch), stacks,
			      stacks_record_bytes(stacks));
}

struct error *intake_cut(struct collector *collector, enum cut_kind kind, uint64_t when_ns)
{
	struct capture *capture = collector->capture;
	struct cut *cut = &collector->cut;

	TRY(capture_cut(capture, kind, when_ns, cut));
	capture_read_until(capture, cut->time_ns, intake_message, collector);
	hash_each(thread, collector->period.threads.by_key)
		thread->cuts_missed++;
	vec_each(reported, &cut->threads) {
		struct tracked *thread = take_account(collector, &reported->status->head,
						      &reported->status->account);

		tell_program(collector, thread, reported->status->program);
		if (thread && reported->object)
			thread->found_open = *reported->object;
		if (thread && reported->stacks)
			take_open_stacks(collector, thread, reported);
	}
	inspector_send(collector->inspector);
	if (kind == CUT_PASSING)
		return NULL;

	/* A thread that exits around the cut is not in the scan, but has sent its account. */
	uint64_t deadline_ns = capture_now_ns(capture) + STRAGGLER_NS;

	do
		capture_peek(capture, look_back, collector);
	while (anyone_missing(collector) && capture_now_ns(capture) < deadline_ns);
	return NULL;
}
