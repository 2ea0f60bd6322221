/* The options that say what to show, and where to write it. */
#include "base/text.h"
#include "base/units.h"
#include "cli/option.h"
#include "recording/model.h"

#define MAX_LABEL_BYTES 1024

static struct error *read_time(const struct option_use *use, int64_t *time_ns,
			       struct moment *moment)
{
	uint64_t ns;

	if (moment_is_meant(use->text))
		return moment_parse(use->spelling, use->text, moment);
	moment->text = NULL;
	TRY(units_parse_duration(use->spelling, use->text, &ns));
	*time_ns = (int64_t)ns;
	return NULL;
}

static struct error *add_output(const struct option_use *use)
{
	vec_push(&use->options->outputs.paths, use->text);
	return NULL;
}

static struct error *set_format(const struct option_use *use)
{
	use->options->outputs.format = use->text;
	return NULL;
}

static struct error *set_push(const struct option_use *use)
{
	use->options->push.url = use->text;
	return use->repeated
		       ? error_new("--push is given twice; a collector can feed several stores")
		       : NULL;
}

static struct error *set_push_headers(const struct option_use *use)
{
	use->options->push.headers_path = use->text;
	return NULL;
}

static struct error *add_states(const struct option_use *use)
{
	const char *choices[STATE_COUNT + 2] = { [STATE_COUNT] = "off" };
	unsigned int *states = &use->options->view.states;
	autofree char *copy = xstrdup(use->text);

	for (int state = 0; state < STATE_COUNT; state++)
		choices[state] = state_name(state);
	if (!use->repeated)
		*states = 0;
	for (char *rest = copy; rest;) {
		int state;

		rest += strspn(rest, " ");
		TRY(option_choose(use, strsep(&rest, ","), choices, &state));
		*states |= state == STATE_COUNT ? ALL_STATES & ~(1U << STATE_RUNNING) : 1U << state;
	}
	return NULL;
}

static struct error *add_thread(const struct option_use *use)
{
	vec_push(&use->options->view.threads, use->text);
	return NULL;
}

static struct error *set_min_wait(const struct option_use *use)
{
	return units_parse_duration(use->spelling, use->text, &use->options->view.min_wait_ns);
}

static struct error *set_max_wait(const struct option_use *use)
{
	return units_parse_duration(use->spelling, use->text, &use->options->view.max_wait_ns);
}

static struct error *set_from(const struct option_use *use)
{
	struct view *view = &use->options->view;

	view->from_ns = 0;
	return read_time(use, &view->from_ns, &view->from_moment);
}

static struct error *set_to(const struct option_use *use)
{
	struct view *view = &use->options->view;

	view->to_ns = INT64_MAX;
	return read_time(use, &view->to_ns, &view->to_moment);
}

static struct error *set_wakers(const struct option_use *use)
{
	use->options->view.wakers = true;
	return NULL;
}

static struct error *set_objects(const struct option_use *use)
{
	use->options->view.objects = true;
	return NULL;
}

static struct error *set_top(const struct option_use *use)
{
	return units_parse_count(use->spelling, use->text, 1, 500, &use->options->view.top);
}

static struct error *set_hide_idle(const struct option_use *use)
{
	use->options->view.hide_idle = true;
	return NULL;
}

static struct error *check_glob(const struct option_use *use)
{
	if (!*use->text)
		return error_new("%s needs the name of a function or an object, such as 'get_job*'",
				 use->spelling);
	return NULL;
}

static struct error *add_idle(const struct option_use *use)
{
	vec_push(&use->options->view.idle, use->text);
	return check_glob(use);
}

static struct error *add_not_idle(const struct option_use *use)
{
	vec_push(&use->options->view.not_idle, use->text);
	return check_glob(use);
}

static struct error *set_critical_path(const struct option_use *use)
{
	use->options->view.critical_path = true;
	return NULL;
}

static struct error *set_native(const struct option_use *use)
{
	use->options->view.native = true;
	return NULL;
}

static struct error *set_tasks(const struct option_use *use)
{
	use->options->view.tasks = true;
	return NULL;
}

static struct error *set_lines(const struct option_use *use)
{
	use->options->view.lines = true;
	return NULL;
}

static struct error *add_label(const struct option_use *use)
{
	static const char *const reserved[] = { "thread", "state", "pid" };
	struct view *view = &use->options->view;
	const char *text = use->text;
	const char *value = strchr(text, '=');

	if (!value || value == text || !value[1])
		return error_new("--label: '%s' is not of the form KEY=VALUE", text);
	if (view->labels.count == LABELS_MAX || strlen(text) > MAX_LABEL_BYTES)
		return error_new("--label: the limit is %d labels of %d bytes", LABELS_MAX,
				 MAX_LABEL_BYTES);

