#include "export/trace/tracks.h"

/* PID_MAX_LIMIT: the kernel's IDs are all lower. */
#define FIRST_SPARE_ID (1U << 22)
/* Merged recordings are placed by the time of day, so consecutive ones may overlap a little. */
#define OVERLAP_TOLERANCE_NS ((int64_t)NS_PER_MS)

struct process_key {
	uint32_t host;
	uint32_t boot_id;
	uint32_t pid;
	uint32_t lane; /* tells apart simultaneous recordings of one thread */
};

struct track_key {
	struct process_key process;
	uint32_t tid;
};

struct life {
	uint32_t thread;
	int64_t start_ns;
	int64_t end_ns;
};

struct planner {
	const struct recording *recording;
	struct tracks *tracks;
	struct intern track_keys;
	struct intern process_keys;
	VEC(uint32_t) leaders; /* a track for each process */
	struct intern pids;
	struct intern tids;
};

static uint32_t claim_id(struct planner *planner, struct intern *taken, uint32_t id)
{
	/* Perfetto keeps 0 for the idle task. */
	if (!id || id >= FIRST_SPARE_ID || intern_find(taken, &id, sizeof(id)) != INTERN_NONE)
		return planner->tracks->next_spare_id++;
	intern_add(taken, &id, sizeof(id));
	return id;
}

static void add_track(struct planner *planner, const struct track_key *key)
{
	struct tracks *tracks = planner->tracks;
	uint32_t process = intern_add(&planner->process_keys, &key->process, sizeof(key->process));
	uint32_t index = (uint32_t)tracks->all.count;
	struct track *track = vec_at(&tracks->all, index);
	bool first = process == planner->leaders.count;
	uint32_t *leader = vec_at(&planner->leaders, process);

	track->tid = claim_id(planner, &planner->tids, key->tid);
	track->pid = first ? claim_id(planner, &planner->pids, key->process.pid)
			   : tracks->all.items[*leader].pid;
	if (!first && key->tid != key->process.pid)
		return;
	if (!first)
		tracks->all.items[*leader].leads = false;
	track->leads = true;
	*leader = index;
}

static void place(struct planner *planner, const struct life *life)
{
	const struct thread *thread = &planner->recording->threads.items[life->thread];
	const struct run_info *info = &recording_part_of(planner->recording, life->thread)->info;
	struct track_key key = { { info->host, info->boot_id, thread->pid, 0 }, thread->tid };
	struct tracks *tracks = planner->tracks;

	for (;; key.process.lane++) {
		uint32_t index = intern_add(&planner->track_keys, &key, sizeof(key));
		bool is_new = index == tracks->all.count;

		if (is_new)
			add_track(planner, &key);

		struct track *track = &tracks->all.items[index];

		if (!is_new && track->end_ns - OVERLAP_TOLERANCE_NS > life->start_ns)
			continue;
		tracks->placements[life->thread] = (struct placement){ index, track->end_ns, true };
		track->end_ns = MAX(track->end_ns, life->end_ns);
		track->latest = thread;
		return;
	}
}

static int earliest_first(const void *left, const void *right)
{
	const struct life *a = left, *b = right;

	return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->thread, b->thread);
}

void tracks_init(struct tracks *tracks, const struct profile *profile, const struct view *view)
{
	const struct recording *recording = profile->recording;
	struct planner planner = { .recording = recording, .tracks = tracks };
	autovec VEC(struct life) lives = { 0 };

	*tracks = (struct tracks){
		.placements = xcalloc(recording->threads.count, sizeof(*tracks->placements)),
		.next_spare_id = FIRST_SPARE_ID,
	};
	for (uint32_t i = 0; i < recording->threads.count; i++) {
		const struct thread *thread = &recording->threads.items[i];
		int64_t offset_ns = recording_part_of(recording, i)->offset_ns;
		struct life life = { i, thread->start_ns + offset_ns,
				     thread->last.at_ns + offset_ns };

		if (life.start_ns <= view->to_ns && life.end_ns >= view->from_ns &&
		    spans_show_thread(profile, view, i))
			vec_push(&lives, life);
	}
	vec_sort(&lives, earliest_first);
	vec_each(life, &lives)
		place(&planner, life);
	intern_free(&planner.track_keys);
	intern_free(&planner.process_keys);
	vec_free(&planner.leaders);
	intern_free(&planner.pids);
	intern_free(&planner.tids);
}

void tracks_free(struct tracks *tracks)
{
	vec_free(&tracks->all);
	free(tracks->placements);
}
