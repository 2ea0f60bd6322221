/* One function, whose NAME and frame of BYTES the compiler's command line gives. */
void NAME(void (*next)(void))
{
	char room[BYTES];

	next();
	__asm__ volatile("" : : "r"(room) : "memory");
}
