/* Reads the values of options. `option` is the option as a message should spell it. */
#pragma once

#include "cli/option_table.h"
#include "cli/options.h"

must_check struct error *option_parse_period(const char *option, const char *text,
					     uint64_t least_ns, uint64_t *ns);
must_check struct error *option_apply_capture(struct capture_options *capture, enum option_id id,
					      const char *option, const char *text);
/* `first` is false when the option has been given before. */
must_check struct error *option_apply_view(struct view *view, enum option_id id, const char *option,
					   const char *text, bool first);
