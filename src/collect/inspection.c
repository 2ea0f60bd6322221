#include "collect/inspection.h"

#include "base/intern.h"
#include "capture/tracer.h"
#include "collect/descriptions.h"
#include "collect/parties.h"
#include "collect/task_polls.h"
#include "process/foresee.h"
#include "recording/model.h"
#include "target/proc.h"

/* The namer answers in order, so its answer for this place follows all others of the period. */
#define PLACE_LAST UINT32_MAX
/* Past this, the namer has hung, and further places go without names. */
#define MAX_UNNAMED_PLACES (1 << 20)

#define RECENT_PLACES 1024
#define CACHE_LINE_BYTES 64
#define PREFETCHED_BYTES (8 * KIB)

struct recent_place {
	uint64_t module_id;
	uint64_t address;
	uint32_t number_plus_one;
};

/* The places that one period has been told of. */
struct period_places {
	uint32_t period;
	struct intern places;
	struct intern notes;
	struct recent_place recent[RECENT_PLACES]; /* of native code, by address */
};

struct inspection {
	struct spaces *spaces;
	struct namer *namer;
	VEC(struct period_places) periods; /* those that have not ended */
	struct buffer *answers;		   /* during a request */
	struct file_locks file_locks;
	struct task_polls task_polls;
	int descriptions;

	/* Room that each request reuses. */
	struct call_chain chain;
	VEC(uint32_t) chain_places;
	struct buffer scratch;
};

static bool describe(void *context, uint32_t program, const struct managed_description *description)
{
	struct inspection *inspection = context;

	return descriptions_add(inspection->descriptions, inspection->spaces, program, description);
}

struct inspection *inspection_new(struct namer *namer, size_t descriptors, int descriptions)
{
	struct inspection *inspection = xcalloc(1, sizeof(*inspection));

	inspection->spaces = spaces_new(descriptors);
	inspection->namer = namer;
	inspection->descriptions = descriptions;
	spaces_on_description(inspection->spaces, describe, inspection);
	return inspection;
}

static void forget_periods_through(struct inspection *inspection, uint32_t last)
{
	size_t kept = 0;

	vec_each(each, &inspection->periods) {
		if (each->period > last) {
			inspection->periods.items[kept++] = *each;
			continue;
		}
		intern_free(&each->places);
		intern_free(&each->notes);
	}
	inspection->periods.count = kept;
}

void inspection_free(struct inspection *inspection)
{
	namer_free(inspection->namer);
	spaces_free(inspection->spaces);
	forget_periods_through(inspection, UINT32_MAX);
	vec_free(&inspection->periods);
	vec_free(&inspection->chain.frames);
	vec_free(&inspection->chain_places);
	vec_free(&inspection->scratch);
	free(inspection->file_locks.text);
	cleanup_close(&inspection->descriptions);
	free(inspection);
}

static struct period_places *places_of(struct inspection *inspection, uint32_t period)
{
	vec_each(each, &inspection->periods)
		if (each->period == period)
			return each;
	return vec_push(&inspection->periods, (struct period_places){ .period = period });
}

static uint64_t tag_of(uint32_t period, uint32_t place)
{
	return (uint64_t)period << 32 | place;
}

static void add_text(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text) + 1);
}

/* A new place is told to the main thread, and handed to the namer. */
static uint32_t intern_place(struct inspection *inspection, struct period_places *known,
			     const struct code_place *place)
{
	if (!place->module)
		return place->is_gap ? PLACE_GAP : PLACE_UNMAPPED;

	const struct module_info *info = module_info(place->module);
	uint64_t key[] = { info->id, place->address, place->version, place->is_interpreter };
	uint32_t before = intern_count(&known->places);
	uint32_t number = intern_add(&known->places, key, sizeof(key));

	if (number < before)
		return number;

	struct place_answer answer = { known->period, info->generated, place->is_interpreter,
				       place->address };
	struct namer_progress progress = namer_progress(inspection->namer);
	struct buffer *text = &inspection->scratch;

	text->count = 0;
	add_text(text, info->path);
	add_text(text, info->build_id);
	mail_add(inspection->answers, TELL_PLACE, &answer, sizeof(answer), text->items,
		 text->count);
	if (progress.asked - progress.answered < MAX_UNNAMED_PLACES)
		namer_ask(inspection->namer, place, tag_of(known->period, number));
	return number;
}

