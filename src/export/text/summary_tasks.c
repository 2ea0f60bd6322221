#include "export/text/summary_tasks.h"

#include "profile/rounding.h"

static void write_site(struct json *json, const struct report *report, const struct task_site *site)
{
	uint32_t object = recording_object(report->recording, site->object)->name;

	json_object(json, NULL);
	json_string(json, "process", report_text(report, site->process));
	json_string(json, "state", state_name(site->state));
	json_string(json, "reason", report_text(report, site->reason));
	json_bool(json, "idle", site->idle);
	json_string(json, "why", evidence_name(site->why));
	json_bool(json, "estimated", true);
	json_uint(json, "total_ns", round_weight(site->ns));
	json_uint(json, "goroutines", site->most);
	report_write_route(json, report, "stack", &site->stack);
	report_write_route(json, report, "creator", site->creator.count ? &site->creator : NULL);
	json_string(json, "object", object ? report_text(report, object) : NULL);
	json_end(json);
}

void summary_write_tasks(struct json *json, const struct report *report)
{
	const struct task_findings *findings = &report->findings.tasks;

	json_uint(json, "tasks_ns", round_weight(findings->ns));
	json_uint(json, "tasks_idle_ns", round_weight(findings->idle_ns));
	json_uint(json, "task_site_count", findings->site_count);
	json_array(json, "tasks");
	vec_each(site, &findings->sites)
		write_site(json, report, site);
	json_end(json);
}
