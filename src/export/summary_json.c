#include <inttypes.h>

#include "base/text.h"
#include "export/summary.h"
#include "profile/rounding.h"

static void write_text(FILE *out, const struct report *report, const char *key, uint32_t string)
{
	fprintf(out, " \"%s\": ", key);
	text_write_json(out, report_text(report, string));
	fputs(",\n", out);
}

static void write_number(FILE *out, const char *key, uint64_t value)
{
	fprintf(out, " \"%s\": %" PRIu64 ",\n", key, value);
}

static void write_flag(FILE *out, const char *key, bool value)
{
	fprintf(out, " \"%s\": %s,\n", key, value ? "true" : "false");
}

static void write_run(FILE *out, const struct report *report)
{
	const struct run_info *info = report_info(report);

	write_number(out, "version", 1);
	write_number(out, "duration_ns", (uint64_t)report->tally.duration_ns);
	write_number(out, "began_unix_ns", info->began_unix_ns);
	write_text(out, report, "target", info->target);
	write_text(out, report, "host", info->host);
	write_text(out, report, "kernel", info->kernel);
	write_text(out, report, "cpu_event", info->events[0]);
	write_text(out, report, "sampler", report->mark.sampler);
	write_text(out, report, "resume_hook", info->resume_hook);
}

static void write_trust(FILE *out, const struct report *report)
{
	const struct tally *tally = &report->tally;

	write_flag(out, "complete", report->mark.final);
	write_flag(out, "threads_estimated", view_has_window(report->view));
	write_number(out, "lost_records", report->mark.lost_records);
	write_number(out, "throttled_records", report->mark.throttles);
	write_number(out, "untracked_threads", report->mark.untracked_threads);
	write_number(out, "shown_ns", round_weight(tally->total_ns));
	write_number(out, "hidden_ns", 0);
	write_number(out, "estimated_ns", round_weight(tally->estimated_ns));
	write_number(out, "truncated_ns", round_weight(tally->truncated_ns));
	write_number(out, "unsampled_ns", round_weight(tally->unsampled_ns));
	write_number(out, "lost_ns", round_weight(tally->lost_ns));
	fputs(" \"notes\": [", out);
	vec_each(note, &report->notes) {
		fputs(note == report->notes.items ? "" : ", ", out);
		text_write_json(out, *note);
	}
	fputs("],\n", out);
}

static void write_threads(FILE *out, const struct report *report)
{
	fputs(" \"threads\": [", out);
	vec_each(thread, &report->tally.threads) {
		fprintf(out, "%s\n  {\"pid\": %u, \"tid\": %u, \"comm\": ",
			thread == report->tally.threads.items ? "" : ",", thread->latest->pid,
			thread->latest->tid);
		text_write_json(out, report_text(report, thread->latest->last.name));
		fprintf(out, ", \"lifetime_ns\": %" PRIu64 ", \"waits\": %" PRIu64,
			state_sum(thread->ns), thread->waits);
		for (int state = 0; state < STATE_COUNT; state++)
			fprintf(out, ", \"%s_ns\": %" PRIu64, state_name(state), thread->ns[state]);
		fputc('}', out);
	}
	fputs("]", out);
}

void summary_write_json(FILE *out, const struct report *report)
{
	fputs("{\n", out);
	write_run(out, report);
	write_trust(out, report);
	write_threads(out, report);
	fputs("\n}\n", out);
}
