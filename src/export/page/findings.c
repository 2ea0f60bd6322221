/* The findings and the wait sites, for assets/findings.js and assets/sites.js. */
#include "export/page/parts.h"
#include "export/page/spots.h"
#include "export/prose.h"
#include "export/route_text.h"
#include "profile/rounding.h"

/* As much as fits on one line of a laptop's window, beside a file and a line number. */
#define PAGE_COLUMNS 130
/* Unlike "<", it cannot be taken for a template's bracket. */
#define PAGE_JOINT " \u2190 "
/* The critical path's timeline has at most so many of its largest processes. */
#define MAX_PATH_STEPS 200
/* A command shares its line with its bar. */
#define COMMAND_COLUMNS 76
/* They share one line. */
#define MAX_IDLE_SITES 3

static void write_told(struct json *json, source_list *sources, const struct told *told)
{
	json_object(json, NULL);
	json_double(json, "share", told->share > 0 ? MIN(told->share, 1) : 0, 6);
	json_string(json, "amount", told->amount);
	json_string(json, "headline", told->headline);
	json_string(json, "figures", told->figures);
	json_bool(json, "minor", told->minor);
	page_spot_refer(json, "spot", sources, told->spot);
	json_array(json, "details");
	vec_each(detail, &told->details) {
		json_object(json, NULL);
		json_string(json, "text", detail->text);
		page_spot_refer(json, "spot", sources, detail->spot);
		json_end(json);
	}
	json_end(json);
	json_end(json);
}

/* Those after the first `major` show only on demand. */
static void write_steps(struct json *json, const struct teller *teller, source_list *sources,
			size_t major)
{
	const struct critical_path *path = &teller->report->findings.path;

	for (size_t i = 0; i < MIN(path->steps.count, MAX_PATH_STEPS); i++) {
		cleanup(told_free) struct told told =
			prose_tell_step(teller, &path->steps.items[i], COMMAND_COLUMNS);

		told.minor = i >= major;
		write_told(json, sources, &told);
	}
}

static void write_section(struct json *json, const struct teller *teller, source_list *sources,
			  const struct section *section)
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
	if (section->topic == TOPIC_PATH)
		write_steps(json, teller, sources, section->findings.count);
	else
		vec_each(told, &section->findings)
			write_told(json, sources, told);
	json_end(json);
	json_end(json);
}

static char *brief_stack(const struct teller *teller, const struct route *stack)
{
	return stack->count
		       ? route_brief(teller->report->recording, stack, teller->report->view->lines,
				     teller->joint, teller->columns, teller->columns / 2)
		       : NULL;
}

static void write_site(struct json *json, const struct teller *teller, source_list *sources,
		       const struct site *site)
{
	const struct report *report = teller->report;
	autofree char *stack = brief_stack(teller, &site->stack);
	autofree char *waker_stack = brief_stack(teller, &site->waker_stack);

	json_object(json, NULL);
	json_string(json, "thread", report_group(report, site->group));
	json_string(json, "reason", reason_name(site->reason));
	json_string(json, "stack", stack);
	page_spot_refer(json, "spot", sources, spot_of_site(site));
	json_string(json, "waker", site->waker);
	json_string(json, "wakerStack", waker_stack);
	page_spot_refer(json, "wakerSpot", sources, spot_of_waker(site));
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

static bool has_own_step(const struct route *stack)
{
	for (uint32_t i = 0; i < stack->count; i++)
		if (stack->steps[i].role == ROLE_OWN)
			return true;
	return false;
}

static void write_idle_site(struct json *json, source_list *sources, struct spot spot,
			    size_t *count)
{
	if (has_own_step(spot.stack) && (*count)++ < MAX_IDLE_SITES)
		page_spot_refer(json, NULL, sources, spot);
}

/* Where the program's own code is idle for longest: goroutines, and then threads. */
static void write_idle_sites(struct json *json, const struct findings *findings,
			     source_list *sources)
{
	size_t count = 0;

	json_array(json, "idleSpots");
	vec_each(site, &findings->tasks.sites)
		if (site->idle)
			write_idle_site(json, sources,
					(struct spot){ SPOT_TASKS, .stack = &site->stack }, &count);
	vec_each(site, &findings->sites)
		if (site->idle)
			write_idle_site(json, sources, spot_of_site(site), &count);
	json_end(json);
}

void page_findings_write_about(struct json *json, const struct report *report)
{
	cleanup(prose_free) struct prose prose;
	cleanup(sources_free) source_list sources = { 0 };
	const struct teller teller = { report, PAGE_COLUMNS, PAGE_JOINT };

	prose_make(report, teller.columns, teller.joint, &prose);
	json_string(json, "idle", prose.idle);
	write_idle_sites(json, &report->findings, &sources);
	json_int(json, "pathNs", report->findings.path.elapsed_ns);
	json_array(json, "sections");
	vec_each(section, &prose.sections)
		write_section(json, &teller, &sources, section);
	json_end(json);
	json_uint(json, "siteCount", report->findings.site_count);
	json_array(json, "sites");
	vec_each(site, &report->findings.sites)
		write_site(json, &teller, &sources, site);
	json_end(json);
	json_bool(json, "windowed", view_has_window(report->view));
	page_spots_write(json, report, &sources);
}
