/* The events that a user can ask for with -e, by perf's names. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#define SELECTORS_MAX 8

struct selector {
	char name[96];
	uint32_t type;
	uint64_t config;
	uint64_t period; /* 0: as often as -F says */
	bool user_only;
	bool kernel_only;
};

typedef VEC(struct selector) selector_list;

/* Adds a list such as "cycles,page-faults/period=100/". */
must_check struct error *selectors_parse(selector_list *selectors, const char *list);

bool selector_is_clock(const struct selector *selector);
/* Counted by a core's PMU. */
bool selector_is_hardware(const struct selector *selector);
