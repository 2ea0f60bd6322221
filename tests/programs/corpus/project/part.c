#include <stdlib.h>

long PART(const char *text)
{
	return strtol(text, NULL, 0);
}
