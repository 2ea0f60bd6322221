#include "profile/profile.h"

#include "bpf/weight.h"

/*
 * Chance can leave a group with a few times fewer samples than its time calls for. Far fewer means
 * that something was not sampled at all, and stretching the rest would blame the wrong stacks.
 */
#define MAX_STRETCH 4
#define STRETCH_ALLOWANCE_SAMPLES 8

struct sums {
	double left_ns[STATE_COUNT]; /* the exact total, less the exact waits */
	double left_waits;
	double estimated[STATE_COUNT];
	double lost_ns[STATE_COUNT];
	double estimated_waits;
	double running_samples; /* as many as the full rate would have given */
	double highest_threshold_ns;
};

struct group {
	struct sums sums;
	uint32_t part;
	struct thread_weights weights;
};

struct weigher {
	const struct recording *recording;
	struct sums *threads;
	uint32_t *group_of;
	VEC(struct group) groups;
};

struct wait_part profile_clip(struct wait_part whole, int64_t from_ns, int64_t to_ns)
{
	struct wait_part part = { MAX(whole.start_ns, from_ns), MIN(whole.end_ns, to_ns),
				  whole.ns };

	if (part.end_ns < part.start_ns)
		return (struct wait_part){ part.start_ns, part.start_ns, 0 };
	if (part.end_ns - part.start_ns < whole.end_ns - whole.start_ns)
		part.ns = whole.ns / (double)(whole.end_ns - whole.start_ns) *
			  (double)(part.end_ns - part.start_ns);
	return part;
}

struct weighed_wait profile_weigh_wait(const struct sample *wait, int64_t from_ns, int64_t to_ns)
{
	uint64_t length_ns = (uint64_t)(wait->end_ns - wait->start_ns);
	struct wait_weight weight =
		wait_weigh(wait->woken_ns - wait->start_ns, wait->end_ns - wait->woken_ns,
			   wait->threshold_ns, wait->flags & WAITED_DRAWN_BLOCKED ? 1 : 0);
	struct wait_part blocked = { wait->start_ns, wait->woken_ns, (double)weight.blocked_ns };
	struct wait_part runnable = { wait->woken_ns, wait->end_ns, (double)weight.runnable_ns };
	struct weighed_wait weighed = {
		.blocked = profile_clip(blocked, from_ns, to_ns),
		.runnable = profile_clip(runnable, from_ns, to_ns),
		.estimated = length_ns && length_ns < wait->threshold_ns,
	};

	if (!(wait->flags & WAITED_EARLIER) && wait->start_ns < to_ns && wait->end_ns > from_ns)
		weighed.count =
			weighed.estimated ? (double)wait->threshold_ns / (double)length_ns : 1;
	return weighed;
}

static void sum_wait(struct sums *sums, const struct thread *thread, const struct sample *wait)
{
	struct weighed_wait weighed =
		profile_weigh_wait(wait, thread->start_ns, thread->last.at_ns);

	if (weighed.estimated) {
		sums->estimated[wait->state] += weighed.blocked.ns;
		sums->estimated[STATE_RUNNABLE] += weighed.runnable.ns;
		sums->estimated_waits += weighed.count;
		sums->highest_threshold_ns =
			MAX(sums->highest_threshold_ns, (double)wait->threshold_ns);
	} else {
		sums->left_ns[wait->state] -= weighed.blocked.ns;
		sums->left_ns[STATE_RUNNABLE] -= weighed.runnable.ns;
		sums->left_waits -= weighed.count;
	}
}

static void sum_sample(void *context, const struct sample *sample)
{
	struct weigher *weigher = context;
	const struct thread *thread = &weigher->recording->threads.items[sample->thread];
	struct sums *sums = &weigher->threads[sample->thread];

	if (sample->kind == SAMPLE_WAIT) {
		sum_wait(sums, thread, sample);
	} else if (sample->kind == SAMPLE_LOST) {
		sums->lost_ns[sample->state] += (double)sample->amount;
	} else if (!sample->event && sample->start_ns <= thread->last.at_ns) {
		sums->estimated[STATE_RUNNING] += (double)sample->amount;
		sums->running_samples += 1U << sample->halvings;
	}
}

