/* Signals, taken from a descriptor so that no handler is needed. */
#pragma once

#include "base/error.h"
#include "target/launch.h"

/* Call this after the command has been forked, since it blocks the signals. */
must_check struct error *signals_open(int *fd);

/*
 * Waits for a signal, for at most `timeout_ns`, and returns whether recording should stop. One that
 * another process sent is meant for the command, if there is one, and is passed on.
 */
bool signals_wait(int fd, uint64_t timeout_ns, const struct launch *launch);
