#include "collect/command.h"

#include <ctype.h>
#include <string.h>

#include "base/alloc.h"

#define CUT_MARK "…"

struct command_line *command_new(void)
{
	return command_share(xcalloc(1, sizeof(struct command_line)));
}

struct command_line *command_share(struct command_line *command)
{
	command->users++;
	return command;
}

void command_release(struct command_line *command)
{
	if (!command || --command->users)
		return;
	free(command->text);
	free(command);
}

static bool is_gap(char byte)
{
	return !byte || isspace((unsigned char)byte);
}

void command_set(struct command_line *command, const char *words, size_t bytes, bool cut)
{
	/* A server that writes a title over its arguments pads it to their length. */
	while (bytes && is_gap(words[bytes - 1]))
		bytes--;
	free(take(command->text));
	if (!bytes)
		return;
	command->text = xcalloc(1, bytes + sizeof(CUT_MARK));
	for (size_t i = 0; i < bytes; i++)
		command->text[i] = (char)(is_gap(words[i]) ? ' ' : words[i]);
	if (cut)
		memcpy(command->text + bytes, CUT_MARK, sizeof(CUT_MARK));
}
