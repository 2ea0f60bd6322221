#include "cli/options.h"

#include <getopt.h>

#include "base/log.h"
#include "base/units.h"
#include "bpf/weight.h"
#include "cli/option_table.h"

#define DEFAULT_FREQUENCY 199
#define MAX_FREQUENCY 100000
#define DEFAULT_STACK_BYTES (32 * KIB)
#define MIN_STACK_BYTES 512
#define MIN_BUFFER_BYTES (64 * KIB)
#define MAX_BUFFER_BYTES GIB
/* What getopt returns for a long option: this plus its id. */
#define LONG_BASE 256
#define SEE_HELP "offcpu --help shows the usage."

static const char *const command_names[] = { "recording", "report", "diff", "check" };

struct parser {
	struct options *options;
	bool given[OPTION_COUNT];
};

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

static struct error *parse_period(const char *option, const char *text, uint64_t least_ns,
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

static struct error *apply_capture(struct capture_options *capture, enum option_id id,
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

static struct error *apply_view(struct parser *parser, enum option_id id, const char *text)
{
	struct view *view = &parser->options->view;

	switch (id) {
	case OPTION_STATE:
		return parse_states(text, !parser->given[id], &view->states);
	case OPTION_THREAD:
		vec_push(&view->threads, text);
		return NULL;
	case OPTION_LINES:
		view->lines = true;
		return NULL;
	default:
		view->event = text;
		view->weight = !strcmp(text, "time")	? WEIGHT_TIME
			       : !strcmp(text, "waits") ? WEIGHT_WAITS
							: WEIGHT_EVENT;
		return NULL;
	}
}

static struct error *apply(struct parser *parser, enum option_id id, const char *option,
			   const char *text)
{
	struct options *options = parser->options;
	struct target *target = &options->target;

	switch (id) {
	case OPTION_PID:
	case OPTION_TID:
		target->selection = id == OPTION_PID ? SELECT_PROCESSES : SELECT_THREADS;
		return target_add_ids(target, option, text);
	case OPTION_CGROUP:
	case OPTION_ALL:
		target->selection = id == OPTION_ALL ? SELECT_ALL : SELECT_CGROUP;
		if (target->cgroup && text)
			return error_new("-G is given twice; give a cgroup that holds both");
		target->cgroup = text;
		return NULL;
	case OPTION_TREE:
		target->take_descendants = true;
		return NULL;
	case OPTION_NO_CHILDREN:
		target->follow_children = false;
		return NULL;
	case OPTION_DURATION:
		return parse_period(option, text, NS_PER_US, &options->duration_ns);
	case OPTION_FREQUENCY ... OPTION_RESUME_HOOK:
		return apply_capture(&options->capture, id, option, text);
	case OPTION_OUTPUT:
		vec_push(&options->outputs, text);
		return NULL;
	case OPTION_FORMAT:
		options->format = text;
		return NULL;
	case OPTION_STATE ... OPTION_WEIGHT:
		return apply_view(parser, id, text);
	case OPTION_VERBOSE:
		log_set_verbose(true);
		return NULL;
	default:
		options->command = id == OPTION_HELP ? COMMAND_HELP : COMMAND_VERSION;
		return NULL;
	}
}

static char *spelling(enum option_id id)
{
	const struct option_info *info = &option_table[id];

	return info->letter ? xasprintf("-%c", info->letter) : xasprintf("--%s", info->name);
}

static struct error *take_option(struct parser *parser, int found, char **argv)
{
	enum command command = parser->options->command;
	int id = found - LONG_BASE;

	for (int i = 0; i < OPTION_COUNT; i++)
		if (option_table[i].letter == found)
			id = i;
	if (found == ':')
		return error_hint(error_new("%s needs a value", argv[optind - 1]), SEE_HELP);
	if (found == '?' && optopt > 0 && optopt < LONG_BASE)
		return error_hint(error_new("there is no option -%c", optopt), SEE_HELP);
	if (found == '?')
		return error_hint(error_new("there is no option %s", argv[optind - 1]), SEE_HELP);

	autofree char *option = spelling(id);

	if (!(option_table[id].commands & 1U << command))
		return error_hint(
			error_new("%s does not apply to %s", option, command_names[command]),
			SEE_HELP);
	TRY(apply(parser, id, option, optarg));
	parser->given[id] = true;
	return NULL;
}

static struct error *read_options(struct parser *parser, int argc, char **argv)
{
	struct option longs[OPTION_COUNT + 1] = { 0 };
	/* With "+", what follows a command's name is left to the command. */
	char shorts[2 * OPTION_COUNT + 3] = "+:", *end = shorts + 2;
	const char *used = parser->options->command == COMMAND_RECORD ? shorts : shorts + 1;

	for (int id = 0; id < OPTION_COUNT; id++) {
		const struct option_info *info = &option_table[id];

		longs[id] = (struct option){ info->name, !!info->argument, NULL, LONG_BASE + id };
		if (info->letter)
			*end++ = info->letter;
		if (info->letter && info->argument)
			*end++ = ':';
	}
	optind = 0;
	for (int found; parser->options->command < COMMAND_HELP &&
			(found = getopt_long(argc, argv, used, longs, NULL)) != -1;)
		TRY(take_option(parser, found, argv));
	return NULL;
}

static struct error *check_conflicts(const struct parser *parser)
{
	static const enum option_id conflicts[][2] = {
		{ OPTION_PID, OPTION_TID },	    { OPTION_PID, OPTION_CGROUP },
		{ OPTION_PID, OPTION_ALL },	    { OPTION_TID, OPTION_CGROUP },
		{ OPTION_TID, OPTION_ALL },	    { OPTION_CGROUP, OPTION_ALL },
		{ OPTION_TID, OPTION_TREE },	    { OPTION_CGROUP, OPTION_NO_CHILDREN },
		{ OPTION_ALL, OPTION_NO_CHILDREN }, { OPTION_CGROUP, OPTION_PER_THREAD },
		{ OPTION_ALL, OPTION_PER_THREAD },  { OPTION_SAMPLER, OPTION_PER_THREAD },
	};

	for (size_t i = 0; i < ARRAY_SIZE(conflicts); i++) {
		autofree char *one = spelling(conflicts[i][0]), *other = spelling(conflicts[i][1]);

		if (parser->given[conflicts[i][0]] && parser->given[conflicts[i][1]])
			return error_new("%s and %s conflict; give only one of them", one, other);
	}
	return NULL;
}

static struct error *check_weight(const struct options *options)
{
	if (options->view.weight != WEIGHT_EVENT)
		return NULL;
	vec_each(selector, &options->capture.sampler.sampling.selectors)
		if (!strcmp(selector->name, options->view.event))
			return NULL;
	return error_hint(error_new("--weight: '%s' is not time, waits or an event given with -e",
				    options->view.event),
			  "To count an event, record it: -e cpu-clock,%s.", options->view.event);
}

static struct error *finish_record(const struct parser *parser, char **words)
{
	struct options *options = parser->options;
	struct sampler_options *sampler = &options->capture.sampler;
	bool by_place = parser->given[OPTION_CGROUP] || parser->given[OPTION_ALL];
	bool attaches = by_place || parser->given[OPTION_PID] || parser->given[OPTION_TID];

	if (by_place && !sampler->automatic && sampler->layout != LAYOUT_CPU)
		return error_new("--sampler thread conflicts with -G and -a, which sample by CPU");
	if (by_place)
		sampler->layout = LAYOUT_CPU;
	if (attaches && *words)
		return error_hint(
			error_new("the command '%s' conflicts with -p, -t, -G and -a", *words),
			"Give one thing to profile. To attach for a while, use -d.");
	if (!attaches && !*words)
		return error_hint(error_new("nothing to profile: give -p PID or -- COMMAND"),
				  SEE_HELP);
	if (*words) {
		options->target.selection = SELECT_COMMAND;
		options->target.take_descendants = false;
		options->target.command = words;
	}
	return check_weight(options);
}

static void set_defaults(struct options *options)
{
	*options = (struct options){
		.target.follow_children = true,
		.capture.tracer = { .threshold_ns = NS_PER_MS,
				    .adaptive = true,
				    .stack_bytes = DEFAULT_STACK_BYTES },
		.capture.sampler = { .sampling.frequency = DEFAULT_FREQUENCY,
				     .sampling.stack_bytes = DEFAULT_STACK_BYTES,
				     .layout = LAYOUT_THREAD,
				     .automatic = true },
		.view = VIEW_OF_EVERYTHING,
	};
}

struct error *options_parse(int argc, char **argv, struct options *options)
{
	struct parser parser = { .options = options };

	set_defaults(options);
	for (int command = COMMAND_CHECK; command <= COMMAND_CHECK && argc > 1; command++)
		if (!strcmp(argv[1], command_names[command]))
			options->command = command;

	int skipped = options->command != COMMAND_RECORD;

	TRY(read_options(&parser, argc - skipped, argv + skipped));
	if (options->command >= COMMAND_HELP)
		return NULL;
	TRY(check_conflicts(&parser));

	char **words = argv + skipped + optind;

	if (options->command == COMMAND_RECORD)
		return finish_record(&parser, words);
	if (*words)
		return error_hint(error_new("check takes no argument, but got '%s'", *words),
				  SEE_HELP);
	return NULL;
}

void options_free(struct options *options)
{
	target_free(&options->target);
	vec_free(&options->capture.sampler.sampling.selectors);
	vec_free(&options->view.threads);
	vec_free(&options->outputs);
	vec_free(&options->files);
}
