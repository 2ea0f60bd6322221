/* Writes recordings by hand. */
#pragma once

#include <sys/mman.h>

#include "recording/recorder.h"
#include "recording/recording.h"
#include "support.h"

#define SYNTHETIC_INTERVAL_NS (5 * NS_PER_MS)

static inline struct recorder *synthetic_begin(void)
{
	struct recorder *recorder = recorder_new(memfd_create("test", 0));
	struct run_info info = { .sample_interval_ns = SYNTHETIC_INTERVAL_NS, .event_count = 1 };

	info.events[0] = recorder_string(recorder, "cpu-clock");
	recorder_info(recorder, info);
	return recorder;
}

/*
 * From "main;serve;read@/lib/libc.so.6;ksys_read_[k]". "f+8" has an address, and "f_[j]" is
 * managed.
 */
static inline uint32_t synthetic_stack(struct recorder *recorder, const char *folded)
{
	autofree char *copy = xstrdup(folded);
	uint32_t stack = EMPTY_STACK;

	for (char *rest = copy; rest;) {
		char *name = strsep(&rest, ";"), *suffix = strstr(name, "_[");
		char *at = strchr(name, '@'), *plus = strchr(name, '+');
		uint32_t file = at ? recorder_file(recorder, at + 1, "") : 0;
		enum frame_kind kind = *name == '[' && !suffix ? FRAME_MARKER
				       : !suffix	       ? FRAME_USER
				       : suffix[2] == 'k'      ? FRAME_KERNEL
							       : FRAME_JIT;
		struct frame_names names = { .count = 1 };

		names.frame =
			recorder_frame(recorder, kind, file, plus ? strtoul(plus, NULL, 10) : 0);
		if (plus || suffix || at)
			*(plus ?: suffix ?: at) = 0;
		names.names[0].function = recorder_string(recorder, name);
		recorder_names(recorder, &names);
		stack = recorder_stack(recorder, stack, names.frame);
	}
	return stack;
}

static inline void synthetic_open(struct recorder *recorder, struct mark mark,
				  struct recording *recording)
{
	mark.final = true;
	recorder_mark(recorder, mark);
	recording_init(recording);
	assert_ok(recording_add(recording, recorder_close(recorder), "synthetic"));
}
