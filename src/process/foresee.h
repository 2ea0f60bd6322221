/* Describes a command's runtime before it runs, so that its first stacks have managed frames. */
#pragma once

#include "process/spaces.h"

/* Follows PATH, `#!` and env. It reads files, so it can hang. A wrong guess does no harm. */
void foresee_command(const char *name, description_handler *handler, void *context);
