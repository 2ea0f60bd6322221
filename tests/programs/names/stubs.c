/* Spends its time calling a library's function, and one that is picked as the program loads. */
#include <stdlib.h>

static long plain(long number)
{
	return number;
}

__attribute__((used)) long (*pick(void))(long)
{
	return plain;
}

long picked(long number) __attribute__((ifunc("pick")));

int main(void)
{
	for (long i = 0; i < 15000000; i++)
		picked(labs(i));
	return 0;
}
