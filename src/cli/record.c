#include <glob.h>
#include <malloc.h>

#include "base/log.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/signals.h"
#include "collect/engine.h"
#include "deliver/live.h"
#include "deliver/publisher.h"
#include "deliver/stamp.h"
#include "deliver/terminal.h"
#include "target/proc.h"

/* How long an output's reader may take after a signal to stop. */
#define READER_GRACE_NS NS_PER_S
/* A signal that follows the first sooner than this is the same request, as `timeout` sends it. */
#define REPEAT_NS NS_PER_S
#define DRAIN_STEP_NS (20 * NS_PER_MS)
#define STATUS_NS (200 * NS_PER_MS)
/* The closing cut sleeps through the end of a period itself, so as to be on time. */
#define CUT_LEAD_NS (5 * NS_PER_MS)
/* While this many periods wait for names or to be written, the open one runs on. */
#define MAX_QUEUED_PERIODS 8

struct run {
	struct options *options;
	struct outputs outputs;
	struct publisher publisher;
	struct launch launch;
	struct live *live; /* or NULL */
	struct engine engine;
	int signals;
	struct error *error;   /* the first, which ends the recording */
	uint64_t signalled_ns; /* when the first signal to stop came, or 0 */
	uint64_t interrupt_ns; /* when to interrupt an output that is stuck, or 0 */
	uint64_t shown_ns;     /* when the status line was last drawn */
	bool not_run;	       /* the command's exec failed */
};

static void fail(struct run *run, struct error *error)
{
	run->error = error_first(run->error, error);
}

static void take_signal(struct run *run, uint64_t now_ns)
{
	if (!run->signalled_ns)
		run->signalled_ns = now_ns;
	collector_set_patience(run->engine.collector, now_ns - run->signalled_ns < REPEAT_NS
							      ? PATIENCE_SHORT
							      : PATIENCE_NONE);
	/* A pipe that nobody reads must not hold offcpu for ever. */
	if (run->publisher.writing && !run->interrupt_ns)
		run->interrupt_ns = now_ns + READER_GRACE_NS;
}

/* Starts to write the next finished period, once the one before is written. */
static void publish(struct run *run)
{
	struct finished_period period;

	if (run->publisher.writing) {
		if (run->interrupt_ns && engine_now_ns(&run->engine) > run->interrupt_ns)
			publisher_interrupt(&run->publisher);
		return;
	}
	fail(run, publisher_finish(&run->publisher));
	if (!engine_take(&run->engine, &period))
		return;
	if (run->options->every_ns) {
		/* The publisher tries the file again, and reports how that went. */
		error_free(period.error);
	} else {
		fail(run, period.error);
		fputc('\n', stderr);
	}
	publisher_start(&run->publisher, period.spool, period.began_unix_ns);
}

/* Every loop of a run waits here and nowhere else, so signals are always heard. */
static void step(struct run *run, uint64_t most_ns)
{
	if (signals_wait(run->signals, MIN(engine_tick_ns(&run->engine), most_ns), &run->launch))
		take_signal(run, engine_now_ns(&run->engine));
	fail(run, engine_step(&run->engine));
	publish(run);
}

/* ENDING_UNKNOWN if there is none. */
static enum ending reason_to_stop(struct run *run)
{
	if (run->error ||
	    (!run->options->every_ns && collector_progress(run->engine.collector).write_failed))
		return ENDING_ERROR;
	if (run->signalled_ns)
		return ENDING_SIGNAL;
	if (live_was_quit(run->live))
		return ENDING_SIGNAL;

	bool gone = run->options->target.command ? launch_has_exited(&run->launch)
						 : capture_targets_gone(run->engine.capture);

	return gone ? ENDING_TARGETS_GONE : ENDING_UNKNOWN;
}

