/* Tells what threads did, wait by wait, and analyses it. Times are in milliseconds. */
#pragma once

#include "export/report.h"
#include "export/text/summary.h"
#include "synthetic.h"

#define STORY_THREADS 256
#define MS(ms) ((int64_t)((ms)*1e6))

#define IN_LIBC(name) ";" name "@/lib/libc.so.6"
#define ON_MUTEX IN_LIBC("pthread_mutex_lock") ";futex_wait_[k]"
#define ON_CONDITION IN_LIBC("pthread_cond_wait") ";futex_wait_[k]"
#define ON_TIMER IN_LIBC("nanosleep") ";do_nanosleep_[k]"
#define ON_DISK IN_LIBC("fsync") ";io_schedule_[k]"

struct story {
	struct recorder *recorder;
	struct thread_status statuses[STORY_THREADS];
	uint32_t threads;
	struct view view;
	struct recording recording;
	struct report report;
};

static inline void story_begin(struct story *story)
{
	*story = (struct story){ synthetic_begin(), .view = VIEW_OF_EVERYTHING };
}

static inline uint32_t story_thread(struct story *story, const char *name)
{
	uint32_t id = story->threads++;

	story->statuses[id].name = recorder_string(story->recorder, name);
	return recorder_thread(story->recorder,
			       (struct thread){ .pid = 1, .tid = id + 1, .identity = id + 1 });
}

static inline struct waker story_waker(struct story *story, uint32_t thread, const char *stack)
{
	return (struct waker){ WAKER_THREAD, thread, 0, synthetic_stack(story->recorder, stack) };
}

/* Waits are told in the order of their ends. `wait` gives whatever else is known of it. */
static inline void story_wait(struct story *story, uint32_t thread, const char *stack,
			      double from_ms, double to_ms, struct sample wait)
{
	struct thread_status *status = &story->statuses[thread];

	wait.thread = thread;
	wait.stack = synthetic_stack(story->recorder, stack);
	wait.start_ns = MS(from_ms);
	wait.woken_ns = wait.end_ns = MS(to_ms);
	wait.state = wait.state ?: STATE_SLEEPING;
	status->ns[wait.state] += wait.end_ns - wait.start_ns;
	status->waits++;
	if (wait.flags & WAITED_OPEN) {
		status->has_open_wait = true;
		status->open_wait = wait;
		status->state = wait.state;
	} else {
		recorder_sample(story->recorder, wait);
	}
}

static inline void story_run(struct story *story, uint32_t thread, const char *stack,
			     double from_ms, double to_ms)
{
	struct sample sample = { SAMPLE_EVENT, thread,
				 .stack = synthetic_stack(story->recorder, stack),
				 .amount = SYNTHETIC_INTERVAL_NS };

	for (sample.start_ns = MS(from_ms + 2.5); sample.start_ns < MS(to_ms);
	     sample.start_ns += SYNTHETIC_INTERVAL_NS)
		recorder_sample(story->recorder, sample);
	story->statuses[thread].ns[STATE_RUNNING] += MS(to_ms - from_ms);
}

static inline const struct findings *story_end(struct story *story, double at_ms)
{
	for (uint32_t thread = 0; thread < story->threads; thread++) {
		story->statuses[thread].at_ns = MS(at_ms);
		recorder_status(story->recorder, thread, story->statuses[thread]);
	}
	synthetic_open(story->recorder, (struct mark){ .at_ns = MS(at_ms) }, &story->recording);
	assert_ok(report_init(&story->report, &story->recording, &story->view, false));
	report_await_findings(&story->report);
	return &story->report.findings;
}

static inline void story_free(struct story *story)
{
	report_free(&story->report);
	recording_free(&story->recording);
}

static inline char *story_summary(struct story *story)
{
	char *text = NULL;
	size_t bytes;
	FILE *out = open_memstream(&text, &bytes);

	summary_write_text(out, &story->report);
	fclose(out);
	return text;
}

static inline void assert_route(struct story *story, const struct route *route, const char *wanted)
{
	autofree char *text = report_route(&story->report, route);

	assert_string_equal(text, wanted);
}

/* The site that a lone wait on this stack makes. */
static inline const struct site *story_of_one_wait(struct story *story, const char *stack,
						   struct sample wait)
{
	story_begin(story);
	story_wait(story, story_thread(story, "one"), stack, 10, 90, wait);

	const struct findings *findings = story_end(story, 100);

	assert_int_equal(findings->sites.count, 1);
	return findings->sites.items;
}
