/* The findings and the wait sites, for assets/findings.js and assets/sites.js. */
#include "export/page/parts.h"
#include "export/prose.h"
#include "profile/rounding.h"

static void write_cause(struct json *json, const struct told_site *cause)
{
	json_object(json, NULL);
	json_string(json, "headline", cause->headline);
	json_string(json, "figures", cause->figures);
	json_string(json, "waiting", cause->waiting);
	json_string(json, "waking", cause->waking);
	json_string(json, "meanwhile", cause->meanwhile);
	json_double(json, "share", cause->share > 0 ? MIN(cause->share, 1) : 0, 6);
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

	prose_make(report, &prose);
	json_string(json, "idle", prose.idle);
	json_string(json, "stuck", prose.stuck);
	json_array(json, "causes");
	vec_each(cause, &prose.causes)
		write_cause(json, cause);
	json_end(json);
	json_uint(json, "siteCount", report->findings.site_count);
	json_array(json, "sites");
	vec_each(site, &report->findings.sites)
		write_site(json, report, site);
	json_end(json);
}
