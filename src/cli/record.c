#include "base/log.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/publisher.h"
#include "cli/session.h"
#include "cli/signals.h"

/* How long an output's reader may take after a signal to stop. */
#define READER_GRACE_NS NS_PER_S
#define WRITER_POLL_NS (2 * NS_PER_MS)

struct run {
	struct options *options;
	struct outputs outputs;
	struct publisher publisher;
	struct launch launch;
	struct session session;
	int signals;
	bool stopping; /* a signal to stop came while outputs were being written */
	bool not_run;  /* the command's exec failed */
};

static bool should_stop(struct run *run)
{
	if (run->stopping)
		return true;
	if (run->options->target.command)
		return launch_has_exited(&run->launch);
	return capture_targets_gone(run->session.capture);
}

/* Records until `*end_ns`, or sets it to 0 where recording must end at once. */
static struct error *record_until(struct run *run, uint64_t *end_ns)
{
	struct session *session = &run->session;

	for (;;) {
		uint64_t tick_ns = capture_tick_ns(session->capture);
		uint64_t left_ns = minus_or_zero(*end_ns, capture_now_ns(session->capture));

		/* The closing cut waits out the last moment itself, to end on time. */
		if (left_ns <= 5 * NS_PER_MS)
			return NULL;
		if (signals_wait(run->signals, MIN(tick_ns, left_ns - 5 * NS_PER_MS),
				 &run->launch) ||
		    should_stop(run) || recorder_failure(session->recorder))
			break;

		struct error *error = session_step(session);

		if (error) {
			*end_ns = 0;
			return error;
		}
	}
	*end_ns = 0;
	return NULL;
}

static void announce(const struct run *run)
{
	const struct options *options = run->options;
	const char *name = options->target.command ? basename(options->target.command[0])
						   : run->session.target;

	if (options->duration_ns)
		log_info("recording %s for %s", name,
			 units_duration((double)options->duration_ns).text);
	else if (!options->target.ids.count)
		log_info("recording %s until Ctrl-C", name);
	else
		log_info("recording %s until it exits, or Ctrl-C", name);
}

/* Periods keep to their grid, skipping any boundary that has been missed. */
static uint64_t period_end_ns(const struct run *run, uint64_t last_ns)
{
	uint64_t every_ns = run->options->every_ns, began_ns = run->session.began_ns;
	uint64_t elapsed_ns = collector_start_ns(run->session.collector) - began_ns;

	return every_ns ? MIN(began_ns + (elapsed_ns / every_ns + 1) * every_ns, last_ns) : last_ns;
}

/* Signals are still heeded, so that a pipe which nobody reads cannot hold offcpu for ever. */
static void await_outputs(struct run *run)
{
	for (uint64_t waited_ns = 0; run->publisher.writing;) {
		run->stopping |= signals_wait(run->signals, WRITER_POLL_NS, &run->launch);
		waited_ns += run->stopping ? WRITER_POLL_NS : 0;
		if (waited_ns > READER_GRACE_NS)
			publisher_interrupt(&run->publisher);
	}
}

/* Sets `more` if another period should follow. */
static struct error *record_period(struct run *run, uint64_t last_ns, bool *more)
{
	struct session *session = &run->session;
	uint64_t end_ns = period_end_ns(run, last_ns);
	char stamp[STAMP_BYTES] = "";
	struct spool spool;
	int fd;

	if (run->options->every_ns)
		publisher_make_stamp(stamp, session_period_unix_ns(session));
	TRY(outputs_create_spool(&run->outputs, *stamp ? stamp : NULL, &fd));
	session_begin(session, fd);

	struct error *error = record_until(run, &end_ns);

	error = error_first(error, session_end(session, end_ns, &spool));
	*more = !error && end_ns && collector_start_ns(session->collector) < last_ns;
	if (!*more)
		session_close(session);
	if (!*stamp)
		fputc('\n', stderr);
	await_outputs(run);
	return error_first(error, publisher_start(&run->publisher, spool, stamp));
}

static struct error *record(struct run *run)
{
	uint64_t duration_ns = run->options->duration_ns;

	TRY(signals_open(&run->signals));
	TRY(session_open(&run->session, run->options));
	announce(run);
	if (run->launch.pid) {
		struct error *error = launch_release(&run->launch);

		run->not_run = error;
		TRY(error);
	}

	uint64_t last_ns = duration_ns ? run->session.began_ns + duration_ns : UINT64_MAX;

	for (bool more = true; more;)
		TRY(record_period(run, last_ns, &more));
	return NULL;
}

/* The recording's end is no reason to end the command. */
static void outlive_command(struct run *run)
{
	if (!launch_has_exited(&run->launch))
		signals_wait(run->signals, 100 * NS_PER_MS, &run->launch);
	if (!launch_has_exited(&run->launch))
		log_info("waiting for %s to exit", run->launch.name);
	while (!launch_has_exited(&run->launch))
		signals_wait(run->signals, NS_PER_S, &run->launch);
}

static struct error *prepare(struct run *run)
{
	struct target *target = &run->options->target;

	TRY(target_resolve(target));
	TRY(outputs_open(&run->outputs, &run->options->outputs));
	if (target->command) {
		TRY(launch_hold(&run->launch, target->command,
				target->run_as ? &target->user : NULL));
		vec_push(&target->ids, run->launch.pid);
	}
	outputs_ignore_signals();
	return NULL;
}

struct error *command_record(struct options *options, int *status)
{
	struct run run = { .options = options,
			   .signals = -1,
			   .publisher = { .outputs = &run.outputs, .view = &options->view } };
	struct error *error = prepare(&run) ?: record(&run);

	session_close(&run.session);
	await_outputs(&run);
	error = error_first(error, publisher_finish(&run.publisher));
	outputs_free(&run.outputs);
	launch_cancel(&run.launch);
	if (error && run.launch.pid) {
		log_error(take(error));
		*status = EXIT_OWN_ERROR;
	}
	outlive_command(&run);
	cleanup_close(&run.signals);
	if (!*status && (!error || run.not_run))
		*status = run.launch.status;
	return error;
}