static void show_status(struct run *run, uint64_t now_ns)
{
	/* A command has the terminal to itself. */
	if (run->options->target.command || run->live || now_ns - run->shown_ns < STATUS_NS)
		return;

	struct collector_progress progress = collector_progress(run->engine.collector);
	autofree char *line =
		xasprintf("%.0f s: %s, %s kept, %s, %s lost. Ctrl-C ends.",
			  (double)(now_ns - run->engine.began_ns) / NS_PER_S,
			  units_counted(progress.threads, "thread").text,
			  units_counted(progress.kept_waits, "wait").text,
			  units_counted(progress.samples, "sample").text,
			  units_count(capture_losses(run->engine.capture, false).records).text);

	log_status(line);
	run->shown_ns = now_ns;
}

/* Returns false if recording must end at once. It steps at least once, however late it is. */
static bool record_until(struct run *run, uint64_t end_ns)
{
	uint64_t now_ns = engine_now_ns(&run->engine);

	do {
		step(run, minus_or_zero(end_ns, now_ns + CUT_LEAD_NS));
		if (reason_to_stop(run))
			return false;
		now_ns = engine_now_ns(&run->engine);
		show_status(run, now_ns);
	} while (now_ns + CUT_LEAD_NS < end_ns);
	return true;
}

static void announce(const struct run *run)
{
	const struct options *options = run->options;
	const char *name =
		options->target.command ? basename(options->target.command[0]) : run->engine.target;

	if (options->duration_ns)
		log_info("recording %s for %s", name,
			 units_duration((double)options->duration_ns).text);
	else if (!options->target.ids.count)
		log_info("recording %s until Ctrl-C", name);
	else
		log_info("recording %s until it exits, or Ctrl-C", name);
}

/* Periods keep to their grid, skipping any boundary that has been missed. */
static uint64_t boundary_after(const struct run *run, uint64_t time_ns, uint64_t last_ns)
{
	uint64_t every_ns = run->options->every_ns, began_ns = run->engine.began_ns;

	if (!every_ns)
		return last_ns;
	return MIN(began_ns + ((time_ns - began_ns) / every_ns + 1) * every_ns, last_ns);
}

static size_t queued_periods(const struct run *run)
{
	return collector_progress(run->engine.collector).unfinished_periods + run->publisher.busy;
}

/* Returns true if another period should follow. */
static bool record_period(struct run *run, uint64_t last_ns)
{
	struct engine *engine = &run->engine;
	uint64_t end_ns = collector_start_ns(engine->collector);
	char stamp[STAMP_BYTES] = "";
	bool on_time;
	int fd;

	if (run->options->every_ns)
		stamp_make(stamp, engine_period_unix_ns(engine));
	fail(run, outputs_create_spool(&run->outputs, *stamp ? stamp : NULL, &fd));
	if (run->error)
		return false;
	live_add_period(run->live, fd, end_ns);
	engine_begin(engine, fd);
	do {
		end_ns = boundary_after(run, end_ns, last_ns);
		on_time = record_until(run, end_ns);
	} while (on_time && end_ns < last_ns && queued_periods(run) >= MAX_QUEUED_PERIODS);
	if (!run->options->target.command)
		log_status("");

	/* A cut that comes late may reach the end of the run. */
	bool last = MAX(end_ns, engine_now_ns(engine)) >= last_ns;
	enum ending planned = last ? ENDING_DURATION : ENDING_PERIOD;

	fail(run,
	     engine_end(engine, on_time ? end_ns : 0, on_time ? planned : reason_to_stop(run)));
	return on_time && !run->error && collector_start_ns(engine->collector) < last_ns;
}

static void show_warning(const char *warning)
{
	log_warning("%s", warning);
}

static struct error *start(struct run *run)
{
	const struct options *options = run->options;
	struct engine_options wanted = { &options->target, options->capture, .warn = show_warning };

	vec_each(label, &options->view.labels)
		wanted.labels[wanted.label_count++] =
			(struct engine_label){ label->key, label->value };
	TRY(signals_open(&run->signals));
	TRY(engine_open(&run->engine, &wanted));
	while (!collector_is_ready(run->engine.collector) && !run->signalled_ns && !run->error)
		step(run, UINT64_MAX);
	TRY(take(run->error));
	TRY(engine_start(&run->engine));
	announce(run);

