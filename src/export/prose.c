#include "export/prose.h"

#include "base/units.h"
#include "export/brief.h"
#include "export/lock_prose.h"
#include "export/stall_prose.h"
#include "export/task_prose.h"
#include "export/telling.h"
#include "export/wait_prose.h"

/* A step of the critical path with this share also says what it did. */
#define LARGE_STEP_SHARE 0.1

struct told prose_tell_step(const struct teller *teller, const struct path_step *step,
			    size_t command_columns)
{
	const struct report *report = teller->report;
	const struct critical_path *path = &report->findings.path;
	double whole_ns = (double)path->elapsed_ns;
	uint32_t pid = report_thread(report, step->thread)->pid;
	autofree char *command =
		brief_command(report_command(report, step->thread), command_columns);
	struct told told = {
		step->ns / whole_ns,
		phrase_amount(step->ns, whole_ns, path->estimated),
		.headline = xasprintf("%s (pid %u)", command, pid),
		.spot = { SPOT_PROCESS, .thread = step->thread, .pid = pid,
			  .from_ns = step->start_ns, .to_ns = step->end_ns },
	};

	if (told.share >= LARGE_STEP_SHARE && step->runs_tasks)
		vec_push(
			&told.details,
			(struct detail){
				xstrdup("with whatever its goroutines waited for, which the path cannot follow"),
				.optional = false });
	else if (told.share >= LARGE_STEP_SHARE)
		tell_activity(teller, &step->causes, &told);
	return told;
}

static void tell_path(const struct teller *teller, section_list *sections)
{
	const struct report *report = teller->report;
	const struct critical_path *path = &report->findings.path;
	struct section section = { .topic = TOPIC_PATH };
	double whole_ns = (double)path->elapsed_ns;

	if (!recording_has_children(report->recording))
		return;
	vec_each(step, &path->steps) {
		if (section.findings.count == telling_top(teller) ||
		    (section.findings.count && step->ns < LEAST_SHARE * whole_ns &&
		     !report->view->top))
			break;
		/* With the amount and the pid, it takes two lines at most. */
		vec_push(&section.findings,
			 prose_tell_step(teller, step, 2 * teller->columns - 50));
	}
	sections_add(
		sections, section,
		xasprintf("Critical path: %s through %zu process%s, with %.2f CPUs busy on average",
			  units_duration(whole_ns).text, path->steps.count,
			  path->steps.count == 1 ? "" : "es", path->busy_cpus));
}

static void tell_tasks(const struct teller *teller, section_list *sections)
{
	struct section section = { .topic = TOPIC_TASKS };
	const struct task_site *picked[MAX_TASK_SITES];
	size_t most = teller->report->view->top ?: 2 * USUAL_TOP;
	size_t count = task_prose_pick(teller, telling_wants_small(teller), most, picked);

	for (size_t i = 0; i < count; i++)
		vec_push(&section.findings, task_prose_tell(teller, picked[i]));
	sections_add(
		sections, section,
		xstrdup("Top goroutine waits, as shares of their time that is not idle (estimates)"));
}

void prose_make(const struct report *report, size_t columns, const char *joint, struct prose *prose)
{
	static const char *const endings[ENDING_COUNT] = {
		[ENDING_DURATION] = "ended when its duration was up",
		[ENDING_PERIOD] = "ended with its period",
		[ENDING_SIGNAL] = "ended by Ctrl-C or a signal",
		[ENDING_TARGETS_GONE] = "ended when the target exited",
		[ENDING_ERROR] = "ended by an error",
	};
	const struct teller teller = { report, columns, joint };

	report_await_findings(report);
	*prose = (struct prose){ .idle = task_prose_idle(&teller, phrase_idle(&teller)),
				 .ending = report->view->latest ? NULL
								: endings[report_ending(report)] };
	lock_prose_deadlocks(&teller, &prose->sections);
	lock_prose_stuck(&teller, &prose->sections);
	tell_path(&teller, &prose->sections);
	tell_tasks(&teller, &prose->sections);
	wait_prose_waits(&teller, &prose->sections);
	wait_prose_running(&teller, &prose->sections);
	stall_prose_tell(&teller, &prose->sections);
}

void prose_free(struct prose *prose)
{
	vec_each(section, &prose->sections) {
		vec_each(told, &section->findings)
			told_free(told);
		vec_free(&section->findings);
		free(section->heading);
	}
	vec_free(&prose->sections);
	free(prose->idle);
}
