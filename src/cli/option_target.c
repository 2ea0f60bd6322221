/* The options that say what to profile, and for how long. */
#include <ctype.h>

#include "base/units.h"
#include "cli/option.h"

#define MIN_PERIOD_NS (100 * NS_PER_MS)

static struct error *add_pids(const struct option_use *use)
{
	use->options->target.selection = SELECT_PROCESSES;
	return target_add_ids(&use->options->target, use->spelling, use->text);
}

static struct error *add_tids(const struct option_use *use)
{
	use->options->target.selection = SELECT_THREADS;
	return target_add_ids(&use->options->target, use->spelling, use->text);
}

static struct error *set_cgroup(const struct option_use *use)
{
	if (use->repeated)
		return error_new("-G is given twice; give a cgroup that holds both");
	use->options->target.selection = SELECT_CGROUP;
	use->options->target.cgroup = use->text;
	return NULL;
}

static struct error *set_all(const struct option_use *use)
{
	use->options->target.selection = SELECT_ALL;
	return NULL;
}

static struct error *set_tree(const struct option_use *use)
{
	use->options->target.take_descendants = true;
	return NULL;
}

static struct error *set_no_children(const struct option_use *use)
{
	use->options->target.follow_children = false;
	return NULL;
}

static struct error *set_no_arguments(const struct option_use *use)
{
	use->options->target.no_arguments = true;
	return NULL;
}

static struct error *set_user(const struct option_use *use)
{
	use->options->target.run_as = use->text;
	return NULL;
}

static struct error *set_duration(const struct option_use *use)
{
	return option_period(use, NS_PER_US, &use->options->duration_ns);
}

static struct error *set_every(const struct option_use *use)
{
	return option_period(use, MIN_PERIOD_NS, &use->options->every_ns);
}

/* A bare number could be either, so it is refused. 10m is ten minutes, and 10M a size. */
static struct error *set_keep(const struct option_use *use)
{
	struct retention *keep = &use->options->retention;
	size_t length = strlen(use->text);

	*keep = (struct retention){ 0 };
	if (length && isalpha((uint8_t)use->text[length - 1])) {
		error_free(units_parse_duration(use->spelling, use->text, &keep->age_ns));
		if (!keep->age_ns)
			error_free(units_parse_size(use->spelling, use->text, &keep->bytes));
	}
	if (keep->age_ns || keep->bytes)
		return NULL;
	return error_hint(
		error_new("%s: '%s' is not a usable duration or size", use->spelling, use->text),
		"Give it a unit: s, m, h or d for an age (7d, at most 365d), or K, M or G "
		"for a size (500M, at most 1024G).");
}

/* Elsewhere a bare number is seconds. A stall of 500 of them would silently never come. */
static struct error *set_on_stall(const struct option_use *use)
{
	use->options->outputs.held_back = true;
	TRY(option_period(use, NS_PER_MS, &use->options->stall_ns));
	if (isalpha((uint8_t)use->text[strlen(use->text) - 1]))
		return NULL;
	return error_hint(error_new("%s: '%s' has no unit", use->spelling, use->text),
			  "Write %sms or %ss.", use->text, use->text);
}

static struct error *set_live(const struct option_use *use)
{
	use->options->live = true;
	use->options->capture.watched = true;
	use->options->outputs.only_named = true;
	return NULL;
}

/* clang-format off */
static const struct option_info rows[] = {
	{ 'p', "pid", "PID[,...]", FOR_RECORD, add_pids,
		.help = "These processes",
		.conflicts = OPTION_NAMES("tid", "cgroup", "all") },
	{ 't', "tid", "TID[,...]", FOR_RECORD, add_tids,
		.help = "These threads",
		.conflicts = OPTION_NAMES("cgroup", "all", "tree") },
	{ 'G', "cgroup", "CGROUP", FOR_RECORD, set_cgroup,
		.help = "Everything in this cgroup (v2) and below it",
		.conflicts = OPTION_NAMES("all", "no-children", "per-thread") },
	{ 'a', "all", NULL, FOR_RECORD, set_all,
		.help = "Every process and kernel thread",
		.conflicts = OPTION_NAMES("no-children", "per-thread") },
	{ 0, "tree", NULL, FOR_RECORD, set_tree,
		.help = "With -p, also the descendants that already exist" },
	{ 0, "no-children", NULL, FOR_RECORD, set_no_children,
		.help = "Do not follow new child processes" },
	{ 0, "no-arguments", NULL, FOR_RECORD, set_no_arguments,
		.help = "Record no process's arguments, which can hold secrets" },
	{ 0, "user", "USER", FOR_RECORD, set_user,
		.help = "Run the command as this user (name or uid)" },
	{ 'd', "duration", "DURATION", FOR_RECORD, set_duration,
		.help = "Stop after this long: 10ms, 1.5s, 2m, 1h" },
	{ 0, "live", NULL, FOR_RECORD, set_live,
		.help = "Redraw the last seconds' summary until q; write only what -o names",
		.conflicts = OPTION_NAMES("from", "to", "critical-path") },
	{ 0, "every", "DURATION", FOR_RECORD, set_every,
		.help = "Write a timestamped set of outputs each period" },
	{ 0, "keep", "DURATION|SIZE", FOR_RECORD, set_keep,
		.help = "With --every, delete older periods of these outputs: 7d, 2G" },
	{ 0, "on-stall", "DURATION", FOR_RECORD, set_on_stall,
		.help = "With --every, write only the periods that hold a stall this long, and their neighbours" },
};
/* clang-format on */

const struct option_group target_group = { "What to profile", rows, ARRAY_SIZE(rows) };
