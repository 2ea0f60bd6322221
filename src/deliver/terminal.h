/* The terminal on stderr as a whole screen, which can be given back as it was. */
#pragma once

#include <termios.h>

#include "base/error.h"

struct terminal {
	int fd;
	int messages;	    /* a file that stands in for stderr while the screen is held */
	char *last_message; /* clean text, or NULL */
	off_t message_bytes;
	struct termios modes; /* to go back to */
	bool held;
};

struct terminal_size {
	size_t columns, rows;
};

/* Whether stderr is a terminal that can be redrawn. */
must_check struct error *terminal_check(void);
/* Changes nothing on the screen yet. Close it even after an error. */
must_check struct error *terminal_open(struct terminal *terminal);
void terminal_close(struct terminal *terminal);

/* Takes the screen and the keys, unless offcpu is in the background. Returns `held`. */
bool terminal_hold(struct terminal *terminal);
/* Gives them back, and prints the messages that came meanwhile. */
void terminal_release(struct terminal *terminal);

struct terminal_size terminal_size(const struct terminal *terminal);
/* Shows the lines of clean text that fit, and in the last row the footer and the latest warning. */
void terminal_draw(struct terminal *terminal, const char *text, const char *footer);
