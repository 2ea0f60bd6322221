/* The findings and the wait sites, for assets/findings.js and assets/sites.js. */
#include <inttypes.h>

#include "export/page/parts.h"
#include "profile/rounding.h"

static void write_cause(FILE *out, const struct cause *cause)
{
	page_write_field(out, "headline", cause->headline);
	page_write_field(out, "figures", cause->figures);
	page_write_field(out, "waiting", cause->waiting);
	page_write_field(out, "waking", cause->waking);
	page_write_field(out, "meanwhile", cause->meanwhile);
	fprintf(out, "\"share\":%.6f", cause->share > 0 ? MIN(cause->share, 1) : 0);
}

static void write_site(FILE *out, const struct report *report, const struct site *site)
{
	page_write_field(out, "thread", report_text(report, site->thread_name));
	page_write_field(out, "reason", reason_name(site->reason));
	page_write_field(out, "stack", site->stack);
	page_write_field(out, "waker", site->waker);
	page_write_field(out, "wakerStack", site->waker_stack);
	fprintf(out,
		"\"idle\":%s,\"estimated\":%s,\"waits\":%" PRIu64 ",\"ns\":%" PRIu64
		",\"medianNs\":%" PRIu64 ",\"p99Ns\":%" PRIu64 ",\"maxNs\":%" PRIu64
		",\"histogram\":",
		site->idle ? "true" : "false", site->estimated ? "true" : "false",
		round_weight(site->waits), round_weight(site->ns), site->median_ns, site->p99_ns,
		site->max_ns);
	for (int i = 0; i < HISTOGRAM_BUCKETS; i++)
		fprintf(out, "%c%" PRIu64, i ? ',' : '[', round_weight(site->histogram[i]));
	fputc(']', out);
}

void page_findings_write_about(FILE *out, const struct report *report)
{
	page_write_field(out, "idle", report->prose.idle);
	page_write_field(out, "stuck", report->prose.stuck);
	fputs("\"causes\":[", out);
	vec_each(cause, &report->prose.causes) {
		fputs(cause == report->prose.causes.items ? "{" : ",\n{", out);
		write_cause(out, cause);
		fputc('}', out);
	}
	fprintf(out, "],\"siteCount\":%zu,\"sites\":[", report->findings.site_count);
	vec_each(site, &report->findings.sites) {
		fputs(site == report->findings.sites.items ? "{" : ",\n{", out);
		write_site(out, report, site);
		fputc('}', out);
	}
	fputs("],", out);
}
