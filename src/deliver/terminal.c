#include "deliver/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/io.h"
#include "base/text.h"
#include "export/text/screen.h"

/* The alternate screen, without a cursor. */
#define TAKE_SCREEN "\033[?1049h\033[?25l"
#define GIVE_SCREEN "\033[m\033[?25h\033[?1049l"
#define CLEAR_ROW "\033[%zuH\033[K"
#define REVERSE "\033[7m"
#define PLAIN "\033[m"
#define WARNING "offcpu: warning: "

struct error *terminal_check(void)
{
	const char *hint = "Run it in a terminal, as with ssh -t. For a script, use --every 5s -o "
			   "summary.txt.";

	if (!isatty(STDERR_FILENO))
		return error_hint(error_new("--live needs a terminal, and stderr is not one"), "%s",
				  hint);
	if (!strcmp(getenv("TERM") ?: "", "dumb"))
		return error_hint(
			error_new("--live needs a terminal that can redraw, and TERM is dumb"),
			"%s", hint);
	return NULL;
}

struct error *terminal_open(struct terminal *terminal)
{
	*terminal = (struct terminal){ .fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0),
				       .messages = io_open_scratch() };
	if (terminal->fd < 0 || terminal->messages < 0 ||
	    fcntl(terminal->messages, F_SETFL, O_APPEND))
		return error_errno(errno, "--live: cannot take over the terminal");
	return NULL;
}

void terminal_close(struct terminal *terminal)
{
	terminal_release(terminal);
	cleanup_close(&terminal->fd);
	cleanup_close(&terminal->messages);
	free(take(terminal->last_message));
}

bool terminal_hold(struct terminal *terminal)
{
	pid_t foreground = tcgetpgrp(terminal->fd);

	if (terminal->held || (foreground > 0 && foreground != getpgrp()) ||
	    tcgetattr(terminal->fd, &terminal->modes))
		return terminal->held;

	struct termios modes = terminal->modes;

	/* Ctrl-C and Ctrl-Z still signal. Ctrl-S would leave the end of the run waiting. */
	modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
	modes.c_iflag &= ~(tcflag_t)IXON;
	modes.c_cc[VMIN] = modes.c_cc[VTIME] = 0;
	tcsetattr(terminal->fd, TCSANOW, &modes);
	flockfile(stderr);
	dup2(terminal->messages, STDERR_FILENO);
	funlockfile(stderr);
	dprintf(terminal->fd, TAKE_SCREEN);
	terminal->held = true;
	return true;
}

void terminal_release(struct terminal *terminal)
{
	char block[4 * KIB];
	ssize_t got;

	if (!terminal->held)
		return;
	terminal->held = false;
	dprintf(terminal->fd, GIVE_SCREEN);
	tcsetattr(terminal->fd, TCSANOW, &terminal->modes);
	flockfile(stderr);
	dup2(terminal->fd, STDERR_FILENO);
	for (off_t at = 0; (got = pread(terminal->messages, block, sizeof(block), at)) > 0;
	     at += got)
		fwrite(block, 1, (size_t)got, stderr);
	(void)!ftruncate(terminal->messages, 0);
	terminal->message_bytes = 0;
	funlockfile(stderr);
}

struct terminal_size terminal_size(const struct terminal *terminal)
{
	struct winsize size = { 0 };

	ioctl(terminal->fd, TIOCGWINSZ, &size);
	return (struct terminal_size){ MIN(size.ws_col ?: SCREEN_COLUMNS, 1000),
				       size.ws_row ?: 24 };
}

static void read_warnings(struct terminal *terminal)
{
	char block[16 * KIB];
	ssize_t got = pread(terminal->messages, block, sizeof(block), terminal->message_bytes);
	const char *at = block, *end;

	for (; got > 0 && (end = memchr(at, '\n', (size_t)(block + got - at))); at = end + 1) {
		if (!text_starts(at, WARNING))
			continue;
		free(terminal->last_message);
		at += strlen("offcpu: ");
		terminal->last_message = text_clean(at, (size_t)(end - at));
	}
	terminal->message_bytes += at - block;
}

/* One write, so that the screen does not flicker. */
void terminal_draw(struct terminal *terminal, const char *text, const char *footer)
{
	struct terminal_size size = terminal_size(terminal);
	autofree char *frame = NULL;
	size_t bytes;
	FILE *out = open_memstream(&frame, &bytes);

	if (!out)
		alloc_failed();
	for (size_t row = 1; row < size.rows; row++) {
		autofree char *line = xstrndup(text, strcspn(text, "\n"));

		text += strlen(line);
		text += *text == '\n';
		fprintf(out, CLEAR_ROW, row);
		screen_clip(out, line, size.columns);
	}
	read_warnings(terminal);

	autofree char *last = xasprintf(" %s  %s", footer, terminal->last_message ?: "");

	/* Some terminals scroll when their last cell is written. */
	fprintf(out, CLEAR_ROW REVERSE, size.rows);
	screen_cell(out, last, size.columns - 1);
	fputs(PLAIN "\r", out);
	if (fclose(out))
		alloc_failed();
	dprintf(terminal->fd, "%s", frame);
}
