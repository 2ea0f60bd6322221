/* Feeds the engine what a busy machine of 256 CPUs would, and checks that it keeps up. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/limit.h"
#include "collect/engine.h"
#include "recording/recording.h"
#include "tape.h"

#define PROCESSES 1000
#define WAITS_PER_SECOND 20000
#define SAMPLES_PER_SECOND 51000
#define MAX_CORES 2.0
#define MAX_BYTES 1e9
/* High, so that each worker's few milliseconds have samples. */
#define CAPTURE_FREQUENCY 4000
#define DONE_FD 3

struct bench {
	struct target target;
	struct engine engine;
	int starters[PROCESSES / 2]; /* a byte sets a pair going */
	int done[2];
	unsigned halvings;
	unsigned most_halvings;
	struct recording recording;
	uint64_t recorded;
	uint64_t whole; /* with every frame from main on */
};

static pid_t start_worker(const char *worker, int in, int out, int done)
{
	pid_t pid = fork();

	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	dup2(in, STDIN_FILENO);
	dup2(out, STDOUT_FILENO);
	dup2(done, DONE_FD);
	execl(worker, worker, NULL);
	_exit(1);
}

static struct error *start_workers(struct bench *bench, const char *worker)
{
	char byte;

	limit_raise(RLIMIT_NOFILE);
	if (access(worker, X_OK) || pipe2(bench->done, O_CLOEXEC))
		return error_errno(errno, "cannot start %s", worker);
	for (size_t pair = 0; pair < PROCESSES / 2; pair++) {
		int there[2], back[2];

		if (pipe2(there, O_CLOEXEC) || pipe2(back, O_CLOEXEC))
			return error_errno(errno, "cannot make a pipe");
		vec_push(&bench->target.ids,
			 start_worker(worker, there[0], back[1], bench->done[1]));
		vec_push(&bench->target.ids,
			 start_worker(worker, back[0], there[1], bench->done[1]));
		bench->starters[pair] = there[1];
		close(there[0]);
		close(back[0]);
		close(back[1]);
	}
	for (size_t ready = 0; ready < PROCESSES; ready++)
		if (read(bench->done[0], &byte, 1) != 1)
			return error_errno(errno, "cannot hear from the workers");
	fcntl(bench->done[0], F_SETFL, O_NONBLOCK);
	return target_resolve(&bench->target);
}

static struct error *step(struct bench *bench)
{
	usleep((useconds_t)(engine_tick_ns(&bench->engine) / NS_PER_US));
	TRY(engine_step(&bench->engine));
	if (bench->engine.capture)
		bench->halvings = capture_sampler(bench->engine.capture)->sampling.halvings;
	bench->most_halvings = MAX(bench->most_halvings, bench->halvings);
	return NULL;
}

static struct error *step_for(struct bench *bench, uint64_t duration_ns)
{
	uint64_t end_ns = engine_now_ns(&bench->engine) + duration_ns;

	while (engine_now_ns(&bench->engine) < end_ns)
		TRY(step(bench));
	return NULL;
}

static void warn(const char *warning)
{
	fprintf(stderr, "warning: %s\n", warning);
}

static struct error *end_period(struct bench *bench, struct spool *spool)
{
	struct finished_period period;

	TRY(engine_end(&bench->engine, 0, ENDING_DURATION));
	while (!engine_take(&bench->engine, &period))
		TRY(step(bench));
	*spool = period.spool;
	return period.error;
}

/* Every wait is kept, and the workers are asleep by the end. */
static struct error *fill_tape(struct bench *bench)
{
	struct engine_options options = {
		&bench->target,
		{ .tracer = { .stack_bytes = USER_STACK_INNER_BYTES, .resume_hook = RESUME_AUTO },
		  .sampler = { .sampling = { .frequency = CAPTURE_FREQUENCY,
					     .stack_bytes = USER_STACK_INNER_BYTES },
			       .layout = LAYOUT_CPU } },
		.warn = warn,
	};
	struct spool spool;
	char bytes[PROCESSES];
	size_t started = 0, done = 0;