static uint32_t number_place(struct inspection *inspection, struct period_places *known,
			     const struct code_place *place)
{
	if (!place->module || place->version || place->is_interpreter)
		return intern_place(inspection, known, place);

	struct recent_place *recent = &known->recent[place->address % RECENT_PLACES];
	uint64_t module_id = module_info(place->module)->id;

	if (!recent->number_plus_one || recent->address != place->address ||
	    recent->module_id != module_id)
		*recent = (struct recent_place){ module_id, place->address,
						 intern_place(inspection, known, place) + 1 };
	return recent->number_plus_one - 1;
}

static void tell_note(struct inspection *inspection, struct period_places *known, const char *note)
{
	uint32_t before = intern_count(&known->notes);

	if (note && before < NOTES_MAX && intern_string(&known->notes, note) == before)
		mail_add(inspection->answers, TELL_NOTE, &known->period, sizeof(known->period),
			 note, strlen(note) + 1);
}

/* Returns how many bytes of the thread's stack are now at the start of `scratch`. */
static size_t read_stack(struct inspection *inspection, pid_t tid, const struct user_regs *regs,
			 size_t bytes)
{
	vec_reserve(&inspection->scratch, bytes);
	if (regs->abi != USER_ABI_64)
		return 0;
	return proc_read_memory(tid, regs->value[USER_REG_SP], inspection->scratch.items, bytes);
}

static enum truncation truncation_of(const struct user_snapshot *snapshot,
				     const struct call_chain *chain)
{
	if (snapshot->regs->abi == USER_ABI_32)
		return TRUNCATED_BY_ABI;
	if (!snapshot->stack_bytes ||
	    (snapshot->managed && snapshot->managed->flags & MANAGED_TRUNCATED))
		return TRUNCATED_UNTOLD;
	return chain->too_deep ? TRUNCATED_BY_DEPTH : TRUNCATED_BY_CODE;
}

static void unwind(struct inspection *inspection, const struct unwind_request *request)
{
	struct user_snapshot snapshot = {
		.time_ns = request->time_ns,
		.regs = &request->regs,
		.stack = (const uint8_t *)(request + 1) + request->managed_bytes,
		.stack_bytes = request->stack_bytes,
		.tid = request->tid,
		.thread_pointer = request->thread_pointer,
		.managed = request->managed_bytes ? (const void *)(request + 1) : NULL,
		.is_still_waiting = request->read_tid,
	};
	struct period_places *known = places_of(inspection, request->period);
	struct call_chain *chain = &inspection->chain;

	if (request->read_tid) {
		snapshot.stack_bytes = read_stack(inspection, request->read_tid, &request->regs,
						  request->stack_bytes);
		snapshot.stack = inspection->scratch.items;
	}
	/* Another CPU wrote the stack, and each step of the walk would wait for its own line. */
	for (size_t at = 0; at < MIN(snapshot.stack_bytes, PREFETCHED_BYTES);
	     at += CACHE_LINE_BYTES)
		__builtin_prefetch(snapshot.stack + at);
	spaces_unwind(inspection->spaces, request->pid, &snapshot, chain);
	tell_note(inspection, known, chain->note);
	inspection->chain_places.count = 0;
	vec_each(place, &chain->frames)
		vec_push(&inspection->chain_places, number_place(inspection, known, place));

	struct chain_answer answer = { .period = request->period,
				       .reached_root = chain->reached_root,
				       .truncation = truncation_of(&snapshot, chain),
				       .was_read = request->read_tid,
				       .ticket = request->ticket,
				       .count = (uint32_t)chain->frames.count };

	mail_add(inspection->answers, TELL_CHAIN, &answer, offsetof(struct chain_answer, places),
		 inspection->chain_places.items, answer.count * sizeof(uint32_t));
}

