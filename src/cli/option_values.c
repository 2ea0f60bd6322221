#include "cli/option_values.h"

#include "base/text.h"
#include "base/units.h"
#include "bpf/weight.h"
#include "recording/model.h"

#define MAX_FREQUENCY 100000
#define MIN_STACK_BYTES 512
#define MIN_BUFFER_BYTES (64 * KIB)
#define MAX_BUFFER_BYTES GIB
#define MAX_LABEL_BYTES 1024

/* `choices` ends in NULL. */
static struct error *parse_choice(const char *option, const char *text, const char *const *choices,
				  const char *described, int *choice)
{
	for (*choice = 0; choices[*choice]; (*choice)++)
		if (!strcmp(text, choices[*choice]))
			return NULL;
	return error_new("%s: '%s' is not one of %s", option, text, described);
}

static struct error *parse_states(const char *list, bool first, unsigned int *states)
{
	const char *choices[STATE_COUNT + 2] = { [STATE_COUNT] = "off" };
	autofree char *copy = xstrdup(list);

	for (int state = 0; state < STATE_COUNT; state++)
		choices[state] = state_name(state);
	if (first)
		*states = 0;
	for (char *rest = copy; rest;) {
		int state;

		rest += strspn(rest, " ");
		TRY(parse_choice("--state", strsep(&rest, ","), choices,
				 "running, runnable, sleeping, uninterruptible, stopped, off",
				 &state));
		*states |= state == STATE_COUNT ? ALL_STATES & ~(1U << STATE_RUNNING) : 1U << state;
	}
	return NULL;
}

struct error *option_parse_period(const char *option, const char *text, uint64_t least_ns,
				  uint64_t *ns)
{
	TRY(units_parse_duration(option, text, ns));
	if (*ns < least_ns)
		return error_new("%s: '%s' is shorter than the least, %s", option, text,
				 units_duration((double)least_ns).text);
	return NULL;
}

static struct error *parse_bounded_size(const char *option, const char *text, uint64_t least,
					uint64_t most, uint64_t *bytes)
{
	TRY(units_parse_size(option, text, bytes));
	if (*bytes < least || *bytes > most)
		return error_new("%s: '%s' is not from %s to %s", option, text,
				 units_size(least).text, units_size(most).text);
	return NULL;
}

struct error *option_apply_capture(struct capture_options *capture, enum option_id id,
				   const char *option, const char *text)
{
	struct sampler_options *sampler = &capture->sampler;
	uint64_t value;
	int choice;

	switch (id) {
	case OPTION_FREQUENCY:
		TRY(units_parse_count(option, text, 1, MAX_FREQUENCY, &value));
		sampler->sampling.frequency = (uint32_t)value;
		return NULL;
	case OPTION_EVENT:
		return selectors_parse(&sampler->sampling.selectors, text);
	case OPTION_THRESHOLD:
		capture->tracer.adaptive = false;
		TRY(units_parse_duration(option, text, &capture->tracer.threshold_ns));
		if (capture->tracer.threshold_ns > THRESHOLD_MAX_NS)
			return error_new("%s: '%s' is over the limit of 1m", option, text);
		return NULL;
	case OPTION_SAMPLER:
		TRY(parse_choice(option, text, (const char *[]){ "auto", "thread", "cpu", NULL },
				 "auto, thread, cpu", &choice));
		sampler->automatic = choice == 0;
		sampler->layout = choice == 2 ? LAYOUT_CPU : LAYOUT_THREAD;
		return NULL;
	case OPTION_PER_THREAD:
		sampler->automatic = false;
		sampler->layout = LAYOUT_PER_THREAD;
		return NULL;
	case OPTION_STACK_SIZE:
		TRY(parse_bounded_size(option, text, MIN_STACK_BYTES, USER_STACK_MAX_BYTES,
				       &value));
		capture->tracer.stack_bytes = sampler->sampling.stack_bytes = roundup(value, 8);
		return NULL;
	case OPTION_BUFFER_SIZE:
		TRY(parse_bounded_size(option, text, MIN_BUFFER_BYTES, MAX_BUFFER_BYTES, &value));
		/* A ring's size is a power of two. */
		for (sampler->buffer_bytes = MIN_BUFFER_BYTES; sampler->buffer_bytes < value;)
			sampler->buffer_bytes *= 2;
		return NULL;
	default:
		TRY(parse_choice(option, text,
				 (const char *[]){ "auto", "tracepoint", "kprobe", "none", NULL },
				 "auto, tracepoint, kprobe, none", &choice));
		capture->tracer.resume_hook = choice;
		return NULL;
	}
}

static struct error *add_label(struct view *view, const char *text)
{
	static const char *const reserved[] = { "thread", "state", "pid" };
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

static struct error *parse_time(const char *option, const char *text, int64_t *time_ns)
{
	uint64_t ns;

	TRY(units_parse_duration(option, text, &ns));
	*time_ns = (int64_t)ns;
	return NULL;
}

struct error *option_apply_view(struct view *view, enum option_id id, const char *option,
				const char *text, bool first)
{
	switch (id) {
	case OPTION_STATE:
		return parse_states(text, first, &view->states);
	case OPTION_THREAD:
		vec_push(&view->threads, text);
		return NULL;
	case OPTION_MIN_WAIT:
		return units_parse_duration(option, text, &view->min_wait_ns);
	case OPTION_MAX_WAIT:
		return units_parse_duration(option, text, &view->max_wait_ns);
	case OPTION_FROM:
		return parse_time(option, text, &view->from_ns);
	case OPTION_TO:
		return parse_time(option, text, &view->to_ns);
	case OPTION_WAKERS:
		view->wakers = true;
		return NULL;
	case OPTION_HIDE_IDLE:
		view->hide_idle = true;
		return NULL;
	case OPTION_LINES:
		view->lines = true;
		return NULL;
	case OPTION_LABEL:
		return add_label(view, text);
	default:
		view->event = text;
		view->weight = !strcmp(text, "time")	? WEIGHT_TIME
			       : !strcmp(text, "waits") ? WEIGHT_WAITS
							: WEIGHT_EVENT;
		return NULL;
	}
}
