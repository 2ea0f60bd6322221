#include "base/log.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/outputs.h"
#include "cli/session.h"
#include "cli/signals.h"

struct run {
	struct options *options;
	struct outputs outputs;
	struct launch launch;
	struct session session;
	int signals;
	bool not_run; /* the command's exec failed */
};

static bool should_stop(struct run *run)
{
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

static struct error *write_results(struct run *run, struct spool spool)
{
	cleanup(recording_free) struct recording recording;

	recording_init(&recording);
	TRY(recording_add(&recording, spool, "the recording"));
	return outputs_write(&run->outputs, &recording, &run->options->view);
}

static void announce(const struct run *run)
{
	const struct options *options = run->options;
	const char *name =
		options->target.command ? options->target.command[0] : run->session.target;

	if (options->duration_ns)
		log_info("recording %s for %s", name,
			 units_duration((double)options->duration_ns).text);
	else if (!options->target.ids.count)
		log_info("recording %s until Ctrl-C", name);
	else
		log_info("recording %s until it exits, or Ctrl-C", name);
}

static struct error *record(struct run *run)
{
	struct session *session = &run->session;
	struct spool spool;
	int fd;

	TRY(signals_open(&run->signals));
	TRY(session_open(session, run->options));
	announce(run);
	if (run->launch.pid) {
		struct error *error = launch_release(&run->launch);

		run->not_run = error;
		TRY(error);
	}
	TRY(outputs_create_spool(&run->outputs, &fd));
	session_begin(session, fd);

	uint64_t duration_ns = run->options->duration_ns;
	uint64_t end_ns = duration_ns ? session->began_ns + duration_ns : UINT64_MAX;
	struct error *error = record_until(run, &end_ns);

	error = error_first(error, session_end(session, end_ns, &spool));
	session_close(session);
	return error_first(error, write_results(run, spool));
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
	TRY(outputs_open(&run->outputs, run->options));
	if (target->command) {
		TRY(launch_hold(&run->launch, target->command));
		vec_push(&target->ids, run->launch.pid);
	}
	outputs_ignore_signals();
	return NULL;
}

struct error *command_record(struct options *options, int *status)
{
	struct run run = { .options = options, .signals = -1 };
	struct error *error = prepare(&run) ?: record(&run);

	session_close(&run.session);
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
