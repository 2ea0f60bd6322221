/* Finds in /proc who holds a lock, or the other end of a pipe. For the inspector's thread only. */
#pragma once

#include "collect/mail.h"

/*
 * Reading /proc/locks holds up everyone who takes a file lock, so one reading serves for a while.
 */
struct file_locks {
	char *text;
	uint64_t read_ns;
};

struct party_answer parties_find_holder(const struct object_request *request,
					struct file_locks *locks);
struct party_answer parties_find_other_end(const struct object_request *request);
