/* Waits in code whose place or symbol is out of the ordinary. The argument picks which. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 65536
#define NAP_US 100000

/* Calls its second argument with its first. It has an unwind entry, but no size. */
#ifdef __x86_64__
#define BODY                                                                                \
	"push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16; mov %rsp, %rbp; inside: " \
	"call *%rsi; pop %rbp; ret"
#else
#define BODY                                                                                  \
	"stp x29, x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset 29, -16; .cfi_offset " \
	"30, -8; mov x29, sp; inside: blr x1; ldp x29, x30, [sp], 16; ret"
#endif
asm(".text; .balign 65536; .globl relay; .type relay, %function; relay: .cfi_startproc; " BODY
    "; .cfi_endproc; .balign 65536");

typedef void relay_function(useconds_t, int (*)(useconds_t));
relay_function relay;

static char saved[PAGE];

/* As a runtime maps a library that it compiled ahead of time, and lists it in its perf map. */
static relay_function *map_image(void)
{
	int fd = open("Lib.dll", O_RDWR | O_CREAT, 0600);
	char path[64];

	if (write(fd, saved, PAGE) != PAGE)
		_exit(1);

	void *code = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	dprintf(open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600), "%lx 40 Lib.Nap\n",
		(uintptr_t)code);
	dprintf(creat("map-path", 0600), "%s", path);
	return code;
}

static void move_text(int is_changed)
{
	char *at = mmap(relay, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);

	usleep(NAP_US);
	saved[PAGE - 1] ^= is_changed;
	memcpy(at, saved, PAGE);
	__builtin___clear_cache(at, at + PAGE);
}

int main(int count, char **words)
{
	relay_function *call = relay;
	/* Moved text and perf maps are found only while the process lives. */
	int naps = count > 2 ? 600 : strcmp(words[1], "plain") ? 6 : 1;

	memcpy(saved, relay, PAGE);
	if (!strcmp(words[1], "image"))
		call = map_image();
	if (!strcmp(words[1], "moved") || !strcmp(words[1], "changed"))
		move_text(words[1][0] == 'c');
	creat("ready", 0600);
	while (naps--)
		call(NAP_US, usleep);
	return 0;
}
