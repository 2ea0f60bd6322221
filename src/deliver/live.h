/* --live: redraws the summary of the last seconds, on a thread of its own. */
#pragma once

#include "base/error.h"
#include "profile/view.h"

struct live;

/*
 * Call it on the main thread, where it blocks the signals that it takes over. Free it even after an
 * error. The other functions do nothing if `live` is NULL.
 */
must_check struct error *live_start(const struct view *view, struct live **live);
/* A period begins, and is recorded into `fd`, which stays the caller's. */
void live_add_period(struct live *live, int fd, uint64_t start_ns);
/* True once `q` has been pressed. */
bool live_was_quit(const struct live *live);
/* Gives the terminal back. */
void live_stop(struct live *live);
/* After that, prints the last seconds' summary, for a run that has no summary of the whole. */
must_check struct error *live_print(struct live *live);
void live_free(struct live *live);
