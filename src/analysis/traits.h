/* What the names in a stack say about a wait. */
#pragma once

#include "analysis/known_names.h"
#include "profile/reason.h"
#include "recording/recording.h"

struct traits {
	uint32_t bits;
	uint16_t urgency; /* of the first reason that matched; 0 for none */
	bool is_partial;  /* a marker stands for frames that are not known */
};

/* One for each of the recording's stacks. The caller frees them. */
struct traits *traits_of_stacks(const struct recording *recording);
enum reason traits_reason(struct traits waiter, struct traits waker, const struct sample *wait);
