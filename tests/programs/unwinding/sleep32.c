/* A 32-bit x86 program that sleeps for 300 ms. It needs no 32-bit C library. */
enum {
	SYS_EXIT = 1,
	SYS_NANOSLEEP = 162
};

static void call(int number, const void *argument)
{
	__asm__ volatile("int $0x80" : "+a"(number) : "b"(argument), "c"(0) : "memory");
}

void _start(void)
{
	static const int duration[] = { 0, 300000000 };

	call(SYS_NANOSLEEP, duration);
	call(SYS_EXIT, 0);
}