static void add_totals(struct sums *sums, const struct thread *thread)
{
	for (int state = 0; state < STATE_COUNT; state++)
		sums->left_ns[state] =
			MAX(sums->left_ns[state] + (double)thread->last.ns[state], 0);
	sums->left_waits = MAX(sums->left_waits + (double)thread->last.waits, 0);
}

static void add_to_group(struct sums *group, const struct sums *sums)
{
	for (int state = 0; state < STATE_COUNT; state++) {
		group->left_ns[state] += sums->left_ns[state];
		group->estimated[state] += sums->estimated[state];
		group->lost_ns[state] += sums->lost_ns[state];
	}
	group->left_waits += sums->left_waits;
	group->estimated_waits += sums->estimated_waits;
	group->running_samples += sums->running_samples;
	group->highest_threshold_ns = MAX(group->highest_threshold_ns, sums->highest_threshold_ns);
}

/*
 * A thread's own event misses a thread that runs only briefly, so no other's can stand in for it.
 */
static bool is_sampled_alone(const struct recording *recording, const struct thread *thread)
{
	const char *sampler =
		recording_text(recording, recording->parts.items[thread->part].mark.sampler);

	return strcmp(sampler, "cpu") != 0;
}

static void form_groups(struct weigher *weigher, bool for_running)
{
	cleanup(intern_free) struct intern keys = { 0 };

	for (size_t i = 0; i < weigher->recording->threads.count; i++) {
		const struct thread *thread = &weigher->recording->threads.items[i];
		bool alone = for_running && is_sampled_alone(weigher->recording, thread);
		uint32_t key[] = { thread->part, thread->pid, thread->last.name,
				   alone ? i + 1 : 0 };
		struct group *group =
			vec_at(&weigher->groups,
			       weigher->group_of[i] = intern_add(&keys, key, sizeof(key)));

		group->part = thread->part;
		add_to_group(&group->sums, &weigher->threads[i]);
	}
}

static double ratio(double part, double whole)
{
	return whole > 0 ? part / whole : 0;
}

static double interval_of(const struct weigher *weigher, const struct group *group)
{
	return (double)weigher->recording->parts.items[group->part].info.sample_interval_ns;
}

/* Running time beyond what the group's samples stand for. */
static double running_deficit_ns(const struct weigher *weigher, const struct group *group)
{
	return MAX(group->sums.left_ns[STATE_RUNNING] -
			   group->sums.running_samples * interval_of(weigher, group),
		   0);
}

/* A ring does not say whose samples it lost, so they go to the groups that lack some. */
static void share_out_lost_samples(struct weigher *weigher)
{
	autofree double *deficits_ns = xcalloc(weigher->recording->parts.count, sizeof(double));

	vec_each(group, &weigher->groups)
		deficits_ns[group->part] += running_deficit_ns(weigher, group);
	vec_each(group, &weigher->groups) {
		const struct mark *mark = &weigher->recording->parts.items[group->part].mark;
		double lost_ns = (double)mark->lost_samples * interval_of(weigher, group);

		group->weights.lost_ns[STATE_RUNNING] =
			running_deficit_ns(weigher, group) *
			MIN(ratio(lost_ns, deficits_ns[group->part]), 1);
	}
}

/* The most time that a group's samples of one state may be made to stand for. */
static double stretch_limit_ns(const struct weigher *weigher, const struct group *group, int state)
{
	const struct sums *sums = &group->sums;
	double interval_ns = interval_of(weigher, group);

	if (sums->estimated[state] <= 0)
		return 0;
	if (state != STATE_RUNNING)
		return MAX_STRETCH * sums->estimated[state] +
		       STRETCH_ALLOWANCE_SAMPLES * sums->highest_threshold_ns;
	if (interval_ns <= 0)
		return sums->left_ns[state];
	return (MAX_STRETCH * sums->running_samples + STRETCH_ALLOWANCE_SAMPLES) * interval_ns;
}

