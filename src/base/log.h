/* Messages on stderr, cleaned, and wrapped to the terminal. */
#pragma once

#include "base/error.h"

void log_set_verbose(bool verbose);
bool log_is_verbose(void);

void log_info(const char *format, ...) printf_like(1, 2);
void log_warning(const char *format, ...) printf_like(1, 2);
/* Shown only under --verbose. */
void log_debug(const char *format, ...) printf_like(1, 2);
/* Shows the error and frees it. */
void log_error(struct error *error);

/* Redraws the one live line of a terminal; "" erases it. Does nothing elsewhere. */
void log_status(const char *line);
