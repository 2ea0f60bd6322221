/* Finds an output's directory without letting another user steer root somewhere else. */
#pragma once

#include "base/error.h"

/*
 * Gives an O_PATH descriptor, or -1 with errno set. As root it follows no symbolic link of an
 * untrusted user: it then sets `planted`.
 */
int directory_open(const char *path, bool *planted);