	struct label *label =
		vec_push(&view->labels, (struct label){ text_clean(text, (size_t)(value - text)),
							text_clean(value + 1, strlen(value + 1)) });

	for (size_t i = 0; i < ARRAY_SIZE(reserved); i++)
		if (!strcmp(label->key, reserved[i]))
			return error_new("--label: offcpu sets '%s' itself; use another key",
					 label->key);
	for (const struct label *earlier = view->labels.items; earlier < label; earlier++)
		if (!strcmp(earlier->key, label->key))
			return error_new("--label: '%s' is given twice", label->key);
	return NULL;
}

static struct error *set_weight(const struct option_use *use)
{
	struct view *view = &use->options->view;

	view->event = use->text;
	view->weight = !strcmp(use->text, "time")    ? WEIGHT_TIME
		       : !strcmp(use->text, "waits") ? WEIGHT_WAITS
						     : WEIGHT_EVENT;
	return NULL;
}

static struct error *set_normalise(const struct option_use *use)
{
	use->options->normalise = true;
	return NULL;
}

/* clang-format off */
static const struct option_info rows[] = {
	{ 'o', "output", "FILE", FOR_VIEWS, add_output,
		.help = "Repeatable; the ending picks the format: .html .svg .folded .json .txt .data .pb.gz "
		".speedscope.json .trace.json "
		"(offcpu.html and offcpu.data)" },
	{ 0, "format", "NAME", FOR_VIEWS, set_format,
		.help = "The format of -o - (stdout)" },
	{ 0, "push", "URL", FOR_RECORD | FOR_REPORT, set_push,
		.help = "Send profiles to an OTLP/HTTP receiver, or to Pyroscope's /ingest" },
	{ 0, "push-headers", "FILE", FOR_RECORD | FOR_REPORT, set_push_headers,
		.help = "Headers for --push, such as credentials: NAME: VALUE on each line" },
	{ 0, "state", "LIST", FOR_VIEWS, add_states,
		.help = "Of running, runnable, sleeping, uninterruptible, stopped; off is all but running" },
	{ 0, "thread", "GLOB", FOR_VIEWS, add_thread,
		.help = "Threads with this name or tid; repeatable" },
	{ 0, "min-wait", "DURATION", FOR_VIEWS, set_min_wait,
		.help = "Leave out waits shorter than this" },
	{ 0, "max-wait", "DURATION", FOR_VIEWS, set_max_wait,
		.help = "Leave out waits longer than this" },
	{ 0, "from", "TIME", FOR_VIEWS, set_from,
		.help = "Start this long into the recording, or at a time of day" },
	{ 0, "to", "TIME", FOR_VIEWS, set_to,
		.help = "End this long into the recording, or at a time of day" },
	{ 0, "wakers", NULL, FOR_VIEWS, set_wakers,
		.help = "After each wait, show the stack that ended it" },
	{ 0, "objects", NULL, FOR_VIEWS, set_objects,
		.help = "Before each state, show the lock, file or peer waited on" },
	{ 0, "hide-idle", NULL, FOR_VIEWS, set_hide_idle,
		.help = "Leave out threads that are waiting for work" },
	{ 0, "idle", "GLOB", FOR_VIEWS, add_idle,
		.help = "Waits under this frame or on this object are idle; repeatable" },
	{ 0, "not-idle", "GLOB", FOR_VIEWS, add_not_idle,
		.help = "Such waits are not idle; repeatable" },
	{ 0, "critical-path", NULL, FOR_VIEWS, set_critical_path,
		.help = "Show only what the end of the command, or of one --thread, had to wait for" },
	{ 0, "top", "N", FOR_VIEWS, set_top,
		.help = "N findings of each kind in the summary, in as many lines as they take" },
	{ 0, "native", NULL, FOR_VIEWS, set_native,
		.help = "Keep an interpreter's own frames" },
	{ 0, "tasks", NULL, FOR_VIEWS, set_tasks,
		.help = "Show goroutines instead of threads" },
	{ 0, "lines", NULL, FOR_VIEWS, set_lines,
		.help = "Add file and line to each frame" },
	{ 0, "label", "KEY=VALUE", FOR_RECORD | FOR_REPORT, add_label,
		.help = "Tag pprof files, recordings and pushed profiles; repeatable" },
	{ 0, "weight", "WHAT", FOR_VIEWS, set_weight,
		.help = "A stack's number: time, waits or an event (time)" },
	{ 0, "normalise", NULL, FOR_DIFF, set_normalise,
		.help = "In a diff, scale BEFORE to the length of AFTER" },
	{ 0, "normalize", NULL, FOR_DIFF, set_normalise,
		.help = "The same" },
};
/* clang-format on */

const struct option_group view_group = { "What to show", rows, ARRAY_SIZE(rows) };
