#include "analysis/habits.h"

#include "profile/profile.h"

#define MAX_VISITS (1U << 17)
/* Short of a half, because in doubt a wait stays visible. */
#define SCARCE_SHARE 0.25
#define NEVER INT64_MIN

struct pair {
	uint64_t who; /* a lineage or a group */
	uint64_t where;
};

struct learner {
	struct habits *habits;
	const struct clue_source *source;
	struct intern haunt_keys;
	struct intern queuer_keys;	 /* each thread with each futex that it has waited on */
	VEC(int64_t) queuer_supplied_ns; /* for each of those, as in a visit */
	struct arrivals {
		int64_t client_ns;
		int64_t work_ns;      /* from a client or from a queue */
	} * arrivals;		      /* by lineage: when it last stopped waiting for these */
	int64_t *futex_busy_until_ns; /* by object */
};

static uint64_t mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 29;
}

uint64_t habits_function_path(const struct habits *habits, uint32_t stack)
{
	const struct recording *recording = habits->recording;
	const struct frame *frame = recording_leaf(recording, stack);
	uint64_t callers = mix(habits->paths[recording_caller(recording, stack)],
			       recording->files.items[frame->file].path + 1);

	return mix(callers, frame->name_count ? recording->names.items[frame->first_name].function
					      : frame->function_start);
}

/* Generated code moves as it is compiled again, so only its names and lines count. */
static void hash_paths(struct habits *habits)
{
	const struct recording *recording = habits->recording;

	habits->paths = xcalloc(recording->stacks.count, sizeof(*habits->paths));
	for (uint32_t stack = 1; stack < recording->stacks.count; stack++) {
		const struct frame *frame = recording_leaf(recording, stack);
		uint64_t *path = &habits->paths[stack];

		if (frame->kind == FRAME_USER)
			*path = mix(habits_function_path(habits, stack), frame->address);
		else if (frame->kind == FRAME_JIT && frame->name_count)
			*path = mix(habits_function_path(habits, stack),
				    recording->names.items[frame->first_name].line);
		else
			*path = habits->paths[recording_caller(recording, stack)];
	}
}

static uint32_t add_within_limit(struct intern *table, struct pair key)
{
	return intern_count(table) < MAX_VISITS ? intern_add(table, &key, sizeof(key))
						: intern_find(table, &key, sizeof(key));
}

/* The pointer holds until the next call. */
static struct visit *visit_of(struct learner *learner, uint32_t thread, uint32_t stack)
{
	struct habits *habits = learner->habits;
	uint32_t id = add_within_limit(
		&habits->visit_keys,
		(struct pair){ habits->cast.lineage_of[thread], habits->paths[stack] });

	if (id == INTERN_NONE)
		return NULL;
	if (id == habits->visits.count)
		vec_push(&habits->visits, (struct visit){ .thread = thread, .supplied_ns = NEVER });
	return vec_at(&habits->visits, id);
}

static struct haunt *enter(struct learner *learner, struct visit *visit, const struct sample *wait)
{
	struct habits *habits = learner->habits;
	const struct cast *cast = &habits->cast;
	const struct lineage *lineage = &cast->lineages.items[cast->lineage_of[wait->thread]];
	struct pair key = { cast->group_of[wait->thread], habits->paths[wait->stack] };

	if (!visit->waited)
		visit->haunt = intern_add(&learner->haunt_keys, &key, sizeof(key));

	struct haunt *haunt = vec_at(&habits->haunts, visit->haunt);

	if (visit->waited) {
		haunt->revisited |= !(wait->flags & WAITED_EARLIER);
	} else {
		haunt->stack = wait->stack;
		haunt->threads++;
		haunt->life_ns += (double)(lineage->end_ns - lineage->start_ns);
	}
	visit->waited = true;
	return haunt;
}

