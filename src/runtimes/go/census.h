/* Counts a running Go program's goroutines by their stacks, without stopping it. */
#pragma once

#include "runtimes/go/layout.h"

/* What is kept from one poll to the next. A zeroed one has seen nothing. */
struct go_census {
	VEC(uint32_t) marks; /* for each place in the list: which goroutine, and its runs */
	uint64_t random;
	bool has_marks; /* the last poll visited every goroutine */
};

/* Fills in an empty poll. False if the list of goroutines cannot be read. */
bool go_census_take(struct go_census *census, const struct go_layout *layout,
		    struct runtime_host *host, const struct task_walker *walker,
		    struct task_poll *poll);
