/* The findings and the wait sites, for assets/findings.js and assets/sites.js. */
#include "export/page/parts.h"
#include "export/prose.h"
#include "profile/rounding.h"

/* The page wraps its lines, so this only bounds their length. */
#define PAGE_COLUMNS 200

static void write_told(struct json *json, const struct told *told)
{
	json_object(json, NULL);
	json_double(json, "share", told->share > 0 ? MIN(told->share, 1) : 0, 6);
	json_string(json, "amount", told->amount);
	json_string(json, "headline", told->headline);
	json_string(json, "figures", told->figures);
	json_array(json, "details");
	vec_each(detail, &told->details)
		json_string(json, NULL, detail->text);
	json_end(json);
	json_end(json);
}

static void write_section(struct json *json, const struct section *section)
{
	static const char *const topics[TOPIC_COUNT] = {
		[TOPIC_DEADLOCK] = "deadlock", [TOPIC_STUCK] = "stuck",
		[TOPIC_PATH] = "path",	       [TOPIC_WAITS] = "waits",
		[TOPIC_RUNNING] = "running",   [TOPIC_STALLS] = "stalls",
		[TOPIC_TASKS] = "tasks",
	};

	json_object(json, NULL);
	json_string(json, "topic", topics[section->topic]);
	json_string(json, "heading", section->heading);
	json_array(json, "findings");
	vec_each(told, &section->findings)
		write_told(json, told);
	json_end(json);
	json_end(json);
}

static void write_site(struct json *json, const struct report *report, const struct site *site)
{
	json_object(json, NULL);
	json_string(json, "thread", report_group(report, site->group));
	json_string(json, "reason", reason_name(site->reason));
	report_write_route(json, report, "stack", &site->stack);
	json_string(json, "waker", site->waker);
	report_write_route(json, report, "wakerStack",
			   site->waker_stack.count ? &site->waker_stack : NULL);
	json_bool(json, "idle", site->idle);
	json_bool(json, "estimated", site->estimated);
	json_uint(json, "waits", round_weight(site->waits));
	json_uint(json, "ns", round_weight(site->ns));
	json_uint(json, "medianNs", site->median_ns);
	json_uint(json, "p99Ns", site->p99_ns);
	json_uint(json, "maxNs", site->max_ns);
	json_array(json, "histogram");
	for (int i = 0; i < HISTOGRAM_BUCKETS; i++)
		json_uint(json, NULL, round_weight(site->histogram[i]));
	json_end(json);
	json_end(json);
}

void page_findings_write_about(struct json *json, const struct report *report)
{
	cleanup(prose_free) struct prose prose;

	prose_make(report, PAGE_COLUMNS, &prose);
	json_string(json, "idle", prose.idle);
	json_array(json, "sections");
	vec_each(section, &prose.sections)
		write_section(json, section);
	json_end(json);
	json_uint(json, "siteCount", report->findings.site_count);
	json_array(json, "sites");
	vec_each(site, &report->findings.sites)
		write_site(json, report, site);
	json_end(json);
}