/* The time that the thread's last chain of wake-ups on this futex began, or NULL. */
static int64_t *queuer_of(struct learner *learner, uint32_t thread, uint32_t object, bool add)
{
	struct pair key = { learner->habits->cast.lineage_of[thread], object };

	if (!object || recording_object(learner->habits->recording, object)->many)
		return NULL;

	uint32_t id = add ? add_within_limit(&learner->queuer_keys, key)
			  : intern_find(&learner->queuer_keys, &key, sizeof(key));

	return id == INTERN_NONE ? NULL : vec_at(&learner->queuer_supplied_ns, id);
}

/*
 * In a cascade, as with a scarce resource, each waiter is woken by an earlier one. But a cascade is
 * over moments after an outsider began it, so only the waiting since then counts as held.
 * Returns when the chain began.
 */
static int64_t trace_refill(struct learner *learner, const struct sample *wait,
			    const struct clues *clues, struct haunt *haunt,
			    struct wait_part blocked)
{
	const struct arrivals *arrivals =
		&learner->arrivals[learner->habits->cast.lineage_of[clues->waker]];
	const int64_t *queuer = queuer_of(learner, clues->waker, wait->object, false);
	struct visit *waker = visit_of(learner, clues->waker, wait->stack);

	if (!waker)
		return blocked.end_ns;

	int64_t arrived_ns = clues->mutex ? arrivals->work_ns : arrivals->client_ns;
	int64_t chain_ns = MAX(waker->supplied_ns, queuer ? *queuer : NEVER);
	int64_t since_ns = MAX(chain_ns, arrived_ns);
	double held_ns = profile_clip(blocked, since_ns, INT64_MAX).ns;

	if (waker->waited || queuer || clues->mutex) {
		haunt->held_ns += held_ns;
		return since_ns;
	}
	waker->held_ns += held_ns;
	return blocked.end_ns;
}

static void learn_futex(struct learner *learner, const struct sample *wait,
			const struct clues *clues, struct haunt *haunt, struct wait_part blocked)
{
	int64_t supplied_ns = clues->waker == NO_THREAD
				      ? blocked.end_ns
				      : trace_refill(learner, wait, clues, haunt, blocked);
	int64_t *queuer = queuer_of(learner, wait->thread, wait->object, true);

	visit_of(learner, wait->thread, wait->stack)->supplied_ns = supplied_ns;
	if (queuer) {
		*queuer = supplied_ns;
		haunt->shared |= blocked.start_ns < learner->futex_busy_until_ns[wait->object];
		learner->futex_busy_until_ns[wait->object] = blocked.end_ns;
	}
}

/* Sleeps, joins and waits for children are as often a part of the work as the pause after it. */
static bool can_be_home(const struct clues *clues)
{
	if (clues_say_client(clues) || clues->traits & TRAIT_LISTENING)
		return true;
	if (clues->mutex || clues->for_child ||
	    clues->traits & (TRAIT_LOCK | TRAIT_REQUEST | TRAIT_JOIN | TRAIT_CALLBACK))
		return false;
	if (clues->reason == REASON_POLL)
		return clues->traits & TRAIT_EVENT_LOOP || clues->object != OBJECT_PEER;
	return clues->traits & (TRAIT_CONDITION | TRAIT_SEMAPHORE | TRAIT_QUEUE | TRAIT_WORK_LOOP);
}

static void note_waker(const struct recording *recording, const struct sample *wait,
		       struct haunt *haunt, double ns)
{
	const struct thread *waiter = &recording->threads.items[wait->thread];
	uint32_t waker_pid = recording->threads.items[wait->waker.thread].pid;

	haunt->woken_ns += ns;
	haunt->fed_ns += waker_pid == waiter->pid || waker_pid == waiter->parent_pid ? ns : 0;
	haunt->longest_woken_ns = MAX(haunt->longest_woken_ns, wait->woken_ns - wait->start_ns);
}

