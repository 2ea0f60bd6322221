#include <inttypes.h>

#include "base/text.h"
#include "export/text/summary.h"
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
	write_number(out, "skipped_hooks", report->mark.skipped_hooks);
	write_number(out, "unseen_wakeups", report->mark.unseen_wakeups);
	write_number(out, "shown_ns", round_weight(tally->total_ns));
	write_number(out, "hidden_ns", round_weight(tally->hidden_ns));
	write_number(out, "idle_ns", round_weight(tally->idle_ns));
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

static void write_field(FILE *out, const char *before, const char *key, const char *text)
{
	fprintf(out, "%s\"%s\": ", before, key);
	if (text)
		text_write_json(out, text);
	else
		fputs("null", out);
}

static const char *truth(bool value)
{
	return value ? "true" : "false";
}

static void write_reasons(FILE *out, const struct findings *findings)
{
	fputs(",\n \"reasons\": {", out);
	for (int reason = REASON_NONE + 1; reason < REASON_COUNT; reason++) {
		const struct reason_total *total = &findings->reasons[reason];

		fprintf(out,
			"\n  \"%s\": {\"total_ns\": %" PRIu64 ", \"waits\": %" PRIu64
			", \"idle_ns\": %" PRIu64 "}%s",
			reason_name(reason), round_weight(total->ns), round_weight(total->waits),
			round_weight(total->idle_ns), reason + 1 < REASON_COUNT ? "," : "}");
	}
}

static void write_site(FILE *out, const struct report *report, const struct site *site)
{
	write_field(out, "\n  {", "thread", report_text(report, site->thread_name));
	write_field(out, ", ", "reason", reason_name(site->reason));
	fprintf(out,
		", \"idle\": %s, \"lock\": %s, \"estimated\": %s, \"total_ns\": %" PRIu64
		", \"waits\": %" PRIu64 ", \"median_ns\": %" PRIu64 ", \"p99_ns\": %" PRIu64
		", \"max_ns\": %" PRIu64,
		truth(site->idle), truth(site->lock), truth(site->estimated),
		round_weight(site->ns), round_weight(site->waits), site->median_ns, site->p99_ns,
		site->max_ns);
	write_field(out, ", ", "stack", site->stack);
	write_field(out, ", ", "waker", site->waker);
	write_field(out, ", ", "waker_stack", site->waker_stack);
	fputs(", \"chain\": [", out);
	for (size_t i = 0; i < site->chain_length; i++) {
		const struct chain_link *link = &site->chain[i];

		write_field(out, i ? ", {" : "{", "thread", report_text(report, link->thread_name));
		write_field(out, ", ", "reason", reason_name(link->reason));
		write_field(out, ", ", "stack", link->stack);
		fprintf(out, ", \"share\": %.3f}", link->share);
	}
	fputs("]}", out);
}

static void write_findings(FILE *out, const struct report *report)
{
	const struct findings *findings = &report->findings;

	fputs(",\n \"sites\": [", out);
	vec_each(site, &findings->sites) {
		fputs(site == findings->sites.items ? "" : ",", out);
		write_site(out, report, site);
	}
	fputs("],\n \"wait_for\": [", out);
	vec_each(edge, &findings->edges) {
		write_field(out, edge == findings->edges.items ? "\n  {" : ",\n  {", "waiter",
			    report_text(report, edge->waiter));
		write_field(out, ", ", "waker", edge->waker);
		fprintf(out, ", \"total_ns\": %" PRIu64 "}", round_weight(edge->ns));
	}
	fputs("],\n \"stuck\": [", out);
	vec_each(stuck, &findings->stuck) {
		write_field(out, stuck == findings->stuck.items ? "\n  {" : ",\n  {", "thread",
			    report_text(report, stuck->thread_name));
		write_field(out, ", ", "stack", stuck->stack);
		fprintf(out, ", \"threads\": %zu, \"throughout\": %s, \"total_ns\": %" PRId64 "}",
			stuck->threads, truth(stuck->throughout), stuck->ns);
	}
	fputc(']', out);
}

void summary_write_json(FILE *out, const struct report *report)
{
	report_await_findings(report);
	fputs("{\n", out);
	write_run(out, report);
	write_trust(out, report);
	write_threads(out, report);
	write_reasons(out, &report->findings);
	write_findings(out, report);
	fputs("\n}\n", out);
}
