/*
 * A capture that replays scripted messages on a clock of its own. It defines the functions of
 * capture.h that the collector calls, so the linker leaves the real ones out.
 */
#pragma once

#include <unistd.h>

#include "capture/capture.h"

#define REPLAY_STACK_BYTES 256

struct capture {
	uint64_t now_ns;
	enum resume_hook resume_hook;
	struct merge messages;
	struct buffer reports; /* for every cut, until they are replaced */
	struct capture_losses losses;
	struct sampler_options sampler;
};

uint64_t capture_now_ns(const struct capture *capture)
{
	return capture->now_ns;
}

const struct sampler_options *capture_sampler(const struct capture *capture)
{
	return &capture->sampler;
}

size_t capture_warm_bytes(const struct capture *capture)
{
	(void)capture;
	return 0;
}

int capture_open_names(const struct capture *capture)
{
	(void)capture;
	return -1;
}

int capture_open_descriptions(const struct capture *capture)
{
	(void)capture;
	return -1;
}

bool capture_path(const struct capture *capture, uint64_t key, struct stored_path *path)
{
	(void)capture, (void)key, (void)path;
	return false;
}

enum resume_hook capture_resume_hook(const struct capture *capture)
{
	return capture->resume_hook;
}

void capture_read_until(struct capture *capture, uint64_t until_ns, message_handler *handler,
			void *context)
{
	merge_deliver(&capture->messages, until_ns, handler, context);
}

uint64_t capture_read(struct capture *capture, message_handler *handler, void *context)
{
	capture_read_until(capture, capture->now_ns, handler, context);
	return capture->now_ns;
}

void capture_peek(struct capture *capture, message_handler *handler, void *context)
{
	capture->now_ns += 2 * NS_PER_MS;
	merge_peek(&capture->messages, handler, context);
}

struct error *capture_cut(struct capture *capture, __attribute__((unused)) enum cut_kind kind,
			  uint64_t when_ns, struct cut *cut)
{
	cut->time_ns = capture->now_ns = MAX(when_ns, capture->now_ns);
	cut->reports.count = 0;
	buffer_add(&cut->reports, capture->reports.items, capture->reports.count);
	cut_index(cut);
	return NULL;
}

void capture_resume(__attribute__((unused)) struct capture *capture)
{
}

struct capture_losses capture_losses(struct capture *capture, __attribute__((unused)) bool thorough)
{
	return capture->losses;
}

/* Scripted threads belong to the test's own process, so their code has real names. */
static inline struct record_head replay_head(enum record_type type, uint64_t key)
{
	return (struct record_head){
		.type = type,
		.born_ns = 1,
		.origin = key,
		.thread = { key, (uint32_t)getpid(), (uint32_t)(getpid() + key - 1), "scripted" },
	};
}

/* The stacks of a thread that stands at the first instruction of `function`. */
static inline struct stacks_record replay_stacks(enum record_type type, uint64_t key,
						 uint64_t start_ns, void (*function)(void))
{
	static const uint8_t zeros[REPLAY_STACK_BYTES];
	struct stacks_record stacks = { .head = replay_head(type, key), .wait_start_ns = start_ns };

	stacks.owner = stacks.head.thread;
	stacks.regs.abi = USER_ABI_64;
	stacks.regs.known = 1ULL << USER_REG_PC | 1ULL << USER_REG_SP;
	stacks.regs.value[USER_REG_PC] = (uintptr_t)function + 1;
	stacks.regs.value[USER_REG_SP] = (uintptr_t)zeros;
	return stacks;
}

#define replay_send(capture, time_ns, ...)                                                        \
	do {                                                                                      \
		__typeof__(__VA_ARGS__) record_ = __VA_ARGS__;                                    \
		memcpy(merge_add(&(capture)->messages, MESSAGE_TRACER, time_ns, sizeof(record_)), \
		       &record_, sizeof(record_));                                                \
	} while (0)

/* Adds a thread to what cuts report. With a `function`, the thread is waiting there. */
static inline void replay_report(struct capture *capture, uint64_t key, struct account account,
				 void (*function)(void))
{
	struct status_record status = { .head = replay_head(RECORD_STATUS, key),
					.account = account };
	struct stacks_record stacks = replay_stacks(RECORD_STACKS, key, account.since_ns, function);

	status.head.flags = function ? STATUS_STACKS : 0;
	buffer_add(&capture->reports, &status, sizeof(status));
	if (function)
		buffer_add(&capture->reports, &stacks, sizeof(stacks));
}
