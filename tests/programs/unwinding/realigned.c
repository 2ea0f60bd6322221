/* Spins in a frame like that of OpenSSL's SHA-512, at the alignment that makes it largest. */
#include <stdint.h>

#define ALIGNMENT 2048
#define FRAME_BYTES 0x550

void realigned(void);

/* The table finds the caller's stack pointer below the present one. The frame has it too. */
__asm__(".text\n"
	".type realigned, @function\n"
	"realigned:\n"
	".cfi_startproc\n"
	"mov %rsp, %rax\n"
	".cfi_def_cfa_register %rax\n"
	"sub $0x550, %rsp\n"
	"and $-2048, %rsp\n"
	"mov %rax, 0x518(%rsp)\n"
	"mov %rax, -8(%rsp)\n"
	".cfi_escape 0x0f, 5, 0x77, 0x78, 0x06, 0x23, 8\n"
	"mov $300000000, %ecx\n"
	"1: dec %ecx\n"
	"jnz 1b\n"
	"mov %rax, %rsp\n"
	".cfi_def_cfa %rsp, 8\n"
	"ret\n"
	".cfi_endproc\n"
	".size realigned, . - realigned\n");

int main(void)
{
	uintptr_t sp;

	__asm__ volatile("mov %%rsp, %0" : "=r"(sp));
	/* After the call and the subtraction, 8 bytes short of a boundary. */
	uintptr_t room = (sp - FRAME_BYTES) % ALIGNMENT + ALIGNMENT;

	__asm__ volatile("sub %0, %%rsp" : : "r"(room));
	realigned();
	__asm__ volatile("add %0, %%rsp" : : "r"(room));
	return 0;
}