/* If waits were lost, those that the samples do not account for are taken to be the lost ones. */
static void weigh_counts(const struct sums *sums, struct thread_weights *weights)
{
	double lost_ns = 0;

	for (int state = 0; state < STATE_COUNT; state++)
		lost_ns += sums->lost_ns[state];

	double lost = lost_ns > 0 ? MAX(sums->left_waits - sums->estimated_waits, 0) : 0;

	weights->lost_waits_per_ns = ratio(lost, lost_ns);
	weights->waits_scale = ratio(sums->left_waits - lost, sums->estimated_waits);
	weights->unsampled_waits = sums->estimated_waits > 0 ? 0 : sums->left_waits - lost;
}

static void weigh_group(const struct weigher *weigher, struct group *group)
{
	struct thread_weights *weights = &group->weights;
	const struct sums *sums = &group->sums;

	for (int state = 0; state < STATE_COUNT; state++) {
		double left_ns = sums->left_ns[state];
		double lost_ns = MIN(sums->lost_ns[state], left_ns);

		weights->lost_scale[state] = ratio(lost_ns, sums->lost_ns[state]);
		left_ns -= lost_ns;
		weights->lost_ns[state] = MIN(weights->lost_ns[state], left_ns);
		left_ns -= weights->lost_ns[state];

		double sampled_ns = MIN(left_ns, stretch_limit_ns(weigher, group, state));

		weights->scale[state] = ratio(sampled_ns, sums->estimated[state]);
		if (lost_ns > 0)
			weights->lost_ns[state] += left_ns - sampled_ns;
		else
			weights->unsampled_ns[state] = left_ns - sampled_ns;
	}
	weigh_counts(sums, weights);
}

/* Time without a stack goes to each thread in proportion to what it has left over. */
static struct thread_weights share_of(const struct group *group, const struct sums *sums)
{
	struct thread_weights weights = group->weights;

	for (int state = 0; state < STATE_COUNT; state++) {
		double share = ratio(sums->left_ns[state], group->sums.left_ns[state]);

		weights.unsampled_ns[state] *= share;
		weights.lost_ns[state] *= share;
	}
	weights.unsampled_waits *= ratio(sums->left_waits, group->sums.left_waits);
	return weights;
}

static void weigh_threads(struct weigher *weigher, bool for_running, struct thread_weights *weights)
{
	form_groups(weigher, for_running);
	share_out_lost_samples(weigher);
	vec_each(group, &weigher->groups)
		weigh_group(weigher, group);
	for (size_t i = 0; i < weigher->recording->threads.count; i++)
		weights[i] = share_of(&weigher->groups.items[weigher->group_of[i]],
				      &weigher->threads[i]);
	vec_free(&weigher->groups);
}

struct error *profile_init(struct profile *profile, const struct recording *recording)
{
	size_t threads = recording->threads.count;
	autofree struct sums *sums = xcalloc(threads, sizeof(*sums));
	autofree uint32_t *group_of = xcalloc(threads, sizeof(*group_of));
	autofree struct thread_weights *running = xcalloc(threads, sizeof(*running));
	struct weigher weigher = { .recording = recording, .threads = sums, .group_of = group_of };

	*profile = (struct profile){ recording,
				     .threads = xcalloc(threads, sizeof(*profile->threads)) };
	TRY(recording_each_sample(recording, sum_sample, &weigher));
	for (size_t i = 0; i < threads; i++)
		add_totals(&sums[i], &recording->threads.items[i]);
	weigh_threads(&weigher, false, profile->threads);
	weigh_threads(&weigher, true, running);
	for (size_t i = 0; i < threads; i++) {
		struct thread_weights *weights = &profile->threads[i];

		weights->scale[STATE_RUNNING] = running[i].scale[STATE_RUNNING];
		weights->unsampled_ns[STATE_RUNNING] = running[i].unsampled_ns[STATE_RUNNING];
		weights->lost_ns[STATE_RUNNING] = running[i].lost_ns[STATE_RUNNING];
	}
	return NULL;
}

void profile_free(struct profile *profile)
{
	path_free(&profile->path);
	free(take(profile->threads));
}
