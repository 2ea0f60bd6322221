#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/command_line.h"
#include "cli/commands.h"
#include "cli/option_table.h"

/*
 * Keeps messages out of whatever would otherwise be opened as descriptor 2. The placeholders close
 * at exec, so a command finds its streams closed, as they were.
 */
static void fill_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			(void)!open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static struct error *record(struct options *options, int *status)
{
	struct error *error = command_record(options, status);

	/* Only now is it known that no program has the command's name. */
	if (error && error->code == ENOENT && *status == EXIT_NOT_FOUND)
		return command_line_explain_missing(error, options->target.command[0]);
	return error;
}

static struct error *run(struct options *options, int *status)
{
	switch (options->command) {
	case COMMAND_RECORD:
		return record(options, status);
	case COMMAND_REPORT:
		return command_report(options);
	case COMMAND_DIFF:
		return command_diff(options);
	case COMMAND_CHECK:
		return command_check(options);
	case COMMAND_VERSION:
		puts("offcpu " OFFCPU_VERSION);
		break;
	default:
		option_table_write_help(stdout);
	}
	return fflush(stdout) ? error_errno(errno, "cannot write to stdout") : NULL;
}

int main(int argc, char **argv)
{
	cleanup(options_free) struct options options;
	int status = 0;

	fill_closed_streams();

	struct error *error = command_line_parse(argc, argv, &options) ?: run(&options, &status);

	if (!error)
		return status;
	log_error(error);
	return status ?: EXIT_OWN_ERROR;
}
