/* synthesize SAMPLES FILE: a recording of 100 threads that wait on 10,000 stacks, 30 frames deep.
 */
#include <fcntl.h>
#include <stdio.h>

#include "recording/recorder.h"

#define THREADS 100
#define STACKS 10000
#define DEPTH 30
#define FUNCTIONS 2000
#define SAMPLES_PER_FLUSH 4000
#define WAIT_NS 2000000

static void make_stacks(struct recorder *recorder, uint32_t *stacks)
{
	uint32_t file = recorder_file(recorder, "/usr/bin/service", "00ff");

	for (uint32_t function = 0; function < FUNCTIONS; function++) {
		autofree char *name = xasprintf("service::module::function_%u", function);
		struct frame_names names = { .count = 1 };

		names.frame = recorder_frame(recorder, FRAME_USER, file, 64ULL * function);
		names.names[0].function = recorder_string(recorder, name);
		recorder_names(recorder, &names);
	}
	/* Stacks share their outer half. */
	for (uint32_t i = 0; i < STACKS; i++)
		for (uint32_t depth = 0; depth < DEPTH; depth++)
			stacks[i] =
				recorder_stack(recorder, stacks[i],
					       depth < DEPTH / 2 ? depth : random() % FUNCTIONS);
}

int main(int argc, char **argv)
{
	static uint32_t stacks[STACKS];
	static struct thread_status statuses[THREADS];
	int fd = argc == 3 ? open(argv[2], O_RDWR | O_CREAT | O_TRUNC, 0600) : -1;

	if (fd < 0) {
		fputs("usage: synthesize SAMPLES FILE\n", stderr);
		return 2;
	}

	struct recorder *recorder = recorder_new(fd);
	struct run_info info = { .event_count = 1, .target = recorder_string(recorder, "service") };
	long samples = strtol(argv[1], NULL, 10);

	info.events[0] = recorder_string(recorder, "cpu-clock");
	recorder_info(recorder, info);
	make_stacks(recorder, stacks);
	for (uint32_t i = 0; i < THREADS; i++) {
		statuses[i].name = recorder_string(recorder, i % 2 ? "reader" : "writer");
		recorder_thread(recorder, (struct thread){ .pid = 1, .tid = i + 1, .identity = i });
	}
	for (long done = 1; done <= samples; done++) {
		uint32_t thread = done % THREADS;
		struct thread_status *status = &statuses[thread];
		struct sample wait = { .thread = thread, .stack = stacks[random() % STACKS] };

		wait.state = STATE_SLEEPING;
		wait.start_ns = status->at_ns;
		wait.end_ns = status->at_ns += WAIT_NS;
		wait.woken_ns = wait.end_ns - random() % (WAIT_NS / 10);
		wait.waker = (struct waker){ WAKER_THREAD, (thread + 1) % THREADS, EMPTY_STRING,
					     stacks[wait.stack % STACKS] };
		recorder_sample(recorder, wait);
		status->ns[STATE_SLEEPING] += wait.woken_ns - wait.start_ns;
		status->ns[STATE_RUNNABLE] += wait.end_ns - wait.woken_ns;
		status->waits++;
		if (done % SAMPLES_PER_FLUSH && done < samples)
			continue;
		for (uint32_t i = 0; i < THREADS; i++)
			recorder_status(recorder, i, statuses[i]);
		recorder_mark(recorder,
			      (struct mark){ .at_ns = status->at_ns, .final = done == samples });
	}

	int failure = recorder_failure(recorder);
	struct spool spool = recorder_close(recorder);

	spool_close(&spool);
	return failure ? 1 : 0;
}
