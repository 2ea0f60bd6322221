/* Times by the clock, as users type and read them: "14:03:07.250", "2026-12-25T14:03:07Z". */
#pragma once

#include <time.h>

#include "base/units.h"

/* A local time that a change of the clocks repeats stands for two instants. */
#define MOMENT_MAX_INSTANTS 2

struct moment {
	const char *text; /* as it was typed; NULL if there is no moment */
	struct tm
		fields; /* tm_gmtoff counts if it has a zone; tm_isdst is -1 unless it was named */
	bool has_date;
	bool has_zone;
	int64_t fraction_ns;
	int64_t precision_ns; /* the unit of its last digit */
};

/* Whether the text is meant as a moment, and not as a duration. */
bool moment_is_meant(const char *text);
/* `what` names the option in the error's message. The text must outlive the moment. */
must_check struct error *moment_parse(const char *what, const char *text, struct moment *moment);

/*
 * Its Unix times, and how many they are. Without a date of its own, it takes that of `day` in UTC.
 */
size_t moment_instants(const struct moment *moment, time_t day,
		       int64_t unix_ns[MOMENT_MAX_INSTANTS]);

/* In local time, and in a form that moment_parse reads: "2026-12-25 14:03:07.250 +0100". */
struct units_text moment_text(int64_t unix_ns);
