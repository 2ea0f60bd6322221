/* Starts helper threads. */
#pragma once

#include <pthread.h>

#include "base/error.h"

/* The thread has every signal blocked, so signals always reach the main thread. */
must_check struct error *thread_start(pthread_t *thread, const char *name, void *(*body)(void *),
				      void *argument);