	TRY(engine_open(&bench->engine, &options));
	while (!collector_is_ready(bench->engine.collector))
		TRY(step(bench));
	TRY(engine_start(&bench->engine));
	engine_begin(&bench->engine, memfd_create("capture", MFD_CLOEXEC));
	while (done < PROCESSES) {
		for (; started < PROCESSES / 2 && started < done / 2 + 32; started++)
			if (write(bench->starters[started], "", 1) != 1)
				return error_errno(errno, "cannot start a pair of workers");
		TRY(step(bench));

		ssize_t count = read(bench->done[0], bytes, sizeof(bytes));

		done += (size_t)MAX(count, 0);
	}
	while (bench->halvings)
		TRY(step(bench));
	TRY(end_period(bench, &spool));
	spool_close(&spool);
	bench->most_halvings = 0;
	return NULL;
}

static bool reaches_main(const struct recording *recording, uint32_t stack)
{
	for (; stack != EMPTY_STACK; stack = recording->stacks.items[stack].caller)
		if (!strcmp(recording_function(recording, recording_leaf(recording, stack)),
			    "main"))
			return true;
	return false;
}

static void count_sample(void *context, const struct sample *sample)
{
	struct bench *bench = context;

	if (sample->flags & WAITED_OPEN)
		return;
	bench->recorded++;
	bench->whole += reaches_main(&bench->recording, sample->stack);
}

static double cpu_seconds(const struct rusage *usage)
{
	return (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) +
	       (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) / 1e6;
}

static struct error *replay(struct bench *bench, double seconds, double load)
{
	size_t processes = tape_finish(capture_warm_bytes(bench->engine.capture));
	struct rusage before, after;
	struct spool spool;

	if (processes < PROCESSES * 9 / 10)
		return error_new("only %zu processes gave both a wait and a sample", processes);
	printf("Replaying the records of %zu processes over %d rings for %g s\n", processes,
	       TAPE_RINGS, seconds);
	fflush(stdout);
	getrusage(RUSAGE_SELF, &before);
	engine_begin(&bench->engine, memfd_create("replay", MFD_CLOEXEC));
	TRY(tape_play((uint64_t)(WAITS_PER_SECOND * load), (uint64_t)(SAMPLES_PER_SECOND * load),
		      &bench->halvings));
	TRY(step_for(bench, (uint64_t)(seconds * NS_PER_S)));

	struct tape_tally tally = tape_stop();

	TRY(end_period(bench, &spool));
	getrusage(RUSAGE_SELF, &after);
	recording_init(&bench->recording);
	TRY(recording_add(&bench->recording, spool, "the replay"));
	TRY(recording_each_sample(&bench->recording, count_sample, bench));

	double cpu = cpu_seconds(&after) - cpu_seconds(&before) - (double)tally.cpu_ns / NS_PER_S;
	double stacks = (double)(2 * tally.waits + tally.samples);
	double peak_bytes = (double)after.ru_maxrss * KIB;
	double played = (double)(tally.waits + tally.samples);

	printf("Kept waits, each with its waker  %.0f a second\n", (double)tally.waits / seconds);
	printf("On-CPU samples                   %.0f a second\n", (double)tally.samples / seconds);
	printf("Through the rings                %.0f MB a second\n",
	       (double)tally.bytes / 1e6 / seconds);
	printf("CPU time                         %.2f cores, %.1f us a stack\n", cpu / seconds,
	       cpu * 1e6 / stacks);
	printf("Peak memory, with rings and tape %.0f MB\n", peak_bytes / 1e6);
	printf("Lost for want of room            %.0f\n", (double)tally.lost);
	printf("Recorded                         %.2f%%, and %.2f%% unwound to main\n",
	       100 * (double)bench->recorded / played, 100 * (double)bench->whole / played);
	printf("Lowest rates                     1/%u\n", 1U << bench->most_halvings);
	if (tally.lost || (double)bench->whole < 0.99 * played)
		return error_new("records or stacks were lost");
	if (peak_bytes > MAX_BYTES ||
	    (load <= 1 && (bench->most_halvings || cpu / seconds > MAX_CORES)))
		return error_new("it did not keep up within two cores and 1 GB");
	return NULL;
}

int main(int argc, char **argv)
{
	static struct bench bench = { .target.selection = SELECT_PROCESSES };

	if (argc != 4) {
		fprintf(stderr, "usage: %s WORKER SECONDS LOAD\n", argv[0]);
		return 2;
	}

	struct error *error = start_workers(&bench, argv[1])
				      ?: fill_tape(&bench)
				      ?: replay(&bench, strtod(argv[2], NULL), strtod(argv[3], NULL));

	if (error)
		fprintf(stderr, "error: %s\n", error->message);
	return error != NULL;
}
