#include "cli/option_table.h"

#include "base/log.h"
#include "export/text/screen.h"

static struct error *set_verbose(const struct option_use *use __attribute__((unused)))
{
	log_set_verbose(true);
	return NULL;
}

static struct error *show_help(const struct option_use *use)
{
	use->options->command = COMMAND_HELP;
	return NULL;
}

static struct error *show_version(const struct option_use *use)
{
	use->options->command = COMMAND_VERSION;
	return NULL;
}

/* clang-format off */
static const struct option_info rows[] = {
	{ 'v', "verbose", NULL, FOR_ALL, set_verbose,
		.help = "Show details, such as the BPF verifier's messages" },
	{ 'h', "help", NULL, FOR_ALL, show_help,
		.help = "Show this help" },
	{ 'V', "version", NULL, FOR_ALL, show_version,
		.help = "Show the version" },
};
/* clang-format on */

static const struct option_group other_group = { "Other", rows, ARRAY_SIZE(rows) };

static const struct option_group *const groups[] = { &target_group, &capture_group, &view_group,
						     &other_group };

const struct option_info *option_table_row(size_t index)
{
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
		if (index < groups[i]->count)
			return &groups[i]->rows[index];
		index -= groups[i]->count;
	}
	return NULL;
}

static const char usage[] =
	"Shows where a program's wall-clock time goes: running, waiting for a CPU, or\n"
	"blocked, on which stack, and because of whom.\n"
	"\n"
	"Usage: offcpu [OPTIONS] -- COMMAND [ARG...]\n"
	"       offcpu [OPTIONS] -p PID[,...] | -t TID[,...] | -G CGROUP | -a\n"
	"       offcpu report [OPTIONS] FILE...\n"
	"       offcpu diff [OPTIONS] BEFORE AFTER\n"
	"       offcpu check\n";

static const char examples[] =
	"\nExamples:\n"
	"  sudo offcpu -p \"$(pidof redis-server)\" -d 10s\n"
	"  sudo offcpu -o build.svg -- make -j8\n"
	"  sudo offcpu -p 1234 --state off -o - --format folded\n"
	"  sudo offcpu -G system.slice --every 10s -o host.pb.gz --label env=prod\n"
	"  offcpu report offcpu.data --min-wait 10ms --from 2s --to 3s\n"
	"  offcpu diff before.data after.data --normalise\n";

static void write_row(FILE *out, const struct option_info *info)
{
	char letter[] = { '-', info->letter, ',', 0 };
	autofree char *name = xasprintf("--%s %s", info->name, info->argument ?: "");
	autofree char *prefix = xasprintf("  %-4s%-22s", info->letter ? letter : "", name);

	screen_paragraph(out, prefix, info->help);
}

void option_table_write_help(FILE *out)
{
	fputs(usage, out);
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
		fprintf(out, "\n%s:\n", groups[i]->heading);
		for (size_t row = 0; row < groups[i]->count; row++)
			write_row(out, &groups[i]->rows[row]);
	}
	fputs(examples, out);
}
