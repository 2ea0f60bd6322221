/* What would give names to the code that has none. */
#pragma once

#include "profile/tally.h"

/* The file whose unnamed frames take the most time, and how to name them; or NULL. */
char *advice_on_names(const struct recording *recording, const struct tally *tally);
