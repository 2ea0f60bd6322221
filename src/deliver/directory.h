/* Finds an output's directory without letting another user steer root somewhere else. */
#pragma once

#include "base/error.h"

/*
 * Gives an O_PATH descriptor, or -1 with errno set. As root it follows no symbolic link of an
 * untrusted user: it then sets `planted`.
 */
int directory_open(const char *path, bool *planted);
/*
 * The same for a path that once led to `first`. If it now leads elsewhere, no link of an untrusted
 * user is followed, whoever we are.
 */
int directory_reopen(const char *path, int first, bool *planted);
