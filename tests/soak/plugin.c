/* A library to be loaded under ever new names. */
#include <unistd.h>

void plugin_waits(void);

void plugin_waits(void)
{
	usleep(3000);
}