	struct error *error = run->launch.pid ? launch_release(&run->launch) : NULL;

	run->not_run = error;
	return error;
}

static struct error *record(struct run *run)
{
	uint64_t duration_ns = run->options->duration_ns;

	TRY(start(run));

	uint64_t last_ns = duration_ns ? run->engine.began_ns + duration_ns : UINT64_MAX;

	if (run->options->live)
		TRY(live_start(&run->options->view, &run->live));
	while (record_period(run, last_ns))
		continue;
	live_stop(run->live);
	engine_stop(&run->engine);
	while (queued_periods(run))
		step(run, UINT64_MAX);
	/* Without a thread of its own, the publisher has already finished. */
	fail(run, publisher_finish(&run->publisher));
	fail(run, publisher_close(&run->publisher));
	if (run->options->every_ns && !run->error)
		fail(run, live_print(run->live));

	struct error *error = launch_exec_error(&run->launch);

	run->not_run = error;
	return error_first(error, take(run->error));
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

/* A thread that is missing may yet start, but several that match now will still match later. */
static struct error *check_path_end(const struct target *target, const struct view *view)
{
	size_t matches = 0;

	if (!view->critical_path || target->selection != SELECT_PROCESSES)
		return NULL;
	vec_each(pid, &target->ids) {
		autofree char *pattern = xasprintf("/proc/%d/task/*", *pid);
		cleanup(globfree) glob_t found = { 0 };
		struct proc_task task;

		glob(pattern, GLOB_NOSORT, NULL, &found);
		for (size_t i = 0; i < found.gl_pathc; i++) {
			pid_t tid = (pid_t)strtol(basename(found.gl_pathv[i]), NULL, 10);

			matches += proc_read_task(tid, &task) &&
				   view_matches_thread(view, task.name, (uint32_t)tid);
		}
	}
	if (matches > 1)
		return error_hint(
			error_new(
				"--critical-path: --thread must match one thread, and matches %zu",
				matches),
			"Give a tid. `ps -T -p PID` lists them.");
	return NULL;
}

static struct error *prepare(struct run *run)
{
	struct target *target = &run->options->target;

	if (run->options->live)
		TRY(terminal_check());
	TRY(target_resolve(target));
	TRY(check_path_end(target, &run->options->view));
	TRY(outputs_open(&run->outputs, &run->options->outputs));
	if (target->command) {
		TRY(launch_hold(&run->launch, target->command,
				target->run_as ? &target->user : NULL));
		vec_push(&target->ids, run->launch.pid);
	}
	outputs_ignore_signals();
	/* Left to adapt, glibc moves large blocks into its heaps, which they slowly fragment. */
	if (run->options->every_ns)
		mallopt(M_MMAP_THRESHOLD, 128 * KIB);
	return push_open(&run->outputs.push, &run->options->push, PUSH_NEVER_WAIT,
			 target->ids.count == 1 ? target->ids.items[0] : 0);
}

/* What a store does is no failure of the run. Another signal ends the wait for it. */
static void finish_pushing(struct run *run)
{
	uint64_t deaf_ns = run->signalled_ns ? REPEAT_NS / 2 : 0;

	for (uint64_t waited_ns = 0; push_is_draining(run->outputs.push);
	     waited_ns += DRAIN_STEP_NS)
		if (signals_wait(run->signals, DRAIN_STEP_NS, &run->launch) && waited_ns >= deaf_ns)
			break;

	struct error *dropped = push_close(take(run->outputs.push));

	if (dropped)
		log_warning("%s", dropped->message);
	error_free(dropped);
}

struct error *command_record(struct options *options, int *status)
{
	struct run run = { .options = options,
			   .signals = -1,
			   .publisher = { .outputs = &run.outputs,
					  .view = &options->view,
					  .periodic = options->every_ns,
					  .retention = options->retention,
					  .trigger = { .stall_ns = options->stall_ns,
						       .every_ns = options->every_ns } } };
	struct error *error = prepare(&run) ?: record(&run);

	live_free(run.live);
	engine_close(&run.engine);
	finish_pushing(&run);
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
