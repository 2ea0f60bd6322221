#include "deliver/live.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/thread.h"
#include "deliver/recent.h"
#include "deliver/terminal.h"
#include "export/text/screen.h"

#define TICK_MS 100
/* After a summary, the thread rests this many times as long, so it takes a tenth of a CPU. */
#define REST_FACTOR 9
#define LEAST_COLUMNS 40
#define CTRL_L '\f'

struct live {
	struct recent recent;
	struct terminal terminal;
	sigset_t taken;
	int signals;
	pthread_t thread;
	bool running;
	atomic_bool stopping, quit;
	/* The rest belongs to the thread. */
	bool stale; /* the screen must be drawn, whether or not there is news */
	bool keyless;
	uint64_t version, rested_ns;
	struct terminal_size size;
};

static uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static void draw(struct live *live)
{
	uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	autofree char *text = NULL;
	size_t bytes;
	FILE *out = open_memstream(&text, &bytes);

	if (!out)
		alloc_failed();

	struct error *error = recent_write(
		&live->recent, out, MAX(live->size.columns, LEAST_COLUMNS), live->size.rows - 1);

	if (error)
		screen_paragraph(out, "", error->message);
	error_free(error);
	if (fclose(out))
		alloc_failed();
	terminal_draw(&live->terminal, bytes ? text : "Recording the first second.", "q quits.");
	malloc_trim(0);
	live->rested_ns = clock_ns(CLOCK_MONOTONIC) +
			  REST_FACTOR * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns);
}

static void draw_if_due(struct live *live)
{
	live->stale |= !live->terminal.held;
	if (!terminal_hold(&live->terminal))
		return;

	struct terminal_size size = terminal_size(&live->terminal);
	uint64_t version = recent_version(&live->recent);

	if (!live->stale && size.columns == live->size.columns && size.rows == live->size.rows &&
	    (version == live->version || clock_ns(CLOCK_MONOTONIC) < live->rested_ns))
		return;
	live->size = size;
	live->version = version;
	live->stale = false;
	draw(live);
}

/* Lets the signal stop or end offcpu as it would have, but with the terminal given back. */
static void take_signal(struct live *live)
{
	struct signalfd_siginfo info;
	sigset_t one;

	if (read(live->signals, &info, sizeof(info)) != sizeof(info))
		return;
	terminal_release(&live->terminal);
	sigemptyset(&one);
	sigaddset(&one, (int)info.ssi_signo);
	pthread_sigmask(SIG_UNBLOCK, &one, NULL);
	raise((int)info.ssi_signo);
	pthread_sigmask(SIG_BLOCK, &one, NULL);
}

static void take_keys(struct live *live, int events)
{
	char keys[64];
	ssize_t got = read(live->terminal.fd, keys, sizeof(keys));

	live->keyless = events != POLLIN || (got < 0 && errno == EBADF);
	for (ssize_t i = 0; i < got; i++) {
		if (keys[i] == 'q' || keys[i] == 'Q')
			live->quit = true;
		live->stale |= keys[i] == CTRL_L;
	}
}

static void *run(void *context)
{
	struct live *live = context;

	/* The main thread's raised priority is inherited, and this work is not urgent. */
	if (getpriority(PRIO_PROCESS, 0) < 0)
		setpriority(PRIO_PROCESS, 0, 0);
	while (!live->stopping) {
		draw_if_due(live);

		bool has_keys = live->terminal.held && !live->keyless;
		struct pollfd ready[] = { { live->signals, POLLIN, 0 },
					  { has_keys ? live->terminal.fd : -1, POLLIN, 0 } };

		poll(ready, ARRAY_SIZE(ready), TICK_MS);
		if (ready[0].revents)
			take_signal(live);
		else if (ready[1].revents)
			take_keys(live, ready[1].revents);
	}
	terminal_release(&live->terminal);
	return NULL;
}

/* Those that would stop or end offcpu, and that nothing else hears. */
static void find_unheard_signals(sigset_t *set)
{
	sigset_t blocked;
	struct sigaction action;

	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	sigemptyset(set);
	for (int number = 1; number < NSIG; number++)
		if (!sigismember(&blocked, number) && !sigaction(number, NULL, &action) &&
		    action.sa_handler == SIG_DFL)
			sigaddset(set, number);
	sigdelset(set, SIGCONT);
	sigdelset(set, SIGURG);
	sigdelset(set, SIGWINCH);
}

struct error *live_start(const struct view *view, struct live **result)
{
	struct live *live = *result = xcalloc(1, sizeof(*live));

	live->signals = -1;
	recent_init(&live->recent, view);
	TRY(terminal_open(&live->terminal));
	find_unheard_signals(&live->taken);
	live->signals = signalfd(-1, &live->taken, SFD_CLOEXEC | SFD_NONBLOCK);
	if (live->signals < 0)
		return error_errno(errno, "cannot watch for signals");
	pthread_sigmask(SIG_BLOCK, &live->taken, NULL);
	TRY(thread_start(&live->thread, "offcpu-live", run, live));
	live->running = true;
	return NULL;
}

void live_add_period(struct live *live, int fd, uint64_t start_ns)
{
	if (live)
		recent_add(&live->recent, fd, start_ns);
}

bool live_was_quit(const struct live *live)
{
	return live && live->quit;
}

void live_stop(struct live *live)
{
	if (!live)
		return;
	live->stopping = true;
	if (live->running)
		pthread_join(live->thread, NULL);
	live->running = false;
	pthread_sigmask(SIG_UNBLOCK, &live->taken, NULL);
}

struct error *live_print(struct live *live)
{
	if (!live)
		return NULL;
	fputc('\n', stderr);
	return recent_write(&live->recent, stderr, screen_columns(stderr), 0);
}

void live_free(struct live *live)
{
	if (!live)
		return;
	live_stop(live);
	terminal_close(&live->terminal);
	recent_free(&live->recent);
	cleanup_close(&live->signals);
	free(live);
}
