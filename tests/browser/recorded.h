/*
 * Turns folded stacks into a recording. Each thread's lines happen one after another, from time 0.
 * After its state, a line may have "--", a waker's frames from the root, and the waker's name.
 * Before its state, it may have an object: "[on NAME]". A thread "pool|job" is called "job" for
 * now.
 */
#pragma once

#include <stdio.h>
#include <sys/mman.h>

#include "base/text.h"
#include "recording/recorder.h"
#include "recording/recording.h"

#define INTERVAL_US 5000

struct script {
	struct recorder *recorder;
	bool counts; /* the numbers are occurrences of the second event, not microseconds */
	struct intern thread_names;
	VEC(struct thread_status) threads;
	struct intern frame_texts;
	VEC(uint32_t) frames;
};

static inline void require(struct error *error)
{
	if (error) {
		fprintf(stderr, "fixture: %s\n", error->message);
		abort();
	}
}

static inline int state_of(const char *name)
{
	for (int state = 0; *name == '[' && state < STATE_COUNT; state++) {
		autofree char *bracketed = xasprintf("[%s]", state_name(state));

		if (!strcmp(name, bracketed))
			return state;
	}
	return -1;
}

static inline uint32_t script_name(struct script *script, const char *text)
{
	const char *suffix = strstr(text, "_[");
	autofree char *name = xasprintf("%.*s", (int)(suffix ? suffix - text : INT_MAX), text);

	return recorder_string(script->recorder, name);
}

/* A frame that ends as "read_[@io.c:12]" does has that file and line. */
static inline void script_source(struct script *script, const char *text, struct frame_name *name)
{
	const char *mark = strstr(text, "_[@"), *colon = strrchr(text, ':');

	if (!mark || !colon || colon < mark)
		return;

	const char *start = mark + strlen("_[@");
	autofree char *file = xasprintf("%.*s", (int)(colon - start), start);

	name->source = recorder_string(script->recorder, file);
	name->line = (uint32_t)strtoul(colon + 1, NULL, 10);
}

/* `inlined` may be NULL. */
static inline uint32_t script_frame(struct script *script, const char *text, const char *inlined)
{
	autofree char *key = xasprintf("%s;%s", text, inlined ?: "");
	uint32_t id = intern_string(&script->frame_texts, key);
	enum frame_kind kind = text_ends(text, "_[k]")	 ? FRAME_KERNEL
			       : text_ends(text, "_[j]") ? FRAME_JIT
							 : FRAME_USER;

	if (id == script->frames.count) {
		struct frame_names names = { .count = inlined ? 2 : 1 };

		names.frame = recorder_frame(script->recorder, kind, 0, 0);
		names.names[0].function = script_name(script, text);
		names.names[1].function = script_name(script, inlined ?: "");
		script_source(script, text, &names.names[0]);
		recorder_names(script->recorder, &names);
		vec_push(&script->frames, names.frame);
	}
	return script->frames.items[id];
}

static inline uint32_t script_stack(struct script *script, char **words, size_t count)
{
	uint32_t stack = EMPTY_STACK;

	for (size_t i = 0; i < count; i++) {
		const char *text = words[i];
		bool inlines = i + 1 < count && text_ends(words[i + 1], "_[i]");

		stack = recorder_stack(script->recorder, stack,
				       script_frame(script, text, inlines ? words[++i] : NULL));
	}
	return stack;
}

static inline uint32_t script_thread(struct script *script, const char *name)
{
	uint32_t id = intern_string(&script->thread_names, name);

	if (id == script->threads.count) {
		struct thread_status status = { .name = recorder_string(script->recorder, name),
						.ended = true };

		recorder_thread(script->recorder, (struct thread){ .pid = 1,
								   .tid = id + 1,
								   .identity = id + 1,
								   .last = status });
		vec_push(&script->threads, status);
	}
	return id;
}

static inline void script_play(struct script *script, struct sample sample, uint64_t number)
{
	struct thread_status *status = &script->threads.items[sample.thread];
	uint64_t ns = script->counts ? NS_PER_MS : number * NS_PER_US;

	sample.start_ns = status->at_ns;
	status->at_ns += (int64_t)ns;
	status->ns[sample.state] += ns;
	sample.end_ns = status->at_ns;
	sample.woken_ns = sample.state == STATE_RUNNABLE ? sample.start_ns : sample.end_ns;
	if (sample.state == STATE_RUNNING) {
		sample.kind = SAMPLE_EVENT;
		sample.start_ns = sample.woken_ns = sample.end_ns;
		sample.event = script->counts;
		sample.amount = script->counts ? number : ns;
	} else {
		status->waits++;
	}
	recorder_sample(script->recorder, sample);
}

static inline void script_add(struct script *script, char *line, uint64_t number)
{
	autovec VEC(char *) words = { 0 };
	struct sample sample = { .kind = SAMPLE_WAIT, .state = STATE_RUNNING };
	size_t state_at = 1;

	char *alias = *vec_push(&words, strsep(&line, ";"));

	sample.thread = script_thread(script, strsep(&alias, "|"));
	if (alias) {
		sample.name = recorder_string(script->recorder, alias);
		recorder_alias(script->recorder, sample.thread, sample.name);
	}
	while (line)
		vec_push(&words, strsep(&line, ";"));
	while (state_at < words.count && state_of(words.items[state_at]) < 0)
		state_at++;
	if (state_at < words.count)
		sample.state = (uint32_t)state_of(words.items[state_at]);

	const char *last = words.items[state_at - 1];

	if (text_starts(last, "[on ")) {
		autofree char *name = xasprintf("%.*s", (int)(strlen(last) - strlen("[on ]")),
						last + strlen("[on "));

		sample.object = recorder_object(
			script->recorder,
			(struct object){ OBJECT_FILE,
					 .name = recorder_string(script->recorder, name) });
	}
	sample.stack =
		script_stack(script, words.items + 1, state_at - 1 - (sample.object != NO_OBJECT));
	if (state_at + 2 < words.count) {
		sample.waker.kind = WAKER_THREAD;
		sample.waker.thread = script_thread(script, words.items[words.count - 1]);
		sample.waker.stack = script_stack(script, words.items + state_at + 2,
						  words.count - state_at - 3);
	}
	/* A sample of running cannot stand for much more than its interval. */
	for (; !script->counts && sample.state == STATE_RUNNING && number > INTERVAL_US;
	     number -= INTERVAL_US)
		script_play(script, sample, INTERVAL_US);
	script_play(script, sample, number);
}

/* `event` is NULL for time. */
static inline struct script script_begin(const char *event)
{
	struct recorder *recorder = recorder_new(memfd_create("fixture", 0));
	struct run_info info = { .sample_interval_ns = INTERVAL_US * NS_PER_US, .event_count = 2 };

	info.events[0] = recorder_string(recorder, "cpu-clock");
	info.events[1] = recorder_string(recorder, event ?: "unused");
	recorder_info(recorder, info);
	return (struct script){ recorder, .counts = event != NULL };
}

static inline void script_finish(struct script *script, struct recording *recording)
{
	struct mark mark = { .final = true };

	for (uint32_t id = 0; id < script->threads.count; id++) {
		recorder_status(script->recorder, id, script->threads.items[id]);
		mark.at_ns = MAX(mark.at_ns, script->threads.items[id].at_ns);
	}
	recorder_mark(script->recorder, mark);
	recording_init(recording);
	require(recording_add(recording, recorder_close(script->recorder), "fixture"));
	intern_free(&script->thread_names);
	intern_free(&script->frame_texts);
	vec_free(&script->threads);
	vec_free(&script->frames);
}
