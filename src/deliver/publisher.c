#include "deliver/publisher.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>

#include "analysis/critical.h"
#include "base/log.h"
#include "base/thread.h"
#include "base/units.h"
#include "deliver/stamp.h"
#include "profile/window.h"

/* Ignored by default, so a stray one changes nothing until the handler is set. */
#define INTERRUPT_SIGNAL SIGURG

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

/* Takes over the spool. */
static struct error *write_spool(struct publisher *publisher, struct spool spool, const char *stamp)
{
	cleanup(recording_free) struct recording recording;
	struct view view = *publisher->view;

	recording_init(&recording);
	TRY(recording_add(&recording, spool, "the recording"));
	if (!view.native)
		recording_hide_interpreters(&recording);

	struct error *unfit = fit_view(&view, &recording, stamp);

	return error_first(outputs_write(publisher->outputs, &recording, &view, stamp), unfit);
}

static struct error *write_period(struct publisher *publisher, struct spool spool,
				  uint64_t began_unix_ns)
{
	char stamp[STAMP_BYTES];

	stamp_make(stamp, began_unix_ns);
	return write_spool(publisher, spool, stamp);
}

/* Sets `latest_unix_ns` to the start of the last period that was due, or to 0 if none was. */
static struct error *write_around_stalls(struct publisher *publisher, uint64_t *latest_unix_ns)
{
	struct error *error = trigger_add(&publisher->trigger, publisher->spool,
					  publisher->began_unix_ns, publisher->view);

	*latest_unix_ns = 0;
	for (const struct held_period *due; (due = trigger_release(&publisher->trigger));) {
		error = error_first(error, write_period(publisher, spool_share(due->spool),
							due->began_unix_ns));
		*latest_unix_ns = due->began_unix_ns;
	}
	return error;
}

static struct error *publish(struct publisher *publisher)
{
	if (!publisher->periodic)
		return write_spool(publisher, publisher->spool, NULL);

	/* --live holds the file open for some seconds more, which must not stop --keep. */
	destination_mark_grown(publisher->spool.file);

	uint64_t latest_unix_ns = publisher->began_unix_ns;
	size_t deleted = 0;
	struct error *error =
		publisher->trigger.stall_ns
			? write_around_stalls(publisher, &latest_unix_ns)
			: write_period(publisher, publisher->spool, publisher->began_unix_ns);

	/* Only a newer stall displaces one that was caught: quiet periods delete nothing. */
	if (latest_unix_ns)
		error = error_first(error,
				    retention_apply(&publisher->retention, publisher->outputs,
						    latest_unix_ns, &deleted));
	if (deleted && publisher->trigger.stall_ns)
		log_info("--keep deleted %s", units_counted(deleted, "older file").text);
	/* A disk may get room again, but a pipe's reader does not come back. */
	if (error && (error->code == EPIPE || error->code == EINTR))
		return error;
	if (latest_unix_ns || error)
		setbacks_count(&publisher->setbacks, error);
	return NULL;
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

struct error *publisher_close(struct publisher *publisher)
{
	struct trigger *trigger = &publisher->trigger;

	if (trigger->held.count && !trigger->has_fired)
		log_info("no stall lasted %s, so no period was written",
			 units_duration((double)trigger->stall_ns).text);
	trigger_free(trigger);
	return setbacks_close(&publisher->setbacks);
}

void publisher_start(struct publisher *publisher, struct spool spool, uint64_t began_unix_ns)
{
	publisher->spool = spool;
	publisher->writing = true;
	publisher->began_unix_ns = began_unix_ns;

	struct error *no_thread =
		thread_start(&publisher->thread, "offcpu-write", run_job, publisher);

	publisher->busy = !no_thread;
	if (no_thread) {
		publisher->error = publish(publisher);
		publisher->writing = false;
	}
	error_free(no_thread);
}
