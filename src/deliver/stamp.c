#include "deliver/stamp.h"

#include <ctype.h>
#include <stdio.h>
#include <time.h>

void stamp_make(char stamp[STAMP_BYTES], uint64_t unix_ns)
{
	time_t seconds = (time_t)(unix_ns / NS_PER_S);
	struct tm utc;
	size_t used = strftime(stamp, STAMP_BYTES, "%Y%m%dT%H%M%S", gmtime_r(&seconds, &utc));

	snprintf(stamp + used, STAMP_BYTES - used, ".%03dZ", (int)(unix_ns % NS_PER_S / NS_PER_MS));
}

bool stamp_starts(const char *text)
{
	for (const char *shape = "00000000T000000.000Z"; *shape; shape++, text++)
		if (*shape == '0' ? !isdigit((uint8_t)*text) : *text != *shape)
			return false;
	return true;
}