struct tasks_teller {
	struct inspection *inspection;
	struct tasks_answer answer;
	bool is_repeat; /* the polls have been told before, for an earlier time */
};

static uint32_t number_address(struct tasks_teller *teller, uint64_t address)
{
	struct inspection *inspection = teller->inspection;
	struct code_place place = spaces_find_code(inspection->spaces, teller->answer.pid, address);

	return number_place(inspection, places_of(inspection, teller->answer.period), &place);
}

static void tell_poll(void *context, pid_t pid, const struct task_poll *poll)
{
	struct tasks_teller *teller = context;
	struct tasks_answer *answer = &teller->answer;
	autovec struct buffer stack = { 0 };

	answer->pid = pid;
	for (uint32_t i = 0; i < poll->counts.count; i++) {
		const struct polled_kind *kind = intern_key(&poll->kinds, i);
		const uint64_t *addresses = intern_key(&poll->stacks, kind->stack);
		struct chain_answer chain = {
			.reached_root = kind->reached_root,
			.count = intern_key_size(&poll->stacks, kind->stack) / sizeof(*addresses),
		};

		stack.count = 0;
		buffer_add(&stack, &chain, offsetof(struct chain_answer, places));
		for (uint32_t at = 0; at < chain.count; at++)
			buffer_add(&stack, &(uint32_t){ number_address(teller, addresses[at]) },
				   sizeof(uint32_t));
		answer->counts = poll->counts.items[i];
		if (teller->is_repeat)
			answer->counts.arrived = answer->counts.born = 0;
		answer->state = kind->state;
		answer->creator = number_address(teller, kind->creator);
		memcpy(answer->reason, kind->reason, sizeof(answer->reason));
		mail_add(teller->inspection->answers, TELL_TASKS, answer, sizeof(*answer),
			 stack.items, stack.count);
	}
}

static void tell_tasks(struct inspection *inspection, const struct tasks_request *request)
{
	struct tasks_teller teller = { inspection,
				       { .period = request->period },
				       request->is_last };
	uint64_t start_ns;

	if (!task_polls_begin(&inspection->task_polls, request, &start_ns))
		return;
	/* After a period's end the program has moved on, so its last poll stands for the rest. */
	if (!request->is_last)
		spaces_poll_tasks(inspection->spaces);
	teller.answer.start_ns = (int64_t)(start_ns - request->period_start_ns);
	teller.answer.end_ns = (int64_t)(request->now_ns - request->period_start_ns);
	spaces_each_poll(inspection->spaces, tell_poll, &teller);
	task_polls_end(&inspection->task_polls, request);
}

static void fetch(struct inspection *inspection, const struct fetch_request *request)
{
	const struct stacks_record *stacks = (const void *)(request + 1);
	autovec struct buffer copy = { 0 };
	size_t bytes = read_stack(inspection, (pid_t)stacks->owner.tid, &stacks->regs,
				  request->stack_bytes);

	buffer_add(&copy, stacks, stacks_record_bytes(stacks));
	((struct stacks_record *)copy.items)->user_bytes = (uint32_t)bytes;
	mail_add(inspection->answers, TELL_FETCHED, copy.items, copy.count,
		 inspection->scratch.items, bytes);
}

static void read_command(struct inspection *inspection, const struct command_request *request)
{
	char words[COMMAND_MAX_BYTES + 1];
	size_t bytes = proc_read_arguments(request->pid, words, sizeof(words))
			       ?: proc_read_arguments(request->tid, words, sizeof(words));

	mail_add(inspection->answers, TELL_COMMAND, request, sizeof(*request), words, bytes);
}

static void ask_for_symbol(struct inspection *inspection, const struct object_request *request)
{
	const struct object_record *found = &request->found;
	struct code_place place = spaces_find_data(
		inspection->spaces, (pid_t)found->head.thread.pid, found->futex.call.address);

	if (place.module)
		namer_ask(inspection->namer, &place,
			  tag_of(request->period, PLACE_IS_OBJECT | (uint32_t)request->ticket));
}

