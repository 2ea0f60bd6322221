/*
 * A process's program and arguments. Its threads share them, and so do its children until an exec.
 */
#pragma once

#include "base/common.h"

struct command_line {
	size_t users;
	char *text;	  /* NULL while it is unknown */
	uint64_t read_ns; /* if it came from /proc, a time by which it had been read */
};

struct command_line *command_new(void);
struct command_line *command_share(struct command_line *command);
/* Takes NULL too. */
void command_release(struct command_line *command);
/* Joins words that each end in a NUL. If more followed them, the text says so. */
void command_set(struct command_line *command, const char *words, size_t bytes, bool cut);
