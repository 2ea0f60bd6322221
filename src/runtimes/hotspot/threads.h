/* Finds the Java threads that have left Java code for now, as every waiting one has. */
#pragma once

#include "runtimes/hotspot/vm.h"

#define THREADS_MAX 256

/* Gives the innermost Java frames of the first threads, and their number. They may run on. */
size_t threads_last_frames(struct vm *vm, struct walked_frame frames[THREADS_MAX]);