static void tell_party(struct buffer *answers, enum letter_kind kind, struct party_answer answer)
{
	mail_add(answers, kind, &answer, sizeof(answer), NULL, 0);
}

static void tell_names(void *context, const struct naming *naming)
{
	struct inspection *inspection = context;
	struct names_answer answer = { (uint32_t)(naming->tag >> 32), (uint32_t)naming->tag,
				       naming->function_start, naming->count };
	struct buffer *names = &inspection->scratch;

	names->count = 0;
	for (size_t i = 0; i < naming->count; i++) {
		buffer_add(names, &naming->names[i].line, sizeof(uint32_t));
		add_text(names, naming->names[i].function);
		add_text(names, naming->names[i].file ?: "");
	}
	mail_add(inspection->answers, answer.place == PLACE_LAST ? TELL_NAMED : TELL_NAMES, &answer,
		 sizeof(answer), names->items, names->count);
}

/* Generated code whose tag is below `expired_below` is tried for the last time. */
static void flush(struct inspection *inspection, uint64_t expired_below)
{
	namer_try_generated(inspection->namer, expired_below, tell_names, inspection);
	namer_collect(inspection->namer, tell_names, inspection);
	spaces_trim(inspection->spaces);
}

static void end_period(struct inspection *inspection, uint32_t period)
{
	flush(inspection, tag_of(period, PLACE_LAST));
	forget_periods_through(inspection, period);
	spaces_end_period(inspection->spaces);
	namer_ask(inspection->namer, &(struct code_place){ 0 }, tag_of(period, PLACE_LAST));
}

static void add_mapping(struct spaces *spaces, const struct map_message *map)
{
	spaces_map(spaces, map->pid,
		   &(struct mapping_info){ map->start, map->end, map->file_offset, map->device,
					   map->inode, map->path });
}

void inspection_handle(struct inspection *inspection, const struct letter *request,
		       struct buffer *answers)
{
	struct spaces *spaces = inspection->spaces;
	const void *body = request + 1;
	const struct process_request *process = body;
	const struct pieces_record *pieces = body;

	inspection->answers = answers;
	switch (request->kind) {
	case ASK_LOAD:
		return spaces_load(spaces, process->pid);
	case ASK_FORK:
		return spaces_fork(spaces, process->parent_pid, process->pid);
	case ASK_EXEC:
		return spaces_exec(spaces, process->pid);
	case ASK_EXIT:
		/* Answers hold their modules, which a test runner would pile up between flushes. */
		namer_collect(inspection->namer, tell_names, inspection);
		return spaces_exit(spaces, process->pid);
	case ASK_PROGRAM:
		return spaces_set_program(spaces, process->pid, process->program);
	case ASK_FORESEE:
		return foresee_command(body, describe, inspection);
	case ASK_PIECES:
		return spaces_add_pieces(spaces, (pid_t)pieces->head.thread.pid, pieces + 1,
					 pieces->bytes);
	case ASK_MAP:
		return add_mapping(spaces, body);
	case ASK_DISTRUST:
		return spaces_distrust(spaces);
	case ASK_FORGET:
		return spaces_forget(spaces);
	case ASK_UNWIND:
		return unwind(inspection, body);
	case ASK_FETCH:
		return fetch(inspection, body);
	case ASK_COMMAND:
		return read_command(inspection, body);
	case ASK_SYMBOL:
		return ask_for_symbol(inspection, body);
	case ASK_OTHER_END:
		return tell_party(answers, TELL_OTHER_END, parties_find_other_end(body));
	case ASK_HOLDER:
		return tell_party(answers, TELL_HOLDER,
				  parties_find_holder(body, &inspection->file_locks));
	case ASK_TASKS:
		return tell_tasks(inspection, body);
	case ASK_NAMES:
		return namer_collect(inspection->namer, tell_names, inspection);
	case ASK_FLUSH:
		return flush(inspection, 0);
	case ASK_END:
		return end_period(inspection, *(const uint32_t *)body);
	default:
		return;
	}
}
