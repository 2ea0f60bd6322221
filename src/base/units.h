/* Numbers, durations and sizes, as users type and read them. */
#pragma once

#include "base/error.h"

/* `what` names the option in the error's message. */
must_check struct error *units_parse_count(const char *what, const char *text, uint64_t least,
					   uint64_t most, uint64_t *count);
must_check struct error *units_parse_duration(const char *what, const char *text, uint64_t *ns);
must_check struct error *units_parse_size(const char *what, const char *text, uint64_t *bytes);

/* Returned by value, so that a call can stand among printf's arguments. */
struct units_text {
	char text[48];
};

/* Three significant digits: "1.20 s", "350 us". */
struct units_text units_duration(double ns);
/* With thousands separated: "12,345". */
struct units_text units_count(uint64_t count);
/* With a noun: "1 thread", "12,345 threads". */
struct units_text units_counted(uint64_t count, const char *noun);
/* As an option takes it: "128K", "8M". */
struct units_text units_size(uint64_t bytes);
/* "42%", "3.5%", "<0.1%". */
struct units_text units_share(double part, double whole);
