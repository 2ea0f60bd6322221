#include "cli/command_line.h"

#include <assert.h>
#include <getopt.h>

#include "base/text.h"
#include "cli/option_table.h"
#include "deliver/trigger.h"

/* What getopt returns for a long option: this plus its row in the table. */
#define LONG_BASE 256
#define LIVE_PERIOD_NS (20 * NS_PER_S)
#define SEE_HELP "offcpu --help shows the usage."

static const char *const command_names[] = { "recording", "report", "diff", "check" };

struct parser {
	struct options *options;
	size_t row_count;
	bool *given; /* for each row */
};

/* The row of the option whose long name is the first `bytes` of `name`, or else the row count. */
static size_t find_row(const char *name, size_t bytes)
{
	size_t row = 0;

	for (const struct option_info *info; (info = option_table_row(row)); row++)
		if (strlen(info->name) == bytes && !strncmp(info->name, name, bytes))
			break;
	return row;
}

static size_t row_named(const char *name)
{
	size_t row = find_row(name, strlen(name));

	assert(option_table_row(row));
	return row;
}

static bool is_given(const struct parser *parser, const char *name)
{
	return parser->given[row_named(name)];
}

static char *spelling(size_t row)
{
	const struct option_info *info = option_table_row(row);

	return info->letter ? xasprintf("-%c", info->letter) : xasprintf("--%s", info->name);
}

/* `found` is what getopt returned. */
static struct error *take_option(struct parser *parser, int found, char **argv)
{
	enum command command = parser->options->command;
	size_t row = 0;

	if (found == ':')
		return error_hint(error_new("%s needs a value", argv[optind - 1]), SEE_HELP);
	if (found == '?' && optopt > 0 && optopt < LONG_BASE)
		return error_hint(error_new("there is no option -%c", optopt), SEE_HELP);
	/* What follows a colon may be the password of a URL. */
	if (found == '?')
		return error_hint(error_new("there is no option %.*s",
					    (int)strcspn(argv[optind - 1], ":"), argv[optind - 1]),
				  SEE_HELP);
	while (found != LONG_BASE + (int)row && found != option_table_row(row)->letter)
		row++;

	const struct option_info *info = option_table_row(row);
	autofree char *option = spelling(row);

	if (!(info->commands & 1U << command))
		return error_hint(
			error_new("%s does not apply to %s", option, command_names[command]),
			SEE_HELP);
	TRY(info->handle(
		&(struct option_use){ parser->options, option, optarg, parser->given[row] }));
	parser->given[row] = true;
	return NULL;
}

/* Go's and Java's tools take -pid, which getopt reads as -p with the value "id". */
static struct error *explain_single_dash(struct error *error, char **words)
{
	/* getopt steps over the names of files to reach an option. */
	while (*words && **words != '-')
		words++;

	const struct option_info *info =
		*words ? option_table_row(find_row(*words + 1, strcspn(*words + 1, "="))) : NULL;

	return info ? error_hint(error, "A long option takes two dashes: --%s.", info->name)
		    : error;
}

static struct error *read_options(struct parser *parser, int argc, char **argv)
{
	autofree struct option *longs = xcalloc(parser->row_count + 1, sizeof(*longs));
	autofree char *shorts = xcalloc(2 * parser->row_count + 3, 1);
	/* With "+", what follows a command's name is left to the command. */
	char *end = stpcpy(shorts, parser->options->command == COMMAND_RECORD ? "+:" : ":");

	for (size_t row = 0; row < parser->row_count; row++) {
		const struct option_info *info = option_table_row(row);

		longs[row] =
			(struct option){ info->name, !!info->argument, NULL, LONG_BASE + (int)row };
		if (info->letter)
			*end++ = info->letter;
		if (info->letter && info->argument)
			*end++ = ':';
	}
	optind = 0;
	while (parser->options->command < COMMAND_HELP) {
		char **words = argv + MAX(optind, 1);
		int found = getopt_long(argc, argv, shorts, longs, NULL);

		if (found == -1)
			break;

		struct error *error = take_option(parser, found, argv);

		if (error)
			return explain_single_dash(error, words);
	}
	return NULL;
}

