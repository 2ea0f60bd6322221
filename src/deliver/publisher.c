#include "deliver/publisher.h"

#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <time.h>

#include "analysis/critical.h"
#include "base/log.h"
#include "base/thread.h"
#include "profile/window.h"

/* Ignored by default, so a stray one changes nothing until the handler is set. */
#define INTERRUPT_SIGNAL SIGURG

void publisher_make_stamp(char stamp[STAMP_BYTES], uint64_t unix_ns)
{
	time_t seconds = (time_t)(unix_ns / NS_PER_S);
	struct tm utc;
	size_t used = strftime(stamp, STAMP_BYTES, "%Y%m%dT%H%M%S", gmtime_r(&seconds, &utc));

	snprintf(stamp + used, STAMP_BYTES - used, ".%03dZ", (int)(unix_ns % NS_PER_S / NS_PER_MS));
}

/* What has been recorded is written even if the view turns out not to suit it. */
static struct error *fit_view(struct view *view, const struct recording *recording, bool is_period)
{
	struct error *error = window_place(view, recording);

	/* A time of day lies outside all periods but one. */
	if (error && !is_period)
		log_warning("%s", error->message);
	error_free(error);
	error = is_period ? NULL : view_check_tasks(view, recording);
	if (error) {
		view->tasks = false;
		log_warning("no goroutine was seen, so threads are shown instead");
		return error;
	}
	error = critical_check(recording, view);
	if (!error)
		return NULL;
	view->critical_path = false;
	view->threads.count = 0;
	log_warning("%s\nAll threads' time is shown instead of a path.", error->message);
	if (!is_period)
		return error;
	error_free(error);
	return NULL;
}

static struct error *publish(struct publisher *publisher)
{
	cleanup(recording_free) struct recording recording;
	const char *stamp = *publisher->stamp ? publisher->stamp : NULL;
	struct view view = *publisher->view;

	recording_init(&recording);
	TRY(recording_add(&recording, publisher->spool, "the recording"));
	if (!view.native)
		recording_hide_interpreters(&recording);

	struct error *unfit = fit_view(&view, &recording, stamp);

	return error_first(outputs_write(publisher->outputs, &recording, &view, stamp), unfit);
}

static void *run_job(void *context)
{
	struct publisher *publisher = context;
	sigset_t interrupt;

	sigemptyset(&interrupt);
	sigaddset(&interrupt, INTERRUPT_SIGNAL);
	pthread_sigmask(SIG_UNBLOCK, &interrupt, NULL);
	/* The main thread's raised priority is inherited, and this work is not urgent. */
	if (getpriority(PRIO_PROCESS, 0) < 0)
		setpriority(PRIO_PROCESS, 0, 0);
	publisher->error = publish(publisher);
	malloc_trim(0);
	publisher->writing = false;
	return NULL;
}

static void do_nothing(int number)
{
	(void)number;
}

void publisher_interrupt(struct publisher *publisher)
{
	sigaction(INTERRUPT_SIGNAL, &(struct sigaction){ .sa_handler = do_nothing }, NULL);
	pthread_kill(publisher->thread, INTERRUPT_SIGNAL);
}

struct error *publisher_finish(struct publisher *publisher)
{
	if (publisher->busy)
		pthread_join(publisher->thread, NULL);
	publisher->busy = false;
	return take(publisher->error);
}

void publisher_start(struct publisher *publisher, struct spool spool, const char *stamp)
{
	publisher->spool = spool;
	publisher->writing = true;
	snprintf(publisher->stamp, sizeof(publisher->stamp), "%s", stamp);

	struct error *no_thread =
		thread_start(&publisher->thread, "offcpu-write", run_job, publisher);

	publisher->busy = !no_thread;
	if (no_thread) {
		publisher->error = publish(publisher);
		publisher->writing = false;
	}
	error_free(no_thread);
}