/* The blocked part of the wait that lies in the thread's period, on the common timeline. */
static struct wait_part blocked_part(const struct recording *recording, const struct sample *wait)
{
	const struct thread *thread = &recording->threads.items[wait->thread];
	int64_t offset_ns = recording_part_of(recording, wait->thread)->offset_ns;
	struct wait_part part =
		profile_weigh_wait(wait, thread->start_ns, thread->last.at_ns).blocked;

	return (struct wait_part){ part.start_ns + offset_ns, part.end_ns + offset_ns, part.ns };
}

static void learn_wait(void *context, const struct sample *wait)
{
	struct learner *learner = context;
	const struct cast *cast = &learner->habits->cast;

	if (wait->kind != SAMPLE_WAIT || wait->state != STATE_SLEEPING)
		return;

	struct clues clues = clues_of(learner->source, wait);
	bool matters = clues.for_work && clues.reason != REASON_TIMER;
	struct visit *visit = matters ? visit_of(learner, wait->thread, wait->stack) : NULL;

	if (!visit)
		return;

	uint32_t lineage = cast->lineage_of[wait->thread];
	struct wait_part blocked = blocked_part(cast->recording, wait);
	struct haunt *haunt = enter(learner, visit, wait);
	bool from_client = clues_say_client(&clues) || clues.traits & TRAIT_LISTENING;

	haunt->ns += blocked.ns;
	haunt->for_work_ns += can_be_home(&clues) ? blocked.ns : 0;
	haunt->mutex |= clues.mutex && !(clues.traits & TRAIT_CONDITION);
	haunt->occupied |= clues.unended && cast->lineages.items[lineage].last == wait->thread;
	if (clues.waker != NO_THREAD)
		note_waker(cast->recording, wait, haunt, blocked.ns);
	/* Taking a condition's mutex back says nothing of who brings the condition about. */
	if (clues.reason == REASON_FUTEX && !(clues.mutex && clues.traits & TRAIT_CONDITION))
		learn_futex(learner, wait, &clues, haunt, blocked);
	if (from_client)
		learner->arrivals[lineage].client_ns = blocked.end_ns;
	if (from_client || clues.traits & TRAIT_QUEUE) {
		learner->arrivals[lineage].work_ns = blocked.end_ns;
		haunt->takes_work |= clues.object != OBJECT_CLIENT;
	}
}

struct error *habits_learn(struct habits *habits, const struct clue_source *source)
{
	const struct recording *recording = source->recording;
	autofree struct arrivals *arrivals = xcalloc(recording->threads.count, sizeof(*arrivals));
	autofree int64_t *busy_until_ns = xcalloc(recording->objects.count, sizeof(int64_t));
	struct learner learner = { habits, source, .arrivals = arrivals,
				   .futex_busy_until_ns = busy_until_ns };

	*habits = (struct habits){ .recording = recording };
	cast_init(&habits->cast, recording);
	hash_paths(habits);

	struct error *error = recording_each_sample(recording, learn_wait, &learner);

	vec_each(visit, &habits->visits)
		if (visit->waited)
			vec_at(&habits->haunts, visit->haunt)->held_ns += visit->held_ns;
	intern_free(&learner.haunt_keys);
	intern_free(&learner.queuer_keys);
	vec_free(&learner.queuer_supplied_ns);
	return error;
}

const struct visit *habits_visit(const struct habits *habits, const struct sample *wait)
{
	struct pair key = { habits->cast.lineage_of[wait->thread], habits->paths[wait->stack] };
	uint32_t id = intern_find(&habits->visit_keys, &key, sizeof(key));

	return id != INTERN_NONE && habits->visits.items[id].waited ? &habits->visits.items[id]
								    : NULL;
}

bool haunt_is_scarce(const struct haunt *haunt)
{
	return haunt->held_ns > SCARCE_SHARE * haunt->ns;
}

void habits_free(struct habits *habits)
{
	cast_free(&habits->cast);
	free(take(habits->paths));
	vec_free(&habits->haunts);
	vec_free(&habits->visits);
	intern_free(&habits->visit_keys);
}