static struct error *check_conflicts(const struct parser *parser)
{
	for (size_t row = 0; row < parser->row_count; row++) {
		for (const char *const *name = option_table_row(row)->conflicts; name && *name;
		     name++) {
			if (!is_given(parser, *name) || !parser->given[row])
				continue;

			autofree char *one = spelling(row), *other = spelling(row_named(*name));

			return error_new("%s and %s conflict; give only one of them", one, other);
		}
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

static struct error *check_critical_path(const struct options *options)
{
	if (!options->view.critical_path || options->view.threads.count)
		return NULL;
	if (!options->target.command)
		return error_hint(error_new("--critical-path needs a command to run, or --thread"),
				  "Pick the one thread at which the path ends, with --thread TID.");
	if (options->every_ns)
		return error_hint(
			error_new(
				"--critical-path starts from the command's end, which the periods of --every lack"),
			"Give all the periods to offcpu report --critical-path afterwards.");
	return NULL;
}

static struct error *check_periods(const struct parser *parser)
{
	const struct options *options = parser->options;

	if (!options->every_ns && (options->stall_ns || is_given(parser, "keep")))
		return error_hint(
			error_new("%s needs --every", options->stall_ns ? "--on-stall" : "--keep"),
			"It works on periods. Add one, such as --every 10s.");
	if (options->stall_ns > TRIGGER_MAX_PERIODS * options->every_ns)
		return error_hint(error_new("--on-stall is over the limit of %d periods",
					    TRIGGER_MAX_PERIODS),
				  "Make --every longer.");
	return NULL;
}

/* A poll sees where a goroutine is, but not when its wait began, nor who ends it. */
static struct error *check_tasks(const struct view *view)
{
	const char *other = view->critical_path		  ? "--critical-path"
			    : view->wakers		  ? "--wakers"
			    : view->min_wait_ns		  ? "--min-wait"
			    : view_filters_waits(view)	  ? "--max-wait"
			    : view->weight != WEIGHT_TIME ? "--weight"
							  : NULL;

	if (!view->tasks || !other)
		return NULL;
	return error_hint(
		error_new("--tasks conflicts with %s", other),
		"Goroutines are polled, so only their time is known. Leave out one of them.");
}

static bool is_ids(const char *word)
{
	return *word && !word[strspn(word, "0123456789,")];
}

/* What a user probably meant by a word that stands where the command to profile goes; or NULL. */
static const char *hint_for_word(const char *word)
{
	if (!strcmp(word, "record"))
		return "offcpu records by default, so leave out 'record': offcpu -p PID.";
	if (!strcmp(word, "help") || !strcmp(word, "version"))
		return "offcpu's own are --help and --version.";
	if (is_ids(word))
		return "To attach to a process, put -p before its pid.";
	for (int command = COMMAND_REPORT; command <= COMMAND_CHECK; command++)
		if (!strcmp(word, command_names[command]))
			return "offcpu's report, diff and check go first, before any option.";
	return text_ends(word, ".data") ? "To read a recording, use offcpu report FILE." : NULL;
}

struct error *command_line_explain_missing(struct error *error, const char *name)
{
	const char *hint = hint_for_word(name);

	return hint ? error_hint(error, "%s", hint) : error;
}

static struct error *finish_record(const struct parser *parser, char **words)
{
	struct options *options = parser->options;
	struct sampler_options *sampler = &options->capture.sampler;
	bool by_place = is_given(parser, "cgroup") || is_given(parser, "all");
	bool attaches = by_place || is_given(parser, "pid") || is_given(parser, "tid");

	if (by_place && !sampler->automatic && sampler->layout != LAYOUT_CPU)
		return error_new("--sampler thread conflicts with -G and -a, which sample by CPU");
	if (by_place)
		sampler->layout = LAYOUT_CPU;
	if (attaches && !by_place && *words && is_ids(*words))
		return error_hint(
			error_new("'%s' follows the list of ids, but is not part of it", *words),
			"Join ids with commas, as in -p 1,2, or quote them: -p \"$(pidof NAME)\".");
	if (attaches && *words)
		return error_hint(
			error_new("the command '%s' conflicts with -p, -t, -G and -a", *words),
			"%s",
			hint_for_word(*words)
				?: "Give one thing to profile. To attach for a while, use -d.");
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
	TRY(check_periods(parser));
	/* With nothing to keep, short periods stop the recording from growing. */
	if (options->live && !options->every_ns && !options->outputs.paths.count &&
	    !options->push.url)
		options->every_ns = LIVE_PERIOD_NS;
	TRY(check_critical_path(options));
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

struct error *command_line_parse(int argc, char **argv, struct options *options)
{
	struct parser parser = { .options = options };

	while (option_table_row(parser.row_count))
		parser.row_count++;

	autofree bool *given = xcalloc(parser.row_count, sizeof(*given));

	parser.given = given;
	options_init(options);
	for (int command = COMMAND_REPORT; command <= COMMAND_CHECK && argc > 1; command++)
		if (!strcmp(argv[1], command_names[command]))
			options->command = command;

	int skipped = options->command != COMMAND_RECORD;

	TRY(read_options(&parser, argc - skipped, argv + skipped));
	if (options->command >= COMMAND_HELP)
		return NULL;
	TRY(check_conflicts(&parser));
	TRY(check_tasks(&options->view));
	options->outputs.of_tasks = options->view.tasks;
	/* A single run keeps its files, as they are all that is left if the store is down. */
	if (options->push.url && (options->every_ns || options->command == COMMAND_REPORT))
		options->outputs.only_named = true;

	char **words = argv + skipped + optind;

	return options->command == COMMAND_RECORD ? finish_record(&parser, words)
						  : take_files(options, words);
}
