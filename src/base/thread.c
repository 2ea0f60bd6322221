#include "base/thread.h"

#include <signal.h>

struct error *thread_start(pthread_t *thread, const char *name, void *(*body)(void *),
			   void *argument)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int code = pthread_create(thread, NULL, body, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);

	if (code)
		return error_hint(error_errno(code, "cannot start the thread %s", name),
				  "Raise the limit on processes (ulimit -u).");
	pthread_setname_np(*thread, name);
	return NULL;
}
