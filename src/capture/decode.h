/* Turns the records of a perf ring into messages. It trusts no size in them. */
#pragma once

#include "base/hash.h"
#include "capture/parts.h"

/* One open descriptor, known by the id in its records. */
struct source {
	uint64_t id;
	int selector;	 /* or EVENT_OUTPUT */
	uint64_t period; /* 0: each sample states its own */
	uint32_t generation;
	uint32_t halvings;
	pid_t opened_for;
	UT_hash_handle hh;
};

struct decoder {
	struct source *sources; /* a hash table by id, whose entries belong to the caller */
	struct merge messages;
	struct parts parts;
	uint64_t lost;
	uint64_t throttles;
	uint64_t damaged;
};

/* The context is a struct decoder. */
void decode_record(void *context, const void *record, size_t bytes);
