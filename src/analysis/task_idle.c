#include "analysis/task_idle.h"

/* A family is short-lived if this many times as many were born as were ever seen at once. */
#define TURNOVER 2

/* The goroutines of one program that one function started in one function. */
struct family {
	struct task_census census;
	uint64_t born;
	uint64_t arrived;
	const struct task_stack *first; /* of its parked stacks */
	uint32_t shared_depth;		/* of the functions that all of those begin with */
	uint32_t least_depth;
	bool one_place;
	bool has_home;
	bool serves_connections; /* its creator accepts them */
};

struct court {
	const struct recording *recording;
	const struct task_stack *stacks;
	uint32_t *family_of; /* by kind */
	VEC(struct family) families;
	bool sees_motion; /* the polls tell which goroutines have run */
};

struct hearing {
	const struct task_stack *stack;
	const struct family *family;
	enum object_kind object;
	bool sees_motion;
};

struct opinion {
	enum evidence why; /* EVIDENCE_NONE leaves it to the next rule */
	bool idle;
};

#define IDLE(evidence) ((struct opinion){ evidence, true })
#define REAL(evidence) ((struct opinion){ evidence, false })
#define UNDECIDED ((struct opinion){ EVIDENCE_NONE, false })

static bool is_parked(const struct task_stack *stack)
{
	return stack->wait != TASK_RUNNING && stack->wait != TASK_RUNNABLE;
}

/* A place is its innermost function of the program's own, and what it waits for there. */
static bool same_place(const struct task_stack *a, const struct task_stack *b)
{
	return a->wait == b->wait && a->depth == b->depth &&
	       !memcmp(a->path, b->path, sizeof(a->path));
}

static void join_family(struct family *family, const struct task_stack *stack)
{
	uint32_t shared = 0;

	if (!family->first) {
		family->first = stack;
		family->shared_depth = family->least_depth = stack->depth;
		family->one_place = true;
	}
	while (shared < MIN(MIN(stack->depth, family->shared_depth), TASK_PATH_STEPS) &&
	       stack->path[shared] == family->first->path[shared])
		shared++;
	family->shared_depth = shared;
	family->least_depth = MIN(family->least_depth, stack->depth);
	family->one_place &= same_place(stack, family->first);
}

static void form_families(struct court *court, uint32_t kinds)
{
	cleanup(intern_free) struct intern keys = { 0 }, acceptors = { 0 };

	for (const struct task_stack *stack = court->stacks; stack < court->stacks + kinds; stack++)
		if (stack->wait == TASK_ACCEPT && stack->depth && stack->depth <= TASK_PATH_STEPS)
			intern_add(&acceptors, &stack->path[stack->depth - 1], sizeof(uint32_t));
	for (uint32_t i = 0; i < kinds; i++) {
		const struct task_stack *stack = &court->stacks[i];
		uint32_t thread = recording_task_kind(court->recording, i)->thread;
		uint32_t key[] = { court->recording->threads.items[thread].last.name,
				   stack->creator, stack->path[0] };
		struct family *family =
			vec_at(&court->families,
			       court->family_of[i] = intern_add(&keys, key, sizeof(key)));

		family->serves_connections =
			intern_find(&acceptors, &stack->creator, sizeof(uint32_t)) != INTERN_NONE;
		if (is_parked(stack) && stack->is_whole)
			join_family(family, stack);
	}
}

static void count_tasks(void *context, const struct task_sample *tasks)
{
	struct court *court = context;
	struct family *family = &court->families.items[court->family_of[tasks->kind]];

	task_census_add(&family->census, tasks);
	family->born += tasks->born;
	family->arrived += tasks->arrived;
	court->sees_motion |= tasks->arrived > 0;
}

/* Such goroutines are started for one piece of work each, so they have no home. */
static bool is_short_lived(const struct family *family)
{
	return family->born > TURNOVER * family->census.most;
}

/* Whatever else the family waits for, it does so in this function or under it. */
static bool is_at_the_top(const struct hearing *hearing)
{
	return hearing->stack->depth == hearing->family->shared_depth;
}

/* The function that the goroutine was started for, which a closure may only have called. */
static bool is_in_first_function(const struct hearing *hearing)
{
	return is_at_the_top(hearing) &&
	       hearing->stack->depth <= 1U + hearing->stack->starts_in_closure;
}

/*
 * In a pool that is never out of work the home is never seen, and a wait inside the work is at the
 * top instead. So a home must also be shallow, or a loop over a channel.
 */
static bool is_home(const struct hearing *hearing)
{
	const struct task_stack *stack = hearing->stack;

	if (stack->in_request || !stack->is_whole || !stack->depth)
		return false;
	if (stack->wait == TASK_READ)
		return hearing->object == OBJECT_OTHER && hearing->family->serves_connections &&
		       is_in_first_function(hearing);
	if (is_short_lived(hearing->family))
		return false;
	if (stack->wait == TASK_RANGE)
		return is_at_the_top(hearing);
	if (stack->wait == TASK_RECEIVE)
		return is_at_the_top(hearing) && stack->depth == 1;
	return (stack->wait == TASK_SELECT || stack->wait == TASK_DATAGRAM) &&
	       is_in_first_function(hearing);
}

/* The libraries' own goroutines read on behalf of others, whose waits are the ones that count. */
static bool is_helper(const struct task_stack *stack)
{
	return stack->is_whole && !stack->depth && !stack->in_request;
}

