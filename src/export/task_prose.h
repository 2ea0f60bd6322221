/* The goroutines' findings in words. */
#pragma once

#include "export/phrases.h"

/* The sites that are worth telling, in the order of telling; at most `most`. */
size_t task_prose_pick(const struct teller *teller, bool with_small, size_t most,
		       const struct task_site **picked);
struct told task_prose_tell(const struct teller *teller, const struct task_site *site);
/* Takes over what is said of the threads' idle time, and adds the goroutines'. Both may be NULL. */
char *task_prose_idle(const struct teller *teller, char *of_threads);
