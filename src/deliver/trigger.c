#include "deliver/trigger.h"

#include "analysis/analysis.h"
#include "base/log.h"
#include "base/units.h"

/* Beside those that a stall spans: one for where its start falls, and the neighbour before it. */
#define EXTRA_PERIODS 2

static void drop_oldest(struct trigger *trigger)
{
	struct held_period *held = trigger->held.items;

	spool_close(&held->spool);
	memmove(held, held + 1, --trigger->held.count * sizeof(*held));
}

static bool is_listed(const tid_list *tids, uint32_t tid)
{
	vec_each(each, tids)
		if (*each == tid)
			return true;
	return false;
}

static bool never_blocked(const struct thread *thread)
{
	for (int state = 0; state < STATE_COUNT; state++)
		if (state != STATE_RUNNING && state != STATE_RUNNABLE && thread->last.ns[state])
			return false;
	return !thread->last.ended;
}

/* The analysis knows a spell by its start, which a long one leaves behind in a dropped period. */
static void follow_spells(struct trigger *trigger, const struct recording *recording)
{
	autovec tid_list before = trigger->running;
	size_t newest = trigger->held.count - 1;

	trigger->running = (tid_list){ 0 };
	trigger->held.items[newest].stalled = before.count;
	vec_each(thread, &recording->threads)
		if (thread->part == newest && is_listed(&before, thread->tid) &&
		    never_blocked(thread))
			vec_push(&trigger->running, thread->tid);
}

static void take_stall(struct trigger *trigger, const struct recording *recording,
		       const struct stall *stall)
{
	uint32_t tid = recording->threads.items[stall->thread].tid;
	int64_t end_ns = stall->start_ns + stall->length_ns;
	bool is_open = end_ns >= recording->duration_ns, is_news = true;

	for (size_t i = 0; i < trigger->held.count; i++) {
		const struct part *part = &recording->parts.items[i];

		if (end_ns <= part->offset_ns ||
		    stall->start_ns >= part->offset_ns + part->duration_ns)
			continue;
		is_news &= !trigger->held.items[i].stalled;
		trigger->held.items[i].stalled = true;
	}
	if (is_open && stall->reason == REASON_NONE && !is_listed(&trigger->running, tid))
		vec_push(&trigger->running, tid);
	if (is_news)
		log_info("%s (tid %u) stalled for %s%s", recording_text(recording, stall->name),
			 tid, units_duration((double)stall->length_ns).text,
			 is_open ? " so far" : "");
	trigger->has_fired = true;
}

static struct error *find_stalls(struct trigger *trigger, const struct recording *recording,
				 struct view view)
{
	cleanup(profile_free) struct profile profile = { 0 };
	cleanup(idle_judge_free) struct idle_judge judge = { 0 };
	cleanup(findings_free) struct findings findings = { 0 };

	view.from_ns = 0;
	view.to_ns = INT64_MAX;
	view.weight = WEIGHT_TIME;
	view.tasks = view.critical_path = false;
	follow_spells(trigger, recording);
	TRY(profile_init(&profile, recording));
	TRY(idle_judge_init(&judge, &profile, &view));
	TRY(analysis_run(&profile, &judge, &view, &findings));
	vec_each(stall, &findings.stalls)
		if ((uint64_t)stall->length_ns >= trigger->stall_ns)
			take_stall(trigger, recording, stall);
	return NULL;
}

struct error *trigger_add(struct trigger *trigger, struct spool spool, uint64_t began_unix_ns,
			  const struct view *view)
{
	cleanup(recording_free) struct recording recording;

	recording_init(&recording);
	if (trigger->held.count == howmany(trigger->stall_ns, trigger->every_ns) + EXTRA_PERIODS)
		drop_oldest(trigger);
	vec_push(&trigger->held, (struct held_period){ spool, .began_unix_ns = began_unix_ns });
	vec_each(period, &trigger->held)
		TRY(recording_load(&recording, spool_share(period->spool), "a period", false));
	recording_lay_out(&recording);
	if (!view->native)
		recording_hide_interpreters(&recording);
	return find_stalls(trigger, &recording, *view);
}

const struct held_period *trigger_release(struct trigger *trigger)
{
	struct held_period *held = trigger->held.items;

	for (size_t i = 0; i < trigger->held.count; i++) {
		bool wanted = held[i].stalled || (i && held[i - 1].stalled) ||
			      (i + 1 < trigger->held.count && held[i + 1].stalled);

		if (wanted && !held[i].released) {
			held[i].released = true;
			return &held[i];
		}
	}
	return NULL;
}

void trigger_free(struct trigger *trigger)
{
	vec_each(period, &trigger->held)
		spool_close(&period->spool);
	vec_free(&trigger->held);
	vec_free(&trigger->running);
}