static struct opinion by_object(const struct hearing *hearing)
{
	switch (hearing->stack->wait) {
	case TASK_LOCK:
	case TASK_SEMAPHORE:
	case TASK_DATABASE_POOL:
	case TASK_HTTP_POOL:
	case TASK_HTTP_REPLY:
	case TASK_CONNECT:
	case TASK_WRITE:
	case TASK_SEND:
		return REAL(EVIDENCE_OBJECT);
	case TASK_ACCEPT:
		return IDLE(EVIDENCE_OBJECT);
	default:
		break;
	}
	if (hearing->object == OBJECT_PEER && !is_helper(hearing->stack))
		return REAL(EVIDENCE_OBJECT);
	if (hearing->object == OBJECT_CLIENT && !hearing->stack->in_request)
		return IDLE(EVIDENCE_OBJECT);
	return UNDECIDED;
}

static bool awaits_others(enum task_wait wait)
{
	return wait == TASK_RANGE || wait == TASK_RECEIVE || wait == TASK_SELECT ||
	       wait == TASK_CONDITION;
}

static struct opinion by_place(const struct hearing *hearing)
{
	const struct task_stack *stack = hearing->stack;
	const struct family *family = hearing->family;

	if (stack->in_request)
		return REAL(EVIDENCE_PLACE);
	if (!stack->is_whole || !stack->depth)
		return UNDECIDED;
	if (is_home(hearing))
		return IDLE(EVIDENCE_PLACE);
	if (family->has_home || (is_short_lived(family) && !family->serves_connections))
		return REAL(EVIDENCE_PLACE);
	/* One of several workers is in a call, while its fellows wait elsewhere. */
	if (stack->wait == TASK_ON_THREAD && family->census.most > 1 && !family->one_place)
		return REAL(EVIDENCE_PLACE);
	/* None has run since it was started. */
	if (hearing->sees_motion && family->arrived <= family->born && family->one_place &&
	    awaits_others(stack->wait))
		return IDLE(EVIDENCE_PLACE);
	return UNDECIDED;
}

static struct opinion by_name(const struct hearing *hearing)
{
	const struct task_stack *stack = hearing->stack;
	const struct family *family = hearing->family;
	bool is_queue = stack->wait == TASK_CONDITION && stack->depth == family->least_depth &&
			stack->depth <= 2U + stack->starts_in_closure;
	bool is_ticker = stack->wait == TASK_SLEEP && family->census.most == 1 &&
			 family->one_place && is_in_first_function(hearing);

	if (is_helper(stack) || stack->wait == TASK_FOREVER ||
	    (stack->is_whole && (stack->wait == TASK_JOIN || is_queue || is_ticker)))
		return IDLE(EVIDENCE_NAME);
	return UNDECIDED;
}

static struct hearing hearing_of(const struct court *court, uint32_t kind)
{
	uint32_t object = recording_task_kind(court->recording, kind)->object;

	return (struct hearing){ &court->stacks[kind],
				 &court->families.items[court->family_of[kind]],
				 recording_object(court->recording, object)->kind,
				 court->sees_motion };
}

/* The creator counts as the outermost frame. */
static enum ruling ruling_of(const struct recording *recording, const struct rulings *rulings,
			     uint32_t kind)
{
	const struct task_kind *known = recording_task_kind(recording, kind);

	return rulings_on(rulings, &(struct sample){ .stack = recording->task_stacks.items[kind],
						     .object = known->object })
		       ?: rulings_on(rulings, &(struct sample){ .stack = known->creator });
}

static struct wait_verdict judge_kind(const struct court *court, const struct rulings *rulings,
				      uint32_t kind)
{
	static struct opinion (*const in_order[])(const struct hearing *) = {
		by_object,
		by_place,
		by_name,
	};
	struct hearing hearing = hearing_of(court, kind);
	enum task_wait wait = hearing.stack->wait;
	enum ruling ruling = ruling_of(court->recording, rulings, kind);
	struct opinion opinion = { ruling ? EVIDENCE_USER : EVIDENCE_NONE, ruling == RULING_IDLE };

	if (!is_parked(hearing.stack))
		return (struct wait_verdict){ .reason = wait == TASK_RUNNING ? REASON_NONE
									     : REASON_WOKEN };
	for (size_t i = 0; i < ARRAY_SIZE(in_order) && !opinion.why; i++)
		opinion = in_order[i](&hearing);
	return (struct wait_verdict){ REASON_OTHER, opinion.idle,
				      .lock = !opinion.idle && wait == TASK_LOCK,
				      .why = opinion.why };
}

struct error *task_judge_init(struct task_judge *judge, struct profile *profile,
			      const struct rulings *rulings)
{
	const struct recording *recording = profile->recording;
	uint32_t kinds = intern_count(&recording->task_kinds);
	autofree uint32_t *family_of = xcalloc(kinds, sizeof(*family_of));

	*judge = (struct task_judge){ xcalloc(kinds, sizeof(*judge->stacks)),
				      xcalloc(kinds, sizeof(*judge->verdicts)) };
	for (uint32_t i = 0; i < kinds; i++)
		judge->stacks[i] = task_stack_read(recording, recording_task_kind(recording, i));

	struct court court = { recording, judge->stacks, .family_of = family_of };

	form_families(&court, kinds);

	struct error *error = recording_each_task(recording, count_tasks, &court);

	for (uint32_t i = 0; i < kinds; i++) {
		struct hearing hearing = hearing_of(&court, i);

		court.families.items[family_of[i]].has_home |= is_home(&hearing);
	}
	for (uint32_t i = 0; i < kinds; i++)
		judge->verdicts[i] = judge_kind(&court, rulings, i);
	vec_free(&court.families);
	profile->task_verdicts = judge->verdicts;
	return error;
}

void task_judge_free(struct task_judge *judge)
{
	free(take(judge->stacks));
	free(take(judge->verdicts));
}
