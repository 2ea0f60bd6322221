/* What frames, threads and states are called in a flame graph. */
#pragma once

#include "profile/flame.h"
#include "recording/recording.h"

typedef VEC(uint32_t) label_list;

/* Remembers each frame's labels, which belong to `flame`. */
struct labeller {
	const struct recording *recording;
	struct flame *flame;
	bool lines;
	VEC(struct id_range) frames;
	label_list labels;
};

void labeller_free(struct labeller *labeller);

/* Appends a stack's labels, leaf first. */
void labeller_add_stack(struct labeller *labeller, uint32_t stack, label_list *labels);
/* Appends what follows a state: "--", the waker's frames from its leaf, and its name. */
void labeller_add_waker(struct labeller *labeller, const struct waker *waker, label_list *labels);
uint32_t labeller_thread(struct labeller *labeller, uint32_t name);
uint32_t labeller_object(struct labeller *labeller, uint32_t name);
uint32_t labeller_state(struct labeller *labeller, enum thread_state state);

/*
 * The nth name of a frame, or what stands in for a name: "libc.so.6+0x1f20". The caller frees it.
 */
char *frame_text(const struct recording *recording, const struct frame *frame, uint32_t nth,
		 bool lines);
/* The end of the path of the frame's file. */
const char *frame_file_name(const struct recording *recording, const struct frame *frame);

const char *thread_text(const struct recording *recording, uint32_t name);
/* The name of the thread or of the interrupt: "[irq:timer]" and so on. */
const char *waker_name(const struct recording *recording, const struct waker *waker);
