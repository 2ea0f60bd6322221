#include "base/json.h"
#include "export/text/summary.h"
#include "export/text/summary_findings.h"
#include "export/text/summary_tasks.h"
#include "profile/rounding.h"

static void write_run(struct json *json, const struct report *report)
{
	const struct run_info *info = report_info(report);

	json_uint(json, "version", 1);
	json_int(json, "duration_ns", report->tally.duration_ns);
	json_uint(json, "began_unix_ns", info->began_unix_ns);
	json_string(json, "target", report_text(report, info->target));
	json_string(json, "host", report_text(report, info->host));
	json_string(json, "kernel", report_text(report, info->kernel));
	json_string(json, "cpu_event", report_text(report, info->events[0]));
	json_string(json, "sampler", report_text(report, report->mark.sampler));
	json_string(json, "resume_hook", report_text(report, info->resume_hook));
}

static void write_trust(struct json *json, const struct report *report)
{
	const struct tally *tally = &report->tally;
	static const char *const endings[ENDING_COUNT] = {
		[ENDING_DURATION] = "duration", [ENDING_PERIOD] = "period",
		[ENDING_SIGNAL] = "signal",	[ENDING_TARGETS_GONE] = "exit",
		[ENDING_ERROR] = "error",
	};

	json_bool(json, "complete", report->mark.final);
	json_string(json, "ended_by", endings[report_ending(report)]);
	json_uint(json, "skipped_children", report->mark.skipped_children);
	json_bool(json, "threads_estimated", view_has_window(report->view));
	json_uint(json, "lost_records", report->mark.lost_records);
	json_uint(json, "throttled_records", report->mark.throttles);
	json_uint(json, "untracked_threads", report->mark.untracked_threads);
	json_uint(json, "skipped_hooks", report->mark.skipped_hooks);
	json_uint(json, "unseen_wakeups", report->mark.unseen_wakeups);
	json_uint(json, "shown_ns", round_weight(tally->total_ns));
	json_uint(json, "hidden_ns", round_weight(tally->hidden_ns));
	json_uint(json, "idle_ns", round_weight(tally->idle_ns));
	json_uint(json, "estimated_ns", round_weight(tally->estimated_ns));
	json_uint(json, "truncated_ns", round_weight(tally->truncated_ns));
	json_uint(json, "truncated_running_ns", round_weight(tally->truncated_running_ns));
	json_uint(json, "truncated_waiting_ns", round_weight(tally->truncated_waiting_ns));
	json_uint(json, "truncated_deep_ns",
		  round_weight(tally->truncated_by_ns[TRUNCATED_BY_DEPTH]));
	json_uint(json, "unsampled_ns", round_weight(tally->unsampled_ns));
	json_uint(json, "lost_ns", round_weight(tally->lost_ns));
	json_strings(json, "notes", report->caption.notes, report->caption.note_count);
}

static void write_threads(struct json *json, const struct report *report)
{
	json_array(json, "threads");
	vec_each(thread, &report->tally.threads) {
		json_object(json, NULL);
		json_uint(json, "pid", thread->latest->pid);
		json_uint(json, "tid", thread->latest->tid);
		json_string(json, "comm", report_text(report, thread->latest->last.name));
		json_uint(json, "start_ns", (uint64_t)thread->start_ns);
		json_uint(json, "end_ns", (uint64_t)thread->end_ns);
		json_uint(json, "lifetime_ns", state_sum(thread->ns));
		json_uint(json, "waits", thread->waits);
		for (int state = 0; state < STATE_COUNT; state++) {
			char key[32];

			snprintf(key, sizeof(key), "%s_ns", state_name(state));
			json_uint(json, key, thread->ns[state]);
		}
		json_end(json);
	}
	json_end(json);
}

static void write_reasons(struct json *json, const struct findings *findings)
{
	json_object(json, "reasons");
	for (int reason = REASON_NONE + 1; reason < REASON_COUNT; reason++) {
		const struct reason_total *total = &findings->reasons[reason];

		json_object(json, reason_name(reason));
		json_uint(json, "total_ns", round_weight(total->ns));
		json_uint(json, "waits", round_weight(total->waits));
		json_uint(json, "idle_ns", round_weight(total->idle_ns));
		json_end(json);
	}
	json_end(json);
}

void summary_write_json(FILE *out, const struct report *report)
{
	struct json json = { .out = out, .line_depth = 2, .spaced = true };

	report_await_findings(report);
	json_object(&json, NULL);
	write_run(&json, report);
	write_trust(&json, report);
	write_threads(&json, report);
	write_reasons(&json, &report->findings);
	summary_write_findings(&json, report);
	summary_write_tasks(&json, report);
	json_end(&json);
}
