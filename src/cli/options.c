#include "cli/options.h"

#include <getopt.h>

#include "base/log.h"
#include "base/units.h"
#include "cli/option_values.h"

#define DEFAULT_FREQUENCY 199
#define DEFAULT_STACK_BYTES (32 * KIB)
#define MIN_PERIOD_NS (100 * NS_PER_MS)
/* What getopt returns for a long option: this plus its id. */
#define LONG_BASE 256
#define SEE_HELP "offcpu --help shows the usage."

static const char *const command_names[] = { "recording", "report", "diff", "check" };

struct parser {
	struct options *options;
	bool given[OPTION_COUNT];
};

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
	case OPTION_USER:
		target->run_as = text;
		return NULL;
	case OPTION_DURATION:
		return option_parse_period(option, text, NS_PER_US, &options->duration_ns);
	case OPTION_EVERY:
		return option_parse_period(option, text, MIN_PERIOD_NS, &options->every_ns);
	case OPTION_NORMALISE:
	case OPTION_NORMALIZE:
		options->normalise = true;
		return NULL;
	case OPTION_FREQUENCY ... OPTION_RESUME_HOOK:
		return option_apply_capture(&options->capture, id, option, text);
	case OPTION_OUTPUT:
		vec_push(&options->outputs.paths, text);
		return NULL;
	case OPTION_FORMAT:
		options->outputs.format = text;
		return NULL;
	case OPTION_STATE ... OPTION_WEIGHT:
		return option_apply_view(&options->view, id, option, text, !parser->given[id]);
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

	const struct view *view = &parser->options->view;

	if (view->from_ns >= view->to_ns)
		return error_new("--to must be later than --from, which is 0 unless given");
	if (view->min_wait_ns > view->max_wait_ns)
		return error_new("--min-wait must not be longer than --max-wait");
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
	if (options->target.run_as && !*words)
		return error_hint(
			error_new("--user needs a command to run"),
			"It does not pick processes. For a user's, give -p \"$(pgrep -u USER)\".");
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

static struct error *take_files(struct options *options, char **words)
{
	size_t least = options->command == COMMAND_DIFF ? 2 : options->command == COMMAND_REPORT;
	size_t most = options->command == COMMAND_REPORT ? SIZE_MAX : least;
	static const char *const needs[] = {
		[COMMAND_REPORT] = "report needs a recording, such as offcpu.data",
		[COMMAND_DIFF] = "diff needs two recordings: BEFORE and AFTER",
		[COMMAND_CHECK] = "check takes no argument",
	};

	options->outputs.source =
		options->command == COMMAND_DIFF ? SOURCE_COMPARISON : SOURCE_RECORDINGS;
	for (; *words; words++)
		vec_push(&options->files, *words);
	if (options->files.count < least || options->files.count > most)
		return error_hint(error_new("%s", needs[options->command]), SEE_HELP);
	return NULL;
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
	for (int command = COMMAND_REPORT; command <= COMMAND_CHECK && argc > 1; command++)
		if (!strcmp(argv[1], command_names[command]))
			options->command = command;

	int skipped = options->command != COMMAND_RECORD;

	TRY(read_options(&parser, argc - skipped, argv + skipped));
	if (options->command >= COMMAND_HELP)
		return NULL;
	TRY(check_conflicts(&parser));

	char **words = argv + skipped + optind;

	return options->command == COMMAND_RECORD ? finish_record(&parser, words)
						  : take_files(options, words);
}

void options_free(struct options *options)
{
	target_free(&options->target);
	vec_free(&options->capture.sampler.sampling.selectors);
	vec_free(&options->view.threads);
	vec_each(label, &options->view.labels) {
		free(label->key);
		free(label->value);
	}
	vec_free(&options->view.labels);
	vec_free(&options->outputs.paths);
	vec_free(&options->files);
}
